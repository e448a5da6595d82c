// Sends each form[data-api] to the API as JSON, so that a refusal leaves what was typed in place.
//
// On the form: data-api is the method; data-next is where to go, with {id} from the answer;
// data-done is said on arrival; data-confirm is asked first. A field's name is its path in the
// body, as in "plates.0.label". A [data-row] is sent only if something in it was changed.
// A [data-path] field fills the {name} in the form's address.

import { call, fileBody } from "./api.js";
import { $, $$, go, showError } from "./page.js";

function isChanged(field) {
  if (field.tagName !== "SELECT") return field.value !== field.defaultValue;
  return field.selectedIndex !== Math.max(0, [...field.options].findIndex((one) => one.defaultSelected));
}

const isFilled = (row) => $$("input[type=number]", row).some((input) => input.value !== "");
const changedRows = (form) => $$("[data-row]", form).filter((row) => $$("input, select", row).some(isChanged));

async function valueOf(field) {
  if (field.type === "checkbox" && !("json" in field.dataset)) return field.checked;
  if (field.value === "" || (["radio", "checkbox"].includes(field.type) && !field.checked)) return undefined;
  if (field.dataset.upload) return (await call("POST", field.dataset.upload, fileBody(field.files[0]))).id;
  if ("json" in field.dataset) return JSON.parse(field.value);
  if (field.type === "number") return Number(field.value) / ("percent" in field.dataset ? 100 : 1);
  return field.value;
}

// Objects whose keys are all numbers become lists, with the gaps closed.
function withLists(value) {
  if (value?.constructor !== Object) return value;
  const entries = Object.entries(value).map(([key, inner]) => [key, withLists(inner)]);
  const isList = entries.length > 0 && entries.every(([key]) => /^\d+$/.test(key));
  return isList ? entries.map(([, inner]) => inner) : Object.fromEntries(entries);
}

async function bodyOf(form) {
  if (form.enctype === "multipart/form-data") return new FormData(form);
  const rows = new Set(changedRows(form));
  if (![...rows].every(isFilled)) throw new Error("A saved count was emptied. To remove it, open its plate");
  if ("needsARow" in form.dataset && !rows.size) throw new Error("Nothing is new. Type a count first");
  const body = {};
  for (const field of $$("input[name], select[name], textarea[name]", form)) {
    const row = field.closest("[data-row]");
    const value = row && !rows.has(row) ? undefined : await valueOf(field);
    if (value === undefined) continue;
    const path = field.name.split(".");
    const last = path.pop();
    path.reduce((within, key) => (within[key] ??= {}), body)[last] = value;
  }
  return withLists(body);
}

const addressOf = (form) =>
  form.getAttribute("action").replace(/{(\w+)}/, (_, name) => $(`[data-path="${name}"]`, form).value);

document.addEventListener("submit", async (event) => {
  const form = event.target;
  // If someone chooses to stay on the page, its picker must again show what the page is for.
  if (form.getAttribute("method") === "get") setTimeout(() => form.reset(), 500);
  if (!form.dataset.api) return;
  event.preventDefault();
  if (form.ariaBusy || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  const errorsGoIn = $(".actions.sticky", form) ?? form;
  showError(errorsGoIn);
  form.ariaBusy = "true";
  try {
    const answer = await call(form.dataset.api, addressOf(form), await bodyOf(form));
    const output = $("output[name]", form);
    if (!output) {
      const next = event.submitter?.dataset.next ?? form.dataset.next;
      return go(next?.replace("{id}", answer?.id), form.dataset.done);
    }
    Object.assign(output, { value: answer[output.name], hidden: false });
  } catch (error) {
    showError(errorsGoIn, error);
  }
  form.ariaBusy = null;
});

document.addEventListener("click", ({ target }) => "print" in target.dataset && print());

document.addEventListener("change", ({ target }) => {
  if ("submitOnChange" in target.dataset) target.form.requestSubmit();
});

// A field that is folded away must still be able to say what is wrong with it.
document.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);

// Scrolling past a focused number must not change it.
document.addEventListener("wheel", ({ target }) => target.type === "number" && target.blur(), { passive: true });

// Enter moves down a column of counts, and from its end to the first button.
document.addEventListener("keydown", (event) => {
  const { target } = event;
  if (event.key !== "Enter" || !target.closest("[data-row]")) return;
  event.preventDefault();
  const column = $$(`[data-row] [name$=".${target.name.split(".").pop()}"]`, target.form);
  const next = column[column.indexOf(target) + 1] ?? $("button", target.form);
  next.focus();
  next.select?.();
});

addEventListener("beforeunload", (event) => {
  if ($$("form[data-api]").some((form) => !form.ariaBusy && changedRows(form).length)) event.preventDefault();
});

// A page restored by Back would show old numbers, and its form would still be busy.
addEventListener("pageshow", (event) => event.persisted && location.reload());

const done = sessionStorage.getItem("flash");
if (done) Object.assign($("#flash"), { textContent: done, hidden: false });
sessionStorage.removeItem("flash");
