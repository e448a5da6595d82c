// Sends photos one at a time, so that wells fill in the order of their names.

import { call, fileBody } from "./api.js";
import { droppedFiles, pickedFiles } from "./dropped_files.js";
import { $, element, go, plural } from "./page.js";

const form = $("#upload");
const [status, refused] = [$("#sent"), $("#refused")];
let queue = Promise.resolve();
let [left, added] = [0, 0];

async function send({ file, path }, fields) {
  const body = fileBody(file, path);
  for (const [name, value] of fields) if (value) body.append(name, value);
  try {
    await call("POST", form.dataset.address, body);
    added += 1;
    $("#none")?.remove();
  } catch (error) {
    refused.append(element("li", { textContent: error.message.includes(path) ? error.message : `${path}: ${error.message}` }));
    refused.hidden = false;
  }
  left -= 1;
  status.textContent = `${plural(added, "photo")} added${left ? `, ${left} to go` : ""}. `;
  if (left) return;
  if (refused.hidden) go(undefined, status.textContent);
  else status.append(element("a", { href: "", textContent: "Show them" }));
}

function add(found) {
  const fields = [...new FormData(form)];
  left += found.length;
  for (const one of found) queue = queue.then(() => send(one, fields));
}

form.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  add(pickedFiles(target.files));
  target.value = "";
});
form.addEventListener("dragover", (event) => {
  event.preventDefault();
  form.classList.add("over");
});
form.addEventListener("dragleave", () => form.classList.remove("over"));
form.addEventListener("drop", async (event) => {
  event.preventDefault();
  form.classList.remove("over");
  // Tells the progress banner not to reload the page meanwhile.
  form.elements.hours.dispatchEvent(new Event("input", { bubbles: true }));
  add(await droppedFiles(event.dataTransfer));
});
addEventListener("beforeunload", (event) => left && event.preventDefault());
