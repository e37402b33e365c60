// Small things that the page's parts share. Users' text only ever goes into text nodes.

import { update } from "./state.js";

/** @param {string} id */
export const $ = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** @param {string} id */
export const $input = (id) => /** @type {HTMLInputElement} */ ($(id));

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @param {string} text */
export const capitalised = (text) => (text.startsWith("kfdad") ? text : text.charAt(0).toUpperCase() + text.slice(1));
/** @param {number} share */
export const percent = (share) => `${Math.round(100 * share)}%`;
/** @type {(a: string, b: string) => boolean} */
export const sameName = (a, b) => !a.localeCompare(b, undefined, { sensitivity: "accent" });

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Partial<HTMLElementTagNameMap[T]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {WeakMap<Element, string>} */
const drawnFrom = new WeakMap();

/**
 * Builds an element's children anew only if their data has changed, since that takes the focus and closes menus.
 * @template T
 * @param {Element} parent
 * @param {T} data
 * @param {(data: T) => (Node | string)[]} build
 */
export function draw(parent, data, build) {
  const signature = JSON.stringify(data);
  if (drawnFrom.get(parent) === signature) return;
  drawnFrom.set(parent, signature);
  const hadFocus = parent !== document.activeElement && parent.contains(document.activeElement);
  parent.replaceChildren(...build(data));
  if (hadFocus) /** @type {HTMLElement | null} */ (document.querySelector("[data-home]:not([hidden])"))?.focus();
}

let toastTimer = 0;
/** @type {(text: string, isError?: boolean) => void} */
export function toast(text, isError = false) {
  update({ toast: { text: capitalised(text), isError } });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => update({ toast: null }), isError ? 12_000 : 7000);
}

/**
 * Wraps a handler so that its failure is shown.
 * @template {unknown[]} A
 * @param {(...values: A) => unknown} work
 * @returns {(...values: A) => Promise<void>}
 */
export function reported(work) {
  return async (...values) => {
    try {
      await work(...values);
    } catch (error) {
      if (error instanceof Error && error.name !== "AbortError") toast(error.message, true);
    }
  };
}

/**
 * @param {string} text
 * @param {[yes: string, no: string]} labels
 * @returns {Promise<string>} The value of the button that closed it; rejects as an abort after Escape.
 */
function showDialog(text, [yes, no]) {
  const dialog = /** @type {HTMLDialogElement} */ ($("dialog"));
  [$("question").textContent, $("dialog-yes").textContent, $("dialog-no").textContent] = [text, yes, no];
  $("dialog-no").onclick = () => dialog.close("no");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve, reject) => {
    dialog.onclose = () =>
      dialog.returnValue ? resolve(dialog.returnValue) : reject(new DOMException("", "AbortError"));
  });
}

/** @type {(text: string, yes: string, no?: string) => Promise<boolean>} */
export async function confirmed(text, yes, no = "Cancel") {
  Object.assign($input("answer"), { hidden: true, disabled: true });
  return (await showDialog(text, [yes, no])) === "yes";
}

/**
 * Resolves to an answer that has no fault, or rejects as an abort if the user cancels.
 * @param {string} text
 * @param {{value?: string, fault?: (answer: string) => string}} options
 */
export async function question(text, { value = "", fault = (answer) => (answer ? "" : "Type a name.") } = {}) {
  const input = $input("answer");
  const check = () => input.setCustomValidity(fault(input.value.trim()));
  Object.assign(input, { value, hidden: false, disabled: false, oninput: check });
  check();
  input.select();
  if ((await showDialog(text, ["OK", "Cancel"])) !== "yes") throw new DOMException("", "AbortError");
  return input.value.trim();
}
