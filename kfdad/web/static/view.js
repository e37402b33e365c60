// The canvas as a viewport: pan, zoom, and clicks by pointer or keyboard.

import { bounds } from "./geometry.js";

/** @import {Spot} from "./types.js" */
/** @typedef {{click: (at: Spot) => void, grab: (at: Spot) => ((to: Spot, dropped: boolean) => void) | null}} Hooks */

// A click made while walking slips by several pixels, and must still be a click.
const PAN_PX = 16;
const DRAG_PX = 4;
// Walls lie about this far beyond the outermost points.
const MARGIN_M = 0.75;
/** @type {Record<string, number[]>} */
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class View {
  centre = { x: 10, y: 7 };
  pxPerM = 30;
  /** For the keyboard. @type {Spot | null} */
  cursor = null;
  #scheduled = false;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {(view: View) => void} paint
   */
  constructor(canvas, paint) {
    this.canvas = canvas;
    this.paint = paint;
    new ResizeObserver(() => this.redraw()).observe(canvas);
  }

  /** @param {Hooks} hooks */
  listen(hooks) {
    const { canvas } = this;
    canvas.addEventListener("pointerdown", (event) => this.#press(event, hooks));
    canvas.addEventListener("keydown", (event) => this.#key(event, hooks));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 500), this.#pointOf(event));
    });
  }

  get width() {
    return this.canvas.clientWidth;
  }
  get height() {
    return this.canvas.clientHeight;
  }

  /**
   * Sums are done here and not by the canvas, whose single precision loses metres at map coordinates.
   * @returns {(spot: Spot) => [number, number]}
   */
  projection() {
    const [{ x, y }, scale, halfWidth, halfHeight] = [this.centre, this.pxPerM, this.width / 2, this.height / 2];
    return (point) => [halfWidth + (point.x - x) * scale, halfHeight - (point.y - y) * scale];
  }

  redraw() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.paint(this);
    });
  }

  /** @param {number} factor */
  zoom(factor, about = this.cursor ?? this.centre) {
    const next = Math.min(Math.max(this.pxPerM * factor, 0.05), 500);
    const shrink = this.pxPerM / next;
    this.centre = { x: about.x + (this.centre.x - about.x) * shrink, y: about.y + (this.centre.y - about.y) * shrink };
    this.pxPerM = next;
    this.redraw();
  }

  /** Pan to them, unless one is in sight. @param {Spot[]} spots */
  reveal(spots) {
    const inSight = spots.map(this.projection()).some(([x, y]) => x > 0 && y > 0 && x < this.width && y < this.height);
    if (!inSight) this.centre = { x: spots[0].x, y: spots[0].y };
    this.redraw();
  }

  /** @param {Spot[]} points */
  fit(points) {
    const box = bounds(
      points.length
        ? points
        : [
            { x: 0, y: 0 },
            { x: 20, y: 14 },
          ],
    );
    this.centre = { x: (box.left + box.right) / 2, y: (box.bottom + box.top) / 2 };
    const [widthM, heightM] = [box.right - box.left, box.top - box.bottom].map((sizeM) =>
      Math.max(sizeM + 2 * MARGIN_M, 8),
    );
    this.pxPerM = Math.min((0.96 * this.width) / widthM, (0.94 * this.height) / heightM);
    this.cursor = null;
    this.redraw();
  }

  /** @param {MouseEvent} event */
  #pointOf({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    return {
      x: this.centre.x + (clientX - box.left - box.width / 2) / this.pxPerM,
      y: this.centre.y - (clientY - box.top - box.height / 2) / this.pxPerM,
    };
  }

  /**
   * @param {PointerEvent} down
   * @param {Hooks} hooks
   */
  #press(down, hooks) {
    if (down.button) return;
    const [start, gesture] = [this.#pointOf(down), new AbortController()];
    const drag = hooks.grab(start);
    /** @type {(type: "pointermove" | "pointerup" | "lostpointercapture", handler: (event: PointerEvent) => void) => void} */
    const listen = (type, handler) => this.canvas.addEventListener(type, handler, { signal: gesture.signal });
    let moved = false;
    this.cursor = null;
    this.canvas.setPointerCapture(down.pointerId);
    listen("pointermove", (event) => {
      moved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > (drag ? DRAG_PX : PAN_PX);
      if (!moved) return;
      const point = this.#pointOf(event);
      if (drag) drag(point, false);
      else this.centre = { x: this.centre.x + start.x - point.x, y: this.centre.y + start.y - point.y };
      this.redraw();
    });
    listen("pointerup", (event) => (moved ? drag?.(this.#pointOf(event), true) : hooks.click(start)));
    listen("lostpointercapture", () => gesture.abort());
  }

  /**
   * @param {KeyboardEvent} event
   * @param {Hooks} hooks
   */
  #key(event, hooks) {
    if (event.ctrlKey || event.altKey || event.metaKey) return;
    const cursor = this.cursor ?? this.centre;
    if (event.key in STEPS) {
      const [dx, dy] = STEPS[event.key].map((step) => (step * (event.shiftKey ? 60 : 10)) / this.pxPerM);
      this.cursor = { x: cursor.x + dx, y: cursor.y + dy };
      const [x, y] = this.projection()(this.cursor);
      if (x < 30 || y < 30 || x > this.width - 30 || y > this.height - 30) {
        this.centre = { x: this.centre.x + dx, y: this.centre.y + dy };
      }
    } else if (event.key === "Enter" || event.key === " ") {
      this.cursor = cursor;
      hooks.click(cursor);
    } else if (event.key === "+" || event.key === "=") this.zoom(1.3);
    else if (event.key === "-") this.zoom(1 / 1.3);
    else return;
    event.preventDefault();
    this.redraw();
  }
}
