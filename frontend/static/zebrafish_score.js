// Scoring wells: counts in a table, and single embryos on a map of their plate. Saved together.

import { call } from "./api.js";
import { $, $$, go, pageState, plural, showError } from "./page.js";

const { address, hours, defects } = pageState();
const form = $("#scores");
const wells = $$(".well");
const stored = new Map($$("[data-cell]").map((one) => [one, JSON.parse(one.dataset.cell)]));
const marked = new Map(); // the wells changed here; null clears one
const NONE = Object.fromEntries(defects.map((name) => [name, 0]));
const LETTERS = { N: "normal", D: "dead", M: "malformed", A: "alive" };
let chosen;
let isSaved = false;

const own = (well) => (marked.has(well) ? marked.get(well) : stored.get(well).typed);
const shown = (well) => own(well) ?? stored.get(well).otherwise;
const letterOf = (score) => (!score ? "" : score.dead ? "D" : score.malformed === null ? "A" : score.malformed ? "M" : "N");
const seenIn = (score) => Object.keys(score?.defects ?? {}).filter((name) => score.defects[name]);

// What a key makes of a score. Undefined where the key means nothing.
function after(key, score) {
  const hatched = score?.hatched ?? null;
  const alive = { dead: 0, malformed: null, hatched, defects: {} };
  if (key === "n") return { ...alive, malformed: 0 };
  if (key === "d") return { ...alive, dead: 1 };
  if (key === "m") return { ...alive, malformed: 1, defects: seenIn(score).length ? score.defects : {} };
  if (key === "a") return alive;
  if (key === "h" || key === "u") return { ...alive, ...score, hatched: Number(key === "h") };
  if (["x", "backspace", "delete"].includes(key)) return null;
  const name = defects[key - 1];
  if (name === undefined) return undefined;
  const seen = { ...NONE, ...score?.defects, [name]: Number(!score?.defects[name]) };
  return { ...alive, malformed: Math.max(...Object.values(seen)), defects: seen };
}

function draw(well) {
  const score = shown(well);
  const letter = letterOf(score);
  const state = seenIn(score).join(", ") || (LETTERS[letter] ?? "no score");
  const hatching = { 0: ", not hatched", 1: ", hatched" }[score?.hatched] ?? "";
  well.dataset.state = letter;
  well.classList.toggle("borrowed", Boolean(score) && !own(well));
  $("b", well).textContent = letter + (score?.hatched ? "✓" : "");
  well.ariaLabel = well.title = `${well.dataset.title}: ${state}${hatching}`;
  if (well === chosen) $("#chosen").textContent = well.title[0].toUpperCase() + well.title.slice(1);
}

function choose(well, focus = true) {
  if (!well) return;
  chosen?.removeAttribute("aria-current");
  (chosen = well).setAttribute("aria-current", "true");
  if (focus) well.focus();
  draw(well);
}

function mark(well, key) {
  const score = after(key, shown(well));
  if (score === undefined) return false;
  marked.set(well, score);
  draw(well);
  countUnsaved();
  return true;
}

function press(key) {
  if (!mark(chosen, key)) return false;
  choose(wells[wells.indexOf(chosen) + "nda".includes(key)] ?? chosen);
  return true;
}

function ofRow(row) {
  const score = { defects: {} };
  for (const input of $$("input", row).filter((one) => one.value !== "")) {
    if (input.dataset.defect) score.defects[input.dataset.defect] = input.valueAsNumber;
    else score[input.name.split(".").pop()] = input.valueAsNumber;
  }
  return score;
}

function ofWell(score) {
  if (!score) return {};
  const known = Object.entries(score.defects).filter(([name]) => defects.includes(name));
  return { dead: score.dead, malformed: score.malformed, hatched: score.hatched, defects: Object.fromEntries(known) };
}

function changes() {
  const rows = $$("[data-row]").filter((row) => $$("input", row).some((one) => one.value !== one.defaultValue));
  const scores = [...rows.map((row) => [row, ofRow(row)]), ...[...marked].map(([well, score]) => [well, ofWell(score)])];
  return scores.map(([one, score]) => ({ well_id: stored.get(one).well_id, replaces: stored.get(one).replaces, ...score }));
}

function countUnsaved() {
  const { length } = changes();
  $("#unsaved").textContent = length ? `${plural(length, "well")} not saved` : "";
}

form.addEventListener("input", countUnsaved);

form.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.matches(".well")) choose(button);
  if (button?.dataset.key) press(button.dataset.key);
  for (const well of button?.dataset.rest ? $$(".well", button.closest(".plate")) : []) {
    const score = shown(well);
    if (button.dataset.rest === "normal" && !score) mark(well, "n");
    if (button.dataset.rest === "hatched" && score && !score.dead && score.hatched === null) mark(well, "h");
  }
});

form.addEventListener("focusin", ({ target }) => target.matches(".well") && choose(target, false));

document.addEventListener("keydown", (event) => {
  if (!chosen || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const across = Number(getComputedStyle(chosen).getPropertyValue("--columns"));
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  if (step) choose(wells[wells.indexOf(chosen) + step]);
  if (step || press(event.key.toLowerCase())) event.preventDefault();
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (form.ariaBusy) return;
  const scores = changes();
  form.ariaBusy = "true";
  try {
    if (!scores.length) throw new Error("Nothing is new. Score a well first");
    await call("POST", address, { hours, scores });
    isSaved = true;
    const page = new URLSearchParams(location.search).get("page") ?? 1;
    return go(`?hours=${hours}&page=${page}`, `${plural(scores.length, "well")} saved.`);
  } catch (error) {
    showError($("#bar"), error);
  }
  form.ariaBusy = null;
});

addEventListener("beforeunload", (event) => !isSaved && changes().length && event.preventDefault());

wells.forEach(draw);
if (!$("fieldset", form).disabled) choose(wells.find((well) => !shown(well)) ?? wells[0], false);
