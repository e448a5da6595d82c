// What the scoring page and the grid share: the plates, with unsent counts laid over saved ones.

import { call } from "./api.js";
import * as outbox from "./outbox.js";
import { element, showError } from "./page.js";

export const isOpen = (plate, day) => plate.last_open_day === null || day <= plate.last_open_day;
export const savedOn = (plate, day) => plate.entries.find((entry) => entry.day === day);
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export function inWords(tally) {
  if (!tally) return "no count";
  const parts = ["alive", "dead", "censored"].filter((what) => tally[what] || (what === "alive" && tally[what] === 0));
  return parts.map((what) => `${tally[what]} ${what}`).join(", ") || "no change";
}

export class Bench {
  // `onChange` is called with each plate whose counts, saved or not, have changed.
  constructor(state, onChange) {
    Object.assign(this, state, { onChange });
    outbox.events.addEventListener("change", ({ detail }) => this.update(detail.code, detail.plate));
    // Another tab sent it, so only the server knows what became of it.
    addEventListener("storage", ({ key, newValue }) => {
      const plate = newValue === null && this.plates.find((one) => key?.includes(one.code));
      if (plate) this.refresh(plate);
    });
  }

  update(code, fresh) {
    const plate = this.plates.find((one) => one.code === code);
    if (plate) this.onChange(Object.assign(plate, fresh));
  }

  async refresh({ code }) {
    const fresh = await call("GET", `/api/codes/${code}`).catch(() => undefined);
    if (fresh) this.update(code, fresh);
  }

  // `replaces` is what the person can see, and so may knowingly change.
  on(plate, day) {
    const [unsent, saved] = [outbox.find({ code: plate.code, day }), savedOn(plate, day)];
    const doubt = plate.doubts.find((one) => one.day === day);
    let state = saved ? "saved" : "";
    if (unsent || doubt) state = (unsent ? unsent.problem : doubt) ? "trouble" : "waiting";
    return { tally: unsent ? unsent.tally : saved, replaces: unsent?.replaces ?? saved?.id ?? 0, unsent, saved, state };
  }

  enter(plate, day, tally, replaces) {
    outbox.put({ code: plate.code, day, title: plate.title, assayId: this.id, page: this.page, tally, replaces });
  }

  // A banner for each refused count and each doubt, with the ways to settle it.
  troubles(plate) {
    const refused = outbox.items().filter((item) => item.code === plate.code && item.problem);
    return [...refused.map((item) => this.#refusal(plate, item)), ...plate.doubts.map((one) => this.#doubt(plate, one))];
  }

  #refusal(plate, item) {
    const theirs = savedOn(plate, item.day);
    const [yours, drop] = [`yours (${inWords(item.tally)})`, () => outbox.discard(item)];
    if (!item.conflict || !theirs) {
      const buttons = { "Try again": () => outbox.put(item), "Discard mine": drop };
      return banner("bad", `Not saved (${inWords(item.tally)}). ${item.problem}.`, buttons);
    }
    return banner("bad", `${plate.title}, day ${item.day}: ${theirs.by} saved ${inWords(theirs)} before ${yours} arrived.`, {
      "Keep theirs": drop,
      "Use mine": () => outbox.put({ ...item, replaces: theirs.id }),
    });
  }

  #doubt(plate, doubt) {
    const accept = async ({ target }) => {
      try {
        this.update(plate.code, await call("POST", `/api/codes/${plate.code}/counts/${doubt.day}/confirmation`));
      } catch (error) {
        showError(target.closest(".banner"), error);
      }
    };
    const text = `${plate.title}, day ${doubt.day} is left out of the curve: ${doubt.reason}.`;
    return banner("warn", text, doubt.confirmable ? { "It is right": accept } : {});
  }
}

function banner(kind, text, buttons) {
  const [made, actions] = [element("div", { className: `banner ${kind}`, role: "alert" }), element("span", { className: "actions edits" })];
  actions.append(...Object.entries(buttons).map(([textContent, onclick]) => element("button", { type: "button", textContent, onclick })));
  made.append(element("span", { textContent: text }), actions);
  return made;
}
