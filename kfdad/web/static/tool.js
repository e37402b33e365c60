// One tool runs at a time: a function that awaits the user's clicks and choices in turn. Starting another aborts it.

import { reload } from "./live.js";
import { state, update } from "./state.js";
import { reported } from "./ui.js";

/** @import {Choice, Spot} from "./types.js" */
/** @typedef {(signal: AbortSignal) => Promise<string | void>} Tool It may name the tool to go on with. */

/** Given to a tool that offers this choice, in place of undoing the last change. @type {Choice} */
export const BACK = ["Take back", "Control+Z"];

/** @type {Record<string, Tool>} */
const tools = {};
let control = new AbortController();
/** @type {((input: Spot | string) => void) | null} */
let onInput = null;

/** @param {Record<string, Tool>} more */
export const register = (more) => Object.assign(tools, more);

/** @param {Spot | string} given A click, or the label of a choice. */
export const answer = (given) => onInput?.(given);

export const canTakeBack = () => state.choices.some(([label]) => label === BACK[0]);

/** @type {(hint: string, ...choices: Choice[]) => Promise<Spot | string>} */
export function input(hint, ...choices) {
  const { signal } = control;
  return new Promise((resolve, reject) => {
    signal.onabort = () => reject(signal.reason);
    onInput = resolve;
    update({ hint, choices });
  });
}

/** @param {string} hint */
export const click = async (hint) => /** @type {Spot} */ (await input(hint));

/** Clicks on the map are passed over. @type {(hint: string, ...choices: Choice[]) => Promise<string>} */
export async function choice(hint, ...choices) {
  const given = await input(hint, ...choices);
  return typeof given === "string" ? given : choice(hint, ...choices);
}

/** @param {Spot} spot */
export function mark(spot) {
  update({ marks: [...state.marks, spot] });
  return spot;
}

/**
 * @param {string} name
 * @param {Tool} tool
 */
export async function use(name, tool = tools[name]) {
  control.abort();
  control = new AbortController();
  const { signal } = control;
  onInput = null;
  update({ tool: name, marks: [], choices: [], recording: null });
  let next = "select";
  await reported(async () => {
    next = (await tool(signal)) ?? next;
    if (!signal.aborted) await reload();
  })();
  if (!signal.aborted) use(next);
}
