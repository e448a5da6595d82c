// Uploads a chosen or pasted table, and saves each change to how it is read.

import { call, fileBody } from "./api.js";
import { $, go, pageState, showError } from "./page.js";

async function attempt(within, work) {
  if (within.ariaBusy) return;
  showError(within);
  within.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    showError(within, error);
    within.ariaBusy = null;
  }
}

function offerUpload(form) {
  const send = (file) =>
    attempt(form, async () => {
      if (!file.size) throw new Error("Choose a file that is not empty, or paste a table");
      const { id } = await call("POST", "/api/imports", fileBody(file));
      go(`/imports/${id}${location.search}`);
    });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { file, pasted } = form.elements;
    send(file.files[0] ?? new File([pasted.value], "Pasted table.txt"));
  });
  form.elements.pasted.addEventListener("input", () => (form.elements.file.value = ""));
}

function offerChoices(url, { reading }) {
  const save = (control, wanted) =>
    attempt(control.closest(".card, .banner"), async () => {
      await call("PUT", url, wanted);
      // Another reading may hold other assays.
      const address = new URL(location);
      address.searchParams.delete("table_assay");
      if (address.href === location.href) go();
      else go(address.href);
    });

  function change(control) {
    const { field, column } = control.dataset;
    if (column !== undefined) return save(control, { ...reading, column: { ...reading.column, [column]: control.value } });
    const value = control.value === "" ? null : control.type === "number" ? Number(control.value) : control.value;
    // Headings chosen under another sheet or header would no longer be there.
    const kept = { sheet: {}, header_line: { ...reading, column: {} } }[field] ?? reading;
    save(control, { ...kept, [field]: value });
  }

  document.addEventListener("click", ({ target }) => target.dataset.reading && save(target, JSON.parse(target.dataset.reading)));
  document.addEventListener("change", ({ target }) => target.matches("select:is([data-field], [data-column])") && change(target));
  document.addEventListener("submit", (event) => {
    const input = $("input[data-field]", event.target);
    if (!input) return;
    event.preventDefault();
    change(input);
  });
}

if ($("#upload")) offerUpload($("#upload"));
else offerChoices($("#state").dataset.url, pageState());
