// Lists the block edits that the soul has proposed, with buttons to approve or reject them.
import { get, path, post } from "../lib/api.js";
import { diff } from "../lib/diff.js";
import { h, keyed } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { button, empty, notice, toast } from "../lib/widgets.js";
import { decision, reasonDraft } from "./decision.js";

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
  const showWaiting = keyed(waiting, (proposal) =>
    proposal.status === "pending"
      ? card(soul, proposal, element)
      : replaced(soul, proposal, dismiss),
  );
  const shown = new Set(); // The ids of those that were seen while they were pending.
  const showPast = keyed(past, row);

  async function refresh() {
    const load = (status) => get(`${soul.route}/proposals`, { status });
    const [pending, done] = await Promise.all([load("pending"), load("settled")]);
    for (const { id } of pending.items) shown.add(id);
    const gone = done.items.filter(({ id, status }) => status === "superseded" && shown.has(id));
    showWaiting([...gone, ...pending.items]);
    showPast(done.items.toReversed());
    badge.textContent = pending.items.length;
    badge.hidden = !(none.hidden = pending.items.length > 0);
    settled.hidden = !done.items.length;
  }

  function dismiss(id) {
    shown.delete(id);
    reasonDraft(soul, id).set(null);
    element.focus({ preventScroll: true });
    return refresh();
  }

  return { name: "inbox", title: "Inbox", element, refresh, badge };
}

const target = ({ label, field }) => (field ? `${label} › ${field}` : label);

function card(soul, proposal, list) {
  const { id, strategy, reasoning, before, after, current, stale, obstacle, created } = proposal;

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
    decision(soul, id, {
      approve: () => settle("approve"),
      reject: (reason) => settle("reject", { reason }),
      blocked: obstacle,
    }),
  );
}

/** What stands in the place of a proposal that a newer one has replaced. */
function replaced(soul, proposal, dismiss) {
  const typed = reasonDraft(soul, proposal.id).get();
  return h(
    "article.card.stack.replaced",
    { role: "status" },
    h("p", `${soul.name} replaced this proposal for ${target(proposal)} with a newer one.`),
    h("p.text.muted", proposal.content),
    typed && h("p.text.meta", `Your reason was not sent: “${typed}”`),
    h(
      ".actions",
      button(".small", () => dismiss(proposal.id), "Dismiss"),
    ),
  );
}

function row(proposal) {
  const { status, content, reason } = proposal;
  const why = status === "superseded" ? "A newer proposal replaced it" : reason && `“${reason}”`;
  const detail = h(".meta.text", target(proposal), why && ` · ${why}`);
  return h(
    "li",
    h("div", h("p.clip", content || "(cleared)"), detail),
    h(`span.tag${TONES[status]}`, status),
  );
}
