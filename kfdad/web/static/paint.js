// Draw one floor.

import { bounds, cornersOf, northDeg, radians } from "./geometry.js";
import * as scene from "./scene.js";
import { liveFix, shownFloor, shownSite, state } from "./state.js";

/** @import {Picture, Spot} from "./types.js" */
/** @import {View} from "./view.js" */
/** @typedef {[number, number]} Pixel */
/** @typedef {Record<"paper" | "ink" | "grid" | "blue" | "green" | "orange" | "purple", string>} Colours */

// Plans are on white paper whatever the theme, so what lies on one has the light theme's colours.
const ON_PAPER = { paper: "#ffffff", blue: "#1d5fd6", green: "#0e7d66", orange: "#c2510a", purple: "#7a3fc4" };
const COVERED_M = 1.5;
const COVERAGE_PX = 1600;
const ROUND_POINTS = 500; // more than this are squares, which are far quicker
const LONGEST_STEP_PX = 140;

// Drawn once for each set of points, so that panning costs one image however many there are.
const coverageOf = scene.remembered((/** @type {Spot[]} */ points) => {
  if (!points.length) return null;
  const box = bounds(points);
  const [widthM, heightM] = [box.right - box.left + 2 * COVERED_M, box.top - box.bottom + 2 * COVERED_M];
  const scale = COVERAGE_PX / Math.max(widthM, heightM);
  const image = Object.assign(document.createElement("canvas"), {
    width: widthM * scale + 1,
    height: heightM * scale + 1,
  });
  const pen = /** @type {CanvasRenderingContext2D} */ (image.getContext("2d"));
  const plan = { x: box.left - COVERED_M, y: box.bottom - COVERED_M, width_m: image.width / scale, turn_deg: 0 };
  pen.fillStyle = ON_PAPER.green;
  const oneForEachCell = new Map(
    points.map((point) => [`${Math.round(point.x * 2)} ${Math.round(point.y * 2)}`, point]),
  );
  for (const { x, y } of oneForEachCell.values()) {
    pen.beginPath();
    pen.arc((x - plan.x) * scale, image.height - (y - plan.y) * scale, COVERED_M * scale, 0, 2 * Math.PI);
    pen.fill();
  }
  return { plan, image };
});

class Painter {
  /** @param {View} view */
  constructor(view) {
    const style = getComputedStyle(view.canvas);
    const names = ["paper", "ink", "grid", "blue", "green", "orange", "purple"];
    this.theme = /** @type {Colours} */ (
      Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]))
    );
    this.colours = scene.backdrop() ? { ...this.theme, ...ON_PAPER } : this.theme;
    this.view = view;
    this.pen = /** @type {CanvasRenderingContext2D} */ (view.canvas.getContext("2d"));
    this.project = view.projection();
    const decade = 10 ** Math.floor(Math.log10(LONGEST_STEP_PX / view.pxPerM));
    this.stepM = ([5, 2].find((each) => each * decade * view.pxPerM <= LONGEST_STEP_PX) ?? 1) * decade;
  }

  /** @type {(colour: string, lineWidth: number, dashes?: number[]) => void} */
  stroke = (strokeStyle, lineWidth, dashes = []) => {
    Object.assign(this.pen, { strokeStyle, lineWidth, lineJoin: "round" }).setLineDash(dashes);
    this.pen.stroke();
  };

  /** @param {Pixel[]} pixels */
  path(pixels) {
    this.pen.beginPath();
    for (const pixel of pixels) this.pen.lineTo(...pixel);
  }

  /** @type {(at: Pixel, radiusPx: number, fill: string, rim?: string, rimPx?: number) => void} */
  disc = (at, radiusPx, fill, rim, rimPx = 2) => {
    this.pen.beginPath();
    this.pen.arc(...at, radiusPx, 0, 2 * Math.PI);
    Object.assign(this.pen, { fillStyle: fill }).fill();
    if (rim) this.stroke(rim, rimPx);
  };

  /** @type {(text: string, at: Pixel, colour: string, halo?: string, align?: CanvasTextAlign) => void} */
  label = (text, at, fillStyle, strokeStyle = this.colours.paper, textAlign = "center") => {
    const font = "600 13px system-ui, sans-serif";
    Object.assign(this.pen, { fillStyle, strokeStyle, lineWidth: 3.5, textAlign, font, lineJoin: "round" }).setLineDash(
      [],
    );
    this.pen.strokeText(text, ...at);
    this.pen.fillText(text, ...at);
  };

  /** @type {(picture: Picture | null, alpha: number) => void} */
  picture = (picture, alpha) => {
    if (!picture) return;
    const [{ plan, image }, { pen }] = [picture, this];
    const widthPx = plan.width_m * this.view.pxPerM;
    const heightPx = (widthPx * image.height) / image.width;
    pen.save();
    pen.globalAlpha = alpha;
    pen.translate(...this.project(plan));
    pen.rotate(-radians(plan.turn_deg));
    if (alpha === 1) Object.assign(pen, { fillStyle: ON_PAPER.paper }).fillRect(0, -heightPx, widthPx, heightPx);
    pen.drawImage(image, 0, -heightPx, widthPx, heightPx);
    pen.restore();
  };

  grid() {
    const [{ pen, view }, stepPx, [x0, y0]] = [this, this.stepM * this.view.pxPerM, this.project({ x: 0, y: 0 })];
    pen.fillStyle = this.theme.grid;
    for (let x = x0 % stepPx; x < view.width; x += stepPx) pen.fillRect(Math.round(x), 0, 1, view.height);
    for (let y = y0 % stepPx; y < view.height; y += stepPx) pen.fillRect(0, Math.round(y), view.width, 1);
  }

  points() {
    const [points, { green }] = [scene.points(), this.colours];
    this.pen.fillStyle = green;
    for (const point of points) {
      const at = this.project(point);
      if (points.length > ROUND_POINTS) this.pen.fillRect(at[0] - 1.5, at[1] - 1.5, 3, 3);
      else this.disc(at, 3.5, green);
    }
  }

  /** Dashes on a pale band show along black walls too. */
  rooms() {
    const all = scene.outlines().map((outline) => ({ room: outline.room, corners: cornersOf(outline) }));
    for (const [colour, widthPx, dashes] of /** @type {const} */ ([
      ["paper", 3.5, []],
      ["purple", 2, [7, 5]],
    ])) {
      for (const { corners } of all) {
        this.path(corners.map(this.project));
        this.pen.closePath();
        this.stroke(this.colours[colour], widthPx, [...dashes]);
      }
    }
    for (const { room, corners } of all) {
      const box = bounds(corners);
      const [x, y] = this.project({ x: (box.left + box.right) / 2, y: box.top });
      this.label(room, [x, y + 20], this.colours.purple);
    }
  }

  advice() {
    const { orange } = this.colours;
    for (const spot of scene.advice().worst) {
      const [x, y] = this.project(spot);
      this.disc([x, y], 11, `${orange}22`, orange);
      this.label(`${spot.error_m.toFixed(1)} m`, [x, y + 27], orange);
    }
  }

  marks() {
    const { blue, paper } = this.colours;
    for (const spot of state.flashes) this.disc(this.project(spot), 16, "#f5c21155", "#c79200", 3);
    this.path(state.marks.map(this.project));
    this.stroke(blue, 2);
    for (const mark of state.marks) this.disc(this.project(mark), 6, paper, blue);
  }

  laptop() {
    const [fix, { blue, paper }] = [liveFix(), this.colours];
    if (!fix?.radius_m || fix.site !== shownSite()?.name || fix.floor !== shownFloor()) return;
    const at = this.project(/** @type {Spot} */ (fix));
    this.disc(at, fix.radius_m * this.view.pxPerM, `${blue}24`, `${blue}70`, 1.5);
    this.disc(at, 8, blue, paper, 3);
  }

  cursor() {
    if (!this.view.cursor) return;
    const [x, y] = this.project(this.view.cursor);
    this.pen.fillStyle = this.colours.orange;
    this.pen.fillRect(x - 12, y - 1, 24, 2);
    this.pen.fillRect(x - 1, y - 12, 2, 24);
  }

  north() {
    const [geo, { ink, paper }] = [shownSite()?.geo, this.theme];
    if (!geo) return;
    const turn = radians(northDeg(geo));
    /** @type {(ahead: number, right: number) => Pixel} */
    const at = (ahead, right) => [
      this.view.width - 44 - ahead * Math.sin(turn) + right * Math.cos(turn),
      44 - ahead * Math.cos(turn) - right * Math.sin(turn),
    ];
    this.disc(at(0, 0), 32, paper);
    this.path([at(12, 0), at(-18, 8), at(-11, 0), at(-18, -8)]);
    Object.assign(this.pen, { fillStyle: ink }).fill();
    const [x, y] = at(22, 0);
    this.label("N", [x, y + 4], ink, paper);
  }

  scaleBar() {
    const [{ cursor, height, pxPerM }, { ink, paper }] = [this.view, this.theme];
    const where = cursor ? `      x ${cursor.x.toFixed(1)}  y ${cursor.y.toFixed(1)}` : "";
    this.label(`${this.stepM} m${where}`, [16, height - 26], ink, paper, "left");
    this.pen.fillRect(16, height - 19, this.stepM * pxPerM, 3);
  }
}

/** @param {View} view */
export function paint(view) {
  const [{ canvas }, painter] = [view, new Painter(view)];
  const [width, height] = [Math.round(view.width * devicePixelRatio), Math.round(view.height * devicePixelRatio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  painter.pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  painter.pen.clearRect(0, 0, view.width, view.height);
  if (!view.width) return;

  painter.grid();
  painter.picture(scene.backdrop(), 1);
  if (state.layers.coverage) painter.picture(coverageOf(scene.points()), 0.13);
  if (state.layers.points) painter.points();
  painter.rooms();
  if (state.layers.advice) painter.advice();
  painter.marks();
  painter.laptop();
  painter.cursor();
  painter.north();
  painter.scaleBar();
}
