// An artist signs in, watches a job finish, previews a frame, cancels a job and deletes a file.
import { click, close, look, page } from "./browser.mjs";
import { args, assert, http } from "./snail.mjs";

const snail = await http(args.url, args.key);
await snail.call("enable_skill", { name: "farm" });
await snail.call("open_file", { path: "shot/intro.blend" });
await snail.call("add_empty", { name: "<script>alert(1)</script>" });

await page.goto(args.url);
await page.getByLabel("Your key").fill("wrong");
await click("button", "Sign in");
await page.getByText("the key is wrong").waitFor();
await look("login");
await page.getByLabel("Your key").fill(args.key);
await click("button", "Sign in");
await page.getByText("intro.blend").waitFor();
await look("machine");
console.log("signed in");

await click("link", "Jobs");
await page.getByText("No jobs yet").waitFor();
const card = (job) => page.locator(`#job-${job.id}`);
const job = await snail.call("render_job", { frames: "1-8" });
const short = card(job);
await short.locator(".state.finished").waitFor();
await short.getByText("8 of 8 frames").waitFor();
console.log("watched a job finish, without reloading");
const status = await snail.call("render_job_status", { id: job.id });
assert.equal(status.trouble, undefined);
assert.ok((await snail.call("download", { remote_path: status.output })).command);

const long = card(await snail.call("render_job", { frames: "1-2000", output: "//long/frame_" }));
await long.locator("img").nth(2).waitFor();
await look("jobs");
await click("button", "Cancel job", long);
await click("button", "Cancel job", page.getByRole("dialog"));
await long.getByText("cancelled by lighting").waitFor();
await click("button", "Remove", long);
await click("button", "Remove", page.getByRole("dialog"));
await long.waitFor({ state: "detached" });
console.log("cancelled and removed a job");

await click("link", "All frames", short);
await page.getByRole("link", { name: "intro_0001.png" }).waitFor();
await look("frames");
await click("link", "intro_0006.png");
await click("link", "Next");
await page.waitForURL(/0007/);
await page.keyboard.press("ArrowRight");
await page.waitForURL(/0008/);
await look("frame");
assert.equal(await page.locator(".preview img").evaluate((image) => image.naturalWidth), 320);
const [download] = await Promise.all([page.waitForEvent("download"), click("link", "Download")]);
assert.equal(download.suggestedFilename(), "intro_0008.png");
console.log("previewed and downloaded a frame");

await click("link", "Files");
await click("link", "shot");
await page.getByRole("link", { name: "still.exr" }).waitFor();
await look("files");
await click("link", `${args.awkward}.txt`);
assert.match(await page.locator("pre").textContent(), /^<script>/);
assert.equal(await page.title(), `${args.awkward}.txt · snail`);
await click("button", "Delete");
await look("delete");
await click("button", "Delete", page.getByRole("dialog"));
await click("link", "intro.blend");
await click("button", "Delete");
await click("button", "Delete", page.getByRole("dialog"));
await page.getByText("is in use by Blender").waitFor();
console.log("deleted a file; the open one was refused");

await page.emulateMedia({ colorScheme: "light" });
await click("link", "Storage");
await click("button", "Clean up…", page.locator("section", { hasText: "Render jobs" }));
await click("button", "Delete", page.getByRole("dialog"));
await page.getByText("Cleaning freed 0 B").waitFor();
await look("storage");
await click("link", "Journal");
await page.getByRole("link", { name: "<script>alert(1)</script>" }).waitFor();
await look("journal");
await click("button", "Sign out");
await page.getByLabel("Your key").waitFor();
await close();
await snail.close();
