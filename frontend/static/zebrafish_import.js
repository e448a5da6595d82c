// Each choice about a table is stored at once, and its preview is drawn again.

import { call } from "./api.js";
import { $, go, pageState, showError } from "./page.js";

const form = $("#choices");

form?.addEventListener("change", async ({ target }) => {
  const choices = target.name === "sheet" ? {} : pageState();
  if (target.name) choices[target.name] = target.value || null;
  else choices.column[target.dataset.column] = target.value;
  await call("PUT", form.dataset.address, choices).then(() => go(), (error) => showError(form, error));
});
