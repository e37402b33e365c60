// Tools that record: a room, a point, and a walk.

import * as api from "./api.js";
import { rounded } from "./geometry.js";
import { reload } from "./live.js";
import { isUnscaled } from "./plans.js";
import { backdrop } from "./scene.js";
import { here, shownSite, state, update } from "./state.js";
import { BACK, choice, click, input, mark, use } from "./tool.js";
import { counted, toast } from "./ui.js";

/** @import {Spot} from "./types.js" */

// Finishing this soon after the last click drops nothing worth a question.
const PROMPT_FINISH_MS = 2000;

/** @type {(op: string, values: object, signal: AbortSignal) => Promise<void>} */
async function record(op, values, signal) {
  update({ recording: { scans: 0, needed: null } });
  for await (const news of api.messages(op, values, signal)) {
    if (news.type === "error") throw new Error(news.message);
    if (news.type === "warning") toast(news.message, true);
    if (news.type === "progress") update({ recording: news });
    if (news.type === "progress" && op === "walk") await reload();
    if (news.type === "done") toast(`Recorded ${counted(news.scans, "scan")}. ${news.verdict}`, news.isWarning);
  }
}

const latestChange = async () => (await api.ask("latest")).undo;

/**
 * Record in one place, until that ends by itself or the user stops it.
 * @type {(hint: string, values: object, signal: AbortSignal) => Promise<void>}
 */
async function stand(hint, values, signal) {
  update({ hint });
  const [before, stop] = [await latestChange(), new AbortController()];
  signal.throwIfAborted();
  signal.addEventListener("abort", () => stop.abort());
  const recording = record("learn", values, stop.signal);
  const given = await Promise.race([recording, choice(hint, ["Stop", "Escape"], BACK)]);
  if (!given) return;
  stop.abort();
  await recording.catch(() => {});
  update({ recording: null });
  const change = await latestChange();
  if (!change?.scans || change.number === before?.number) return;
  const stopped = `Stopped after ${counted(change.scans, "scan")}.`;
  if (given === BACK[0] || (await choice(stopped, ["Keep", "K"], ["Discard", "D"], BACK)) !== "Keep") {
    await api.ask("undo", { change: change.number });
    toast("Discarded that recording. Redo brings it back.");
  }
}

/**
 * With no site, the daemon finds it by what it hears.
 * @type {(room: string, site?: string, replace?: boolean) => void}
 */
export function learnRoom(room, site, replace = false) {
  update({ tab: "rooms" });
  use("learn", (signal) =>
    stand(`Learning ${room}. Leave the laptop there…`, { site, place: { room }, replace }, signal),
  );
}

/** @param {Spot} spot */
const at = (spot) => ({
  site: shownSite()?.name,
  place: { ...rounded(spot), floor: here().floor },
  clicked: !!backdrop(),
});

/** A walk's scans are placed by its clicks, so the last of them must be where it ends. @param {number} sinceMs */
async function lastTurn(sinceMs) {
  const seconds = Math.round((Date.now() - sinceMs) / 1000);
  const hint = `Click where you stand now, or the last ${seconds} s of the walk are dropped.`;
  const given = Date.now() - sinceMs < PROMPT_FINISH_MS ? "" : await input(hint, ["Drop them", "D"]);
  if (typeof given !== "string") await api.ask("turn", rounded(mark(given)));
}

/** @param {Promise<void>} recording */
async function steer(recording) {
  const clicksMs = [Date.now()];
  const hint = "Walk straight and steadily. Click at each turn, and at the end.";
  while (clicksMs.length) {
    const given = await Promise.race([input(hint, ["Finish", "F"], BACK), recording]);
    if (!given) return;
    if (given === BACK[0]) {
      clicksMs.pop();
      update({ marks: state.marks.slice(0, -1) });
      if (clicksMs.length) await api.ask("turn", { back: true });
    } else if (typeof given === "string") {
      return lastTurn(clicksMs[clicksMs.length - 1]);
    } else {
      clicksMs.push(Date.now());
      await api.ask("turn", rounded(mark(given)));
    }
  }
}

/** @type {Record<string, import("./tool.js").Tool>} */
export const surveyTools = {
  async point(signal) {
    if (isUnscaled()) return "scale";
    await stand("Stay there…", at(mark(await click("Stand somewhere with the laptop, and click that spot."))), signal);
    return "point";
  },

  async walk(signal) {
    if (isUnscaled()) return "scale";
    const recording = record("walk", at(mark(await click("Click where you stand, and set off slowly."))), signal);
    await steer(recording);
    update({ hint: "Training…", choices: [] });
    await api.ask("turn");
    await recording;
    return "walk";
  },
};
