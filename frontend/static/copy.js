// A [data-copy] button copies its card's [data-copied] as it looks, for Word or a spreadsheet.

import { $ } from "./page.js";

document.addEventListener("click", ({ target }) => {
  if (!("copy" in target.dataset)) return;
  getSelection().selectAllChildren($("[data-copied]", target.closest(".card")));
  // The newer clipboard API is closed to a lab server that has no HTTPS.
  if (!document.execCommand("copy")) return;
  getSelection().removeAllRanges();
  const label = (target.dataset.copy ||= target.textContent);
  target.textContent = "Copied";
  setTimeout(() => (target.textContent = label), 1500);
});
