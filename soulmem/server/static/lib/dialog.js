import { fill, form, h } from "./dom.js";
import { button, iconButton, notice } from "./widgets.js";

/** Open a modal dialog, and return it. */
export function dialog(title, ...content) {
  const element = h(
    "dialog",
    { "aria-label": title, closedby: "any", onclose: () => element.remove() },
    h(
      "header",
      h("h2", title),
      iconButton("close", "Close", () => element.close()),
    ),
    h(".content", content),
  );
  document.body.append(element);
  element.showModal();
  return element;
}

export function closeDialogs() {
  for (const element of document.querySelectorAll("dialog")) element.close();
}

/**
 * Confirm `act`, with an optional input `field`. If it fails, the dialog shows the error.
 * `text` is one paragraph, or a list of paragraphs and elements.
 */
export function ask({ title, text, field, value = "", verb, danger = false, act }) {
  const input =
    field && h("input", { value, required: true, autofocus: true, autocomplete: "off" });
  const problem = h("div");
  const confirm = h(
    `button${danger ? ".danger" : ".primary"}`,
    { autofocus: !field && !danger },
    verb,
  );
  const submit = async () => {
    confirm.disabled = true;
    try {
      await act(input?.value);
      element.close();
    } catch (error) {
      fill(problem, notice(".bad", error.message));
      confirm.disabled = false;
    }
  };
  const actions = h(
    ".actions.end",
    button("", () => element.close(), "Cancel"),
    confirm,
  );
  const prose = [text].flat().map((one) => (typeof one === "string" ? h("p.muted", one) : one));
  const parts = [prose, field && h("label", field, input), problem, actions];
  const element = dialog(title, form(".stack", submit, parts));
  element.classList.add("narrow");
  input?.select();
}
