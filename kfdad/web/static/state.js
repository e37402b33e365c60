// The one state from which everything is drawn, and what follows from it.

/** @import {Choice, Choosing, Explanation, Fix, Health, Point, Site, Spot} from "./types.js" */

const first = {
  /** What the user has picked. What they have not follows the laptop. @type {Choosing} */
  chosen: { site: null, floor: null },
  /** Where the laptop was last seen. @type {Choosing} */
  seen: { site: null, floor: null },
  /** @type {"rooms" | "plan" | null} */
  tab: null,
  /** Sites that were added here and hold nothing yet. @type {string[]} */
  newSites: [],
  /** Likewise. @type {Choosing[]} */
  newFloors: [],
  layers: { points: true, coverage: true, advice: true },
};
// These outlast a reload.
const KEPT = /** @type {(keyof typeof first)[]} */ (Object.keys(first));

export const state = {
  .../** @type {typeof first} */ ({ ...first, ...JSON.parse(sessionStorage.getItem("state") ?? "{}") }),

  /** Why the daemon cannot be reached. @type {string | null} */
  trouble: null,
  training: false,
  /** @type {Site[] | null} */
  sites: null,
  /** Of all floors of one site. @type {{site: Site["id"] | null, revision: string, all: Point[]}} */
  points: { site: null, revision: "", all: [] },
  /** @type {{id: number, bitmap: ImageBitmap | null} | null} */
  image: null,
  /** @type {Health | null} */
  health: null,
  /** @type {Fix | null} */
  fix: null,
  fixAtMs: 0,
  /** @type {Explanation | null} */
  why: null,
  whyIsOpen: false,

  tool: "select",
  hint: "",
  /** @type {Choice[]} */
  choices: [],
  /** The tool's clicks so far. @type {Spot[]} */
  marks: [],
  /** Where an undo or a redo has just acted. @type {Spot[]} */
  flashes: [],
  /** @type {{scans: number, needed: number | null} | null} */
  recording: null,
  /** @type {{text: string, isError: boolean} | null} */
  toast: null,
};

/** @type {(() => void)[]} */
const observers = [];

/** @param {() => void} observer */
export function observe(observer) {
  observers.push(observer);
}

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  Object.assign(state, changes);
  if (KEPT.some((key) => key in changes)) {
    sessionStorage.setItem("state", JSON.stringify(Object.fromEntries(KEPT.map((key) => [key, state[key]]))));
  }
  for (const observer of observers) observer();
}

/** @param {string} name */
export const newSiteId = (name) => `new ${name}`;

/** @returns {Site[]} */
export function allSites() {
  const empty = { revision: "", geo: null, plans: {}, images: {}, outlines: [], rooms: [], floors: [] };
  return [...(state.sites ?? []), ...state.newSites.map((name) => ({ id: newSiteId(name), name, ...empty }))];
}

/** @returns {Site | undefined} */
export function shownSite() {
  const sites = allSites();
  const wanted = [state.chosen.site, state.seen.site].map((id) => sites.find((site) => site.id === id));
  return wanted.find(Boolean) ?? sites[0];
}

export function floorsShown() {
  const site = shownSite();
  const added = state.newFloors.flatMap((each) => (each.site === (site?.id ?? null) && each.floor) || []);
  const floors = [...new Set([...(site?.floors ?? []), ...added])];
  return floors.length ? floors.sort(new Intl.Collator("en", { numeric: true }).compare) : ["0"];
}

export function shownFloor() {
  const floors = floorsShown();
  const seen = state.seen.site === shownSite()?.id ? state.seen.floor : null;
  return [state.chosen.floor, seen].find((floor) => floor !== null && floors.includes(floor)) ?? floors[0];
}

/** The site and floor that requests are about. With no site yet, the first request starts one. */
export const here = () => ({ site: shownSite()?.name ?? "site-1", floor: shownFloor(), create: true });

export const shownTab = () => state.tab ?? (shownSite()?.floors.length ? "plan" : "rooms");

/** Stop following the laptop. */
export const stayHere = () => update({ chosen: { site: shownSite()?.id ?? null, floor: shownFloor() } });

export const shownHealth = () => {
  const [sites, name] = [state.health?.sites ?? {}, shownSite()?.name ?? ""];
  return Object.hasOwn(sites, name) ? sites[name] : undefined;
};

/** A fix is shown only while the daemon is there to stand by it. */
export const liveFix = () => (state.trouble ? null : state.fix);
