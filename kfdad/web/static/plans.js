// Load a floor's plan, scale it, align it, and place it on Earth.

import * as api from "./api.js";
import { parseDegrees, parseMetres } from "./coordinates.js";
import { pointNear } from "./editing.js";
import { fit } from "./floor.js";
import { bounds, carried, distance, rounded } from "./geometry.js";
import { reload } from "./live.js";
import { plan, points } from "./scene.js";
import { here, stayHere, update } from "./state.js";
import { choice, click, mark, use } from "./tool.js";
import { capitalised, confirmed, counted, question, toast } from "./ui.js";

/** @import {Spot} from "./types.js" */

const MAX_PLAN_BYTES = 25 * 2 ** 20;
// No measuring gives just this width, so it marks a plan whose scale was never set.
const UNSCALED_WIDTH_M = 30.0001;
const LIKELY_WIDTHS_M = [3, 1000];
const MARGIN_M = 2;

export const isUnscaled = () => plan()?.width_m === UNSCALED_WIDTH_M && !points().length;

function neededPlan() {
  const placed = plan();
  if (!placed) throw new Error("Load an image of this floor first.");
  return placed;
}

/** A new image takes the old one's place and width, and a first one is laid under any points. */
function firstPlace() {
  if (!points().length) return { x: 0, y: 0, width_m: UNSCALED_WIDTH_M, turn_deg: 0 };
  const box = bounds(points());
  return {
    x: box.left - MARGIN_M,
    y: box.bottom - MARGIN_M,
    width_m: box.right - box.left + 2 * MARGIN_M,
    turn_deg: 0,
  };
}

/** @param {File} file */
export async function loadPlan(file) {
  if (file.size > MAX_PLAN_BYTES) throw new Error("The plan is over 25 MB; save it smaller.");
  stayHere();
  const values = { ...here(), plan: plan() ?? firstPlace() };
  await api.putPlan(values, file).catch(async (error) => {
    if (!(error instanceof api.Doubt)) throw error;
    const fault = (/** @type {string} */ text) => (/^[1-9]\d*$/.test(text) ? "" : "Type the number of a page.");
    await api.putPlan(
      { ...values, page: Number(await question(capitalised(error.message), { value: "1", fault })) },
      file,
    );
  });
  update({ toast: null, tab: "plan" });
  await reload();
  fit();
  if (points().length) toast("The points keep their metres. If the image does not sit under them, align it.");
  use(points().length ? "align" : "scale");
}

/** @type {(a: Spot, b: Spot) => void} */
function needApart(a, b) {
  if (!distance(a, b)) throw new Error("Choose two different points.");
}

/** @type {(drawnM: number, widthM: number) => Promise<number>} */
async function askStretch(drawnM, widthM) {
  const fault = (/** @type {string} */ text) =>
    parseMetres(text) ? "" : "Type a length, such as 4.5, 450 cm or 15 ft.";
  const stretch = (parseMetres(await question("How long is that, in metres?", { fault })) ?? drawnM) / drawnM;
  const [wideM, [least, most]] = [stretch * widthM, LIKELY_WIDTHS_M];
  const wide = wideM > most ? `${(wideM / 1000).toFixed(1)} km` : `${wideM.toFixed(1)} m`;
  const doubt = `That makes the plan ${wide} wide. Was the length in another unit?`;
  const isLikely = least <= wideM && wideM <= most;
  return isLikely || !(await confirmed(doubt, "Type it again", "It is right")) ? stretch : askStretch(drawnM, widthM);
}

/** @param {string} value */
function askDegrees(value) {
  const fault = (/** @type {string} */ text) =>
    parseDegrees(text) ? "" : `Type or paste both, such as 52.51628, 13.37770 or 52°30'58.6"N 13°22'39.7"E.`;
  return question("Its latitude and longitude, such as 52.51628, 13.37770", { value, fault });
}

/** @type {Record<string, import("./tool.js").Tool>} */
export const planTools = {
  async scale() {
    const placed = neededPlan();
    const a = mark(await click("Set the scale first: click one end of a length that you know."));
    const b = mark(await click("Click its other end."));
    needApart(a, b);
    const stretch = await askStretch(distance(a, b), placed.width_m);
    const others = points().filter((point) => point.measured).length;
    const doubt = `${counted(others, "point")} came with metres of their own. Were they read off this drawing?`;
    const all = others > 0 && (await confirmed(doubt, "Yes, scale them too", "No, they are right"));
    // Beside points that stay, the first click stays too. Otherwise the plan keeps its corner.
    await api.ask("scale", { ...here(), stretch, about: rounded(others && !all ? a : placed), all });
    await reload();
    fit();
  },

  async align() {
    const placed = neededPlan();
    const pairs = [];
    for (const which of ["a surveyed point", "a second surveyed point, far from the first"]) {
      const spot = await click(`Align the plan: click ${which}.`);
      pairs.push([mark(pointNear(spot) ?? spot), mark(await click("Click where the plan shows that spot."))]);
    }
    const [[toA, a], [toB, b]] = pairs;
    needApart(a, b);
    needApart(toA, toB);
    await api.ask("fit", { ...here(), plan: carried(placed, a, b, toA, toB) });
  },

  async earth() {
    const [spots, typed] = [/** @type {Spot[]} */ ([]), /** @type {string[]} */ ([])];
    for (const which of ["a corner of the building", "the opposite corner"]) {
      spots.push(mark(await click(`Place the site on Earth: click ${which}.`)));
      typed.push(await askDegrees(""));
    }
    for (let careful = true; ; ) {
      const geo = spots.map((spot, index) => ({ ...rounded(spot), ...parseDegrees(typed[index]) }));
      try {
        const { change } = await api.ask("geo", { ...here(), geo, careful });
        return toast(`Done: ${change?.what ?? "it was there already"}. Check the arrow, which should point north.`);
      } catch (error) {
        const anyway = /** @type {import("./types.js").Choice[]} */ (
          error instanceof api.Doubt ? [["Use them", "U"]] : []
        );
        careful =
          (await choice(`${capitalised(/** @type {Error} */ (error).message)}.`, ["Correct them", "C"], ...anyway)) !==
          "Use them";
      }
      for (const index of careful ? [0, 1] : []) typed[index] = await askDegrees(typed[index]);
    }
  },
};
