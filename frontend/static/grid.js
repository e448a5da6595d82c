// The plate-by-day grid, edited like a spreadsheet.

import { Bench, inWords, isOpen, sum } from "./bench.js";
import * as outbox from "./outbox.js";
import { $, element, pageState, showError } from "./page.js";

const MOST_DAYS_AHEAD = 100; // of an assay left long ago, past its last count
const { bench: state, editable } = pageState();
const bench = new Bench(state, showRow);
const [grid, tools] = [$("#grid"), $("#tools").elements];
const addedDays = new Set();
const cells = new WeakMap(); // by input: its plate, its day and what it was filled from
let days;
let inputs; // by row, then column

function chooseDays() {
  const counted = bench.plates.flatMap((plate) => [...plate.entries, ...plate.visits].map(({ day }) => day));
  const unsent = outbox.items().filter((item) => item.assayId === bench.id).map(({ day }) => day);
  const lastCounted = counted.reduce((a, b) => Math.max(a, b), 0);
  const isOver = bench.plates.every((plate) => plate.closed || plate.visits.at(-1)?.alive === 0);
  const last = isOver ? lastCounted : Math.min(bench.today, lastCounted + MOST_DAYS_AHEAD);
  const offered = tools.everyDay.checked ? Array(Math.floor(last) + 1).keys() : [...bench.scoring_days, bench.today];
  const all = [...counted, ...unsent, ...addedDays, ...[...offered].filter((day) => day <= last)];
  return [...new Set(all)].sort((a, b) => a - b);
}

function heading(day) {
  const date = new Date(Date.parse(bench.start_date) + Math.floor(day) * 86_400_000);
  const part = (options) => date.toLocaleDateString("en-GB", { ...options, timeZone: "UTC" });
  const cell = element("th", { scope: "col", textContent: day, className: day === bench.today ? "today" : "" });
  cell.append(...[{ weekday: "short" }, { day: "numeric", month: "short" }].map((one) => element("small", { textContent: part(one) })));
  return cell;
}

function build() {
  days = chooseDays();
  grid.replaceChildren();
  grid.createTHead().insertRow().append(element("th", { textContent: "Plate and day" }), ...days.map(heading));
  const body = grid.createTBody();
  inputs = bench.plates.map((plate) => {
    const row = body.insertRow();
    row.appendChild(element("th", { scope: "row", textContent: plate.title })).append(element("small"));
    return days.map((day) => {
      const input = element("input", { inputMode: "numeric", autocomplete: "off", ariaLabel: `${plate.title}, day ${day}` });
      row.insertCell().append(input, element("small"));
      cells.set(input, { plate, day, shown: "" });
      return input;
    });
  });
  for (const plate of bench.plates) fillRow(plate);
  showTroubles();
}

function fillRow(plate) {
  const [row, field] = [inputs[bench.plates.indexOf(plate)], tools.field.value];
  const visits = new Map(plate.visits.map((visit) => [visit.day, visit]));
  $("small", grid.rows[bench.plates.indexOf(plate) + 1]).textContent = plate.closed ?? `${plate.start} at the start`;
  for (const input of row) {
    const cell = cells.get(input);
    const [{ tally, replaces, state: mark, saved }, visit] = [bench.on(plate, cell.day), visits.get(cell.day)];
    // A cell being typed in keeps its `replaces`, so that a count not yet seen is not lost.
    if (input.value === cell.shown) {
      Object.assign(cell, { tally, replaces, shown: String(tally?.[field] ?? "") });
      if (input.value !== cell.shown) input.value = cell.shown;
    }
    const isSettled = visit && mark !== "waiting";
    input.placeholder = isSettled ? visit[field] : "";
    input.readOnly = !editable || !isOpen(plate, cell.day);
    input.title = saved ? `${inWords(saved)}, by ${saved.by}` : (visit?.method ?? "");
    input.parentElement.className = isOpen(plate, cell.day) ? mark : "closed";
    const censored = field !== "censored" && visit?.censored ? `${visit.censored}c ` : "";
    input.nextSibling.textContent = isSettled ? censored + (field === "alive" ? `${visit.dead} dead` : `${visit.alive} left`) : "";
  }
}

const showTroubles = () => $("#trouble").replaceChildren(...bench.plates.flatMap((plate) => bench.troubles(plate)));

function showRow(plate) {
  fillRow(plate);
  showTroubles();
}

function withReasons(old, censored) {
  const given = old?.censored_by_reason ?? {};
  const kept = sum(Object.values(given)) <= censored ? { ...given } : {};
  // With one reason there is no doubt which worms were taken back.
  const [only, other] = Object.keys(given);
  if (only && !other && censored < given[only]) return censored ? { [only]: censored } : {};
  const unexplained = censored - sum(Object.values(kept));
  if (tools.reason.value && unexplained) kept[tools.reason.value] = (kept[tools.reason.value] ?? 0) + unexplained;
  return kept;
}

function commit(input) {
  const [cell, field, text] = [cells.get(input), tools.field.value, input.value.trim()];
  if (text === cell.shown) return true;
  input.setCustomValidity(/^\d{0,5}$/.test(text) ? "" : "Type a whole number, or leave it blank");
  if (!input.reportValidity()) return false;
  const { alive = null, dead = null, censored = null, censored_by_reason = {} } = cell.tally ?? {};
  const tally = { alive, dead, censored, censored_by_reason, [field]: text === "" ? null : Number(text) };
  if (field === "censored") tally.censored_by_reason = withReasons(cell.tally, tally.censored ?? 0);
  const isBlank = tally.alive === null && tally.dead === null && !(field === "censored" ? text : tally.censored);
  input.value = cell.shown = text;
  bench.enter(cell.plate, cell.day, isBlank ? null : tally, cell.replaces);
  return true;
}

function placeOf(input) {
  const { plate, day } = cells.get(input);
  return [bench.plates.indexOf(plate), days.indexOf(day)];
}

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], Enter: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
grid.addEventListener("keydown", (event) => {
  const input = event.target;
  if (event.key === "Escape") input.value = cells.get(input).shown;
  if (!(event.key in MOVES)) return;
  event.preventDefault();
  const [[row, column], [down, right]] = [placeOf(input), MOVES[event.key]];
  const next = inputs[row + (event.key === "Enter" && event.shiftKey ? -1 : down)]?.[column + right];
  if (commit(input)) next?.focus();
});
grid.addEventListener("focusin", ({ target }) => target.select?.());
grid.addEventListener("focusout", ({ target }) => cells.has(target) && commit(target));
addEventListener("pagehide", () => cells.has(document.activeElement) && commit(document.activeElement));

// Spreadsheets copy a block as lines of tab-separated cells. It goes in whole or not at all.
grid.addEventListener("paste", (event) => {
  const block = event.clipboardData.getData("text").replace(/\r?\n$/, "").split(/\r?\n/).map((line) => line.split("\t"));
  const [top, left] = placeOf(event.target);
  const pasted = block.flatMap((line, down) => line.map((text, right) => [inputs[top + down]?.[left + right], text.trim()]));
  const filled = pasted.filter(([, text]) => text !== "");
  const notANumber = filled.find(([, text]) => !/^\d{1,5}$/.test(text));
  let problem;
  if (notANumber) problem = `"${notANumber[1].slice(0, 20)}" is not a whole number`;
  else if (filled.some(([input]) => !input)) problem = "the block runs past the last plate or day. Add the days first";
  else if (filled.some(([input]) => input.readOnly)) problem = "some of those cells take no count";
  event.preventDefault();
  showError($("#trouble").parentElement, problem && new Error(`Nothing was pasted: ${problem}`));
  for (const [input, text] of problem ? [] : filled) {
    input.value = text;
    commit(input);
  }
});

$("#tools").onsubmit = (event) => event.preventDefault();
$("#tools").onchange = ({ target }) => {
  tools.reason.hidden = tools.field.value !== "censored";
  if (target === tools.reason) return;
  if (target === tools.added && target.value !== "" && target.reportValidity()) {
    const day = target.valueAsNumber;
    if (day < bench.today + 1 || confirm(`Today is day ${bench.today}. Add day ${day} all the same?`)) addedDays.add(day);
  }
  tools.added.value = "";
  build();
};

const entries = bench.plates.flatMap((plate) => plate.entries);
if (entries.length && entries.every((entry) => entry.dead === null && entry.alive !== null)) tools.field.value = "alive";
tools.everyDay.checked = !bench.scoring_days.length;
build();
grid.parentElement.scrollLeft = entries.length ? grid.scrollWidth : 0;
