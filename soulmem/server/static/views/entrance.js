// The screens shown when no soul is open: sign-in, the first message, and soul not found.
import { post, setToken } from "../lib/api.js";
import { form, h } from "../lib/dom.js";
import { go } from "../lib/place.js";
import { button, empty, notice, toast } from "../lib/widgets.js";
import { composer } from "./composer.js";

export function signIn(refused, retry) {
  const input = h("input", {
    type: "password",
    autocomplete: "current-password",
    required: true,
    autofocus: true,
  });
  const submit = () => {
    setToken(input.value.trim());
    retry();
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

export function welcome({ name }, begin) {
  const box = composer(name, async (text) => {
    try {
      await post("souls", { id: "default" });
      begin(text);
    } catch (error) {
      box.restore(text);
      toast(error.message, ".bad");
    }
  });
  const text = `Your first message creates a soul. Then watch what ${name} thinks and remembers.`;
  return h("main.entrance", empty("chat", `Meet ${name}`, text), box.element);
}

export function missing(id) {
  const text = `There is no soul “${id}” here. It may have been deleted.`;
  return h(
    "main.entrance",
    empty(
      "search",
      "No such soul",
      text,
      button("", () => go(), "Open another"),
    ),
  );
}
