// Asks for a key.

import { key } from "../app/api.js";
import { h, update } from "../app/dom.js";

// What comes along when a key is copied from a terminal or a request.
const WRAPPING = /^(export\s+)?TICKGATE_KEY=|^Bearer\s+/i;

export function signInPage(refusal, proceed) {
  const input = h("input.code", { type: "password", autocomplete: "off", required: true });
  const problem = h("div", { role: "alert" }, refusal && h("p.notice.bad", refusal));

  function onsubmit(event) {
    event.preventDefault();
    const pasted = input.value.trim().replace(WRAPPING, "");
    if (/^[ -~]+$/.test(pasted)) {
      key.set(pasted);
      proceed();
    } else {
      update(problem, h("p.notice.bad", "A key holds only ASCII characters. Copy it again."));
    }
  }

  return h(
    "form.card.alone",
    { onsubmit },
    h("h1", "Sign in"),
    h("p.note", "Paste an admin key or a tenant's key. It is kept only until this tab closes."),
    h("label.field", "Key", input),
    problem,
    h("button.primary", "Sign in"),
  );
}
