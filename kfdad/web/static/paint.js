// Draw one floor.

import { bounds, cornersOf } from "./geometry.js";

const [INK, BLUE, GREEN, ORANGE] = ["#1c2430", "#1d5fd6", "#0e7d66", "#c2510a"];
const COVERED_M = 1.5;
const COVERAGE_PX = 1600;
const ROUND_POINTS = 500; // more than this are squares, which are far quicker

// Drawn once for each set of points, so that panning costs one image however many there are.
export function coverageOf(points) {
  if (!points.length) return null;
  const box = bounds(points);
  const [widthM, heightM] = [box.right - box.left + 2 * COVERED_M, box.top - box.bottom + 2 * COVERED_M];
  const scale = COVERAGE_PX / Math.max(widthM, heightM);
  const image = Object.assign(document.createElement("canvas"), { width: widthM * scale + 1, height: heightM * scale + 1 });
  const pen = image.getContext("2d");
  const plan = { x: box.left - COVERED_M, y: box.bottom - COVERED_M, width_m: image.width / scale, turn_deg: 0 };
  pen.fillStyle = GREEN;
  const oneForEachCell = new Map(points.map((point) => [`${Math.round(point.x * 2)} ${Math.round(point.y * 2)}`, point]));
  for (const { x, y } of oneForEachCell.values()) {
    disc(pen, [(x - plan.x) * scale, image.height - (y - plan.y) * scale], COVERED_M * scale);
    pen.fill();
  }
  return { plan, image };
}

function disc(pen, [x, y], radiusPx) {
  pen.beginPath();
  pen.arc(x, y, radiusPx, 0, 2 * Math.PI);
}

function path(pen, points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
}

function style(pen, fillStyle, strokeStyle, lineWidth = 2) {
  Object.assign(pen, { fillStyle, strokeStyle, lineWidth });
}

function label(pen, text, [x, y], colour, textAlign = "center") {
  style(pen, colour, "#fff", 3.5);
  Object.assign(pen, { textAlign, font: "600 13px system-ui, sans-serif", lineJoin: "round" });
  pen.strokeText(text, x, y);
  pen.fillText(text, x, y);
}

function laidOut(pen, view, { plan, image }, alpha) {
  const widthPx = plan.width_m * view.pxPerM;
  pen.save();
  pen.globalAlpha = alpha;
  pen.translate(...view.projection()(plan));
  pen.rotate((-plan.turn_deg * Math.PI) / 180);
  pen.drawImage(image, 0, (-widthPx * image.height) / image.width, widthPx, (widthPx * image.height) / image.width);
  pen.restore();
}

function roundStepM(view) {
  const decade = 10 ** Math.floor(Math.log10(140 / view.pxPerM));
  return [5, 2, 1].map((each) => each * decade).find((stepM) => stepM * view.pxPerM <= 140);
}

function grid(pen, view) {
  const stepM = roundStepM(view);
  const stepPx = stepM * view.pxPerM;
  const [x0, y0] = view.projection()({ x: 0, y: 0 });
  pen.fillStyle = "#e3e7ee";
  for (let x = x0 % stepPx; x < view.width; x += stepPx) pen.fillRect(Math.round(x), 0, 1, view.height);
  for (let y = y0 % stepPx; y < view.height; y += stepPx) pen.fillRect(0, Math.round(y), view.width, 1);
}

function scaleBar(pen, view) {
  const stepM = roundStepM(view);
  const cursor = view.cursor ? `      x ${view.cursor.x.toFixed(1)}  y ${view.cursor.y.toFixed(1)}` : "";
  label(pen, `${stepM} m${cursor}`, [16, view.height - 26], INK, "left");
  pen.fillRect(16, view.height - 19, stepM * view.pxPerM, 3);
}

function rooms(pen, project, outlines) {
  for (const outline of outlines) {
    const corners = cornersOf(outline);
    const box = bounds(corners);
    style(pen, "", "#6b5bb880", 1.5);
    path(pen, corners.map(project));
    pen.closePath();
    pen.stroke();
    const [x, y] = project({ x: (box.left + box.right) / 2, y: box.top });
    label(pen, outline.room, [x, y + 20], "#52449c");
  }
}

function points(pen, project, all) {
  pen.fillStyle = GREEN;
  for (const point of all) {
    const at = project(point);
    if (all.length > ROUND_POINTS) {
      pen.fillRect(at[0] - 1.5, at[1] - 1.5, 3, 3);
    } else {
      disc(pen, at, 3.5);
      pen.fill();
    }
  }
}

function ring(pen, at, radiusPx, fill, stroke, lineWidth) {
  style(pen, fill, stroke, lineWidth);
  disc(pen, at, radiusPx);
  pen.fill();
  pen.stroke();
}

export function paint(view, scene) {
  const { canvas } = view;
  const [pen, project] = [canvas.getContext("2d"), view.projection()];
  const [width, height] = [Math.round(view.width * devicePixelRatio), Math.round(view.height * devicePixelRatio)];
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, view.width, view.height);

  grid(pen, view);
  if (scene.backdrop) laidOut(pen, view, scene.backdrop, 1);
  if (scene.layers.coverage && scene.coverage) laidOut(pen, view, scene.coverage, 0.11);
  if (scene.layers.points) points(pen, project, scene.points);
  rooms(pen, project, scene.outlines);
  for (const spot of scene.layers.advice ? scene.advice : []) {
    const [x, y] = project(spot);
    ring(pen, [x, y], 11, "#c2510a22", ORANGE);
    label(pen, `${spot.error_m.toFixed(1)} m`, [x, y + 27], ORANGE);
  }

  style(pen, "", BLUE);
  path(pen, scene.marks.map(project));
  pen.stroke();
  for (const mark of scene.marks) ring(pen, project(mark), 6, "#fff", BLUE);

  if (scene.fix) {
    ring(pen, project(scene.fix), scene.fix.radius_m * view.pxPerM, "#1d5fd624", "#1d5fd670", 1.5);
    ring(pen, project(scene.fix), 8, BLUE, "#fff", 3);
  }
  if (view.cursor) {
    const [x, y] = project(view.cursor);
    pen.fillStyle = INK;
    pen.fillRect(x - 12, y - 1, 24, 2);
    pen.fillRect(x - 1, y - 12, 2, 24);
  }
  scaleBar(pen, view);
}
