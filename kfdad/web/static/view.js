// The canvas as a viewport: pan, zoom, and clicks by pointer or keyboard.

import { bounds } from "./geometry.js";

const DRAG_PX = 4;
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class View {
  centre = { x: 10, y: 7 };
  pxPerM = 30;
  cursor = null; // for the keyboard
  #scheduled = false;

  // `hooks` has paint(), click(point), and grab(point), which may return a function that takes (point, dropped).
  constructor(canvas, hooks) {
    this.canvas = canvas;
    this.hooks = hooks;
    new ResizeObserver(() => this.redraw()).observe(canvas);
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("keydown", (event) => this.#key(event));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 500), this.#pointOf(event));
    });
  }

  get width() { return this.canvas.clientWidth; }
  get height() { return this.canvas.clientHeight; }

  // Sums are done here and not by the canvas, whose single precision loses metres at map coordinates.
  projection() {
    const [{ x, y }, scale, halfWidth, halfHeight] = [this.centre, this.pxPerM, this.width / 2, this.height / 2];
    return (point) => [halfWidth + (point.x - x) * scale, halfHeight - (point.y - y) * scale];
  }

  redraw() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.hooks.paint();
    });
  }

  zoom(factor, about = this.cursor ?? this.centre) {
    const next = Math.min(Math.max(this.pxPerM * factor, 0.05), 500);
    const shrink = this.pxPerM / next;
    this.centre = { x: about.x + (this.centre.x - about.x) * shrink, y: about.y + (this.centre.y - about.y) * shrink };
    this.pxPerM = next;
    this.redraw();
  }

  fit(points) {
    const box = bounds(points.length ? points : [{ x: 0, y: 0 }, { x: 20, y: 14 }]);
    this.centre = { x: (box.left + box.right) / 2, y: (box.bottom + box.top) / 2 };
    const [widthM, heightM] = [Math.max(box.right - box.left, 8), Math.max(box.top - box.bottom, 8)];
    this.pxPerM = Math.min((0.92 * this.width) / widthM, (0.82 * this.height) / heightM);
    this.cursor = null;
    this.redraw();
  }

  #pointOf({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return {
      x: this.centre.x + (clientX - box.left - box.width / 2) / this.pxPerM,
      y: this.centre.y - (clientY - box.top - box.height / 2) / this.pxPerM,
    };
  }

  #press(down) {
    if (down.button) return;
    const [start, gesture] = [this.#pointOf(down), new AbortController()];
    const drag = this.hooks.grab(start);
    const listen = (type, handler) => this.canvas.addEventListener(type, handler, { signal: gesture.signal });
    let moved = false;
    this.cursor = null;
    this.canvas.setPointerCapture(down.pointerId);
    listen("pointermove", (event) => {
      moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG_PX;
      if (!moved) return;
      const point = this.#pointOf(event);
      if (drag) drag(point, false);
      else this.centre = { x: this.centre.x + start.x - point.x, y: this.centre.y + start.y - point.y };
      this.redraw();
    });
    listen("pointerup", (event) => (moved ? drag?.(this.#pointOf(event), true) : this.hooks.click(start)));
    listen("lostpointercapture", () => gesture.abort());
  }

  #key(event) {
    if (event.ctrlKey || event.altKey || event.metaKey) return;
    const cursor = this.cursor ?? this.centre;
    if (event.key in STEPS) {
      const [dx, dy] = STEPS[event.key].map((step) => (step * (event.shiftKey ? 60 : 10)) / this.pxPerM);
      this.cursor = { x: cursor.x + dx, y: cursor.y + dy };
      const [x, y] = this.projection()(this.cursor);
      if (x < 30 || y < 70 || x > this.width - 30 || y > this.height - 30) {
        this.centre = { x: this.centre.x + dx, y: this.centre.y + dy };
      }
    } else if (event.key === "Enter" || event.key === " ") this.hooks.click((this.cursor = cursor));
    else if (event.key === "+" || event.key === "=") this.zoom(1.3);
    else if (event.key === "-") this.zoom(1 / 1.3);
    else return;
    event.preventDefault();
    this.redraw();
  }
}
