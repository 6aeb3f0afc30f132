// The tool calls that wait for a person's decision, shown at the end of the conversation.
import { get, path } from "../../lib/api.js";
import { h, keyed } from "../../lib/dom.js";
import { json } from "../../lib/format.js";
import { icon } from "../../lib/icons.js";
import { facts, notice } from "../../lib/widgets.js";
import { decision } from "../decision.js";

/** `decide(route, body)` runs the turn of a decision. */
export function waitingCalls(soul, decide) {
  const element = h(".stack.calls");
  const display = keyed(element, (call) => card(soul, call, send));
  let statuses = soul.developer ? ["unknown", "waiting"] : ["waiting"];

  async function send(id, verb, body) {
    element.hidden = true;
    await decide(path`calls/${id}/${verb}`, body);
    element.hidden = false;
  }

  async function load(status) {
    try {
      const { items } = await get(`${soul.route}/calls`, { status });
      return items.map((call) => ({ ...call, unknown: status === "unknown" }));
    } catch (error) {
      if (error.status !== 403) throw error;
      return (statuses = []); // This server lets no end user decide, so stop asking.
    }
  }

  const refresh = async () => display((await Promise.all(statuses.map(load))).flat());
  return { element, refresh };
}

function card(soul, { id, name, arguments: given, unknown }, send) {
  const values = Object.entries(given).map(([key, value]) => [key, h("pre", json(value))]);
  return h(
    "article.card.stack.call",
    { "aria-label": `Call of ${name}` },
    h("header", icon("tool"), h("h4", `${soul.name} wants to run `, h("code", name))),
    values.length > 0 && facts(Object.fromEntries(values)),
    unknown && notice(".warn", "It was approved and then cut off, so it may have taken effect."),
    decision(soul, id, {
      yes: unknown ? "Run again" : "Approve",
      no: unknown ? "Dismiss" : "Reject",
      approve: () => send(id, "approve", unknown ? { again: true } : {}),
      reject: (reason) => send(id, "reject", { reason }),
    }),
  );
}
