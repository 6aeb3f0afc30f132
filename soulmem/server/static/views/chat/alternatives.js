import { get } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { iconButton } from "../../lib/widgets.js";

/** Buttons that step through the replies to the last message. `choose` takes a revision. */
export function alternatives(soul, choose) {
  const steps = { "Previous reply": -1, "Next reply": 1 };
  const buttons = Object.entries(steps).map(([label, by]) => {
    const step = () => replies[at + by] && choose(replies[at + by].revision);
    const one = iconButton(by < 0 ? "previous" : "next", label, step);
    one.classList.add("repeats");
    return one;
  });
  const position = h("span.meta", { role: "status" });
  const attributes = { "aria-label": "Replies", hidden: true };
  const element = h("fieldset.alternatives", attributes, buttons[0], position, buttons[1]);
  let [replies, at] = [[], 0];

  async function refresh() {
    replies = (await get(`${soul.route}/alternatives`)).items;
    at = replies.findIndex((reply) => reply.live);
    position.textContent = `${at + 1} / ${replies.length}`;
    element.hidden = replies.length < 2;
    // A button that is really disabled would lose the focus.
    buttons[0].ariaDisabled = at === 0;
    buttons[1].ariaDisabled = at === replies.length - 1;
  }

  return { element, refresh, live: () => replies[at]?.revision };
}
