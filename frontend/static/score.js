// Scoring plate after plate, on a phone or a number pad.

import { Bench, inWords, isOpen, sum } from "./bench.js";
import * as outbox from "./outbox.js";
import { $, $$, element, pageState, plural, showError, viewerId } from "./page.js";
import { hasUnsentNote, offerExtras, sendNote, showExtras } from "./score_extras.js";

const { day, bench: state } = pageState();
const bench = new Bench(state, onPlateChange);
const [form, fields, transferred] = [$("#score"), $$("[data-worms]"), $("#transferred")];
const [dead, censoredFields, found] = [fields[0], fields.slice(1, -1), fields.at(-1)];
const hasKeys = matchMedia("(hover: hover)").matches; // on a phone, focus would raise the keyboard
const links = new Map();
let plate; // the one in view
let shown; // what its fields were filled from

const worms = (field) => Number(field.value) || 0;
const draftKey = ({ code } = plate) => `draft ${viewerId} ${code} ${day}`;
const typed = () => JSON.stringify([transferred.checked, ...fields.map((field) => field.value)]);
const isEdited = () => typed() !== shown.typed;
const isBlank = () => fields.every((field) => field.value === "");
const visitOn = (one) => one.visits.find((visit) => visit.day === day);

function before(one) {
  const last = one.visits.findLast((visit) => visit.day < day);
  const unsent = outbox.items().filter((item) => item.code === one.code && item.day < day && item.day > (last?.day ?? -1));
  const gone = sum(unsent.map(({ tally }) => (tally?.dead ?? 0) + (tally?.censored ?? 0)));
  return { alive: (last?.alive ?? one.start) - gone, when: last ? `on day ${last.day}` : "at the start" };
}

const isScorable = () => isOpen(plate, day) && ($("#early")?.checked ?? true);
const remaining = () => before(plate).alive + worms(found) - worms(dead) - sum(censoredFields.map(worms));
const needsScoring = (one) => isOpen(one, day) && before(one).alive > 0;
const isToDo = (one) => needsScoring(one) && !bench.on(one, day).tally && !visitOn(one);

function fill() {
  const { tally, replaces } = bench.on(plate, day);
  const reasons = tally?.censored_by_reason ?? {};
  // A live count or a photo gives no deaths as such, so start from those that were booked.
  const booked = tally?.dead ?? (tally?.alive == null ? visitOn(plate)?.dead : Math.max(before(plate).alive - tally.alive - tally.censored, 0));
  const rise = tally?.alive == null ? 0 : tally.alive + tally.dead + tally.censored - before(plate).alive;
  const values = { ...reasons, dead: booked, found: rise > 0 ? rise : undefined, unexplained: (tally?.censored ?? 0) - sum(Object.values(reasons)) || undefined };
  for (const field of fields) field.value = values[field.dataset.worms] ?? "";
  transferred.checked = tally?.transferred ?? plate.transfers.includes(Math.floor(day));
  shown = { replaces, typed: typed(), hasLiveCount: tally?.alive != null };
  const draft = JSON.parse(localStorage.getItem(draftKey()));
  if (draft) {
    const [isTransferred, ...texts] = JSON.parse(draft.typed);
    fields.forEach((field, at) => (field.value = texts[at]));
    [transferred.checked, shown.replaces] = [isTransferred, draft.replaces];
  }
  if (fields.slice(1).some(worms)) $("#censoring").open = true;
}

function showPlate() {
  const [{ alive, when }, { tally, saved, unsent }] = [before(plate), bench.on(plate, day)];
  const by = unsent ? "Not saved yet" : saved ? `Scored by ${saved.by}` : visitOn(plate) && "By photo";
  const closed = !isOpen(plate, day) && `${plate.closed}.`;
  $("#title").textContent = plate.title;
  $("#before").textContent = [`${alive} alive ${when}.`, by && `${by}: ${inWords(tally ?? visitOn(plate))}.`, closed].filter(Boolean).join(" ");
  $("#trouble").replaceChildren(...bench.troubles(plate));
  for (const control of $$("input, [data-step], #no-change, #save", form)) control.disabled = !isScorable();
  showTotals();
  showExtras(plate, day);
}

function showTotals() {
  const censored = sum(censoredFields.map(worms));
  Object.assign($("#remaining"), { value: remaining(), className: remaining() < 0 ? "impossible" : "" });
  $("#censored-total").textContent = censored ? ` (${censored})` : "";
  // It must not wipe a number that was just typed, or one that someone saved.
  $("#no-change").disabled = fields.some(worms) || !isScorable();
}

function showInList(one) {
  const { tally, state: mark } = bench.on(one, day);
  const rest = visitOn(one) ? "by photo" : needsScoring(one) ? "to do" : isOpen(one, day) ? "none left" : "closed";
  const words = { saved: `✓ ${inWords(tally)}`, waiting: `${inWords(tally)}, not saved yet`, trouble: "needs you" };
  const unsaved = localStorage.getItem(draftKey(one)) ? "typed, not saved" : hasUnsentNote(one) && "note not saved";
  Object.assign(links.get(one), { className: unsaved ? "trouble" : mark }).lastChild.textContent = unsaved || (words[mark] ?? rest);
  const scored = bench.plates.filter((each) => ["saved", "waiting"].includes(bench.on(each, day).state) || visitOn(each)).length;
  $("#progress").textContent = `${scored} of ${scored + bench.plates.filter(isToDo).length} scored`;
  const unsettled = bench.plates.filter((each) => isToDo(each) || links.get(each).className === "trouble").length;
  $("#done p").textContent = unsettled ? `The list still has ${plural(unsettled, "plate")} to see to.` : "Every plate is scored.";
}

function onPlateChange(changed) {
  showInList(changed);
  if (changed !== plate) return;
  // While someone types, their `replaces` stays, so that a count they have not seen is not lost.
  if (!isEdited()) fill();
  showPlate();
}

function open(next) {
  links.get(plate)?.removeAttribute("aria-current");
  plate = next;
  links.get(plate).ariaCurrent = "true";
  history.replaceState(null, "", `#${plate.code}`);
  showError(form);
  fill();
  showPlate();
  if (hasKeys) dead.select();
}

// As in a spreadsheet, leaving a plate saves what was typed for it.
function goTo(next) {
  if (!next || next === plate) return;
  if (isEdited() && !isBlank() && !store()) return history.replaceState(null, "", `#${plate.code}`);
  sendNote(bench, plate, day);
  open(next);
}

const step = (by) => goTo(bench.plates[bench.plates.indexOf(plate) + by]);

function store() {
  if (!form.reportValidity()) return false;
  const reasons = censoredFields.filter((field) => worms(field) && field.dataset.worms !== "unexplained");
  const tally = {
    // A worm found again is known only from the live count, which a correction must keep.
    alive: worms(found) || shown.hasLiveCount ? Math.max(remaining(), 0) : null,
    dead: worms(dead),
    censored: sum(censoredFields.map(worms)),
    censored_by_reason: Object.fromEntries(reasons.map((field) => [field.dataset.worms, worms(field)])),
    transferred: transferred.checked,
  };
  localStorage.removeItem(draftKey());
  shown.typed = typed();
  bench.enter(plate, day, tally, shown.replaces);
  $("#last").textContent = `${plate.title}: ${inWords(tally)}.`;
  return true;
}

function save() {
  if (isBlank()) return showError(form, new Error("Type a number, or press No change"));
  if (!store()) return;
  sendNote(bench, plate, day);
  const next = bench.plates.slice(bench.plates.indexOf(plate) + 1).find(isToDo);
  $("#done").hidden = Boolean(next);
  open(next ?? plate);
}

function noChange() {
  if ($("#no-change").disabled) return;
  dead.value = 0;
  save();
}

function onEdit() {
  if (isEdited()) localStorage.setItem(draftKey(), JSON.stringify({ typed: typed(), replaces: shown.replaces }));
  else localStorage.removeItem(draftKey());
  showError(form);
  showTotals();
  showInList(plate);
}

function toFoundAgain() {
  $("#censoring").open = true;
  found.select();
}

function nextField() {
  $("#censoring").open = true;
  const visible = fields.filter((field) => field.offsetParent);
  visible[(visible.indexOf(document.activeElement) + 1) % visible.length].select();
}

form.addEventListener("input", onEdit);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  save();
});
form.addEventListener("click", ({ target }) => {
  if (!target.dataset.step) return;
  const field = $("input", target.parentElement);
  field.value = Math.max(worms(field) + Number(target.dataset.step), 0);
  onEdit();
});
$("#no-change").onclick = noChange;
$("#previous").onclick = () => step(-1);
$("#next").onclick = () => step(1);

const KEYS = { ".": noChange, ",": noChange, "*": nextField, "+": () => step(1), "/": () => step(-1), "-": toFoundAgain };
document.addEventListener("keydown", (event) => {
  const isTypingElsewhere = event.target.matches("textarea, input") && !form.contains(event.target);
  if (isTypingElsewhere || event.ctrlKey || event.metaKey) return;
  // A key held down must not score a run of plates that nobody looked at.
  if (event.key in KEYS || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (!event.repeat) KEYS[event.key]?.();
});

const inAddress = () => bench.plates.find((one) => `#${one.code}` === location.hash);
addEventListener("hashchange", () => goTo(inAddress()));
addEventListener("beforeunload", (event) => (isEdited() || hasUnsentNote(plate)) && event.preventDefault());
$("#early")?.addEventListener("change", showPlate);

for (const one of bench.plates) {
  const link = $("#plates").appendChild(element("li")).appendChild(element("a", { href: `#${one.code}` }));
  link.append(element("span", { textContent: one.title }), element("span"));
  links.set(one, link);
}
bench.plates.forEach(showInList);
offerExtras(bench, day, () => plate);
open(inAddress() ?? bench.plates.find(isToDo) ?? bench.plates[0]);
