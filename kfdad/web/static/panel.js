// Draw what surrounds the two views: the position, the pickers, the summary, the hint and the toast.

import { advice, backdrop, points } from "./scene.js";
import { allSites, floorsShown, liveFix, shownFloor, shownHealth, shownSite, shownTab, state } from "./state.js";
import { answer } from "./tool.js";
import { $, $input, capitalised, counted, draw, element, percent } from "./ui.js";

/** @import {Fix} from "./types.js" */

/** @param {Fix} fix */
function described(fix) {
  if (fix.code === "no_survey") return ["No position", "Nothing has been surveyed yet."];
  if (fix.state === "unavailable") return ["No position", capitalised(fix.reason ?? "")];
  if (fix.state === "unknown") {
    return ["Unknown", fix.site ? `In ${fix.site}, but at no surveyed place.` : "This is no surveyed place."];
  }
  const where = fix.floor ? `${fix.site}, floor ${fix.floor}` : fix.site;
  const point = `\nx ${fix.x?.toFixed(1)} y ${fix.y?.toFixed(1)} m, within ${fix.radius_m?.toFixed(1)} m`;
  return [
    fix.room ? `${fix.room} (${percent(fix.room_probability ?? 0)})` : "Located",
    where + (fix.radius_m ? point : ""),
  ];
}

export function drawPosition() {
  const fix = liveFix();
  const [main, detail] = fix
    ? described(fix)
    : [state.trouble ? "No position" : "Waiting for a scan…", capitalised(state.trouble ?? "")];
  const ageS = Math.round((Date.now() - state.fixAtMs) / 1000);
  $("position").className = fix?.state ?? "";
  $("position-main").textContent = main;
  $("position-detail").textContent = detail;
  $("position-age").textContent =
    !fix || fix.state === "unavailable"
      ? ""
      : ageS < 2
        ? "just now"
        : ageS < 120
          ? `${ageS} s ago`
          : `${Math.round(ageS / 60)} min ago`;
}

/** @type {(id: string, names: string[], chosen: string | undefined) => void} */
function fill(id, names, chosen) {
  draw($(id), names, () => names.map((name) => new Option(name, name)));
  $input(id).value = chosen ?? names[0];
}

function floorSummary() {
  const scans = points().reduce((sum, point) => sum + point.scans, 0);
  const counts = `${counted(scans, "scan")} at ${counted(points().length, "point")} on this floor.`;
  const { count, meanM, worst } = advice();
  if (state.training) return `${counts} Training…`;
  if (!scans || !shownHealth()) return counts;
  if (!count)
    return `${counts} None of them could be held out and tested, so there is no advice. A second visit would allow that.`;
  const even = worst.length ? "" : " No spot is clearly worse than the rest.";
  return `${counts} Held-out scans err by ${meanM.toFixed(1)} m on average here.${even}`;
}

function drawPickers() {
  const names = allSites().map((site) => site.name);
  fill("site", names.length ? names : ["(none yet)"], shownSite()?.name);
  fill("floor", floorsShown(), shownFloor());
  const { chosen, seen } = state;
  $("follow").hidden = seen.site === null || chosen.site === null;
  for (const part of document.querySelectorAll("[data-in]")) {
    part.toggleAttribute("hidden", part.getAttribute("data-in") !== shownTab());
  }
  for (const [name, pressed] of [
    ["tab", shownTab()],
    ["tool", state.tool],
  ]) {
    for (const button of document.querySelectorAll(`[data-${name}]`)) {
      button.setAttribute("aria-pressed", String(button.getAttribute(`data-${name}`) === pressed));
    }
  }
  for (const [layer, isOn] of Object.entries(state.layers)) $input(`layer-${layer}`).checked = isOn;
}

function idleHint() {
  if (shownTab() === "rooms") return "";
  return points().length || backdrop()
    ? "Drag to pan and scroll to zoom. Click a point or a drawn room to change it."
    : "Load a plan of this floor, or survey on the bare grid.";
}

function drawBar() {
  const hint = state.hint || idleHint();
  draw($("hint"), hint, (text) => [text]);
  draw($("actions"), state.choices, (choices) =>
    choices.map(([label, key]) => {
      const button = element(
        "button",
        { onclick: () => answer(label) },
        `${label} `,
        element("kbd", {}, key.replace("Control+", "Ctrl-")),
      );
      button.setAttribute("aria-keyshortcuts", key);
      return button;
    }),
  );
  const { recording, toast } = state;
  $("bar").hidden = !hint;
  $("progress").hidden = !recording;
  if (recording?.needed) Object.assign($("progress"), { max: recording.needed, value: recording.scans });
  else $("progress").removeAttribute("value");
  Object.assign($("toast"), { hidden: !toast, className: toast?.isError ? "error" : "" });
  draw($("toast"), toast?.text ?? "", (text) => [text]);
}

export function drawPanel() {
  drawPosition();
  drawPickers();
  drawBar();
  $("summary").textContent = state.sites ? floorSummary() : "";
  const anchor = shownSite()?.geo?.[0];
  $("earth").textContent = anchor
    ? `On Earth at ${Math.abs(anchor.latitude).toFixed(5)}° ${anchor.latitude < 0 ? "S" : "N"}, ` +
      `${Math.abs(anchor.longitude).toFixed(5)}° ${anchor.longitude < 0 ? "W" : "E"}.`
    : "";
}
