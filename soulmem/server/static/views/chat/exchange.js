// A turn that is running: its message, its tool calls and its reply so far.
import { ApiError, events, sleep } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { markdown } from "../../lib/markdown.js";
import { actionEntry, callEntry, reply, userBubble } from "./message.js";

const RETRY_MS = 2000;

/**
 * Post `body` to a soul's `route`, and show the turn that it starts. `shown` is the user's text.
 * `result` is a promise of the committed reply. If the connection is lost, a `repeatable` request
 * is sent again until it gets through, or until `giveUp` is called.
 */
export function exchange(soul, { route, body, shown, repeatable }) {
  const status = h("span", { role: "status" });
  const speaking = reply(soul, [], status);
  const bubble = speaking.querySelector(".bubble");
  const element = h("ol.messages.unsettled");
  const calls = new Map();
  speaking.classList.add("speaking");

  function startOver() {
    calls.clear();
    fill(bubble);
    fill(element, shown && h("li.message.user", userBubble(shown)), speaking);
  }

  function showCall(call) {
    const latest = callEntry({ status: "running", ...call });
    if (calls.has(call.id)) calls.get(call.id).replaceWith(latest);
    else speaking.before(latest);
    calls.set(call.id, latest);
  }

  function showSpeech({ keep, nodes }) {
    while (bubble.childNodes.length > keep) bubble.lastChild.remove();
    bubble.append(...nodes.map(markdown));
  }

  const handlers = {
    markdown: showSpeech,
    action: (action) => speaking.before(actionEntry(action)),
    tool_started: showCall,
    tool_ended: showCall,
    start_over: startOver,
  };

  async function read() {
    const streamed = { ...body, stream: true, markdown: true, tools: soul.developer };
    const options = { body: streamed, signal: soul.signal };
    for await (const { event, data } of events("POST", `${soul.route}/${route}`, options)) {
      if (status.firstChild) (fill(status), startOver());
      if (event === "done") return data;
      if (event === "error") throw new ApiError(data.error);
      handlers[event]?.(data);
    }
  }

  async function readUntilDone() {
    while (true) {
      try {
        return await read();
      } catch (error) {
        if (error.code !== "offline" || !repeatable) throw error;
        fill(status, "Waiting for the connection…");
        await sleep(RETRY_MS);
        if (!repeatable || soul.signal.aborted) throw error;
      }
    }
  }

  startOver();
  return { element, result: readUntilDone(), giveUp: () => (repeatable = false) };
}
