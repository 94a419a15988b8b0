// snail ui shows two hosts: a refusal, a shared job through an outage, cancel, fetch and retry, a Blender that dies,
// and a host that is taken down.
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { click, close, confirm, look, page, preview, sees } from "./browser.mjs";
import { args, assert, cli, project } from "./snail.mjs";

const base = new URL(args.link).origin;
const render = (...flags) => cli("render", "intro.blend", "--detach", "--workers", "1", ...flags);
const card = (job) => page.locator(`#job-${job.id}`);
const polls = async (count) => {
  for (let i = 0; i < count; i++) await page.waitForResponse(page.url());
};

await page.goto(args.link);
await sees("No jobs yet");
await page.goto(args.link);
await sees("No jobs yet");

assert.equal((await render("--host", "box")).error.type, "Forbidden");
const refusal = page.locator("[id^=refused-]");
await sees("--allow-scripts", refusal);
await look("refused");
console.log("a refusal is shown with its fix");

writeFileSync(`${project}/hold`, "");
const shared = await render("--host", "box,second", "--allow-scripts", "--camera", "Camera", "--camera", "Side");
await refusal.waitFor({ state: "detached" });
await sees("4 of 8 frames", card(shared));
assert.equal(await page.locator("article").count(), 1);
await card(shared).locator(".heading .state.running").waitFor();
await card(shared).locator(".shares li", { hasText: /2 rendered · on frame/ }).nth(1).waitFor();
await look("farm");
console.log("a shared job is shown once, whole");

await fetch(`${args.relay}/stall`);
await sees("second does not answer", page.locator(".outage"));
await page.reload();
await sees("4 of 8 frames", card(shared));
await sees("2 rendered when last heard", card(shared));
await look("outage");
await page.setViewportSize({ width: 1280, height: 200 });
await page.evaluate(() => scrollTo(0, 10_000));
const { y } = await page.getByRole("alert").boundingBox();
assert.ok(y >= 0 && y < 100, "the notice does not scroll away");
// A page that waited for the host would end in 504.
assert.equal((await page.goto(`${base}/browse/files?host=second`)).status(), 503);
await look("waiting");
await fetch(`${args.relay}/mend`);
await sees("Nothing is here");
console.log("an outage is shown, and the pages come back by themselves");

await click("link", "Jobs");
await confirm("Cancel job", card(shared));
await card(shared).locator(".heading .state.cancelled").waitFor();
await card(shared).getByText("Cancelling").waitFor({ state: "detached" });
const { parts } = await cli("jobs", "status", shared.id);
assert.deepEqual(parts.map((part) => [part.state, part.workers]), [["cancelled", undefined], ["cancelled", undefined]]);
rmSync(`${project}/hold`);
console.log("cancelling stops both hosts");

await sees("4 frames not fetched", card(shared));
await click("button", "Remove", card(shared));
const dialog = page.getByRole("dialog");
await look("remove");
await dialog.getByLabel("Lose what is not home: 4 frames").evaluate((box) => (box.required = false));
await click("button", "Remove", dialog);
await sees("was kept: not all of its frames are on this machine", card(shared));
await click("button", "Fetch", card(shared));
await sees("16 files came home", card(shared));
await sees("all verified here", card(shared));
assert.equal(readdirSync(`${project}/renders/Side`).length, 4);
console.log("frames that are not home are kept, and fetched");

await click("button", "Retry", card(shared));
await sees("4 frames went to the new job", card(shared));
await card(shared).getByRole("status").getByRole("link").click();
await sees("4 of 4 frames");
await click("button", "Fetch");
await sees("all verified here");
assert.equal(readdirSync(`${project}/renders/Side`).length, 8);
await look("job");
console.log("a retry renders what was lacking");

writeFileSync(`${project}/die`, "");
const died = await render("--host", "box", "--allow-scripts", "--frames", "1-3", "--retries", "0", "--output", "other/");
await page.goto(`${base}/jobs/${died.id}`);
await sees("frame 3 failed: Blender died: something killed it", page.getByRole("alert"));
await sees("most often dies for lack of memory", page.getByRole("alert"));
await sees("about to run out of memory", page.locator("details"));
await sees("only on a host", page.locator("#frames"));
assert.deepEqual(await page.locator("#frames dl > *").allTextContents(), ["only on a host", "1-2", "failed", "3"]);
await look("failed");
await click("link", "Jobs");
await look("farm-ended");
console.log("a failure has its frame, its fix and its log");

const isUp = () => existsSync(`${args.secondData}/state/service.json`);
assert.equal((await cli("down", "second")).error, undefined);
await sees("second was taken down");
await polls(3);
assert.ok(!isUp(), "looking starts nothing");
await look("stopped");

await click("link", "All frames", card(shared));
const sequences = await page.locator(".sequences a").allTextContents();
assert.deepEqual(sequences.slice(0, 2), ["renders/Camera/intro_####.png", "renders/Side/intro_####.png"]);
assert.equal(sequences.filter((name) => name.includes("matte_####")).length, 2);
const names = await page.locator(".tile").allTextContents();
assert.equal(names.length, 4);
for (const image of await page.locator(".tile img").all()) assert.equal((await preview(image)).type, "image/jpeg");
const shown = page.locator("#flip strong");
await page.keyboard.press("ArrowLeft");
await sees(names[3], shown);
await look("flip-book");
await page.getByLabel("Frames a second").selectOption("6");
await click("button", "Play");
await sees(names[1], shown);
await click("button", "Pause");
assert.equal(await page.locator("#flip img").evaluate((image) => image.naturalWidth), 160);
console.log("the flip-book plays the frames of a host that is down");

await click("link", "Jobs");
await click("button", "Start it");
await page.locator(".outage [role=alert]").waitFor({ state: "detached" });
assert.ok(isUp());
await click("link", "box");
await page.locator(".state.up").waitFor();
await look("ui");
for (const name of ["Files", "shot", "notes.txt"]) await click("link", name);
await sees("on the far machine");
await close();
