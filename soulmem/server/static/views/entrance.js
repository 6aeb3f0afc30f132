// The screens shown when no soul is open: sign-in, the first message, and soul not found.
import { get, path } from "../lib/api.js";
import { fill, form, h } from "../lib/dom.js";
import { go } from "../lib/place.js";
import { setToken } from "../lib/token.js";
import { button, empty, notice } from "../lib/widgets.js";
import { sendOnOpening } from "./chat/chat.js";
import { composer } from "./chat/composer.js";
import { reply } from "./chat/message.js";
import { createSoul } from "./souls.js";

export function signIn(refused, retry) {
  const input = h("input", {
    type: "password",
    autocomplete: "current-password",
    required: true,
    autofocus: true,
  });
  const submit = () => {
    setToken(input.value.trim());
    return retry();
  };
  const fields = form(
    ".stack",
    submit,
    h("label", "Token", input),
    refused && notice(".bad", "That token is not valid."),
    h("button.primary", "Sign in"),
  );
  const text = "Enter the server's token, or open the link that you were sent.";
  return h("main.entrance.slim", empty("key", "Sign in", text), fields);
}

export function deadLink() {
  const text =
    "Its conversation was deleted, or the link was withdrawn. Ask whoever sent it for a new one.";
  const other = button(".quiet", () => go(), "Sign in with a token");
  return h("main.entrance", empty("key", "This link no longer works", text, other));
}

export function welcome(session) {
  const { name, picture, greeting_markdown } = session;
  const problem = h("div");
  const box = composer(session, async (text) => {
    box.element.inert = true;
    try {
      const id = await firstSoul();
      sendOnOpening(id, text);
      go(id);
    } catch (error) {
      box.element.inert = false;
      box.restore(text);
      fill(problem, notice(".bad", error.message));
    }
  });
  const text = `Your first message creates a soul. Then watch what ${name} thinks and remembers.`;
  const heading = empty("chat", `Meet ${name}`, text);
  if (picture) heading.firstChild.replaceWith(h("img.portrait", { src: picture, alt: name }));
  const greeting = greeting_markdown && h("ol", reply({ name }, greeting_markdown));
  return h("main.entrance.stack", heading, greeting, problem, box.element);
}

/** Create the soul "default" and return its id. If another blueprint has that id, add a number. */
async function firstSoul() {
  for (let n = 1; ; n++) {
    const id = n === 1 ? "default" : `default-${n}`;
    try {
      return await createSoul(id);
    } catch (error) {
      if (error.code !== "conflict") throw error;
      if (await get(path`souls/${id}`).catch(() => null)) return id; // Another tab has just made it.
    }
  }
}

export function missing(id) {
  const text = `There is no soul “${id}” here. It may have been deleted.`;
  const other = button("", () => go(), "Open another");
  return h("main.entrance", empty("search", "No such soul", text, other));
}
