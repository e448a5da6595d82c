// Zooms and pans a photo. Only a transform changes, so that the size of the photo does not matter.

import { $ } from "./page.js";

const MOST_ZOOM = 12;
const TAP_PX = 5;
const TRACE_STEP_PX = 6; // finer steps would add the shake of a hand to the length
const PAN_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export class Viewer {
  isTracing = false; // a drag then draws a line, and does not pan
  onTap = () => {};
  onTrace = () => {};
  #view = { left: 0, top: 0, zoom: 1 };
  #fingers = new Map();
  #pointer;
  #path = [];
  #pressed;

  constructor(frame) {
    [this.frame, this.image] = [frame, $("img", frame)];
    frame.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / (event.deltaMode ? 12 : 400)), this.#place(event));
    }, { passive: false });
    new ResizeObserver(() => this.fit()).observe(frame);
    frame.onpointerdown = (event) => this.#press(event);
    frame.onpointermove = (event) => this.#move(event);
    frame.onpointerup = frame.onpointercancel = (event) => this.#release(event);
    frame.onpointerleave = () => (this.#pointer = undefined);
    frame.onkeydown = (event) => {
      if (!(event.key in PAN_KEYS)) return;
      event.preventDefault();
      this.#pan(...PAN_KEYS[event.key].map((direction) => 60 * direction));
    };
  }

  show(photo) {
    Object.assign(this.image, { width: photo.width, height: photo.height, src: `/api/photos/${photo.id}/full` });
    this.image.style.backgroundImage = `url(/api/photos/${photo.id}/thumbnail)`;
  }

  fit() {
    this.#view.zoom = this.#fittingZoom();
    this.centreOn({ x: this.image.width / 2, y: this.image.height / 2 });
  }

  centreOn({ x, y }) {
    const [{ left, top, zoom }, middle] = [this.#view, this.#middle()];
    this.#pan(middle.x - x * zoom - left, middle.y - y * zoom - top);
  }

  bringIntoView(point) {
    const { left, top, zoom } = this.#view;
    const [x, y] = [left + point.x * zoom, top + point.y * zoom];
    if (x < 0 || y < 0 || x > this.frame.clientWidth || y > this.frame.clientHeight) this.centreOn(point);
  }

  zoomBy(factor, about = this.#middle()) {
    const { left, top, zoom } = this.#view;
    this.#view.zoom = Math.max(this.#fittingZoom(), Math.min(zoom * factor, MOST_ZOOM));
    const shrink = 1 - this.#view.zoom / zoom;
    this.#pan((about.x - left) * shrink, (about.y - top) * shrink);
  }

  // In the photo's pixels. With the pointer elsewhere, the middle of the view.
  pointedAt(place = this.#pointer ?? this.#middle()) {
    const { left, top, zoom } = this.#view;
    return { x: (place.x - left) / zoom, y: (place.y - top) / zoom };
  }

  #fittingZoom() {
    return Math.min(this.frame.clientWidth / this.image.width, this.frame.clientHeight / this.image.height);
  }

  #middle() {
    return { x: this.frame.clientWidth / 2, y: this.frame.clientHeight / 2 };
  }

  #place(event) {
    const box = this.frame.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  }

  #pan(across, down) {
    const view = this.#view;
    view.left += across;
    view.top += down;
    this.image.style.transform = `translate(${view.left}px, ${view.top}px) scale(${view.zoom})`;
    for (const [name, value] of Object.entries(view)) this.frame.style.setProperty(`--${name}`, value);
  }

  #press(event) {
    this.frame.setPointerCapture(event.pointerId);
    this.#fingers.set(event.pointerId, this.#place(event));
    this.#path = [this.#place(event)];
    this.#pressed = this.#fingers.size === 1 ? event.target : undefined;
  }

  #move(event) {
    const [place, before] = [this.#place(event), this.#fingers.get(event.pointerId)];
    this.#pointer = place;
    if (!before) return;
    this.#fingers.set(event.pointerId, place);
    if (distance(place, this.#path[0]) > TAP_PX) this.#pressed = undefined;
    const other = [...this.#fingers.values()].find((finger) => finger !== place);
    if (other) this.zoomBy(distance(place, other) / (distance(before, other) || 1), other);
    else if (!this.isTracing) this.#pan(place.x - before.x, place.y - before.y);
    else if (distance(place, this.#path.at(-1)) > TRACE_STEP_PX) this.#draw([...this.#path, place]);
  }

  #release(event) {
    if (!this.#fingers.delete(event.pointerId) || event.type === "pointercancel") return;
    const path = [...this.#path, this.#place(event)];
    if (this.#pressed) this.onTap(this.pointedAt(path[0]), this.#pressed);
    else if (this.isTracing && path.length > 2) {
      const length = path.slice(1).reduce((sum, place, at) => sum + distance(place, path[at]), 0);
      this.onTrace(length / this.#view.zoom);
    }
    this.#draw([this.#place(event)]);
  }

  #draw(path) {
    this.#path = path;
    $("polyline", this.frame).setAttribute("points", path.map(({ x, y }) => `${x},${y}`).join(" "));
  }
}
