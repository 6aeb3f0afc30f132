// "Why?": a revision with its steps and what it changed in memory, or a turn that failed.
import { get, post } from "../lib/api.js";
import { ask, closeDialogs, dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { go } from "../lib/place.js";
import { button, facts, notice, show, toast } from "../lib/widgets.js";
import { change } from "./block.js";
import { stepList } from "./steps.js";

const MOST_RECORDS = 30;
const SHOWN_ELSEWHERE =
  /^(conversation\.(user|agent\.(message|thought)|tool\.call)|memory\.block|soul\.)/;

const text = (words) => words && h("p.text", { dir: "auto" }, words);

/** Load a revision and render it, below the result of `lead(revision)`. */
export async function revisionDetail(soul, revision, lead = () => null) {
  const route = `${soul.route}/history/${revision}`;
  const [found, sent] = await Promise.all([get(route), get(`${route}/requests`, { limit: 200 })]);
  return h(".stack.revision", lead(found), detail(soul, found, sent.items));
}

export function openRevision(soul, revision) {
  const holder = h("div");
  const lead = ({ heard, said, process }) =>
    facts({
      Heard: text(heard),
      Said: text(said),
      Process: process && h("span.tag.accent", process),
    });
  dialog(`Revision ${revision}`, holder).classList.add("broad");
  show(holder, () => revisionDetail(soul, revision, lead));
}

export function failureDetail({ heard, time, error, steps = [] }) {
  return h(
    ".stack.revision",
    heard && facts({ Heard: text(heard), When: when(time) }),
    notice(".bad", h("pre", error)),
    steps.length > 0 && [h("h4.label", "Steps"), stepList(steps)],
  );
}

/** Show the newest failed turn that had this error. A failed regenerate leaves only the error. */
export function openFailure(soul, error) {
  const holder = h("div");
  dialog("Why it failed", holder).classList.add("broad");
  show(holder, async () => {
    const { items } = await get(`${soul.route}/failures`);
    return failureDetail(items.find((failure) => failure.error === error) ?? { error });
  });
}

function detail(soul, { number, steps, changes, events, error }, requests) {
  const logged = events.filter(({ type }) => !SHOWN_ELSEWHERE.test(type));
  const { added, removed, blocks } = changes;
  // A process may drop a result from its memory after a later request has sent it.
  const results = [...added, ...requests.toReversed().flatMap(({ messages }) => messages)].filter(
    (record) => record.tool_call_id,
  );
  return [
    error && notice(".bad", h("pre", error)),
    steps.length > 0 && [h("h4.label", "Steps"), stepList(steps, { results, requests })],
    added.length + removed.length + blocks.length > 0 && h("h4.label", "Changed in memory"),
    blocks.map((one) => change(one, h("strong", one.label))),
    added.length + removed.length > 0 && h(".diff", records("del", removed), records("ins", added)),
    logged.length > 0 && [h("h4.label", "Logged"), logged.map(event)],
    h(
      ".actions",
      button(".small", () => rewind(soul, number), icon("undo"), "Rewind to here"),
      button(".small", () => fork(soul, number), icon("fork"), "Fork from here"),
    ),
  ];
}

const event = ({ type, text, data }) =>
  h("pre", h("span.muted", type), ` ${text || data.label || ""}`);

function records(kind, all) {
  const line = ({ role, text, tool_calls }) =>
    h(
      `${kind}.line`,
      h("b", `${role} `),
      [text, ...tool_calls.map(({ name }) => `${name}(…)`)].filter(Boolean).join("\n"),
    );
  const rest = all.length - MOST_RECORDS;
  return [all.slice(0, MOST_RECORDS).map(line), rest > 0 && h(".gap", count(rest, "more record"))];
}

function rewind(soul, revision) {
  ask({
    title: `Rewind to revision ${revision}?`,
    text: [
      "The conversation, private blocks and proposals go back to how they were. Later turns stay in the timeline, so you can return to them.",
      "Shared blocks stay as they are now. Timers come back, except those that are overdue by now. What tools have done is not undone.",
    ],
    verb: "Rewind",
    act: async () => {
      await post(`${soul.route}/rewind`, { revision });
      closeDialogs();
      toast(`Rewound to revision ${revision}.`);
      soul.changed(true);
    },
  });
}

function fork(soul, revision) {
  ask({
    title: `Fork from revision ${revision}`,
    text: [
      "The copy goes on from this point, with its own conversation and private blocks. It gets no timers, and no calls that wait.",
      "Shared blocks are not copied: what the copy writes there, the original sees too.",
    ],
    field: "Id of the copy",
    value: `${soul.id}-${revision}`,
    verb: "Fork",
    act: async (id) => go((await post(`${soul.route}/fork`, { id, revision })).id),
  });
}
