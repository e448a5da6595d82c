// The conditions and plates of the new-assay form.

import { call } from "./api.js";
import { $, $$, fromTemplate, plural, showError } from "./page.js";

const conditions = $("#conditions");
const field = (condition, name) => $(`[data-field="${name}"]`, condition);

function renumber() {
  [...conditions.children].forEach((condition, at) => {
    $("legend", condition).textContent = `Condition ${at + 1}`;
    $("[data-remove]", condition).hidden = conditions.children.length === 1;
    for (const input of $$("[data-field]", condition)) input.name = `conditions.${at}.${input.dataset.field}`;
    $$(".plate-list > *", condition).forEach((plate, plateAt) => {
      for (const input of $$("input", plate)) {
        input.name = `conditions.${at}.plates.${plateAt}.${input.dataset.plateField}`;
      }
    });
  });
}

function fitPlates(condition) {
  const [count, list] = [$("[data-plates]", condition), $(".plate-list", condition)];
  if (!count.validity.valid) return;
  while (list.children.length > count.valueAsNumber) list.lastElementChild.remove();
  while (list.children.length < count.valueAsNumber) {
    const plate = list.appendChild(fromTemplate("plate"));
    const [label, worms] = $$("input", plate);
    [label.value, worms.value] = [list.children.length, $("[data-worms]", condition).value];
  }
}

function addCondition() {
  const previous = conditions.lastElementChild;
  const condition = conditions.appendChild(fromTemplate("condition"));
  const name = field(condition, "name");
  let isNamedByHand = false;
  for (const size of previous ? ["[data-plates]", "[data-worms]"] : []) {
    $(size, condition).value = $(size, previous).value;
  }
  condition.addEventListener("input", ({ target }) => {
    if (target === name) isNamedByHand = name.value !== "";
    else if (!isNamedByHand && ["strain", "treatment"].includes(target.dataset.field)) {
      name.value = `${field(condition, "strain").value} ${field(condition, "treatment").value}`.trim();
    } else if (target.checked) {
      for (const other of $$('[data-field="is_control"]')) other.checked = other === target;
    } else if ("plates" in target.dataset) {
      fitPlates(condition);
      renumber();
    } else if ("worms" in target.dataset) {
      for (const worms of $$('[data-plate-field="worms"]', condition)) worms.value = target.value;
    }
  });
  $("[data-remove]", condition).onclick = () => {
    condition.remove();
    renumber();
  };
  fitPlates(condition);
  return condition;
}

function fillIn(pasted) {
  const condition = addCondition();
  for (const name of ["strain", "treatment", "name"]) field(condition, name).value = pasted[name];
  field(condition, "name").dispatchEvent(new Event("input", { bubbles: true }));
  field(condition, "is_control").checked = pasted.is_control;
  if (pasted.worms) $("[data-worms]", condition).value = pasted.worms;
  if (pasted.plates.length) $("[data-plates]", condition).value = pasted.plates.length;
  $(".plate-list", condition).replaceChildren();
  fitPlates(condition);
  $$(".plate-list > *", condition).forEach((plate, at) => {
    const [[label, worms], given] = [$$("input", plate), pasted.plates[at]];
    if (given) [label.value, worms.value] = [given.label, given.worms ?? worms.value];
  });
}

$("#paste button").onclick = async () => {
  const [paste, text] = [$("#paste"), $("#paste textarea")];
  showError(paste);
  try {
    const { conditions: pasted, ignored } = await call("POST", "/api/pasted-conditions", { text: text.value });
    const unnamed = [...conditions.children].filter((condition) => !field(condition, "name").value);
    pasted.forEach(fillIn);
    for (const condition of unnamed) condition.remove();
    renumber();
    text.value = "";
    $("span", paste).textContent = `Added ${plural(pasted.length, "condition")} below.${ignored.length ? ` Not used: ${ignored.join(", ")}.` : ""}`;
  } catch (error) {
    showError(paste, error);
  }
};

$("#add-condition").onclick = () => {
  $("input", addCondition()).focus();
  renumber();
};
addCondition();
renumber();
