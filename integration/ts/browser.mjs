// What browser scenarios share: a page in headless Chromium, and screenshots of it.
import { chromium } from "playwright-core";
import { args, assert } from "./snail.mjs";

const browser = await chromium.launch({ executablePath: args.chromium, args: ["--disable-gpu", "--disable-quic"] });
export const page = await browser.newPage({ colorScheme: "dark" });
page.setDefaultTimeout(120_000);
const complaints = [];
page.on("pageerror", (error) => complaints.push(error.message));
page.on("dialog", (dialog) => complaints.push(dialog.message()));
page.on("console", (message) => /Content.Security.Policy/.test(message.text()) && complaints.push(message.text()));

export const click = (role, name, within = page) => within.getByRole(role, { name, exact: true }).click();

export const sees = (text, within = page) => within.getByText(text).first().waitFor();

// confirm presses a button, and then the one of the same name that answers its question.
export async function confirm(name, within) {
  await click("button", name, within);
  await click("button", name, page.getByRole("dialog"));
}

// preview asks for the picture that an image element shows, and returns its type and its content.
export async function preview(image) {
  const reply = await page.request.get(await image.evaluate((element) => element.src), { timeout: 120_000 });
  return { type: reply.headers()["content-type"], text: await reply.text() };
}

// look saves the page narrow and wide, once its pictures have loaded. Nothing may stick out sideways.
export async function look(name) {
  for (const [shape, width, height] of [["narrow", 390, 1000], ["wide", 1280, 900]]) {
    await page.setViewportSize({ width, height });
    await page.evaluate(() => Promise.all([...document.images].map((image) => {
      image.loading = "eager";
      // A live page may swap the picture meanwhile.
      return image.decode().catch((error) => { if (!image.closest("[data-live]")) throw error; });
    })));
    await page.screenshot({ path: `${args.screenshots}/${name}-${shape}.png` });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} fits ${shape}`);
  }
}

export async function close() {
  await browser.close();
  assert.deepEqual(complaints, []);
}
