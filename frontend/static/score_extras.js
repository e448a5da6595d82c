// Notes and photos of the plate in view on the scoring page.

import { call, fileBody } from "./api.js";
import { $, element, plural, showError } from "./page.js";

const drafts = new Map(); // unsent notes by plate, so that none lands on the next plate
let shownCode;

export function showExtras(plate, day) {
  const text = $("#note textarea");
  if (plate.code !== shownCode) {
    drafts.set(shownCode, text.value);
    [shownCode, text.value] = [plate.code, drafts.get(plate.code) ?? ""];
  }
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
  $("#note").onsubmit = async (event) => {
    event.preventDefault();
    const [{ code }, text] = [inView(), $("#note textarea")];
    showError($("#note"));
    try {
      const fresh = await call("POST", `/api/codes/${code}/notes`, { text: text.value, day });
      drafts.delete(code);
      if (code === shownCode) text.value = "";
      bench.update(code, fresh);
    } catch (error) {
      showError($("#note"), error);
    }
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
  addEventListener("beforeunload", (event) => $("#note textarea").value && event.preventDefault());
}
