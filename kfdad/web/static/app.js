// Wire the controls to the state, and the state to the drawing.

import * as api from "./api.js";
import { editingTools, grab } from "./editing.js";
import { drawFloor, fit, view } from "./floor.js";
import { turnBack } from "./history.js";
import { keepCurrent, loadWhy } from "./live.js";
import { drawPanel, drawPosition } from "./panel.js";
import { loadPlan, planTools } from "./plans.js";
import { drawRooms, renameSite } from "./rooms.js";
import { allSites, floorsShown, newSiteId, observe, shownSite, shownTab, state, stayHere, update } from "./state.js";
import { learnRoom, surveyTools } from "./survey.js";
import { answer, register, use } from "./tool.js";
import { $, $input, question, reported, sameName } from "./ui.js";

const ZOOM_STEP = 1.4;

/** Whatever the tool was doing belongs to what was shown before. @param {Partial<typeof state>} changes */
function show(changes) {
  use("select");
  update(changes);
}

async function addSite() {
  const name = await question("What is the new site called?");
  const known = allSites().find((site) => sameName(site.name, name));
  const newSites = known ? state.newSites : [...state.newSites, name];
  show({ newSites, chosen: { site: known?.id ?? newSiteId(name), floor: null } });
}

async function addFloor() {
  const name = await question("What is the new floor called?");
  const chosen = { site: shownSite()?.id ?? null, floor: floorsShown().find((floor) => sameName(floor, name)) ?? name };
  show({ newFloors: [...state.newFloors, chosen], chosen, tab: "plan" });
}

/** @param {Event} event */
function learnNewRoom(event) {
  event.preventDefault();
  const room = $input("room-name").value.trim();
  $input("room-name").value = "";
  if (room) learnRoom(room, state.chosen.site === null ? undefined : shownSite()?.name);
}

async function takePlanFile() {
  const [file] = $input("plan-file").files ?? [];
  await loadPlan(file).finally(() => {
    $input("plan-file").value = "";
  });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isPlain = !event.ctrlKey && !event.metaKey;
  // Plain keys are a field's own, and so is undo while it holds text.
  const inField = event.target === $("room-name") && event.key !== "Escape" && (isPlain || $input("room-name").value);
  const inMenu = event.target instanceof HTMLSelectElement && isPlain;
  if ($("dialog").hasAttribute("open") || inField || inMenu || event.altKey || event.repeat) return;
  const pressed = ((isPlain ? "" : `Control+${event.shiftKey ? "Shift+" : ""}`) + event.key).toLowerCase();
  const button = [...document.querySelectorAll("button")].find(
    (each) => each.offsetParent && each.getAttribute("aria-keyshortcuts")?.toLowerCase() === pressed,
  );
  if (button) button.click();
  else if (pressed === "escape") use("select");
  else return;
  event.preventDefault();
}

function wire() {
  /** @type {(id: string, type: string, handler: (event: Event) => unknown) => void} */
  const on = (id, type, handler) => $(id).addEventListener(type, reported(handler));
  const pickedSite = () => allSites().find((site) => site.name === $input("site").value)?.id ?? null;
  on("site", "change", () => show({ chosen: { site: pickedSite(), floor: null } }));
  on("floor", "change", () => show({ chosen: { site: shownSite()?.id ?? null, floor: $input("floor").value } }));
  on("follow", "click", () => show({ chosen: { site: null, floor: null } }));
  on("add-site", "click", addSite);
  on("add-floor", "click", addFloor);
  on("rename-site", "click", renameSite);
  on("new-room", "submit", learnNewRoom);
  on("why", "toggle", () => {
    update({ whyIsOpen: $("why").hasAttribute("open") });
    return state.whyIsOpen && loadWhy();
  });
  on("load-plan", "click", () => $("plan-file").click());
  on("plan-file", "change", takePlanFile);
  on("undo", "click", () => turnBack("undo"));
  on("redo", "click", () => turnBack("redo"));
  on("zoom-in", "click", () => view.zoom(ZOOM_STEP));
  on("zoom-out", "click", () => view.zoom(1 / ZOOM_STEP));
  on("zoom-fit", "click", fit);
  for (const tab of /** @type {const} */ (["rooms", "plan"])) on(`tab-${tab}`, "click", () => show({ tab }));
  for (const layer of Object.keys(state.layers)) {
    on(`layer-${layer}`, "change", () =>
      update({ layers: { ...state.layers, [layer]: $input(`layer-${layer}`).checked } }),
    );
  }
  for (const button of document.querySelectorAll("[data-tool]")) {
    button.addEventListener("click", () => {
      const tool = button.getAttribute("data-tool") ?? "";
      if (tool !== "select") stayHere();
      update({ tab: "plan" });
      use(tool);
      $("map").focus();
    });
  }
  document.addEventListener("keydown", onKey);
  // A new address, pasted into this tab.
  addEventListener("hashchange", () => location.reload());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => view.redraw());
  view.listen({ click: answer, grab });
}

function drawAll() {
  drawPanel();
  if (shownTab() === "rooms") drawRooms();
  else drawFloor();
}

register({ ...editingTools, ...surveyTools, ...planTools });
observe(drawAll);
wire();
use("select");
setInterval(drawPosition, 1000);
await api.signIn().then(keepCurrent, (error) => update({ trouble: error.message }));
