// Follows the work behind a banner, and reloads the page when it is done.

import { call, pause } from "./api.js";
import { $, element, go, plural } from "./page.js";

const QUIET_SECONDS = 45;

const banner = $("[data-watch]");
const [label, bar] = [$("label", banner), $("progress", banner)];
const waiting = label.textContent;
let [photosLeft, changedAt] = [undefined, Date.now()];

// Reloading would wipe what someone is typing, or cancel their click on a link.
let isOccupied = false;
addEventListener("beforeunload", () => (isOccupied = true));
addEventListener("input", ({ target }) => (isOccupied ||= Boolean(target.form)));

for (let wait = 100; ; wait = Math.min(wait * 1.3, 1000)) {
  await pause(wait);
  const progress = await call("GET", banner.dataset.watch).catch(() => undefined);
  if (!progress) continue;
  if (!progress.pending) break;
  if (progress.photos_left !== photosLeft) [photosLeft, changedAt] = [progress.photos_left, Date.now()];
  if (photosLeft) {
    bar.max = Math.max(bar.max, photosLeft);
    bar.value = bar.max - photosLeft;
    label.textContent = `${plural(photosLeft, "photo")} left to process`;
  } else {
    bar.removeAttribute("value");
    label.textContent = photosLeft === 0 ? "Bringing the results up to date" : waiting;
  }
  if (Date.now() - changedAt > QUIET_SECONDS * 1000) label.textContent += ". This is slow: is a worker running?";
}
if (isOccupied) {
  label.textContent = "Newer results are ready";
  bar.replaceWith(element("button", { textContent: "Show them", onclick: () => go() }));
} else go(undefined, $("#flash").textContent);
