// An artist signs in to a shared server, follows jobs, looks at files, uploads, deletes, cleans and reads the journal.
import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { click, close, confirm, look, page, preview, sees } from "./browser.mjs";
import { args, assert, cli, data, http, project, steps } from "./snail.mjs";

const snail = await http(args.url, args.key);
for (const name of ["farm", "team"]) await snail.call("enable_skill", { name });
await snail.call("open_file", { path: "shot/intro.blend" });
await snail.call("run_tools", steps(...Array.from({ length: 101 }, (_, i) => ["add_empty", { name: `Marker ${i}` }])));
await snail.call("add_empty", { name: "<script>alert(1)</script>" });
const browse = (path) => page.goto(`${args.url}/browse/files/${path}`);

await browse("shot/steps/f9.png");
await page.getByLabel("Your key").fill("wrong");
await click("button", "Sign in");
await sees("the key is wrong");
await look("login");
await page.getByLabel("Your key").fill(args.key);
await click("button", "Sign in");
await page.waitForURL(/f9.png$/);
await click("link", "Next");
await page.waitForURL(/f10.png$/);
await page.keyboard.press("ArrowRight");
await page.waitForURL(/f11.png$/);
assert.equal(await page.locator(".preview img").evaluate((image) => image.decode().then(() => image.naturalWidth)), 4);
await click("link", "Machine");
await sees("intro.blend");
await look("machine");
console.log("signed in from a frame's link, and stepped through frames in their order");

await click("link", "Jobs");
await sees("No jobs yet");
const card = (job) => page.locator(`#job-${job.id}`);
const job = await snail.call("render_job", { frames: "1-8" });
const short = card(job);
await short.locator(".state.finished").waitFor();
await sees("8 of 8 frames", short);
console.log("watched a job finish, without reloading");
const status = await snail.call("render_job_status", { id: job.id });
assert.equal(status.trouble, undefined);
assert.ok((await snail.call("download", { remote_path: status.output })).command);

const running = await snail.call("render_job", { frames: "1-2000", output: "//long/frame_", fresh: true });
const long = card(running);
await long.locator("img").first().waitFor();
await look("jobs");
await browse("shot/long");
await click("link", "Delete");
await sees(`in use by render job ${running.id}, which writes there`);
await page.goto(`${args.url}/storage/clean?area=jobs&days=0`);
await sees(`jobs/${job.id}`, page.locator("#goes"));
await sees(`In use by render job ${running.id}`, page.locator("#stays"));
await click("link", "Jobs");
await confirm("Cancel job", long);
await sees("cancelled by lighting", long);
await long.getByText("Cancelling").waitFor({ state: "detached" });
await confirm("Remove", long);
await long.waitFor({ state: "detached" });
console.log("a running job's folders are kept; cancelled and removed it");

await click("link", "All frames", short);
await click("link", "intro_0006.png");
await sees("intro_0006.png", page.locator("#flip"));
await page.keyboard.press("ArrowRight");
await sees("intro_0007.png", page.locator("#flip"));
await look("frames");
const [download] = await Promise.all([page.waitForEvent("download"), click("link", "Download")]);
assert.equal(download.suggestedFilename(), "intro_0007.png");
console.log("previewed and downloaded a frame");

// The scene's Blender is as busy as can be.
const { blender } = await cli("call", "ping");
process.kill(blender.pid, "SIGSTOP");
try {
  await browse("shot");
  const tile = (name) => page.getByRole("link", { name }).locator("img");
  assert.equal((await preview(tile("still.exr"))).type, "image/jpeg");
  assert.match((await preview(tile("cut.png"))).text, /cut.png is cut off/);
  await look("files");
  await click("link", "lossless.mkv");
  await page.getByText("cannot play the movie").waitFor();
  assert.equal((await preview(page.locator(".preview img"))).type, "image/jpeg");
  await look("movie");
} finally {
  process.kill(blender.pid, "SIGCONT");
}
await browse("shot/plays.mkv");
while ((await page.locator("video").evaluate((video) => video.videoWidth)) !== 160);
console.log("previews need no scene, and say why there is none");

mkdirSync(`${data}/files/inbox/kit`, { recursive: true });
writeFileSync(`${data}/files/inbox/kit/notes.txt`, "theirs");
await browse("inbox");
const offsets = [];
let release;
const looked = new Promise((resolve) => (release = resolve));
await page.route(/big\.bin\?/, async (route) => {
  offsets.push(new URL(route.request().url()).searchParams.get("offset"));
  // The second part is damaged on its way, and the third waits until the page has been looked at.
  if (offsets.length === 2) return route.continue({ postData: Buffer.alloc(1 << 20) });
  if (offsets.length === 4) await looked;
  return route.continue();
});
const [chooser] = await Promise.all([page.waitForEvent("filechooser"), click("button", "Upload files")]);
await chooser.setFiles(`${project}/big.bin`);
await page.locator("#upload").getByText(/^[23]\.1 MB of 21\.0 MB$/).waitFor();
assert.ok(!readdirSync(`${data}/files/inbox`).includes("big.bin"), "it takes its name only when it is whole");
await look("uploading");
release();
await sees("1 of 1 file uploaded and verified");
assert.equal(offsets[1], offsets[2], "the damaged part is sent again");
await page.getByRole("link", { name: "big.bin" }).waitFor();

const mouse = await page.context().newCDPSession(page);
for (const type of ["dragEnter", "dragOver", "drop"]) {
  const dragged = { items: [], files: [`${project}/kit`], dragOperationsMask: 1 };
  await mouse.send("Input.dispatchDragEvent", { type, x: 600, y: 400, data: dragged });
  if (type === "dragOver") await sees("Drop to upload into inbox");
}
await sees("2 of 6 files uploaded and verified");
const row = (name) => page.locator("#upload li", { hasText: name });
for (const name of ["ID_RSA", "deploy"]) await sees("Left out: a private key", row(name));
await sees("was kept", row("notes.txt"));
assert.equal(readFileSync(`${data}/files/inbox/kit/notes.txt`, "utf8"), "theirs");
await look("uploaded");
await click("button", "Replace", row("notes.txt"));
await sees("1 of 1 file uploaded and verified");
console.log("uploaded a large file by the button and a folder by a drop");

await browse("shot/textures");
await click("link", "Delete");
await sees("It holds 2 files, 3.1 MB");
await sees("The open scene, intro.blend, uses 1 file of this: wood.png");
await look("delete");
await browse("shot");
await click("link", `${args.awkward}.txt`);
assert.match(await page.locator("pre").textContent(), /^<script>/);
assert.equal(await page.title(), `${args.awkward}.txt · snail`);
await click("link", "Delete");
// The first click of a double one has been answered by the time the second is sent.
await page.locator("form.question").evaluate((form) =>
  fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) }).then(() => {}));
await click("button", "Delete");
await click("link", "intro.blend");
await click("link", "Delete");
await sees("is in use by Blender");
assert.equal(await page.getByRole("button", { name: "Delete" }).count(), 0);
console.log("deleted a file; the open one was refused");

await page.emulateMedia({ colorScheme: "light" });
for (const name of ["old", "new"]) await snail.call("snapshot", { name });
const tomorrow = new Date(Date.now() + 86_400_000);
utimesSync(`${data}/snapshots/files/new.blend`, tomorrow, tomorrow);
const cleaned = await cli("storage", "clean", "snapshots", "--older-than", "0.00000001");
assert.deepEqual([cleaned.removed_count, readdirSync(`${data}/snapshots/files`)], [1, ["new.blend", "new.json"]]);
await click("link", "Storage");
await look("storage");
await click("link", "Clean up snapshots…");
await sees("1 item that changed in the last 7 days");
await page.getByLabel("Left alone for").fill("0");
await click("button", "Look again");
await sees("snapshots/files/new.blend");
await look("clean");
await click("button", "Delete for good");
await sees("Cleaning freed");
assert.deepEqual(readdirSync(`${data}/snapshots/files`), []);
console.log("cleaning says what goes and what stays, and takes snapshots one by one");

const undone = steps(["add_empty", { name: "Ghost" }], ["delete_objects", { names: ["Nobody"] }]);
await snail.fail("StepFailed", "run_tools", { ...undone, atomic: true });
const batch = await snail.call("batch", steps(["add_empty", { name: "Elsewhere" }]));
await snail.call("batch_status", { id: batch.id, wait_s: 40 });
await click("link", "Journal");
const entry = (text) => page.locator(".journal li", { hasText: text });
await sees("undone", entry("Ghost"));
await sees(`in batch ${batch.id}`, entry("Elsewhere"));
assert.equal(await entry("<script>alert(1)</script>").locator(".state").count(), 0);
await look("journal");
await page.getByLabel("Search").fill("LIGHT marker");
await click("button", "Search");
await click("link", "Earlier changes");
await page.waitForURL(/before=/);
assert.deepEqual(await page.locator(".journal .chip", { hasText: "Marker" }).allTextContents(), ["Marker 0"]);
await click("button", "Sign out");
await page.getByLabel("Your key").waitFor();
await close();
await snail.close();
