// Uploads what is picked or dropped into the folder of #upload, one file and one part at a time.
// Each part goes with its SHA-256, and the last also with the SHA-256 of those. docs/http.md describes the requests.
"use strict";
{
  const MIB = 1 << 20;
  const MAX_PART = 16 * MIB;
  const TRIES = 6;
  const root = document.getElementById("upload");
  const card = root.querySelector(".card");
  const [headline, figures] = card.querySelector(".heading").children;
  const [bar, rows] = [card.querySelector("progress"), card.querySelector("ul")];
  const [replaceAll, stop] = card.querySelectorAll("[data-do]");

  // An item is {name, file, inFolder, overwrite}. kept has the rows of those that met a file of their name.
  const queue = [];
  const kept = new Map();
  let running = null;
  let tally;

  const hex = (buffer) => [...new Uint8Array(buffer)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const sha256 = (bytes) => crypto.subtle.digest("SHA-256", bytes);
  const count = (n) => `${n} ${n === 1 ? "file" : "files"}`;

  function size(bytes) {
    const power = Math.min(4, Math.floor(Math.log10(bytes || 1) / 3));
    return `${(bytes / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
  }

  function showProgress(doing) {
    headline.textContent = doing;
    figures.textContent = `${size(tally.sent)} of ${size(tally.bytes)}`;
    bar.max = tally.bytes || 1;
    bar.value = tally.sent;
  }

  function addRow(name, text, action, act) {
    const make = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });
    const row = document.createElement("li");
    row.append(make("span", "name", name), make("span", "faint", text));
    if (action) row.appendChild(make("button", "", action)).onclick = act;
    card.hidden = false;
    return rows.appendChild(row);
  }

  // ask repeats a request that the network, the host's link or damage on the way has spoiled.
  async function ask(url, options, signal) {
    for (let tried = 1; ; tried++) {
      let failure;
      try {
        const reply = await fetch(url, { ...options, signal, redirect: "manual" });
        if (reply.type === "opaqueredirect") throw Object.assign(new Error("The session has ended"), { final: true });
        const answer = await reply.json();
        if (reply.ok) return answer;
        const { type, message, hint } = answer.error;
        const final = ![408, 422, 502, 503, 504].includes(reply.status);
        failure = Object.assign(new Error(`${message}; ${hint}`), { type, final });
      } catch (error) {
        failure = error;
      }
      if (failure.final || signal.aborted || tried === TRIES) throw failure;
      headline.textContent = "Trying again…";
      await new Promise((wake) => setTimeout(wake, 250 * 2 ** tried));
    }
  }

  // send returns the reason for leaving the file out, if there is one.
  async function send({ name, file, inFolder, overwrite }, signal) {
    if (inFolder) {
      const { reason } = await ask(`/excluded?${new URLSearchParams({ name })}`, {}, signal);
      if (reason) return reason;
    }
    const digests = [];
    // The first part is small, so that a refusal comes at once. The others take about a second each.
    for (let offset = 0, length = MIB; ; ) {
      showProgress(`Uploading ${name}`);
      const began = performance.now();
      const body = await file.slice(offset, offset + length).arrayBuffer();
      digests.push(await sha256(body));
      const url = new URL(root.dataset.to, location.href);
      url.pathname += `/${name.split("/").map(encodeURIComponent).join("/")}`;
      const query = { size: file.size, offset, overwrite, exclude: inFolder, part_sha256: hex(digests.at(-1)), sha256_of: "parts" };
      if (offset + length >= file.size) query.sha256 = hex(await sha256(await new Blob(digests).arrayBuffer()));
      for (const [key, value] of Object.entries(query)) url.searchParams.set(key, value);
      const receipt = await ask(url, { method: "PUT", body, headers: { "Snail-Form-Token": root.dataset.token } }, signal);
      if (receipt.done) return Object.values(receipt.excluded ?? {})[0];
      offset += length;
      tally.sent += length;
      length = performance.now() - began < 1000 ? Math.min(MAX_PART, 2 * length) : Math.max(MIB, length / 2);
    }
  }

  function replace(items) {
    for (const item of items) {
      kept.get(item).remove();
      kept.delete(item);
    }
    enqueue(items.map((item) => ({ ...item, overwrite: true })));
  }

  function refused(item, error) {
    if (error.type !== "Exists") {
      const row = addRow(item.name, `Not uploaded: ${error.message}`, "Try again", () => {
        row.remove();
        enqueue([item]);
      });
    } else if ("mayReplace" in root.dataset) {
      kept.set(item, addRow(item.name, "A file of this name is there, and was kept", "Replace", () => replace([item])));
    } else {
      addRow(item.name, "A file of this name is there, and was kept");
    }
  }

  async function work() {
    const { signal } = (running = new AbortController());
    card.hidden = stop.hidden = bar.hidden = false;
    while (queue.length && !signal.aborted) {
      const item = queue.shift();
      const before = tally.sent;
      try {
        const reason = await send(item, signal);
        if (reason) addRow(item.name, `Left out: ${reason}`);
        else Object.assign(tally, { done: tally.done + 1, landed: tally.landed + item.file.size });
      } catch (error) {
        if (!signal.aborted) refused(item, error);
      }
      tally.sent = before + item.file.size;
    }
    queue.length = 0;
    running = null;
    stop.hidden = bar.hidden = true;
    replaceAll.hidden = kept.size < 2;
    headline.textContent = `${signal.aborted ? "Stopped. " : ""}${tally.done} of ${count(tally.files)} uploaded and verified`;
    figures.textContent = size(tally.landed);
    dispatchEvent(new Event("refresh"));
  }

  function enqueue(items) {
    if (!crypto.subtle) return addRow("Nothing was uploaded", "A browser can verify files only over https or on localhost");
    if (items.length > root.dataset.maxFiles) {
      return addRow("Nothing was uploaded", `That is over ${root.dataset.maxFiles} files; upload the folders in it one at a time`);
    }
    if (!running) tally = { files: 0, bytes: 0, sent: 0, done: 0, landed: 0 };
    for (const item of items) {
      queue.push({ overwrite: false, inFolder: item.name.includes("/"), ...item });
      tally.files++;
      tally.bytes += item.file.size;
    }
    replaceAll.hidden = true;
    if (!running) work();
  }

  // gather adds the files at or below a dropped entry, and stops once they are too many.
  async function gather(entry, items) {
    if (entry.isFile) {
      items.push({ name: entry.fullPath.slice(1), file: await new Promise((done, fail) => entry.file(done, fail)) });
      return;
    }
    const reader = entry.createReader();
    while (items.length <= root.dataset.maxFiles) {
      const some = await new Promise((done, fail) => reader.readEntries(done, fail));
      if (!some.length) return;
      for (const inner of some) await gather(inner, items);
    }
  }

  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    root.classList.add("dropping");
  });
  addEventListener("dragleave", (event) => event.relatedTarget || root.classList.remove("dropping"));
  // A tile that is dragged would otherwise count as a file.
  addEventListener("dragstart", (event) => event.target.matches?.("img") && event.preventDefault());
  addEventListener("drop", async (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    root.classList.remove("dropping");
    // The entries can be had only during the event itself.
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    const items = [];
    try {
      for (const entry of entries) await gather(entry, items);
      enqueue(items);
    } catch (error) {
      addRow("Nothing was uploaded", error.message);
    }
  });
  for (const button of document.querySelectorAll("[data-pick]")) {
    const input = document.getElementById(button.dataset.pick);
    button.hidden = false;
    button.onclick = () => input.click();
    input.onchange = () => {
      enqueue([...input.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
      input.value = "";
    };
  }
  replaceAll.onclick = () => replace([...kept.keys()]);
  stop.onclick = () => running?.abort();
  addEventListener("beforeunload", (event) => running && event.preventDefault());
}
