// Undo and redo, and showing where they acted.

import * as api from "./api.js";
import { view } from "./floor.js";
import { cornersOf } from "./geometry.js";
import { loadShown, reload } from "./live.js";
import { sitePoints } from "./scene.js";
import { allSites, shownFloor, shownSite, state, update } from "./state.js";
import { answer, BACK, canTakeBack, use } from "./tool.js";
import { counted, toast } from "./ui.js";

/** @import {Spot} from "./types.js" */

const FLASH_MS = 4000;
const MOST_FLASHES = 200;
let flashTimer = 0;
let turning = Promise.resolve();

/** Everything in the shown site that has a place, by a text that changes with it. */
function placed() {
  const site = shownSite();
  /** @type {(Spot & {floor: string})[]} */
  const things = [
    ...sitePoints(),
    ...(site?.outlines.flatMap((each) => cornersOf(each).map((corner) => ({ ...corner, ...each, corners: [] }))) ?? []),
    ...Object.entries(site?.plans ?? {}).map(([floor, plan]) => ({ ...plan, floor, image: site?.images[floor] })),
  ];
  return new Map(things.map((thing) => [JSON.stringify(thing), thing]));
}

/** @param {string} name */
async function showSite(name) {
  const site = allSites().find((each) => each.name === name);
  if (site && site.id !== shownSite()?.id) update({ chosen: { site: site.id, floor: null } });
  await loadShown();
  return site ? placed() : new Map();
}

/** @param {(Spot & {floor: string})[]} changed */
function flash(changed) {
  if (!changed.length) return;
  const floor = changed.some((each) => each.floor === shownFloor()) ? shownFloor() : changed[0].floor;
  if (floor !== shownFloor()) update({ chosen: { site: shownSite()?.id ?? null, floor } });
  const flashes = changed.filter((each) => each.floor === shownFloor()).slice(0, MOST_FLASHES);
  update({ flashes });
  if (flashes.length) view.reveal(flashes);
  clearTimeout(flashTimer);
  flashTimer = setTimeout(() => update({ flashes: [] }), FLASH_MS);
}

/** @param {"undo" | "redo"} op */
async function turn(op) {
  /** @type {import("./types.js").Change | null} */
  const change = (await api.ask("latest"))[op];
  if (!change) throw new Error(`There is nothing to ${op}.`);
  const before = await showSite(change.site);
  const { site } = await api.ask(op, { change: change.number });
  await reload();
  const after = await showSite(site);
  flash([...before, ...after].filter(([key]) => !(before.has(key) && after.has(key))).map(([, thing]) => thing));
  const scans = change.scans ? `, with ${counted(change.scans, "scan")},` : "";
  toast(
    op === "undo"
      ? `Undid ${change.what}${scans} in ${site}. Redo brings it back.`
      : `Redid ${change.what}${scans} in ${site}.`,
  );
  use(state.tool === "learn" ? "select" : state.tool);
}

/**
 * Within something unfinished, undo is the tool's.
 * @param {"undo" | "redo"} op
 */
export function turnBack(op) {
  if (op === "undo" && canTakeBack()) return answer(BACK[0]);
  if (state.recording) throw new Error("Finish the recording first.");
  if (op === "undo" && state.tool !== "select" && state.marks.length) return void use(state.tool);
  turning = turning.catch(() => {}).then(() => turn(op));
  return turning;
}
