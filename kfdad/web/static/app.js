// What is shown, and the controls that change it.

import * as api from "./api.js";
import { bounds, cornersOf, distance, nearest, planCorners, worstSpots } from "./geometry.js";
import { coverageOf, paint } from "./paint.js";
import { ONCE, movePoint, tools } from "./tools.js";
import { $, capitalised, counted, fill, hint, question, reported, toast } from "./ui.js";
import { View } from "./view.js";

const PICK_PX = 12;
const MAX_PLAN_BYTES = 25 * 2 ** 20;
const FIRST_PLAN_WIDTH_M = 30;

class SurveyMap {
  siteName = null;
  unsavedSite = false; // named, but with nothing in it yet
  floor = null;
  fitAfterRefresh = true;
  scene = { points: [], outlines: [], advice: [], marks: [], layers: { points: true, coverage: true, advice: true } };
  #fix = null;
  #tool = { name: "select", control: new AbortController() };
  #onInput = null;
  #refreshes = 0;
  #image = {};

  view = new View($("map"), {
    paint: () => paint(this.view, this.scene),
    click: (point) => this.#onInput?.(point),
    grab: (at) => this.#grab(at),
  });

  get here() { return { site: this.siteName ?? "site-1", floor: this.floor, create: true }; }

  // For tools

  // Resolves to the next click, or to the label of one of `choices`, which are [label, key].
  input(text, ...choices) {
    const { signal } = this.#tool.control;
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.onabort = () => reject(signal.reason);
      this.#onInput = resolve;
      hint(text, ...choices.map(([label, key]) => [label, key, () => resolve(label)]));
    });
  }

  mark(point) {
    this.scene.marks.push(point);
    this.view.redraw();
    return point;
  }

  close(a, b) { return distance(a, b) <= PICK_PX / this.view.pxPerM; }
  pointNear(at) { return nearest(this.scene.points, at, PICK_PX / this.view.pxPerM); }

  async use(name) {
    this.#tool.control.abort();
    const { signal } = (this.#tool = { name, control: new AbortController() }).control;
    for (const button of document.querySelectorAll("[data-tool]")) button.setAttribute("aria-pressed", button.dataset.tool === name);
    this.scene.marks = [];
    this.view.redraw();
    let changed = ["point", "walk"].includes(name); // a recording keeps its scans even when it is cut short
    await reported(async () => (changed = await tools[name](this, signal)))();
    if (changed) await reported(() => this.refresh())();
    if (!signal.aborted) this.use(ONCE.includes(name) ? "select" : name);
  }

  #grab(at) {
    // Only a point that was selected first is dragged, or a dense survey could not be panned.
    const point = this.#tool.name === "select" && this.scene.marks[0];
    if (!point || !this.close(point, at)) return null;
    return reported(async (to, dropped) => {
      this.scene.marks = [point, to];
      if (!dropped) return;
      await movePoint(this, point, to);
      await this.refresh();
      this.use("select");
    });
  }

  // Loading

  async refresh() {
    const turn = ++this.#refreshes;
    const { sites } = await api.ask("list");
    const site = sites.find((each) => each.name === this.siteName) ?? (this.unsavedSite ? undefined : sites[0]);
    const all = site ? (await api.ask("points", { site: site.name })).points : [];
    const floors = new Set([...all, ...(site?.outlines ?? [])].map((each) => each.floor).concat(Object.keys(site?.plans ?? {})));
    const floor = this.floor ?? [...floors][0] ?? "0";
    const plan = site && Object.hasOwn(site.plans, floor) ? site.plans[floor] : null;
    const key = JSON.stringify([site?.id, floor]);
    if (plan && this.#image.key !== key) this.#image = { key, image: await api.getImage({ site: site.name, floor }) };
    if (turn !== this.#refreshes) return;

    Object.assign(this, { floor, siteName: site?.name ?? (this.unsavedSite ? this.siteName : null) });
    this.unsavedSite &&= !site;
    fill($("site"), [...new Set([...sites.map((each) => each.name), this.siteName ?? "(none yet)"])], this.siteName);
    fill($("floor"), [...floors.add(floor)].sort(new Intl.Collator("en", { numeric: true }).compare), floor);
    const points = all.filter((point) => point.floor === floor);
    Object.assign(this.scene, {
      points,
      coverage: coverageOf(points),
      outlines: site?.outlines.filter((outline) => outline.floor === floor) ?? [],
      backdrop: plan && { plan, image: this.#image.image },
      advice: [],
    });
    const scans = points.reduce((sum, point) => sum + point.scans, 0);
    $("summary").textContent = `${counted(scans, "scan")} at ${counted(points.length, "point")} on this floor.`;
    if (this.fitAfterRefresh) this.fit();
    this.showFix(this.#fix);
    reported(() => this.#advise(turn))();
  }

  // The answer comes when training has ended, so nothing waits for it.
  async #advise(turn) {
    const health = (await api.ask("health")).sites[this.siteName];
    if (turn !== this.#refreshes || !health?.error_m) return;
    this.scene.advice = worstSpots(health.errors.filter((spot) => spot.floor === this.floor), health.error_m);
    $("summary").append(` Held-out scans err by ${health.error_m.toFixed(1)} m on average.`);
    this.view.redraw();
  }

  fit() {
    const { points, outlines, backdrop } = this.scene;
    this.view.fit([...points, ...outlines.flatMap(cornersOf), ...(backdrop ? planCorners(backdrop.plan, backdrop.image) : [])]);
    this.fitAfterRefresh = false;
  }

  async show(changes) {
    Object.assign(this, { fitAfterRefresh: true }, changes);
    await this.refresh();
    this.use("select");
  }

  async loadPlan(file) {
    if (file.size > MAX_PLAN_BYTES) throw new Error("The plan is over 25 MB; save it smaller.");
    const { backdrop, points } = this.scene;
    const box = bounds(points);
    // A new image takes the old one's place and width, and a first one is laid under any points.
    const under = { x: box.left - 2, y: box.bottom - 2, width_m: box.right - box.left + 4, turn_deg: 0 };
    const plan = backdrop?.plan ?? (points.length ? under : { x: 0, y: 0, width_m: FIRST_PLAN_WIDTH_M, turn_deg: 0 });
    await api.putPlan({ ...this.here, plan }, file);
    $("toast").hidden = true;
    this.#image = {};
    await this.show({ siteName: this.here.site });
    if (points.length) toast("The points keep their metres. If the image does not sit under them, align it.");
    this.use(points.length ? "align" : "scale");
  }

  async turnBack(op) {
    const change = (await api.ask("latest"))[op];
    if (!change) throw new Error(`There is nothing to ${op}.`);
    await api.ask(op, { change: change.number });
    toast(`${op === "undo" ? "Undid" : "Redid"} ${change.what}.`);
    this.#image = {};
    await this.refresh();
    this.use(this.#tool.name);
  }

  showFix(fix) {
    this.#fix = fix;
    this.scene.fix = fix?.x !== undefined && fix.site === this.siteName && fix.floor === this.floor ? fix : null;
    this.view.redraw();
    if (!fix) return;
    const room = fix.room && `${fix.room} (${Math.round(100 * fix.room_probability)}%)`;
    const point = fix.x !== undefined && `x ${fix.x.toFixed(1)} y ${fix.y.toFixed(1)} m, within ${fix.radius_m.toFixed(1)} m`;
    const [main, detail] = {
      located: [room || "Located", [fix.site, fix.floor && `floor ${fix.floor}`].filter(Boolean).join(", ") + (point ? `\n${point}` : "")],
      unknown: ["Unknown", fix.site ? `In ${fix.site}, but at no surveyed place.` : "This is no surveyed place."],
      unavailable: ["No position", capitalised(fix.reason ?? "")],
    }[fix.state];
    $("position").className = fix.state;
    $("position-main").textContent = main;
    $("position-detail").textContent = detail;
  }
}

// The daemon scans only while somebody listens, so a hidden tab does not.
let following;
async function follow(map) {
  following?.abort();
  const { signal } = (following = new AbortController());
  while (!document.hidden && !signal.aborted) {
    let reason = "kfdad closed the connection";
    try {
      for await (const message of api.messages("positions", {}, signal)) if (message.type === "fix") map.showFix(message);
    } catch (error) {
      reason = signal.aborted ? "waiting for a scan" : error.message;
    }
    map.showFix({ state: "unavailable", reason });
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
}

function onKey(map, event) {
  if ($("dialog").open || event.target instanceof HTMLSelectElement || event.altKey || event.repeat) return;
  const pressed = ((event.ctrlKey || event.metaKey ? "Control+" + (event.shiftKey ? "Shift+" : "") : "") + event.key).toLowerCase();
  const buttons = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const button = buttons.find((each) => each.getAttribute("aria-keyshortcuts").toLowerCase() === pressed);
  if (button) button.click();
  else if (pressed === "escape") map.use("select");
  else if (pressed === "0") map.fit();
  else return;
  event.preventDefault();
}

function wire(map) {
  const on = (id, type, handler) => $(id).addEventListener(type, reported(handler));
  on("site", "change", () => map.show({ siteName: $("site").value, floor: null, unsavedSite: false }));
  on("floor", "change", () => map.show({ floor: $("floor").value }));
  on("add-site", "click", async () => map.show({ siteName: await question("What is the new site called?"), floor: null, unsavedSite: true }));
  on("add-floor", "click", async () => map.show({ floor: await question("What is the new floor called?") }));
  on("load-plan", "click", () => $("plan-file").click());
  on("plan-file", "change", ({ target }) => map.loadPlan(target.files[0]).finally(() => (target.value = "")));
  on("undo", "click", () => map.turnBack("undo"));
  on("redo", "click", () => map.turnBack("redo"));
  on("zoom-in", "click", () => map.view.zoom(1.4));
  on("zoom-out", "click", () => map.view.zoom(1 / 1.4));
  on("zoom-fit", "click", () => map.fit());
  for (const button of document.querySelectorAll("[data-tool]")) {
    button.onclick = () => {
      map.use(button.dataset.tool);
      $("map").focus();
    };
  }
  for (const box of document.querySelectorAll("[data-layer]")) {
    box.onchange = () => {
      map.scene.layers[box.dataset.layer] = box.checked;
      map.view.redraw();
    };
  }
  document.addEventListener("keydown", (event) => onKey(map, event));
  document.addEventListener("visibilitychange", () => follow(map));
}

export const map = new SurveyMap();
try {
  await api.signIn();
  await map.show({});
  wire(map);
  follow(map);
} catch (error) {
  hint(error.message);
  $("position-main").textContent = "No access";
}
