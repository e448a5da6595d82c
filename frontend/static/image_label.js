// One image at a time, by keyboard: labelling a learning set, or reviewing a model's calls.

import { call } from "./api.js";
import { $, element, go, pageState, showError } from "./page.js";

const KEYS = "1234567890qwertyuiopasdfghjklzxcvbnm";

const { vocabulary, queue, total } = pageState();
// A union follows from its parts, so nobody is asked about it.
const phenotypes = vocabulary.phenotypes.filter((name) => !(name in vocabulary.unions));
const addressOf = (image) => `/api/images/${image.id}`;
const buttons = new Map();
const byKey = { Enter: $("#save"), ArrowLeft: $("#back"), ArrowRight: $("#skip") };
let [at, className, present] = [0, undefined, new Set()];

// Keys pressed while a label is on its way must reach the next image, and in order.
let work = Promise.resolve();
let generation = 0;
function inTurn(action) {
  return () => {
    const pressedIn = generation;
    work = work.then(() => pressedIn === generation && action()).catch((error) => {
      generation += 1;
      showError($("#choices"), error);
    });
  };
}

function showChoice() {
  showError($("#choices"));
  for (const [name, button] of buttons) button.ariaPressed = name === className || present.has(name);
}

function opinionOf(image) {
  if (image.problem && image.certainty) return `The model's call is marked. ${image.problem}.`;
  if (image.problem) return `The model made no call: ${image.problem}.`;
  if (image.certainty) return `The model's call is marked. Its certainty is ${Math.min(image.certainty, 0.99).toFixed(2)}.`;
  return image.mine ? "Your label is marked." : image.answer ? "A reviewer's call is marked." : "";
}

function show(index) {
  at = Math.max(0, Math.min(index, queue.length));
  const image = queue[at];
  if (!image && total > queue.length) return go();
  if (!image && location.search) return go(location.pathname.replace(/\/label$/, ""));
  $("#labelling").hidden = !image;
  $("#finished").hidden = Boolean(image);
  $("#position").textContent = image ? `${at + 1} of ${total}` : "";
  if (!image) return;
  const answer = image.answer ?? image.mine;
  className = answer?.class_name;
  present = new Set(phenotypes.filter((name) => answer?.phenotypes[name]));
  // A new element, as the old one would show the last animal until this one has loaded.
  $(".specimen img").replaceWith(element("img", { src: `${addressOf(image)}/full`, alt: "The image to label" }));
  if (queue[at + 1]) element("img", { src: `${addressOf(queue[at + 1])}/full` });
  $("#opinion").textContent = opinionOf(image);
  $("#file").textContent = [image.name, image.animal, image.day].filter(Boolean).join("\n");
  showChoice();
}

async function save() {
  const image = queue[at];
  if (!image) return;
  if (!className) throw new Error("Choose a class or a phenotype first");
  const asked = className === vocabulary.phenotypes_of ? phenotypes : [];
  const answer = { class_name: className, phenotypes: Object.fromEntries(asked.map((name) => [name, present.has(name)])) };
  await call("PUT", `${addressOf(image)}/label`, answer);
  Object.assign(image, { answer, mine: answer, certainty: null, problem: null });
  show(at + 1);
}

function chooseClass(name) {
  [className, present] = [name, new Set()];
  showChoice();
  if (name !== vocabulary.phenotypes_of || !phenotypes.length) return save();
}

function togglePhenotype(name) {
  className = vocabulary.phenotypes_of;
  if (name === vocabulary.normal) {
    present = new Set([name]);
    showChoice();
    return save();
  }
  present.delete(vocabulary.normal);
  if (!present.delete(name)) present.add(name);
  showChoice();
}

for (const [within, names, choose] of [["#classes", vocabulary.classes, chooseClass], ["#phenotypes", phenotypes, togglePhenotype]]) {
  for (const name of names) {
    const key = KEYS[buttons.size];
    const button = element("button", { type: "button", onclick: inTurn(() => choose(name)) });
    button.append(key ? element("kbd", { textContent: key }) : "", element("span", { textContent: name }));
    $(within).append(button);
    buttons.set(name, button);
    if (key) byKey[key] = button;
  }
}

const actions = {
  save,
  back: () => show(at - 1),
  skip: () => show(at + 1),
  withdraw: () => call("DELETE", `${addressOf(queue[at])}/label`).then(() => go(undefined, "Your label is taken back.")),
  aside: () => call("PATCH", addressOf(queue[at]), { set_aside: true }).then(() => show(at + 1)),
};
for (const [id, action] of Object.entries(actions)) $(`#${id}`)?.addEventListener("click", inTurn(action));

addEventListener("keydown", (event) => {
  const button = byKey[event.key] ?? byKey[event.key.toLowerCase()];
  const hasOwnEnter = event.key === "Enter" && event.target.matches("a, summary, button:not(.keys button):focus-visible");
  if (!button || hasOwnEnter || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) button.click();
});
// Or Enter would next press whichever button was last clicked.
$("#choices").addEventListener("click", ({ target, detail }) => detail && target.closest("button, summary")?.blur());

show(0);
