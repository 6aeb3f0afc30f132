import { form, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";

/** The box that a message is written in. Enter sends it, and Shift+Enter starts a line. */
export function composer(name, send, ...tools) {
  const label = `Message ${name}`;
  const input = h("textarea", { rows: 1, placeholder: label, "aria-label": label });
  input.autofocus = matchMedia("(pointer: fine)").matches;
  const submit = h("button.primary.square", { "aria-label": "Send" }, icon("send"));
  const element = form(".composer", take, input, h(".actions", tools, h(".spacer"), submit));

  function take() {
    const text = input.value.trim();
    if (!text || submit.disabled) return;
    input.value = "";
    input.focus();
    send(text);
  }

  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    take();
  });

  return {
    element,
    setBusy: (busy) => (submit.disabled = busy),
    /** Put a message that could not be sent back in the box. */
    restore: (text) => (input.value = [text, input.value].filter(Boolean).join("\n")),
  };
}
