// Notes and photos of the plate in view on the scoring page.

import { call, fileBody } from "./api.js";
import { $, element, plural, showError, viewerId } from "./page.js";

const text = $("#note textarea");
const draftKey = ({ code }) => `note ${viewerId} ${code}`;
const sending = new Set();

export const hasUnsentNote = (plate) => !sending.has(plate) && Boolean(localStorage.getItem(draftKey(plate)));

// A note stays in the browser until the server has it.
export async function sendNote(bench, plate, day) {
  if (!hasUnsentNote(plate)) return;
  const draft = localStorage.getItem(draftKey(plate));
  let fresh;
  sending.add(plate);
  showError($("#note"));
  try {
    fresh = await call("POST", `/api/codes/${plate.code}/notes`, { text: draft, day });
    if (localStorage.getItem(draftKey(plate)) === draft) localStorage.removeItem(draftKey(plate));
  } catch (error) {
    showError($("#note"), new Error(`The note on ${plate.title} is kept there, unsaved. ${error.message}`));
  }
  sending.delete(plate);
  // Only the notes, since a count saved meanwhile is newer than this answer.
  bench.update(plate.code, fresh && { notes: fresh.notes });
}

export function showExtras(plate, day) {
  const draft = localStorage.getItem(draftKey(plate)) ?? "";
  if (text.value.trim() !== draft) text.value = draft;
  $("#loss").href = `/p/${plate.code}/loss${day ? `?day=${day}` : ""}`;
  $("#notes").replaceChildren(
    ...plate.notes.map((note) => {
      const [item, body] = [element("li"), element("div", { className: "typed", textContent: note.text })];
      body.append(element("small", { textContent: note.day === null ? note.by : `${note.by}, day ${note.day}` }));
      item.append(body);
      return item;
    }),
  );
}

export function offerExtras(bench, day, inView) {
  text.oninput = () => {
    if (text.value.trim()) localStorage.setItem(draftKey(inView()), text.value.trim());
    else localStorage.removeItem(draftKey(inView()));
  };
  $("#note").onsubmit = (event) => {
    event.preventDefault();
    sendNote(bench, inView(), day);
  };

  async function sendPhotos(input, code) {
    const [files, refusals] = [[...input.files], []];
    for (const [at, file] of files.entries()) {
      $("#photo-status").textContent = `Sending ${at + 1} of ${plural(files.length, "photo")}…`;
      const body = fileBody(file);
      body.append("day", Math.floor(day));
      body.append("code", code);
      await call("POST", `/api/bench/${bench.id}/photos`, body).catch((error) => refusals.push(error.message));
    }
    input.value = "";
    $("#photo-status").textContent = `Sent ${plural(files.length - refusals.length, "photo")} for day ${Math.floor(day)}.`;
    showError($("#extras"), refusals.length ? new Error(refusals.join(". ")) : undefined);
  }
  $("#photo").onchange = ({ target }) => sendPhotos(target, inView().code);
  $("#labelled-photos").onchange = ({ target }) => sendPhotos(target, "");
}
