// Counts on their way to the server. Each is kept in the browser until the server has it, so that
// a dropped connection or a closed tab loses nothing. Any of the person's pages sends what is left.
//
// An item is { code, day, title, assayId, replaces, tally }; a null tally clears the day. One that
// the server refused stays, with `problem`, until its owner settles it.

import { call } from "./api.js";
import { $, element, plural, viewerId } from "./page.js";

const PREFIX = `outbox ${viewerId} `;
const RETRY_MS = 2000;
const TIMEOUT_MS = 15000;

// Emits "change" with the plate's code and, where the server has just sent it, the plate.
export const events = new EventTarget();
let isSending = false;
let delay; // why the last try did not get through

const keyOf = ({ code, day }) => `${PREFIX}${code} ${day}`;
export const find = (place) => JSON.parse(localStorage.getItem(keyOf(place)));

export function items() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => JSON.parse(localStorage.getItem(key))).sort((a, b) => a.at - b.at);
}

export function put(item) {
  const at = performance.timeOrigin + performance.now();
  localStorage.setItem(keyOf(item), JSON.stringify({ ...item, at, problem: undefined, conflict: undefined }));
  announce(item.code);
  send();
}

export function discard(item) {
  localStorage.removeItem(keyOf(item));
  announce(item.code);
}

function announce(code, plate) {
  events.dispatchEvent(new CustomEvent("change", { detail: { code, plate } }));
  showBanner();
}

function showBanner() {
  const [banner, all] = [$("#outbox"), items()];
  const refused = all.find((item) => item.problem);
  banner.hidden = !(refused || (delay && all.length));
  if (banner.hidden) return;
  const text = `${plural(all.length, "count")} not saved yet, but kept in this browser. `;
  banner.replaceChildren(element("span", { textContent: text + (delay ?? `${refused.title} needs you.`) }));
  if (!refused) return;
  const href = `/assays/${refused.assayId}/score?day=${refused.day}&page=${refused.page}#${refused.code}`;
  const giveUp = () => confirm(`Discard your count of ${refused.title}, day ${refused.day}?`) && discard(refused);
  // An assay that is gone has no page on which to settle it.
  banner.append(
    refused.isGone
      ? element("button", { textContent: "Discard it", title: refused.problem, onclick: giveUp })
      : element("a", { className: "button", textContent: "Open it", href }),
  );
}

async function sendOne(item) {
  const url = `/api/codes/${item.code}/counts/${item.day}`;
  const request = item.tally
    ? ["PUT", url, { ...item.tally, replaces: item.replaces }]
    : ["DELETE", `${url}?replaces=${item.replaces}`, undefined];
  const keep = (changes) => find(item) && localStorage.setItem(keyOf(item), JSON.stringify({ ...find(item), ...changes }));
  try {
    const plate = await call(...request, undefined, TIMEOUT_MS);
    if (find(item)?.at === item.at) localStorage.removeItem(keyOf(item));
    // Typed over while it was on its way: the newer one now replaces what was just saved.
    else keep({ replaces: plate.entries.find((entry) => entry.day === item.day)?.id ?? 0 });
    return plate;
  } catch (error) {
    if (![404, 409, 413, 422].includes(error.status)) throw error;
    const plate = await call("GET", `/api/codes/${item.code}`).catch(() => undefined);
    const theirs = plate?.entries.find((entry) => entry.day === item.day);
    const conflict = Boolean(theirs) && theirs.id !== item.replaces;
    if (find(item)?.at === item.at) keep({ problem: error.message, conflict, isGone: error.status === 404 });
    return plate;
  }
}

async function send() {
  if (isSending) return;
  isSending = true;
  try {
    for (let item; (item = items().find((one) => !one.problem)); ) {
      const plate = await sendOne(item);
      delay = undefined;
      announce(item.code, plate);
    }
  } catch (error) {
    delay = error.status ? `${error.message}.` : "They are sent as soon as the server can be reached.";
    showBanner();
    setTimeout(send, RETRY_MS);
  }
  isSending = false;
}

addEventListener("online", send);
addEventListener("storage", ({ key }) => key?.startsWith(PREFIX) && announce(key.split(" ")[2]));
showBanner();
send();
