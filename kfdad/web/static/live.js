// Keep the state as the daemon has it: follow its news, and load what is shown.

import * as api from "./api.js";
import { imageId } from "./scene.js";
import { here, newSiteId, observe, shownSite, state, update } from "./state.js";
import { reported, sameName, toast } from "./ui.js";

/** @import {Choosing, Fix, Site} from "./types.js" */

// The daemon speaks up every two seconds.
const SILENCE_MS = 7000;
const RETRY_MS = 1000;
const PING_MS = 60_000;

/**
 * Runs `work` one at a time. Calls that come meanwhile share the next run.
 * @param {() => Promise<void>} work
 */
function serial(work) {
  let running = Promise.resolve();
  /** @type {Promise<void> | null} */
  let next = null;
  return () => {
    next ??= running.then(() => {
      next = null;
      const result = work();
      running = result.catch(() => {});
      return result;
    });
    return next;
  };
}

/** @param {Site[]} sites */
function takeSites(sites) {
  /** A site that was only named here may exist by now. @param {Choosing} choice */
  function settled(choice) {
    const name = state.newSites.find((each) => newSiteId(each) === choice.site);
    const site = name ? sites.find((each) => sameName(each.name, name)) : undefined;
    return { ...choice, site: site?.id ?? choice.site };
  }
  const newFloors = state.newFloors.map(settled).map((each) => ({ ...each, site: each.site ?? sites[0]?.id ?? null }));
  const newSites = state.newSites.filter((name) => !sites.some((site) => sameName(site.name, name)));
  update({ sites, newSites, newFloors, chosen: settled(state.chosen) });
  if (state.fix) see(state.fix);
}

function lacksPoints() {
  const site = shownSite();
  return site?.floors.length && (site.id !== state.points.site || site.revision !== state.points.revision)
    ? site
    : null;
}

const lacksImage = () => imageId() !== undefined && imageId() !== state.image?.id;

export const loadShown = serial(async () => {
  const site = lacksPoints();
  if (site) {
    const { points } = await api.ask("points", { site: site.name });
    update({ points: { site: site.id, revision: site.revision, all: points } });
  } else if (!shownSite()?.floors.length && state.points.site !== null) {
    update({ points: { site: null, revision: "", all: [] } });
  }
  const id = imageId();
  if (id === undefined || !lacksImage()) return;
  const bitmap = await createImageBitmap(await api.getImage(here())).catch(() => null);
  update({ image: { id, bitmap } });
  if (!bitmap) toast("This floor's image is damaged. Load another, or undo.", true);
});

export const reload = serial(async () => {
  takeSites((await api.ask("list", { visits: false })).sites);
  await loadShown();
});

const loadHealth = serial(async () => update({ health: await api.ask("health") }));
export const loadWhy = serial(async () => update({ why: (await api.ask("why")).explanation }));

/** @param {Fix} fix */
function see(fix) {
  const site = state.sites?.find((each) => each.name === fix.site);
  const floor = fix.floor ?? (site?.id === state.seen.site ? state.seen.floor : null);
  if (site && (site.id !== state.seen.site || floor !== state.seen.floor)) update({ seen: { site: site.id, floor } });
}

/** @param {Fix} fix */
function takeFix(fix) {
  update({ fix, fixAtMs: Date.now() });
  see(fix);
  if (state.whyIsOpen) loadWhy().catch(() => {});
}

/** @param {AbortSignal} signal */
async function listen(signal) {
  let version;
  const expect = () => setTimeout(() => update({ trouble: "kfdad does not answer." }), SILENCE_MS);
  let silence = expect();
  try {
    for await (const news of api.messages("live", {}, signal)) {
      if (news.type === "fix") takeFix(news);
      if (news.type !== "surveys" && news.type !== "error") continue;
      clearTimeout(silence);
      silence = expect();
      const trouble = news.message ?? null;
      if (trouble !== state.trouble || news.training !== state.training) update({ trouble, training: news.training });
      if (news.version && news.version !== version) {
        reported(reload)();
        if (!news.training) reported(loadHealth)();
      }
      version = news.version;
    }
  } finally {
    clearTimeout(silence);
  }
}

// The daemon scans only while somebody listens, so a hidden tab does not.
let following = new AbortController();
async function follow() {
  following.abort();
  following = new AbortController();
  const { signal } = following;
  update({ fix: null });
  while (!document.hidden && !signal.aborted) {
    await listen(signal).catch((error) => {
      const ended = error instanceof TypeError ? "The map has ended. Run `kfdad map` again." : error.message;
      if (!signal.aborted) update({ trouble: ended, fix: null });
    });
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

export function keepCurrent() {
  let tried = "";
  observe(() => {
    const wanted = JSON.stringify([shownSite()?.id, imageId(), state.trouble]);
    if (wanted !== tried && !state.trouble && (lacksPoints() || lacksImage())) reported(loadShown)();
    tried = wanted;
  });
  document.addEventListener("visibilitychange", follow);
  // A map that was opened from the desktop ends once no page says that it is there.
  setInterval(() => api.ask("ping").catch(() => {}), PING_MS);
  follow();
}
