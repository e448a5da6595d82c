// Checking one day's photo. A correction shows at once, then gives way to the counter's answer.

import { call, pause } from "./api.js";
import { $, $$, element, fromTemplate, pageState, showError } from "./page.js";
import { stripDrawer } from "./strips.js";
import { Viewer } from "./viewer.js";

const HINTS = {
  add: "Tap a live worm that has no mark.",
  measure: "Zoom in, then drag along an adult worm from head to tail.",
};

const state = pageState();
const url = `/api/captures/${state.capture.id}`;
const viewer = new Viewer($("#viewer"));
const drawStrip = stripDrawer(state.capture, state.neighbours);
let capture = state.capture;
let worms = [];
let selected;
let tool;
let frame = 0;
let saving = Promise.resolve();
let edits = 0;

const wormLengthPx = () => capture.call?.worm_length_px ?? 40;
const isNear = (a, b) => Math.hypot(a.x - b.x, a.y - b.y) < wormLengthPx() / 4;

// Worms already listed keep their place, so that nothing moves under a finger.
function takeWorms() {
  const fresh = [...(capture.call?.worms ?? [])].sort((a, b) => b.doubt - a.doubt);
  const kept = worms.flatMap((old) => {
    const at = fresh.findIndex((worm) => isNear(worm, old));
    return at < 0 ? [] : [Object.assign(old, fresh.splice(at, 1)[0])];
  });
  worms = [...kept, ...fresh];
}

function markOf(worm) {
  const mark = element("i", { className: `mark ${worm.state}`, title: worm.state, worm });
  mark.classList.toggle("selected", worm === selected);
  mark.style.cssText = `--x: ${worm.x}; --y: ${worm.y}; --length: ${wormLengthPx()}`;
  return mark;
}

function itemOf(worm) {
  if (!worm.item) {
    worm.item = fromTemplate("worm");
    drawStrip($("canvas", worm.item), worm, wormLengthPx());
    worm.item.onclick = ({ target }) => {
      select(worm);
      if (target.tagName === "BUTTON") correct(worm, target.value || null);
    };
  }
  worm.item.classList.toggle("selected", worm === selected);
  for (const button of $$("button", worm.item)) button.ariaPressed = String(button.value === worm.state);
  return worm.item;
}

function render() {
  const shown = frame ? (state.marks[state.photos[frame].id] ?? []) : worms;
  $(".marks").replaceChildren(...shown.map(markOf));
  const [list, items] = [$("#worms"), worms.map(itemOf)];
  for (const item of [...list.children]) if (!items.includes(item)) item.remove();
  list.append(...items.filter((item) => !item.parentNode));
  const inState = (wanted) => worms.filter((worm) => worm.state === wanted).length;
  const counts = capture.call && !capture.held && !capture.overruled;
  const settled = counts ? `; ${capture.call.alive} alive by all the photos together` : "";
  $("#tally").textContent = capture.call
    ? `In view: ${inState("alive")} alive, ${inState("dead")} dead${capture.pending ? ". Saving…" : settled}`
    : capture.pending ? "Being counted…" : "Not counted";
  $("#undo").disabled = !capture.corrections;
}

function select(worm) {
  selected = worm;
  render();
  if (!worm) return;
  viewer.bringIntoView(worm);
  $("#worms").scrollTo({ top: worm.item.offsetTop - $("#worms").offsetTop - 60, behavior: "smooth" });
}

async function awaitCounter() {
  const editsSeen = edits;
  for (let wait = 150; ; wait = Math.min(1.3 * wait, 2000)) {
    await pause(wait);
    const answer = await call("GET", url).catch(() => undefined);
    if (edits !== editsSeen) return;
    if (!answer || answer.pending) continue;
    if (answer.held !== state.capture.held || !state.capture.call) return location.reload();
    capture = answer;
    takeWorms();
    return render();
  }
}

// One after another, so that an undo cannot overtake what it undoes.
function save(method, path, body) {
  const edit = ++edits;
  capture.pending = true;
  showError($(".tools"));
  saving = saving
    .then(() => call(method, `${url}/${path}`, body))
    .catch((error) => showError($(".tools"), error))
    .then(() => void (edit === edits && awaitCounter()));
  render();
}

function correct(worm, wanted) {
  if (!worm || frame || !capture.call) return;
  if (wanted) worm.state = wanted;
  else {
    selected = worms[worms.indexOf(worm) + 1];
    worms = worms.filter((other) => other !== worm);
  }
  capture.corrections += 1;
  save("POST", "corrections", { x: worm.x, y: worm.y, state: wanted });
}

function add(point) {
  const { width, height } = state.photos[0];
  if (frame || !capture.call || point.x < 0 || point.y < 0 || point.x > width || point.y > height) return;
  const worm = { ...point, state: "alive" };
  worms.push(worm);
  select(worm);
  correct(worm, "alive");
}

function useTool(wanted) {
  tool = wanted === tool ? undefined : wanted;
  for (const name of Object.keys(HINTS)) $(`#${name}`).ariaPressed = String(name === tool);
  viewer.isTracing = tool === "measure";
  viewer.frame.classList.toggle("pointing", Boolean(tool));
  $("#hint").textContent = HINTS[tool] ?? "";
}

const step = (by) => select(worms[(Math.max(worms.indexOf(selected), -Math.max(by, 0)) + by + worms.length) % worms.length]);
const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  f: () => correct(selected, selected?.state === "alive" ? "dead" : "alive"),
  c: () => correct(selected, "censored"),
  x: () => correct(selected, null),
  a: () => add(viewer.pointedAt()),
  escape: () => useTool(),
};

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (event.target.matches("input, select") || event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z")) return;
  const control = $$("[data-key]").find(({ dataset }) => dataset.key === key);
  if (control) ($("button", control) ?? control).click();
  else KEYS[key]?.();
});

viewer.onTap = (point, target) => (tool === "add" ? add(point) : target.worm && !frame && select(target.worm));
viewer.onTrace = (lengthPx) => {
  const form = $("#rig");
  form.hidden = false;
  form.elements.worm_length_px.value = Math.round(lengthPx);
  form.scrollIntoView({ block: "nearest" });
};
$("#zoom-in").onclick = () => viewer.zoomBy(1.6);
$("#zoom-out").onclick = () => viewer.zoomBy(1 / 1.6);
$("#fit").onclick = () => viewer.fit();
$("#add").onclick = () => useTool("add");
$("#measure").onclick = () => useTool("measure");
$("#undo").onclick = () => {
  capture.corrections -= 1;
  save("DELETE", "corrections/last");
};
$("#frame")?.addEventListener("change", ({ target }) => {
  frame = Number(target.value);
  viewer.show(state.photos[frame]);
  $("#hint").textContent = frame ? "Corrections are made on the first frame." : "";
  render();
});

viewer.show(state.photos[0]);
viewer.fit();
takeWorms();
select(worms[0]);
if (capture.pending) awaitCounter();
