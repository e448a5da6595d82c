// Choosing guideline 236 fills in what it prescribes, which can still be changed.

import { $ } from "./page.js";

const { elements } = $("#design");

elements["protocol.oecd_236"].addEventListener("change", ({ target }) => {
  if (!target.checked) return;
  elements.negative_control.checked = elements.positive_control.checked = true;
  if (elements.hours.value === elements.hours.defaultValue) elements.hours.value = "24, 48, 72, 96";
});
