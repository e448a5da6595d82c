// The conditions and plates of the new-assay form.

import { $, $$, fromTemplate } from "./page.js";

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
  renumber();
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
    } else if ("plates" in target.dataset) fitPlates(condition);
    else if ("worms" in target.dataset) {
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

$("#add-condition").onclick = () => $("input", addCondition()).focus();
addCondition();
