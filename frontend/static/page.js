// Small helpers for building pages.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
export const fromTemplate = (id) => $(`template#${id}`).content.firstElementChild.cloneNode(true);
export const pageState = () => JSON.parse($("#state").textContent);
export const viewerId = $('meta[name="viewer"]')?.content;
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// With no error, clears the last one.
export function showError(within, error) {
  $(":scope > .error", within)?.remove();
  if (!error) return;
  const message = element("p", { className: "error", role: "alert", textContent: `${error.message}.` });
  within.append(message);
  message.scrollIntoView({ block: "nearest" });
}

// Reloads when no address is given. `done` is shown on arrival.
export function go(address, done) {
  if (done) sessionStorage.setItem("flash", done);
  if (address) location.assign(address);
  else location.reload();
}
