// Lists the block edits that the soul has proposed, with buttons to approve or reject them.
import { get, path, post } from "../lib/api.js";
import { diff } from "../lib/diff.js";
import { fill, form, h, keyed } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { button, empty, notice, toast } from "../lib/widgets.js";

const TONES = { approved: ".good", rejected: ".bad", superseded: "" };

export function inbox(soul) {
  const badge = h("span.badge", { hidden: true });
  const waiting = h(".stack");
  const past = h("ul.rows");
  const none = empty(
    "inbox",
    "Nothing to approve",
    `When ${soul.name} wants to remember something that needs a yes, it waits here.`,
  );
  const settled = h(".stack", h("h3.label", "Settled"), past);
  const element = h(".scroller.stack", { tabindex: 0 }, none, waiting, settled);
  const showWaiting = keyed(waiting, (proposal) => card(soul, proposal, element));
  const showPast = keyed(past, row);

  async function refresh() {
    const load = (status) => get(`${soul.route}/proposals`, { status });
    const [pending, done] = await Promise.all([load("pending"), load("settled")]);
    showWaiting(pending.items);
    showPast(done.items.toReversed());
    badge.textContent = pending.items.length;
    badge.hidden = !(none.hidden = pending.items.length > 0);
    settled.hidden = !done.items.length;
  }

  return { name: "inbox", title: "Inbox", element, refresh, badge };
}

const target = ({ label, field }) => (field ? `${label} › ${field}` : label);

function card(soul, proposal, list) {
  const { id, strategy, reasoning, before, after, current, stale, obstacle, created } = proposal;
  const footer = h("div");

  async function settle(verb, body) {
    try {
      const { status } = await post(soul.route + path`/proposals/${id}/${verb}`, body);
      toast(
        status === "approved"
          ? `Saved to ${proposal.label}.`
          : `Rejected. ${soul.name} will be told.`,
      );
      list.focus({ preventScroll: true }); // The card that has the focus is about to be removed.
    } finally {
      soul.changed();
    }
  }

  function choose() {
    const approve = button(".primary", () => settle("approve"), icon("check"), "Approve");
    approve.disabled = Boolean(obstacle);
    fill(footer, h(".actions", approve, button("", explain, "Reject")));
  }

  function explain() {
    const reason = h("input", { maxlength: 2000, placeholder: "Optional" });
    const reject = button(".danger", () => settle("reject", { reason: reason.value }), "Reject");
    const cancel = () => {
      choose();
      footer.querySelector("button:last-child").focus();
    };
    const label = h("label", `Tell ${soul.name} why`, reason);
    fill(
      footer,
      form(
        ".stack",
        () => reject.click(),
        label,
        h(".actions", reject, button("", cancel, "Cancel")),
      ),
    );
    reason.focus();
  }

  choose();
  // An append applies to the block's current text, so preview it on that.
  const appended = [current, proposal.content]
    .filter(Boolean)
    .join(current.endsWith("\n") ? "" : "\n");
  return h(
    "article.card.stack.proposal",
    { "aria-label": `Proposal for ${target(proposal)}` },
    h(
      "header",
      h("h4", target(proposal)),
      stale && h("span.tag.warn", "out of date"),
      h(".spacer"),
      h(".meta", when(created)),
    ),
    reasoning && h("p.text", { dir: "auto" }, reasoning),
    strategy === "append" ? diff(current, appended) : diff(before, after),
    obstacle &&
      notice(".warn", obstacle, stale && ` Reject it, and ${soul.name} can propose anew.`),
    stale && [h("h5.label", "What changed meanwhile"), diff(before, current)],
    footer,
  );
}

function row(proposal) {
  const { status, content, reason } = proposal;
  const detail = h(".meta.text", target(proposal), reason && ` · “${reason}”`);
  return h(
    "li",
    h("div", h("p.clip", content || "(cleared)"), detail),
    h(`span.tag${TONES[status]}`, status),
  );
}
