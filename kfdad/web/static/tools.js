// Each tool is a function that awaits the user's clicks in turn. Choosing another tool aborts it.

import * as api from "./api.js";
import { carried, distance, rounded } from "./geometry.js";
import { $, counted, hint, question, toast } from "./ui.js";

async function record(map, op, start, signal, onProgress) {
  $("progress").removeAttribute("value");
  $("progress").hidden = false;
  try {
    const place = { ...rounded(start), floor: map.floor };
    for await (const news of api.messages(op, { site: map.siteName, place }, signal)) {
      if (news.type === "error") throw new Error(news.message);
      if (news.type === "warning") toast(news.message, true);
      if (news.type === "site") map.siteName = news.site;
      if (news.type === "progress") await onProgress(news);
      if (news.type === "done") toast(`Recorded ${counted(news.scans, "scan")}.`);
    }
  } finally {
    $("progress").hidden = true;
  }
}

function planOf(map) {
  if (!map.scene.backdrop) throw new Error("Load an image of this floor first.");
  return map.scene.backdrop.plan;
}

async function placePlan(map, a, b, toA, toB) {
  if (!distance(a, b) || !distance(toA, toB)) throw new Error("Choose two different points.");
  await api.putPlan({ ...map.here, plan: carried(planOf(map), a, b, toA, toB) });
}

async function editPoint(map, point) {
  map.mark(point);
  const text = `${counted(point.scans, "scan")} at ${point.x.toFixed(1)}, ${point.y.toFixed(1)}.`;
  const choice = await map.input(text, ["Move", "M"], ["Delete", "Delete"]);
  if (choice === "Move") await movePoint(map, point, await map.input("Click where it belongs."));
  if (choice === "Delete") await api.ask("remove", { ...map.here, where: { floor: map.floor, x: point.x, y: point.y } });
  return choice;
}

export const movePoint = (map, { x, y }, to) =>
  api.ask("move", { ...map.here, where: { floor: map.floor, x, y }, to: rounded(to) });

// Those that return true have changed the survey, and those in `ONCE` then hand back to `select`.
export const ONCE = ["scale", "align", "earth"];
export const tools = {
  async select(map) {
    const empty = !map.scene.points.length && !map.scene.backdrop;
    const text = empty
      ? "Load an image of the floor plan, or survey on the bare grid."
      : "Drag to pan and scroll to zoom. Click a point to move or delete it.";
    let input = await map.input(text);
    for (let point; (point = input.x !== undefined && map.pointNear(input)); ) {
      map.scene.marks = [];
      input = await editPoint(map, point);
      if (typeof input === "string") return true;
    }
    return false;
  },

  async point(map, signal) {
    const at = map.mark(await map.input("Stand somewhere with the laptop, and click that spot."));
    hint("Stay there…", ["Stop", "Escape", () => map.use("point")]);
    await record(map, "learn", at, signal, (news) => Object.assign($("progress"), { max: news.needed, value: news.scans }));
    return true;
  },

  async walk(map, signal) {
    const start = map.mark(await map.input("Click where you stand, and set off slowly."));
    const recording = record(map, "walk", start, signal, () => map.refresh());
    const next = () => map.input("Walk straight and steadily. Click at each turn, and at the end.", ["Finish", "F"]);
    for (let input; typeof (input = await Promise.race([next(), recording])) === "object"; ) {
      await api.ask("turn", rounded(map.mark(input)));
    }
    hint("Training…");
    await api.ask("turn");
    await recording;
    return true;
  },

  async room(map) {
    const corners = map.scene.marks;
    while (true) {
      const erase = map.scene.outlines.length && !corners.length ? [["Erase a room", "E"]] : [];
      const input = await map.input("Click each corner of the room.", ...(corners.length > 2 ? [["Finish", "F"]] : erase));
      if (typeof input === "string" || (corners.length > 2 && map.close(input, corners[0]))) break;
      map.mark(input);
    }
    const room = await question(corners.length ? "What is this room called?" : "Which room's outline should go?");
    if (!corners.length && !map.scene.outlines.some((each) => each.room === room)) throw new Error(`No room here is called ${room}.`);
    await api.ask("outline", { ...map.here, room, corners: corners.map(rounded).map(({ x, y }) => [x, y]) });
    return true;
  },

  async scale(map) {
    planOf(map);
    const a = map.mark(await map.input("Set the scale: click one end of a length that you know."));
    const b = map.mark(await map.input("Click its other end."));
    const length = await question("How long is that, in metres?", String.raw`\s*(?=.*[1-9])\d*[.,]?\d+\s*m?\s*`);
    const metres = parseFloat(length.replace(",", "."));
    // An unsurveyed plan keeps its corner as the origin. Otherwise the first click stays where it is.
    const [stretch, fixed] = [metres / distance(a, b), map.scene.points.length ? a : planOf(map)];
    const stretched = ({ x, y }) => ({ x: fixed.x + (x - fixed.x) * stretch, y: fixed.y + (y - fixed.y) * stretch });
    await placePlan(map, a, b, stretched(a), stretched(b));
    map.fitAfterRefresh = true;
    return true;
  },

  async align(map) {
    planOf(map);
    const pairs = [];
    for (const which of ["a surveyed point", "a second surveyed point, far from the first"]) {
      const click = await map.input(`Align the plan: click ${which}.`);
      pairs.push([map.mark(map.pointNear(click) ?? click), map.mark(await map.input("Click where the plan shows that spot."))]);
    }
    const [[toA, a], [toB, b]] = pairs;
    await placePlan(map, a, b, toA, toB);
    return true;
  },

  async earth(map) {
    const geo = [];
    for (const which of ["a corner of the building", "the opposite corner"]) {
      const at = map.mark(await map.input(`Place the site on Earth: click ${which}.`));
      const pair = String.raw`\s*-?\d+(\.\d+)?[\s,;]+-?\d+(\.\d+)?\s*`;
      const degrees = await question("Its latitude and longitude, such as 52.51628, 13.37770", pair);
      const [latitude, longitude] = degrees.split(/[\s,;]+/).map(Number);
      geo.push({ ...rounded(at), latitude, longitude });
    }
    await api.ask("geo", { ...map.here, geo });
    toast("Fixes now have latitude and longitude.");
    return true;
  },
};
