// Tools that correct points, and that draw and erase rooms.

import * as api from "./api.js";
import { view } from "./floor.js";
import { contains, cornersOf, distance, nearest, rounded } from "./geometry.js";
import { outlines, points } from "./scene.js";
import { here, state, stayHere, update } from "./state.js";
import { answer, BACK, click, input, mark } from "./tool.js";
import { counted, question, sameName, toast } from "./ui.js";

/** @import {Outline, Point, Spot} from "./types.js" */

const PICK_PX = 12;

/** @type {(a: Spot, b: Spot) => boolean} */
const close = (a, b) => distance(a, b) <= PICK_PX / view.pxPerM;
/** @param {Spot} spot */
export const pointNear = (spot) => nearest(points(), spot, PICK_PX / view.pxPerM);

/**
 * Only a point that was selected first is dragged, or a dense survey could not be panned.
 * @param {Spot} from
 * @returns {((to: Spot, dropped: boolean) => void) | null}
 */
export function grab(from) {
  const [point] = state.marks;
  if (state.tool !== "select" || !state.choices.some(([label]) => label === "Move") || !close(point, from)) return null;
  return (to, dropped) => {
    update({ marks: [point, to] });
    if (dropped) answer("Dropped");
  };
}

/** Each gives a click that selects something else, or nothing once it has made its change. @param {Point} point */
async function editPoint(point) {
  const about = { site: here().site, where: { floor: point.floor, x: point.x, y: point.y } };
  update({ marks: [point] });
  const hint = `${counted(point.scans, "scan")} at ${point.x.toFixed(1)}, ${point.y.toFixed(1)}.`;
  const given = await input(hint, ["Move", "M"], ["Delete", "Delete"]);
  if (typeof given !== "string") return given;
  if (given === "Delete") await api.ask("remove", about);
  else
    await api.ask("move", {
      ...about,
      to: rounded(given === "Move" ? await click("Click where it belongs.") : state.marks[1]),
    });
}

/** @param {Outline} outline */
async function editOutline(outline) {
  const [{ site }, corners, old] = [here(), cornersOf(outline), outline.room];
  update({ marks: [...corners, corners[0]] });
  const given = await input(`The room ${old}.`, ["Rename", "R"], ["Erase the outline", "Delete"]);
  if (typeof given !== "string") return given;
  if (given === "Rename")
    await api.ask("rename", { site, old, new: await question("What is it called?", { value: old }) });
  else await api.ask("outline", { site, ...outline, erase: true });
}

/** @type {Record<string, import("./tool.js").Tool>} */
export const editingTools = {
  async select() {
    /** @type {Spot | undefined} */
    let spot = await click("");
    while (spot) {
      const [at, point] = /** @type {[Spot, Point | undefined]} */ ([spot, pointNear(spot)]);
      const outline = outlines().find((each) => contains(cornersOf(each), at));
      if (point || outline) stayHere();
      else update({ marks: [] });
      spot = await (point ? editPoint(point) : outline ? editOutline(outline) : click(""));
    }
  },

  async room() {
    while (true) {
      const corners = state.marks;
      const finish = /** @type {import("./types.js").Choice[]} */ (corners.length > 2 ? [["Finish", "F"]] : []);
      const given = await input("Click each corner of the room.", ...finish, ...(corners.length ? [BACK] : []));
      if (given === BACK[0]) update({ marks: corners.slice(0, -1) });
      else if (typeof given === "string" || (corners.length > 2 && close(given, corners[0]))) break;
      else mark(given);
    }
    const room = await question("What is this room called?");
    const isSecond = outlines().some((each) => sameName(each.room, room));
    await api.ask("outline", { ...here(), room, corners: state.marks.map(rounded).map(({ x, y }) => [x, y]) });
    if (isSecond) toast(`Both outlines are now the room ${room}. To erase one, click it with Look and edit.`);
    return "room";
  },
};
