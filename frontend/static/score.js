// Scoring plate after plate, on a phone or a number pad.

import { Bench, inWords, isOpen, sum } from "./bench.js";
import * as outbox from "./outbox.js";
import { $, $$, element, pageState, plural, showError } from "./page.js";
import { offerExtras, showExtras } from "./score_extras.js";

const { day, bench: state } = pageState();
const bench = new Bench(state, onPlateChange);
const [form, fields, transferred] = [$("#score"), $$("[data-worms]"), $("#transferred")];
const [dead, ...censoredFields] = fields;
const hasKeys = matchMedia("(hover: hover)").matches; // on a phone, focus would raise the keyboard
const links = new Map();
let plate; // the one in view
let shown; // what its fields were filled from

const worms = (field) => Number(field.value) || 0;
const draftKey = () => `draft ${$('meta[name="viewer"]').content} ${plate.code} ${day}`;
const typed = () => JSON.stringify([transferred.checked, ...fields.map((field) => field.value)]);
const isEdited = () => typed() !== shown.typed;
const visitOn = (one) => one.visits.find((visit) => visit.day === day);

function before(one) {
  const last = one.visits.findLast((visit) => visit.day < day);
  const unsent = outbox.items().filter((item) => item.code === one.code && item.day < day && item.day > (last?.day ?? -1));
  const gone = sum(unsent.map(({ tally }) => (tally?.dead ?? 0) + (tally?.censored ?? 0)));
  return { alive: (last?.alive ?? one.start) - gone, when: last ? `on day ${last.day}` : "at the start" };
}

const needsScoring = (one) => isOpen(one, day) && before(one).alive > 0;
const isToDo = (one) => needsScoring(one) && !bench.on(one, day).tally && !visitOn(one);

function fill() {
  const { tally, replaces } = bench.on(plate, day);
  const reasons = tally?.censored_by_reason ?? {};
  // A live count or a photo gives no deaths as such, so start from those that were booked.
  const booked = tally?.dead ?? (tally?.alive == null ? visitOn(plate)?.dead : Math.max(before(plate).alive - tally.alive - tally.censored, 0));
  const values = { ...reasons, dead: booked, unexplained: (tally?.censored ?? 0) - sum(Object.values(reasons)) || undefined };
  for (const field of fields) field.value = values[field.dataset.worms] ?? "";
  transferred.checked = tally?.transferred ?? plate.transfers.includes(Math.floor(day));
  shown = { replaces, typed: typed() };
  const draft = JSON.parse(localStorage.getItem(draftKey()));
  if (draft) {
    const [isTransferred, ...texts] = JSON.parse(draft.typed);
    fields.forEach((field, at) => (field.value = texts[at]));
    [transferred.checked, shown.replaces] = [isTransferred, draft.replaces];
  }
  if (censoredFields.some(worms)) $("#censoring").open = true;
}

function showPlate() {
  const [{ alive, when }, { tally, saved, unsent }] = [before(plate), bench.on(plate, day)];
  const by = unsent ? "Not saved yet" : saved ? `Scored by ${saved.by}` : visitOn(plate) && "By photo";
  const closed = !isOpen(plate, day) && `${plate.closed}.`;
  $("#title").textContent = plate.title;
  $("#before").textContent = [`${alive} alive ${when}.`, by && `${by}: ${inWords(tally ?? visitOn(plate))}.`, closed].filter(Boolean).join(" ");
  $("#trouble").replaceChildren(...bench.troubles(plate));
  for (const control of $$("input, [data-step], #no-change, #save", form)) control.disabled = Boolean(closed);
  showTotals();
  showExtras(plate, day);
}

function showTotals() {
  const [gone, censored] = [sum(fields.map(worms)), sum(censoredFields.map(worms))];
  const remaining = before(plate).alive - gone;
  Object.assign($("#remaining"), { value: remaining, className: remaining < 0 ? "impossible" : "" });
  $("#censored-total").textContent = censored ? `(${censored})` : "";
  // It must not wipe a number that was just typed, or one that someone saved.
  $("#no-change").disabled = gone > 0 || !isOpen(plate, day);
}

function showInList(one) {
  const { tally, state: mark } = bench.on(one, day);
  const rest = visitOn(one) ? "by photo" : needsScoring(one) ? "to do" : isOpen(one, day) ? "none left" : "closed";
  const words = { saved: `✓ ${inWords(tally)}`, waiting: `${inWords(tally)}, not saved yet`, trouble: "needs you" };
  Object.assign(links.get(one), { className: mark }).lastChild.textContent = words[mark] ?? rest;
  const scored = bench.plates.filter((each) => ["saved", "waiting"].includes(bench.on(each, day).state) || visitOn(each)).length;
  $("#progress").textContent = `${scored} of ${scored + bench.plates.filter(isToDo).length} scored`;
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

function step(by) {
  const next = bench.plates[bench.plates.indexOf(plate) + by];
  if (next) open(next);
}

function save() {
  if (!form.reportValidity()) return;
  if (fields.every((field) => field.value === "")) return showError(form, new Error("Type a number, or press No change"));
  const reasons = censoredFields.filter((field) => worms(field) && field.dataset.worms !== "unexplained");
  const tally = {
    dead: worms(dead),
    censored: sum(censoredFields.map(worms)),
    censored_by_reason: Object.fromEntries(reasons.map((field) => [field.dataset.worms, worms(field)])),
    transferred: transferred.checked,
  };
  const [saved, { replaces }] = [plate, shown];
  localStorage.removeItem(draftKey());
  shown.typed = typed();
  bench.enter(saved, day, tally, replaces);
  $("#last").textContent = `${saved.title}: ${inWords(tally)}.`;
  const at = bench.plates.indexOf(saved);
  const next = bench.plates.slice(at + 1).find(isToDo);
  const skipped = bench.plates.filter(isToDo).length;
  $("#done").hidden = Boolean(next);
  $("#done p").textContent = skipped ? `${plural(skipped, "plate")} earlier in the list still to do.` : "Every plate is scored.";
  open(next ?? saved);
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

const KEYS = { ".": noChange, ",": noChange, "*": nextField, "+": () => step(1), "-": () => step(-1) };
document.addEventListener("keydown", (event) => {
  const isTypingElsewhere = event.target.matches("textarea, input") && !form.contains(event.target);
  if (isTypingElsewhere || event.ctrlKey || event.metaKey) return;
  // A key held down must not score a run of plates that nobody looked at.
  if (event.key in KEYS || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (!event.repeat) KEYS[event.key]?.();
});

const inAddress = () => bench.plates.find((one) => `#${one.code}` === location.hash);
addEventListener("hashchange", () => inAddress() && open(inAddress()));

for (const one of bench.plates) {
  const link = $("#plates").appendChild(element("li")).appendChild(element("a", { href: `#${one.code}` }));
  link.append(element("span", { textContent: one.title }), element("span"));
  links.set(one, link);
}
bench.plates.forEach(showInList);
offerExtras(bench, day, () => plate);
open(inAddress() ?? bench.plates.find(isToDo) ?? bench.plates[0]);
