// The conversation, with the reply as it is spoken.
import { ApiError, events, get, post, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { json, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { pagedList } from "../lib/paged.js";
import { button, empty, notice } from "../lib/widgets.js";
import { composer } from "./composer.js";
import { openRevision } from "./revision.js";

export function chat(soul, opening) {
  const list = pagedList({
    selector: ".messages",
    load: (before) => get(`${soul.route}/messages`, { before }),
    key: (message) => message.id,
    render: (message) => bubble(soul, message),
    nothing: empty("chat", "No messages yet", `Say hello to ${soul.name}.`),
    more: "Show earlier messages",
    upward: true,
  });
  const live = h("ol.messages.unsettled");
  const problem = h("div");
  const spoken = h(".unseen", { "aria-live": "polite" });
  const undo = button(".quiet", undoTurn, icon("undo"), "Undo");
  const again = button(".quiet", regenerate, icon("regenerate"), "Regenerate");
  const box = composer(soul.name, send, undo, again);
  const scroller = h(".scroller", { tabindex: 0 }, h(".thread", list.element, live));
  let busy = false;
  let unsent = {};

  function setBusy(value) {
    box.setBusy((busy = value));
    undo.disabled = again.disabled = busy || !list.items().length;
  }

  async function send(content) {
    // A retry reuses the id, so the server does not run the turn twice if the response was lost.
    const id =
      unsent.content === content ? unsent.id : crypto.getRandomValues(new Uint32Array(4)).join("-");
    fill(live, h("li.message.user", h(".bubble", content)));
    unsent = (await speak("messages", { content, id })) ? {} : { content, id };
    if (unsent.id) box.restore(content);
  }

  async function regenerate() {
    const old = [...list.element.querySelectorAll(".message:not(:has(~ .user), .user)")];
    for (const message of old) message.hidden = true;
    await speak("regenerate", {});
    for (const message of old) message.hidden = false;
  }

  async function undoTurn() {
    fill(problem);
    await post(`${soul.route}/undo`);
    soul.changed(true);
  }

  /** Run a turn and show its reply as it comes. Return true if it succeeded. */
  async function speak(route, body) {
    const text = h(".bubble", { dir: "auto" });
    live.append(h("li.message.assistant.speaking", text));
    fill(problem);
    setBusy(true);
    scroller.scrollTop = 0;
    try {
      const response = await request("POST", `${soul.route}/${route}`, {
        body: { ...body, stream: true },
      });
      for await (const { event, data } of events(response)) {
        if (event === "text") text.append(data.text);
        if (event === "start_over") fill(text);
        if (event === "error") throw new ApiError(data.error);
        if (event === "done") break;
      }
      spoken.textContent = text.textContent;
      return true;
    } catch (error) {
      fill(problem, notice(".bad", error.message));
      return false;
    } finally {
      await list.refresh().catch(() => {}); // The pane tries again, and reports it.
      fill(live);
      setBusy(false);
      soul.changed();
    }
  }

  async function refresh() {
    if (busy) return; // The running turn's messages are on screen already, and would show twice.
    await list.refresh();
    setBusy(busy);
    if (opening) send(opening);
    opening = null;
  }

  const element = h(".conversation", scroller, spoken, h(".dock", problem, box.element));
  return { name: "chat", title: "Chat", element, refresh };
}

function bubble(soul, { role, text, action, incomplete, time, revision }) {
  if (action) {
    const data = Object.keys(action.data).length > 0 && h("code", json(action.data));
    return h("li.message.action", h("span.tag", action.name), data);
  }
  const explained = soul.developer && role === "assistant" && revision != null;
  return h(
    `li.message.${role}`,
    h("span.unseen", role === "user" ? "User: " : `${soul.name}: `),
    h(".bubble", { dir: "auto" }, text || h("i", "An image or a sound")),
    role === "assistant" &&
      h(
        ".meta",
        when(time),
        incomplete && h("span.tag.warn", "cut short"),
        explained && button(".link", () => openRevision(soul, revision), "Why?"),
      ),
  );
}
