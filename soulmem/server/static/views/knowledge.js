// "What it knows": a soul's current facts and notes, where each came from, and forgetting them.
import { get, post } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { form, h } from "../lib/dom.js";
import { count, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { pagedList } from "../lib/paged.js";
import { button, empty, toast } from "../lib/widgets.js";

const MOST_LISTED = 100;

export function knowledge(soul) {
  const label = `Search what ${soul.name} knows`;
  const query = h("input", { type: "search", placeholder: label, "aria-label": label });
  const words = () => query.value.trim();
  const forgetWords = button("", () => forget(soul, { text: words() }), "Forget these words");
  const element = h(".scroller.stack", { tabindex: 0 });
  let [canForget, typing] = [false];

  async function load(offset) {
    const page = await get(`${soul.route}/why`, { q: words() || null, offset });
    canForget = page.can_forget;
    forgetWords.hidden = !canForget || !words();
    return page;
  }

  const list = pagedList({
    selector: ".beliefs",
    load,
    key: ({ event, label, text }) => event ?? `${label} ${text}`,
    render: (belief) => card(soul, belief, canForget),
    nothing: empty("knows", "Nothing here", `${soul.name}'s facts and notes are listed here.`),
  });
  const search = () => list.refresh(true).catch((error) => toast(error.message, ".bad"));
  query.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(search, 250);
  });
  element.append(form(".actions.tight", search, query, forgetWords), list.element);
  const title = "What it knows";
  return {
    name: "knows",
    title,
    tab: soul.developer ? "Knows" : title,
    element,
    refresh: list.refresh,
  };
}

function card(soul, belief, canForget) {
  const { kind, text, label, time, sources } = belief;
  const origin = h(
    "details.sources",
    h("summary", icon("chevron"), `From ${count(sources.length, "message")}`),
    sources.map((event) => source(soul, event, canForget)),
  );
  const what = belief.event == null ? { text } : { events: [belief.event] };
  return h(
    "li.card.belief",
    h("p.text", { dir: "auto" }, text),
    h(
      ".actions",
      h("span.tag", label ?? kind),
      h(".meta", when(time)),
      h(".spacer"),
      canForget && button(".link", () => forget(soul, what), "Forget"),
    ),
    sources.length > 0 && origin,
  );
}

function source(soul, { id, source: speaker, text, time }, canForget) {
  return h(
    "blockquote",
    h("p.text", { dir: "auto" }, text),
    h(
      ".actions",
      h(".meta", `${speaker} · `, when(time)),
      h(".spacer"),
      button(".link", () => soul.showMessage(id), "Show in chat"),
      canForget && button(".link", () => forget(soul, { events: [id] }), "Forget this message"),
    ),
  );
}

/** Show what forgetting would erase, and erase it if the user agrees. */
async function forget(soul, what) {
  const route = `${soul.route}/forget`;
  const { erased, kept, out_of_reach } = await post(route, { ...what, dry_run: true });
  if (!erased.length) return toast("There is nothing of that to forget.");
  const item = ({ kind, label, text }) =>
    h("li", h("span.tag", label ?? kind), h("p.text", { dir: "auto" }, text));
  const rest = erased.length - MOST_LISTED;
  const remarks = (title, lines) =>
    lines.length > 0 &&
    h(
      "details.sources",
      h("summary", icon("chevron"), title),
      lines.map((line) => h("blockquote.meta", line)),
    );
  ask({
    title: "Forget this?",
    text: [
      "All of this will be erased for good. Neither Undo nor a rewind brings it back.",
      h("ul.rows.erased", { tabindex: 0 }, erased.slice(0, MOST_LISTED).map(item)),
      rest > 0 && `And ${count(rest, "more item")}.`,
      remarks("What stays", kept),
      remarks("What this cannot reach", out_of_reach),
    ],
    verb: "Forget",
    danger: true,
    act: async () => {
      const done = await post(route, what);
      toast(`Erased ${count(done.erased.length, "item")}.`);
      soul.changed(true);
    },
  });
}
