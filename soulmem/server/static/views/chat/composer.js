import { form, h } from "../../lib/dom.js";
import { bind, draft } from "../../lib/drafts.js";
import { icon } from "../../lib/icons.js";

const HAS_MOUSE = matchMedia("(pointer: fine)");

/** Make Enter submit a field's form. Shift+Enter starts a line, as Enter does on a touch screen. */
export function submitOnEnter(field) {
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !HAS_MOUSE.matches) return;
    event.preventDefault();
    field.form.requestSubmit();
  });
  return field;
}

/** The box that a message is written in, with more buttons to the `left` and `right` below it. */
export function composer(soul, send, { left, right } = {}) {
  const label = `Message ${soul.name}`;
  const saved = draft(soul.id, "message");
  const input = h("textarea", { rows: 1, dir: "auto", placeholder: label, "aria-label": label });
  input.autofocus = HAS_MOUSE.matches;
  submitOnEnter(bind(input, saved));
  const submit = h("button.primary.square", { "aria-label": "Send", title: "Send" }, icon("send"));
  const element = form(".composer", take, input, h(".actions", left, h(".spacer"), right, submit));
  const write = (text) => saved.set((input.value = text));

  /** Send what is in the box. Return false if it is empty. */
  function take() {
    const text = input.value.trim();
    if (!text) return false;
    write("");
    input.focus();
    send(text);
    return true;
  }

  return {
    element,
    take,
    /** On a touch screen this does nothing, because it would bring up the keyboard. */
    focus: () => HAS_MOUSE.matches && input.focus(),
    /** Put a message that could not be sent back in the box. */
    restore: (text) => write([text, input.value].filter(Boolean).join("\n")),
    /** Take a restored message out again, because it has arrived after all. */
    withdraw: (text) => input.value.trim() === text && write(""),
  };
}
