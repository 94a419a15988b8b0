// Keeps the element marked data-live="SECONDS" up to date, or with 0 only on the event "refresh". It also shows times
// in the reader's zone, and steps through frames with the arrow keys. The pages work without this.
"use strict";

function localTimes(root) {
  const style = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" };
  for (const time of root.querySelectorAll("time")) time.textContent = new Date(time.dateTime).toLocaleString([], style);
}

// Only what differs is touched, so pictures do not flicker and focus stays.
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE || old.nodeName !== fresh.nodeName || old.id !== fresh.id) {
    return old.replaceWith(fresh);
  }
  // Whether a log is folded is the reader's choice.
  if (old.nodeName === "DETAILS") fresh.open = old.open;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const before = [...old.childNodes];
  const after = [...fresh.childNodes];
  after.forEach((node, i) => (before[i] ? update(before[i], node) : old.append(node)));
  for (const node of before.slice(after.length)) node.remove();
}

const pageOf = (root) => root.querySelector("main").dataset.page;
const outagesIn = (root) => root.querySelectorAll(".outage [role=alert]").length;

// markStale keeps what the page last showed, dimmed, under the reason why it is no longer true.
function markStale(live, reason) {
  const notice = document.getElementById("offline");
  notice.hidden = !reason;
  live.classList.toggle("stale", Boolean(reason));
  if (reason && notice.firstChild) update(notice.firstChild, reason);
  else if (reason) notice.append(reason);
}

async function refresh(live) {
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(70000) });
    if (reply.redirected) return location.assign(reply.url);
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    if (pageOf(page) === "error" && pageOf(document) !== "error") return markStale(live, page.querySelector(".trouble"));
    const fresh = page.querySelector("[data-live]");
    if (pageOf(page) !== pageOf(document) || !fresh) return location.reload();
    localTimes(fresh);
    markStale(live, null);
    // A change in the page's shape would take away a question while it is being answered.
    if (live.querySelector(":popover-open")) return;
    // When a host is back, the pictures that it could not give are asked for again.
    if (outagesIn(fresh) < outagesIn(live)) return location.reload();
    update(live, fresh);
  } catch {
    const textContent = "This page is out of date: snail's server does not answer. Trying again…";
    markStale(live, Object.assign(document.createElement("p"), { className: "notice bad", textContent }));
  }
}

async function follow(live) {
  addEventListener("refresh", () => refresh(live));
  // A page that takes long to make is asked for less often.
  for (let took = 0; live.dataset.live > 0; ) {
    await new Promise((wake) => setTimeout(wake, Math.max(live.dataset.live * 1000, Math.min(2 * took, 5000))));
    const began = performance.now();
    if (!document.hidden) await refresh(live);
    took = performance.now() - began;
  }
}

function showFirstFrame(video) {
  document.querySelector("[data-unplayable]").hidden = false;
  video.replaceWith(Object.assign(new Image(), { src: video.dataset.firstFrame, alt: "The first frame" }));
}

for (const video of document.querySelectorAll("video[data-first-frame]")) {
  // A browser that knows only the sound's codec plays that, with no picture.
  const check = () => (video.error || (video.readyState && !video.videoWidth)) && showFirstFrame(video);
  video.onerror = video.onloadedmetadata = check;
  check();
}

addEventListener("keydown", (event) => {
  const rel = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
  if (rel && !event.altKey && !event.metaKey) document.querySelector(`a[rel=${rel}]`)?.click();
});
localTimes(document);
document.querySelectorAll("[data-live]").forEach(follow);
