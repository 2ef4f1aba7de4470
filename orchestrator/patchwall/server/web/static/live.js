// Keeps a page current: fetches it again, and swaps the [data-live] parts that changed.
// The server renders and escapes everything; data-refresh on <main> is the pause in seconds.
// An element with data-events names a stream, whose events cut the pause short.
"use strict";

const served = new Map();
const liveParts = (page) => page.querySelectorAll("[data-live]");

function inUse(part) {
  const selection = getSelection();
  const typing = part.contains(document.activeElement) && document.activeElement.matches("textarea");
  return typing || (!selection.isCollapsed && part.contains(selection.anchorNode));
}

function swap(part, fresh) {
  const opened = [...part.querySelectorAll("details[id]")].map((details) => [details.id, details.open]);
  const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
  served.set(fresh.id, fresh.innerHTML);
  part.replaceWith(fresh);
  for (const [id, open] of opened) document.getElementById(id)?.toggleAttribute("open", open);
  if (focused) fresh.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(30000) });
  if (response.redirected) return location.reload(); // The session has ended.
  if (!response.ok) throw new Error(response.statusText);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  let behind = false;
  for (const fresh of liveParts(page)) {
    const part = document.getElementById(fresh.id);
    if (!part || served.get(fresh.id) === fresh.innerHTML) continue;
    if (inUse(part)) behind = true;
    else swap(part, fresh);
  }
  if (!behind) document.querySelector("main").dataset.refresh = page.querySelector("main").dataset.refresh;
}

let [changed, wakeEarly] = [false, () => {}];

function listen(address) {
  if (!address) return;
  new EventSource(address).onmessage = () => {
    changed = true;
    wakeEarly();
  };
}

async function pause(seconds) {
  const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
  if (!changed) await Promise.race([sleep(seconds * 1000), new Promise((wake) => (wakeEarly = wake))]);
  if (changed) await sleep(500); // Changes come in bursts.
  changed = false;
}

async function keepCurrent() {
  const status = document.getElementById("connection");
  for (const part of liveParts(document)) served.set(part.id, part.innerHTML);
  for (let seconds; (seconds = Number(document.querySelector("main").dataset.refresh)); ) {
    status.hidden = false;
    await pause(seconds);
    if (document.hidden) continue;
    const reached = await refresh().then(() => true, () => false);
    status.textContent = reached ? "Live" : "Reconnecting";
    status.classList.toggle("lost", !reached);
  }
  status.hidden = true;
}

for (const select of document.querySelectorAll(".filters select")) {
  select.addEventListener("change", () => select.form.requestSubmit());
}
listen(document.querySelector("[data-events]")?.dataset.events);
keepCurrent();
