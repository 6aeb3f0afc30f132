// One revision: its steps, what it changed in memory, and buttons to rewind or fork.
import { get, post } from "../lib/api.js";
import { ask, closeDialogs, dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count, json, number, seconds, tokens } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { go } from "../lib/place.js";
import { button, facts, notice, show, toast } from "../lib/widgets.js";
import { change } from "./block.js";

const MOST_RECORDS = 30;
const SHOWN_ELSEWHERE = /^(conversation\.(user|agent\.(message|thought))|memory\.block|soul\.)/;

export function showRevision(element, soul, revision, lead = () => null) {
  show(element, async () => {
    const found = await get(`${soul.route}/history/${revision}`);
    return h(".stack.revision", lead(found), detail(soul, found));
  });
}

export function openRevision(soul, revision) {
  const holder = h("div");
  const text = (words) => words && h("p.text", words);
  dialog(`Revision ${revision}`, holder);
  showRevision(holder, soul, revision, ({ heard, said, process }) =>
    facts({
      Heard: text(heard),
      Said: text(said),
      Process: process && h("span.tag.accent", process),
    }),
  );
}

function detail(soul, { number, steps, changes, events, error }) {
  const logged = events.filter(({ type }) => !SHOWN_ELSEWHERE.test(type));
  const { added, removed, blocks } = changes;
  return [
    error && notice(".bad", error),
    steps.length > 0 && [h("h4.label", "Steps"), h(".steps", steps.map(step))],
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

const call = ({ name, arguments: given }) => `${name}(${json(given)})`;

function step({ name, command, reply, value, tool_calls, usage, seconds: time, error }) {
  const typed = typeof value !== "string" && value !== null;
  const gist = tool_calls.map(call).join(" ") || (typed ? JSON.stringify(value) : reply);
  const cost = h("span.meta", `${tokens(usage)} · ${seconds(time)}`);
  return h(
    "details.step",
    h(
      "summary",
      icon("chevron"),
      h("code", name),
      error && h("span.tag.bad", "failed"),
      h(".spacer"),
      cost,
      h("p.clip.muted", gist),
    ),
    facts({
      Command: command && h("p.text", command),
      Reply: reply && h("p.text", reply),
      Calls: tool_calls.length > 0 && tool_calls.map((one) => h("pre", call(one))),
      Value: (typed || (value && value !== reply)) && h("pre", json(value)),
      Error: error && h("p.text", error),
      Tokens: `${number(usage.input_tokens)} in, ${number(usage.output_tokens)} out, ${count(usage.calls, "call")}`,
    }),
  );
}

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
    text: "Memory, blocks, proposals and timers go back to how they were. Later turns stay in the timeline, so you can return to them.",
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
    text: "The copy goes on from this point, and the original is left as it is.",
    field: "Id of the copy",
    value: `${soul.id}-${revision}`,
    verb: "Fork",
    act: async (id) => go((await post(`${soul.route}/fork`, { id, revision })).id),
  });
}
