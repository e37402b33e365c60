// Plane geometry, in metres.

/** @import {Anchor, Outline, Picture, Plan, Spot} from "./types.js" */

/** @type {(a: Spot, b: Spot) => number} */
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
/** @param {Spot} spot */
export const rounded = ({ x, y }) => ({ x: Math.round(x * 100) / 100, y: Math.round(y * 100) / 100 });
/** @param {Outline} outline */
export const cornersOf = (outline) => outline.corners.map(([x, y]) => ({ x, y }));
/** @param {number} degrees */
export const radians = (degrees) => (degrees * Math.PI) / 180;
/** Anticlockwise from the x axis. @type {(from: Spot, to: Spot) => number} */
const headingDeg = (from, to) => (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;

/** @param {Spot[]} spots */
export function bounds(spots) {
  const box = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
  for (const { x, y } of spots) {
    box.left = Math.min(box.left, x);
    box.right = Math.max(box.right, x);
    box.bottom = Math.min(box.bottom, y);
    box.top = Math.max(box.top, y);
  }
  return box;
}

/** @type {(corners: Spot[], spot: Spot) => boolean} */
export function contains(corners, { x, y }) {
  const crossed = corners.filter((a, index) => {
    const b = corners[(index + 1) % corners.length];
    return a.y > y !== b.y > y && x < a.x + ((y - a.y) * (b.x - a.x)) / (b.y - a.y);
  });
  return crossed.length % 2 === 1;
}

/**
 * From `origin`, go by (dx, dy) turned anticlockwise.
 * @type {(origin: Spot, dx: number, dy: number, turnDeg: number) => Spot}
 */
function turned(origin, dx, dy, turnDeg) {
  const [cos, sin] = [Math.cos(radians(turnDeg)), Math.sin(radians(turnDeg))];
  return { x: origin.x + dx * cos - dy * sin, y: origin.y + dx * sin + dy * cos };
}

/** @param {Picture} picture */
export function planCorners({ plan, image }) {
  const [width, height] = [plan.width_m, (plan.width_m * image.height) / image.width];
  return [0, width].flatMap((dx) => [0, height].map((dy) => turned(plan, dx, dy, plan.turn_deg)));
}

/**
 * The plan, moved, turned and scaled so that what lay at a and b comes to lie at toA and toB.
 * @type {(plan: Plan, a: Spot, b: Spot, toA: Spot, toB: Spot) => Plan}
 */
export function carried(plan, a, b, toA, toB) {
  const scale = distance(toA, toB) / distance(a, b);
  const turnDeg = headingDeg(toA, toB) - headingDeg(a, b);
  const corner = turned(toA, (plan.x - a.x) * scale, (plan.y - a.y) * scale, turnDeg);
  return { ...corner, width_m: plan.width_m * scale, turn_deg: (plan.turn_deg + turnDeg) % 360 };
}

/** How far north is turned anticlockwise from up. @param {Anchor[]} geo */
export function northDeg([a, b]) {
  const onEarth = { x: (b.longitude - a.longitude) * Math.cos(radians(a.latitude)), y: b.latitude - a.latitude };
  return headingDeg(a, b) - headingDeg({ x: 0, y: 0 }, onEarth);
}

/**
 * @template {Spot} T
 * @param {T[]} spots
 * @param {Spot} to
 * @param {number} withinM
 */
export function nearest(spots, to, withinM) {
  return spots
    .filter((spot) => distance(spot, to) <= withinM)
    .sort((a, b) => distance(a, to) - distance(b, to))
    .at(0);
}
