// What there is on the floor that is shown.

import { nearest } from "./geometry.js";
import { shownFloor, shownHealth, shownSite, state } from "./state.js";

/** @import {Picture, Point, PointError} from "./types.js" */

const ADVISED = 5;
const CLEARLY_WORSE = 1.3;

/**
 * Computes again only when an argument is another one: a floor can have very many points.
 * @template {unknown[]} A
 * @template R
 * @param {(...values: A) => R} compute
 * @returns {(...values: A) => R}
 */
export function remembered(compute) {
  /** @type {{values: A, result: R} | undefined} */
  let last;
  return (...values) => {
    if (!last?.values.every((value, index) => value === values[index])) last = { values, result: compute(...values) };
    return last.result;
  };
}

/** @type {Point[]} */
const NO_POINTS = [];
const onFloor = remembered((/** @type {Point[]} */ all, /** @type {string} */ floor) =>
  all.filter((point) => point.floor === floor),
);

export const sitePoints = () => (state.points.site === shownSite()?.id ? state.points.all : NO_POINTS);
export const points = () => onFloor(sitePoints(), shownFloor());
export const outlines = () => shownSite()?.outlines.filter((each) => each.floor === shownFloor()) ?? [];

export function plan() {
  const [plans, floor] = [shownSite()?.plans ?? {}, shownFloor()];
  return Object.hasOwn(plans, floor) ? plans[floor] : undefined;
}

export const imageId = () => plan() && shownSite()?.images[shownFloor()];

/** @returns {Picture | null} */
export function backdrop() {
  const [placed, { image }] = [plan(), state];
  return placed && image?.bitmap && image.id === imageId() ? { plan: placed, image: image.bitmap } : null;
}

const judged = remembered((/** @type {PointError[] | undefined} */ all, /** @type {string} */ floor) => {
  const errors = all?.filter((spot) => spot.floor === floor) ?? [];
  const meanM = errors.reduce((sum, spot) => sum + spot.error_m, 0) / errors.length;
  /** One for each neighbourhood. @type {PointError[]} */
  const worst = [];
  for (const spot of errors.sort((a, b) => b.error_m - a.error_m)) {
    const standsOut = spot.error_m > CLEARLY_WORSE * meanM;
    if (standsOut && worst.length < ADVISED && !nearest(worst, spot, 2 * meanM)) worst.push(spot);
  }
  return { count: errors.length, meanM, worst };
});

/** The held-out errors of this floor alone. */
export const advice = () => judged(shownHealth()?.errors, shownFloor());
