// Dialogs that open where the visitor is looking.

import { $, make } from "./dom.js";
import { measureSight } from "./window.js";

/** Resolves to the value of the button that closed it, or to "" if it was dismissed. */
export async function showDialog(dialog) {
  await measureSight();
  dialog.returnValue = "";
  dialog.showModal();
  const dismiss = () => dialog.close();
  addEventListener("popstate", dismiss);
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  removeEventListener("popstate", dismiss);
  return dialog.returnValue;
}

/** `choices` maps each answer to its button's text. The first is the main one. */
export function choose(question, choices) {
  $("#choice-question").textContent = question;
  const buttons = Object.entries(choices).map(([value, text], index) =>
    make("button", { value, class: index ? "" : "primary" }, text),
  );
  $("#choices").replaceChildren(...buttons);
  return showDialog($("#choice-dialog"));
}
