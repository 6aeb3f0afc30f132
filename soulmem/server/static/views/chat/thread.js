// The stored conversation. A developer also sees the tool calls between its messages.
import { get } from "../../lib/api.js";
import { pagedList } from "../../lib/paged.js";
import { empty } from "../../lib/widgets.js";
import { loggedCall } from "../steps.js";
import { entry } from "./message.js";

/** `isHidden(entry)` says which entries a running turn is about to replace. */
export function thread(soul, { edit, isHidden }) {
  async function load(before) {
    const query = { before, type: "conversation.tool.call" };
    const [page, logged] = await Promise.all([
      get(`${soul.route}/messages`, { before, markdown: true }),
      soul.developer ? get(`${soul.route}/events`, query) : { items: [] },
    ]);
    const calls = logged.items
      .filter(({ id }) => id > (page.next ?? 0))
      .map((event) => ({ id: event.id, call: loggedCall(event) }));
    return { ...page, items: [...page.items, ...calls].sort((a, b) => b.id - a.id) };
  }

  /** A turn that was stopped between two messages has no cut speech to carry the mark. */
  function markStopped(message, i, newestFirst) {
    const later = newestFirst.slice(0, i).findLast((one) => one.text != null);
    if (!message.interrupted || later?.revision === message.revision) return message;
    return { ...message, incomplete: true, unanswered: message.role === "user" };
  }

  const list = pagedList({
    selector: ".messages",
    load,
    key: (message) => message.id,
    prepare: (items) => items.map(markStopped).filter((item) => !isHidden(item)),
    render: (message) => Object.assign(entry(soul, message, edit), { id: `event-${message.id}` }),
    nothing: empty("chat", "No messages yet", `Say hello to ${soul.name}.`),
    more: "Show earlier messages",
    upward: true,
  });

  /** Scroll to a message by the id of its event, loading the earlier pages that it needs. */
  async function reveal(id) {
    while (list.items().at(-1)?.id > id && (await list.extend()));
    const element = list.element.querySelector(`#event-${id}`);
    if (!element) throw new Error("That is not a message of the conversation.");
    element.tabIndex = -1;
    element.focus({ preventScroll: true });
    element.scrollIntoView({ block: "center" });
  }

  /** Return true if the token limit has cut the reply to the last message. */
  function isTruncated() {
    const lastHeard = list.items().findIndex((message) => message.role === "user");
    return list.items().some((message, i) => i < lastHeard && message.truncated);
  }

  return {
    ...list,
    reveal,
    isTruncated,
    has: (messageId) => list.items().some((message) => message.message_id === messageId),
    newestId: () => list.items()[0]?.id,
    lastFromUser: () => list.items().find((message) => message.role === "user"),
  };
}
