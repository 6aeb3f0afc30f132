// The notice above the composer that says what last went wrong. It lasts across a reload.
import { fill, h } from "../../lib/dom.js";
import { draft } from "../../lib/drafts.js";
import { count } from "../../lib/format.js";
import { button, iconButton, notice } from "../../lib/widgets.js";
import { openFailure } from "../revision.js";

// With these codes the server's message is the text of an exception, which "Why?" shows.
const TURN_FAILURES = {
  context_length_exceeded: "The conversation is too long for the model.",
  model_error: "The model did not answer.",
  rate_limit_exceeded: "The model is busy. Try again in a moment.",
  timeout: "It took too long.",
  turn_failed: "",
};

function inWords(soul, { code, message, wait }) {
  if (wait) return `That was too much at once. Try again in ${count(wait, "second")}.`;
  if (code === "conflict") return "The conversation had changed, so nothing was done.";
  return code in TURN_FAILURES ? `${soul.name} could not reply. ${TURN_FAILURES[code]}` : message;
}

export function problemNotice(soul, { sendAgain, onDismiss }) {
  const saved = draft(soul.id, "problem");
  const element = h("div");

  function set(problem) {
    saved.set(problem);
    if (!problem) return fill(element);
    const { text, cause, unsent } = problem;
    const shown = notice(".bad", text.trim());
    const actions = h(
      ".actions.tight",
      unsent && button(".small", () => sendAgain(unsent), "Send again"),
      cause && soul.developer && button(".link", () => openFailure(soul, cause), "Why?"),
      iconButton("close", "Dismiss", () => (set(null), onDismiss())),
    );
    fill(element, h(".problem.bad", shown, actions));
  }

  /** Show an error, and then the words in `note`. The other `details` are kept with it. */
  function report(error, { note = "", ...details } = {}) {
    const cause = error.code in TURN_FAILURES && !error.wait && error.message;
    set({ text: `${inWords(soul, error).trim()} ${note}`, cause, ...details });
  }

  set(saved.get());
  return { element, report, get: saved.get, clear: () => set(null) };
}
