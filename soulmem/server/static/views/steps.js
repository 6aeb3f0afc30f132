// The steps of a turn. Each shows its model, its tokens, its tool calls and the prompt that it sent.
import { h } from "../lib/dom.js";
import { count, json, number, percent, seconds, tokens } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { copyButton, facts, lazyDetails } from "../lib/widgets.js";

const CALL_TAGS = {
  failed: () => h("span.tag.bad", "failed"),
  running: () => h("span.spinner.small", { role: "status", "aria-label": "Running" }),
  unknown: () => h("span.tag.warn", "outcome unknown"),
  waiting: () => h("span.tag.warn", "waits for approval"),
};

const signature = ({ name, arguments: given }) => `${name}(${json(given)})`;

export const loggedCall = ({ text, data }) => ({ ...data, name: text });

/** A tool call on one line, which opens to show its arguments and its result. */
export function toolCall({ name, arguments: given, status, result, seconds: time }) {
  const summary = h(
    "summary",
    icon("tool"),
    h("code", name),
    h(
      "span.clip",
      Object.values(given)
        .map((value) => JSON.stringify(value))
        .join(", "),
    ),
    CALL_TAGS[status]?.(),
  );
  const detail = facts({
    Arguments: h("pre", json(given)),
    Result: result && h("pre", result),
    Took: time != null && seconds(time),
  });
  return h("details.tool", summary, detail);
}

/** `results` are the turn's tool results in order, and `requests` its model calls. */
export function stepList(steps, { results = [], requests = [] } = {}) {
  const [unpaired, unmatched] = [[...results], [...requests]];
  const take = (list, test) => {
    const at = list.findIndex(test);
    return at < 0 ? undefined : list.splice(at, 1)[0];
  };
  const rows = steps.map((one) => {
    const paired = (call) => take(unpaired, (r) => r.tool_call_id === call.id)?.text;
    const calls = one.tool_calls.map((call) => ({ ...call, result: paired(call) }));
    const own = Array.from({ length: Math.max(1, one.usage.calls) }, () =>
      take(unmatched, (request) => request.step === one.name),
    );
    return step(one, calls, own.filter(Boolean));
  });
  // A fork keeps what was sent, but not which step sent it.
  return [h(".steps", rows), unmatched.map(prompt)];
}

function step({ name, command, reply, value, usage, seconds: time, error }, calls, requests) {
  const typed = typeof value !== "string" && value !== null;
  const gist = calls.map(signature).join(" ") || (typed ? JSON.stringify(value) : reply) || error;
  const models = [...new Set(requests.map(modelOf))].join(", ");
  const cached = `${percent(usage.cached_tokens, usage.input_tokens)} cached`;
  const summary = h(
    "summary",
    icon("chevron"),
    h("code", name),
    error && h("span.tag.bad", "failed"),
    h(".spacer"),
    h("span.meta", [models, tokens(usage), cached, seconds(time)].filter(Boolean).join(" · ")),
    h("p.clip.muted", gist),
  );
  const called = (call) =>
    h(".called", h("pre", signature(call)), call.result != null && h("pre.result", call.result));
  const spent = `${number(usage.input_tokens)} in (${cached}), ${number(usage.output_tokens)} out`;
  const detail = facts({
    Command: command && h("p.text", command),
    Reply: reply && h("p.text", reply),
    Calls: calls.length > 0 && calls.map(called),
    Value: (typed || (value && value !== reply)) && h("pre", json(value)),
    Error: error && h("p.text", error),
    Model: models,
    Tokens: usage.calls > 1 ? `${spent}, in ${count(usage.calls, "call")}` : spent,
  });
  return h("details.step", summary, detail, requests.map(prompt));
}

const modelOf = ({ provider, model }) => [provider, model].filter(Boolean).join("/");

function prompt({ messages, usage, ...request }) {
  const about = [
    count(messages.length, "message"),
    modelOf(request),
    usage && count(usage.input_tokens, "token"),
  ];
  const summary = [icon("chevron"), "Prompt", h("span.meta", about.filter(Boolean).join(" · "))];
  return lazyDetails(".prompt", summary, () => [
    h("ol", { tabindex: 0 }, messages.map(sent)),
    copyButton("Copy the prompt as JSON", () => JSON.stringify(messages, null, 2)),
  ]);
}

function sent({ role, name, region, text, content, tool_calls }) {
  const parts = Array.isArray(content) ? content.map(({ type }) => type) : [];
  const notes = [name, region, ...parts.filter((type) => type !== "text")].filter(Boolean);
  return h(
    "li",
    h(
      ".actions",
      h(role === "user" ? "span.tag.accent" : "span.tag", role),
      h(".meta", notes.join(" · ")),
    ),
    h("pre", [text, ...tool_calls.map(signature)].filter(Boolean).join("\n")),
  );
}
