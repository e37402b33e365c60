// The view of one floor: its canvas, and when that is fitted to what it shows.

import { cornersOf, planCorners } from "./geometry.js";
import { paint } from "./paint.js";
import { backdrop, imageId, outlines, points } from "./scene.js";
import { shownFloor, shownSite, shownTab, state } from "./state.js";
import { $ } from "./ui.js";
import { View } from "./view.js";

export const view = new View(/** @type {HTMLCanvasElement} */ ($("map")), paint);

export function fit() {
  const picture = backdrop();
  view.fit([...points(), ...outlines().flatMap(cornersOf), ...(picture ? planCorners(picture) : [])]);
}

let fitted = "";

/** Another floor is fitted once all of it has been loaded. One that is being surveyed stays where it is. */
export function drawFloor() {
  const site = shownSite();
  const isLoaded =
    (!site?.floors.length || state.points.site === site.id) && (imageId() ?? state.image?.id) === state.image?.id;
  const shown = JSON.stringify([site?.id, shownFloor(), Boolean(site?.floors.includes(shownFloor()))]);
  if (shownTab() === "plan" && isLoaded && shown !== fitted) {
    if (state.tool === "select") fit();
    fitted = shown;
  }
  view.redraw();
}
