// The view of rooms, which needs no plan: each room, why the laptop is taken to be where it is, and the site's health.

import * as api from "./api.js";
import { reload } from "./live.js";
import { liveFix, shownHealth, shownSite, state } from "./state.js";
import { learnRoom } from "./survey.js";
import { $, capitalised, confirmed, counted, draw, element, percent, question, reported, toast } from "./ui.js";

/** @import {Candidate, Explanation, Finding, Room, Witness} from "./types.js" */

const WITNESSES_SHOWN = 3;

/** @type {(op: string, values: object) => Promise<void>} */
async function edit(op, values) {
  const { change } = await api.ask(op, { site: shownSite()?.name, ...values });
  await reload();
  if (change) toast(`Done: ${change.what}. Undo takes that back.`);
}

/** @param {string} room */
const actionsFor = (room) => ({
  "Learn a spot": () => learnRoom(room, shownSite()?.name),
  "Learn again": async () => {
    const text = `Put the laptop in ${room}. The new recording takes the place of the earlier ones there.`;
    if (await confirmed(text, "Learn again")) learnRoom(room, shownSite()?.name, true);
  },
  Rename: async () =>
    edit("rename", { old: room, new: await question(`What should ${room} be called?`, { value: room }) }),
  Remove: () => edit("remove", { where: { room } }),
});

export async function renameSite() {
  const old = shownSite()?.name;
  await edit("rename", { old, new: await question("What should this site be called?", { value: old }), is_site: true });
}

/** @param {Room} room */
function factsOf({ room, scans, drawn }) {
  const health = shownHealth();
  const found = health?.rooms.find((each) => each.room === room);
  const rivals =
    health?.confused.flatMap((pair) => (pair.includes(room) ? pair.filter((each) => each !== room) : [])) ?? [];
  const facts = [
    counted(scans, "scan"),
    drawn && "drawn",
    found?.hits != null && `${percent(found.hits)} right when held out`,
  ];
  const likeness = rivals.length
    ? `Confused with ${rivals.join(", ")}`
    : found?.nearest
      ? `Most like ${found.nearest}`
      : "";
  return { room, facts: facts.filter(Boolean).join(" · "), likeness, isConfused: rivals.length > 0 };
}

/** @param {ReturnType<typeof factsOf>} facts */
function card({ room, facts, likeness, isConfused }) {
  const buttons = Object.entries(actionsFor(room)).map(([label, action]) =>
    element("button", { onclick: reported(action), ariaLabel: `${label}: ${room}` }, label),
  );
  return element(
    "li",
    {},
    element("h3", {}, element("span", {}, room), element("span", { className: "chance" })),
    element("progress", { max: 1, ariaLabel: `The chance of being in ${room}` }),
    element("p", {}, facts),
    element("p", { className: isConfused ? "warning" : "" }, likeness),
    element("div", {}, ...buttons),
  );
}

/** @param {Candidate} candidate */
function candidateTable(candidate) {
  /** @type {(side: string) => (witness: Witness) => HTMLElement} */
  const row = (side) => (witness) => {
    const [heard, expected] = [witness.heard_dbm, witness.expected_dbm].map((dbm) => dbm && `${dbm} dBm`);
    const cells = [side, witness.ssid ?? witness.bssid, heard || "silent", expected || "never"];
    return element("tr", { title: witness.bssid }, ...cells.map((cell) => element("td", {}, cell)));
  };
  const name = candidate.room ?? `Around ${candidate.x.toFixed(1)}, ${candidate.y.toFixed(1)}`;
  const tally = `${counted(candidate.for.length, "router")} for, ${candidate.against.length} against`;
  return element(
    "table",
    {},
    element("caption", {}, `${name} (${percent(candidate.probability)}): ${tally}`),
    element("tr", {}, ...["", "network", "heard", "expected"].map((cell) => element("th", {}, cell))),
    ...candidate.for.slice(0, WITNESSES_SHOWN).map(row("for")),
    ...candidate.against.slice(0, WITNESSES_SHOWN).map(row("against")),
  );
}

/** @param {Explanation | null} why */
function explained(why) {
  if (!why) return [element("p", {}, "There is no position to explain.")];
  if (!why.candidates.length) return [element("p", {}, "None of the networks in range is in any survey.")];
  const rest = `A part of the site that was never surveyed: ${percent(why.unsurveyed)}. Elsewhere: ${percent(why.elsewhere)}.`;
  return [...why.candidates.map(candidateTable), element("p", {}, rest)];
}

/** @param {Finding} finding */
const findingItem = ({ level, text }) => element("li", { className: level.toLowerCase() }, capitalised(text));

export function drawRooms() {
  const [site, fix] = [shownSite(), liveFix()];
  const rooms = site?.rooms ?? [];
  $("site-name").textContent = site?.name ?? "Your first site";
  $("rename-site").hidden = typeof site?.id !== "number";
  $("welcome").hidden = rooms.length > 1;
  draw($("room-list"), rooms.map(factsOf), (all) => all.map(card));
  const chances = new Map(Object.entries((fix?.site === site?.name && fix?.rooms) || {}));
  rooms.forEach(({ room }, index) => {
    const [item, chance] = [$("room-list").children[index], chances.get(room) ?? 0];
    item.classList.toggle("here", chance > 0 && fix?.room === room);
    item.querySelector(".chance")?.replaceChildren(chance ? percent(chance) : "");
    item.querySelector("progress")?.setAttribute("value", String(chance));
  });
  draw($("why-body"), fix && fix.state !== "unavailable" ? state.why : null, explained);
  const findings = [...(state.health?.findings ?? []), ...(shownHealth()?.findings ?? [])];
  const training = state.training ? [{ level: "note", text: "Training…" }] : [];
  draw($("health"), [...training, ...findings], (all) => all.map(findingItem));
  $("health-part").hidden = !findings.length && !training.length;
}
