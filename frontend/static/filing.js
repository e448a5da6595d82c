// The uploaded photos with the plate and day read for each, to correct and confirm.

import { call } from "./api.js";
import { $, element, fromTemplate, go, plural, showError } from "./page.js";

export class FilingList {
  #rows = new Map(); // by photo id
  #plates = new Map(); // titles, by plate id
  #isBusy = false;
  #isSending = false;

  constructor(assay, photos) {
    this.assay = assay;
    this.choices = $("#fill-plate");
    this.choices.append(new Option("Choose…", ""));
    for (const condition of assay.conditions) {
      const group = this.choices.appendChild(element("optgroup", { label: condition.name }));
      for (const plate of condition.plates) {
        this.#plates.set(plate.id, `${condition.name}, plate ${plate.label}`);
        group.append(new Option(this.#plates.get(plate.id), plate.id));
      }
    }
    $("#photos").addEventListener("input", () => this.#update());
    $("#fill-blanks").onclick = () => this.#fill((field) => field.value === "");
    $("#fill-all").onclick = () => this.#fill(() => true);
    $("#confirm").onclick = () => this.#confirm();
    for (const photo of photos) this.add(photo);
    this.#update();
  }

  describeRepeat(path, photo) {
    const place = photo.filed ? `counts as ${this.#plates.get(photo.plate_id)}, day ${photo.day}` : "is waiting below";
    return `${path} ${photo.name === path ? "" : `is the same file as ${photo.name}, which `}${place}.`;
  }

  add(photo) {
    const earlier = this.#rows.get(photo.id);
    if (earlier?.photo.name === photo.name) return;
    earlier?.item.remove();
    const item = fromTemplate("photo");
    const row = { photo, item, plate: $("select", item), day: $("input", item) };
    $("img", item).src = `/api/photos/${photo.id}/thumbnail`;
    $(".name span", item).textContent = photo.name;
    row.plate.append(...this.choices.cloneNode(true).children);
    [row.plate.value, row.day.value] = [photo.plate_id ?? "", photo.day ?? ""];
    $("button", item).onclick = async () => {
      if (!(await this.#send({ discard: [photo.id] }))) return;
      this.#isSending = false;
      this.#remove(row);
      this.#update();
    };
    this.#rows.set(photo.id, row);
    $("#photos").append(item);
    $("#filing").hidden = false;
  }

  photoIds() {
    return [...this.#rows.keys()];
  }

  // Takes in what labels have told the server. Returns the names of the photos that it has filed.
  follow(knownIds, stillUnfiled) {
    const [now, filed] = [new Map(stillUnfiled.map((photo) => [photo.id, photo])), []];
    for (const row of this.#isSending ? [] : knownIds.map((id) => this.#rows.get(id)).filter(Boolean)) {
      const photo = now.get(row.photo.id);
      if (!photo) {
        filed.push(row.photo.name);
        this.#remove(row);
      } else if (photo.label_code !== row.photo.label_code) [row.photo, row.plate.value] = [photo, photo.plate_id ?? ""];
    }
    this.#update();
    return filed;
  }

  setBusy(isBusy) {
    if (isBusy === this.#isBusy) return;
    this.#isBusy = isBusy;
    this.#update();
    const byDay = [...this.#rows.values()].sort((a, b) => (a.photo.day ?? -1) - (b.photo.day ?? -1));
    if (!isBusy) $("#photos").append(...byDay.map(({ item }) => item));
    if (!isBusy && this.#ready().length < this.#rows.size) $("#fill").open = true;
  }

  #remove(row) {
    row.item.remove();
    this.#rows.delete(row.photo.id);
  }

  #ready() {
    return [...this.#rows.values()].filter(({ plate, day }) => plate.value && day.value && day.validity.valid);
  }

  #fill(isWanted) {
    for (const row of this.#rows.values()) {
      for (const [field, { value }] of [[row.plate, this.choices], [row.day, $("#fill-day")]]) {
        if (value !== "" && isWanted(field)) field.value = value;
      }
    }
    this.#update();
  }

  #update() {
    const ready = this.#ready();
    const placeOf = ({ plate, day }) => `${plate.value} ${day.valueAsNumber}`;
    const sharing = new Map();
    for (const row of ready) sharing.set(placeOf(row), (sharing.get(placeOf(row)) ?? 0) + 1);
    for (const row of this.#rows.values()) {
      const { photo, plate, day } = row;
      const frames = sharing.get(placeOf(row));
      for (const field of [plate, day]) field.classList.toggle("blank", !field.value || !field.validity.valid);
      $(".name small", row.item).textContent = [
        day.valueAsNumber === photo.day && `Day from the ${photo.day_source}.`,
        photo.label_code && (photo.plate_id ? "Plate from its label." : "It shows the label of a plate in another assay."),
        frames > 1 && `One of ${frames} frames of this plate and day.`,
      ].filter(Boolean).join(" ");
    }
    const unready = this.#rows.size - ready.length;
    $("#filing").hidden = !this.#rows.size;
    $("#confirm").disabled = this.#isBusy || !ready.length;
    $("#confirm").textContent = this.#isBusy ? "Uploading…" : `Count ${plural(ready.length, "photo")}`;
    $("#left-out").textContent = unready && !this.#isBusy ? `${unready} without a plate or day will wait here.` : "";
  }

  async #send(body) {
    const actions = $("#confirm").parentElement;
    showError(actions);
    this.#isSending = true;
    try {
      await call("POST", `/api/assays/${this.assay.id}/filings`, body);
      return true;
    } catch (error) {
      this.#isSending = false;
      showError(actions, error);
      return false;
    }
  }

  async #confirm() {
    const photos = this.#ready().map(({ photo, plate, day }) => ({
      photo_id: photo.id,
      plate_id: Number(plate.value),
      day: day.valueAsNumber,
    }));
    if (await this.#send({ photos })) go(`/assays/${this.assay.id}`);
  }
}
