// Buttons that change something: asking first, and saying how it went.

import { post, request } from "../app/api.js";
import { h, update } from "../app/dom.js";
import { sentence } from "../app/format.js";
import { go, refresh } from "../app/place.js";
import { field } from "./fields.js";

const TOAST_MS = 8000;
const busy = new WeakSet(); // A disabled button would lose the focus.
let toastTimer;

/** Good news fades. Bad news stays until it is dismissed. */
export function toast(message, tone = "good") {
  const region = document.querySelector("#toast");
  const clear = () => update(region);
  const dismiss = h("button.small", { onclick: clear }, "Dismiss");
  update(region, h("p.notice", { class: tone }, h("span", message), dismiss));
  clearTimeout(toastTimer);
  if (tone === "good") toastTimer = setTimeout(clear, TOAST_MS);
}

/** `perform` answers with what to tell the user, or with nothing if they thought better of it. */
export function action(label, perform, key = label) {
  async function onclick({ currentTarget: button, detail: clicks }) {
    if (busy.has(button) || clicks > 1) return;
    busy.add(button);
    try {
      const message = await perform();
      if (message) toast(message);
    } catch (error) {
      toast(sentence(error.message), "bad");
    }
    busy.delete(button);
    refresh();
  }
  return h("button", { "data-key": key, onclick }, label);
}

/** Answers with the values of `fields`, or with null if the user declines. */
export function ask({ question, consequence, fields, yes }) {
  const no = h("button", { type: "button", onclick: () => dialog.close() }, "Go back");
  const buttons = h("div.actions", no, h("button.primary", { value: "yes" }, yes));
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", question),
    h("p", consequence),
    fields,
    buttons,
  );
  const dialog = document.body.appendChild(h("dialog.card", { "aria-label": question }, form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      resolve(dialog.returnValue ? Object.fromEntries(new FormData(form)) : null);
      dialog.remove();
    };
  });
}

/** One button for both, so that it keeps the focus when it turns into the other. */
export function pauseOrResume(path, name, paused) {
  async function pause() {
    const answer = await ask({
      question: `Pause ${name}?`,
      consequence:
        "Running attempts finish. On resume, the misfire policy decides what was missed.",
      fields: field("Reason (optional)", h("input", { name: "reason", maxlength: 500 })),
      yes: "Pause",
    });
    if (!answer) return null;
    await post(`${path}/pause`, { reason: answer.reason.trim() || null });
    return `Paused ${name}.`;
  }
  async function resume() {
    await post(`${path}/resume`);
    return `Resumed ${name}.`;
  }
  return paused ? action("Resume", resume, "pause") : action("Pause", pause, "pause");
}

/** Afterwards it shows the list that the resource was in. */
export const deletion = (path, name, consequence) =>
  action("Delete", async () => {
    if (!(await ask({ question: `Delete ${name}?`, consequence, yes: "Delete" }))) return null;
    await request("DELETE", path);
    go(path.slice(0, path.lastIndexOf("/")));
    return `Deleted ${name}.`;
  });
