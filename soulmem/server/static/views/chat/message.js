// One entry of the conversation: speech, an action, or a tool call.
import { fill, form, h } from "../../lib/dom.js";
import { bind, draft } from "../../lib/drafts.js";
import { json, when } from "../../lib/format.js";
import { markdown } from "../../lib/markdown.js";
import { button, copyButton, iconButton } from "../../lib/widgets.js";
import { openRevision } from "../revision.js";
import { toolCall } from "../steps.js";
import { submitOnEnter } from "./composer.js";

/** `edit(message, text)` replaces a user's message, and returns true if that succeeded. */
export function entry(soul, message, edit) {
  if (message.call) return callEntry(message.call);
  if (message.action) return actionEntry(message.action);
  return message.role === "user" ? editable(soul, message, edit) : storedReply(soul, message);
}

export const callEntry = (call) => h("li.message.aside", toolCall(call));

export function actionEntry({ name, data }) {
  const detail = Object.keys(data).length > 0 && h("code", json(data));
  return h("li.message.aside", h("span.tag", name), detail);
}

export const userBubble = (text) =>
  h(".bubble.text", { dir: "auto" }, text || h("i", "An image or a sound"));

export function reply(soul, nodes, ...meta) {
  return h(
    "li.message.assistant",
    soul.picture && h("img.avatar", { src: soul.picture, alt: "" }),
    h("span.unseen", `${soul.name}: `),
    h(".bubble.prose", { dir: "auto" }, nodes.map(markdown)),
    h(".meta", meta),
  );
}

function cutMark({ incomplete, interrupted, truncated }) {
  if (truncated) return h("span.tag.warn", "cut short by the token limit");
  if (incomplete) return interrupted ? h("span.tag", "stopped") : h("span.tag.warn", "cut short");
}

function storedReply(soul, message) {
  const { text, time, revision } = message;
  return reply(
    soul,
    message.markdown,
    when(time),
    cutMark(message),
    soul.developer &&
      revision != null &&
      button(".link", () => openRevision(soul, revision), "Why?"),
    h(
      "span.on-hover",
      copyButton("Copy the reply", () => text),
    ),
  );
}

function editable(soul, message, edit) {
  const { id, name, text, message_id, unanswered } = message;
  const saved = draft(soul.id, `edit ${id}`);
  const element = h("li.message.user");
  const opener = iconButton("edit", "Edit this message", () => write().focus());

  function read() {
    fill(
      element,
      name === "user" ? h("span.unseen", "User: ") : h(".meta.speaker", name),
      h(".beside", message_id && h("span.on-hover", opener), userBubble(text)),
      unanswered && h(".meta", h("span.tag", "stopped")),
    );
  }

  function cancel() {
    saved.set(null);
    read();
    opener.focus();
  }

  function write() {
    const onkeydown = (event) => event.key === "Escape" && cancel();
    const attributes = { "aria-label": "Your message", dir: "auto", required: true, onkeydown };
    const input = submitOnEnter(bind(h("textarea", attributes, text), saved));
    const submit = async () => {
      const content = input.value.trim();
      if (content && (await edit(message, content))) saved.set(null);
    };
    const actions = h(
      ".actions",
      h(".meta.spacer", "All that came after it is taken back."),
      button(".small", cancel, "Cancel"),
      h("button.primary.small", "Save and send"),
    );
    saved.set(input.value);
    fill(element, form(".stack.editor", submit, input, actions));
    input.setSelectionRange(input.value.length, input.value.length);
    return input;
  }

  if (saved.get() == null) read();
  else write();
  return element;
}
