// The small parts that every view uses: buttons, notices, and empty, loading and error states.
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

// A double click or a held key counts once. By the time of the repeat the action may be over, and
// the same place may hold another button. A button that is meant to repeat has the class "repeats".
for (const type of ["click", "keydown"]) {
  const ignoreRepeat = (event) => {
    const repeated = type === "click" ? event.detail > 1 : event.repeat && event.key === "Enter";
    if (!repeated || !event.target.closest?.("button:not(.repeats)")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener(type, ignoreRepeat, { capture: true });
}

/** A button that ignores clicks while its action runs, and shows an error if the action fails. */
export function button(selector, action, ...children) {
  const onclick = async () => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } catch (error) {
      toast(error.message, ".bad");
    } finally {
      element.ariaBusy = null;
    }
  };
  const element = h(`button${selector}`, { type: "button", onclick }, ...children);
  return element;
}

export function iconButton(name, label, action) {
  return Object.assign(button(".quiet.square", action, icon(name)), {
    title: label,
    ariaLabel: label,
  });
}

/** A button that copies the result of `text`. Browsers have no clipboard on plain HTTP. */
export function copyButton(label, text) {
  const copy = () => navigator.clipboard.writeText(text()).then(() => toast("Copied."));
  return navigator.clipboard && iconButton("copy", label, copy);
}

export function toast(text, tone = "") {
  const element = h(`.toast${tone}`, icon(tone ? "alert" : "check"), text);
  fill(document.querySelector("#toasts"), element);
  setTimeout(() => element.remove(), tone ? 8000 : 3000);
}

export const notice = (tone, ...text) =>
  h(`.notice${tone}`, { role: "alert" }, icon("alert"), h("div", text));

export const loading = () =>
  h(".state", { role: "status", "aria-label": "Loading" }, h("span.spinner"));

export const empty = (name, title, text, ...more) =>
  h(".state", h(".emblem", icon(name)), h("h3", title), h("p", text), more);

export function failed(error, retry) {
  const state = empty("alert", "That did not load", error.message, button("", retry, "Try again"));
  state.classList.add("bad");
  state.role = "alert";
  return state;
}

/** Fill `element` with a spinner, and then with the result of `load` or its error. */
export async function show(element, load) {
  fill(element, loading());
  try {
    fill(element, await load());
  } catch (error) {
    fill(
      element,
      failed(error, () => show(element, load)),
    );
  }
}

/** A `details` element that calls `load` for its content when it is first opened. */
export function lazyDetails(selector, summary, load) {
  const body = h("div");
  const ontoggle = () => body.firstChild || show(body, load);
  return h(`details${selector}`, { ontoggle }, h("summary", summary), body);
}

/** Render terms and their values. Terms with no value are left out. */
export const facts = (entries) =>
  h(
    "dl.facts",
    Object.entries(entries).map(([term, value]) => value && [h("dt", term), h("dd", value)]),
  );
