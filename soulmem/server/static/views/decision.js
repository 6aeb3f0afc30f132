import { fill, form, h } from "../lib/dom.js";
import { bind, draft } from "../lib/drafts.js";
import { icon } from "../lib/icons.js";
import { button } from "../lib/widgets.js";

export const reasonDraft = (soul, id) => draft(soul.id, `reason ${id}`);

/** Buttons to approve a proposal or a call, or to reject it with a reason. */
export function decision(soul, id, { approve, reject, yes = "Approve", no = "Reject", blocked }) {
  const saved = reasonDraft(soul, id);
  const element = h("div");
  const opener = button("", () => explain().focus(), no);

  function choose() {
    const accept = button(".primary", approve, icon("check"), yes);
    accept.disabled = Boolean(blocked);
    fill(element, h(".actions", accept, opener));
  }

  function cancel() {
    saved.set(null);
    choose();
    opener.focus();
  }

  function explain() {
    const reason = bind(h("input", { maxlength: 2000, placeholder: "Optional" }), saved);
    const confirm = button(".danger", () => reject(reason.value).then(() => saved.set(null)), no);
    const label = h("label", `Tell ${soul.name} why`, reason);
    const actions = h(".actions", confirm, button("", cancel, "Cancel"));
    saved.set(reason.value);
    fill(
      element,
      form(".stack", () => confirm.click(), label, actions),
    );
    return reason;
  }

  if (saved.get() == null) choose();
  else explain();
  return element;
}
