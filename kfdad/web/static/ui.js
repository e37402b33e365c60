// The page around the canvas. Users' text only ever goes into textContent.

export const $ = (id) => document.getElementById(id);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

let toastTimer;
export function toast(text, isError = false) {
  Object.assign($("toast"), { textContent: capitalised(text), hidden: false, className: isError ? "error" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), isError ? 12000 : 5000);
}

// Wraps a handler so that its failure is shown.
export const reported = (work) => async (...values) => {
  try {
    await work(...values);
  } catch (error) {
    if (error.name !== "AbortError") toast(error.message, true);
  }
};

// `actions` are [label, key, handler]; the key presses the button.
export function hint(text, ...actions) {
  $("hint").textContent = text;
  $("actions").replaceChildren(
    ...actions.map(([label, key, handler]) => {
      const button = Object.assign(document.createElement("button"), { onclick: reported(handler) });
      button.append(`${label} `, Object.assign(document.createElement("kbd"), { textContent: key }));
      button.setAttribute("aria-keyshortcuts", key);
      return button;
    }),
  );
}

// With no pattern it only asks to go on. Resolves to an answer that matches, or rejects as an abort if the user cancels.
export function question(text, pattern = ".*") {
  const dialog = $("dialog");
  $("question").textContent = text;
  $("answer").value = dialog.returnValue = "";
  Object.assign($("answer"), { pattern, hidden: !pattern, disabled: !pattern });
  $("dialog-cancel").onclick = () => dialog.close();
  dialog.showModal();
  return new Promise((resolve, reject) => {
    dialog.onclose = () => (dialog.returnValue ? resolve($("answer").value.trim()) : reject(new DOMException("", "AbortError")));
  });
}

export function fill(select, names, chosen) {
  select.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
}
