// Searches the soul's event log.
import { get } from "../lib/api.js";
import { fill, form, h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { pagedList } from "../lib/paged.js";
import { button, empty, show } from "../lib/widgets.js";
import { openRevision } from "./revision.js";

const SCOPES = {
  Everything: null,
  Messages: ["conversation.user", "conversation.agent.message"],
  Thoughts: "conversation.agent.thought",
  Notes: ["memory.note", "memory.fact"],
};
const EXCERPT = 320;

export function search(soul) {
  const input = h("input", {
    type: "search",
    placeholder: "Search the past",
    "aria-label": "Search the past",
  });
  const scope = h(
    "select",
    { "aria-label": "What to search", onchange: run },
    Object.keys(SCOPES).map((name) => h("option", name)),
  );
  const results = h(".results");
  let typing, list;

  function run() {
    clearTimeout(typing);
    const [q, type] = [input.value.trim(), SCOPES[scope.value]];
    list = null;
    if (!q)
      return fill(
        results,
        empty(
          "search",
          "Search the past",
          `Find anything that ${soul.name} heard, said, thought or noted.`,
        ),
      );
    const found = pagedList({
      selector: ".hits",
      load: (offset) => get(`${soul.route}/search`, { q, type, offset }),
      key: (hit) => hit.event.id,
      render: ({ event }) => hit(soul, event, q),
      nothing: empty("search", "Nothing found", "Try fewer or other words."),
    });
    const holder = h("div"); // One per search, so that a slow response cannot replace a later one.
    fill(results, holder);
    list = found;
    show(holder, () => found.refresh().then(() => found.element));
  }

  input.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(run, 250);
  });
  run();
  const element = h(".scroller.stack", form(".actions.tight", run, input, scope), results);
  const refresh = async (reset) => list?.refresh(reset);
  return { name: "search", title: "Search", element, refresh };
}

function hit(soul, { type, text, source, time, revision }, query) {
  const words = query.match(/[\p{L}\p{N}]{2,}/gu) ?? [];
  // Not \b, which would miss the words of scripts that have no spaces.
  const pattern = new RegExp(`(?<!\\p{Cased})(${words.join("|") || "(?!)"})`, "iu");
  const start = Math.max(0, Math.min(text.search(pattern) - EXCERPT / 4, text.length - EXCERPT));
  const excerpt =
    (start ? "…" : "") +
    text.slice(start, start + EXCERPT) +
    (text.length > start + EXCERPT ? "…" : "");
  const kind = type.split(".").at(-1);
  return h(
    "li.card",
    h(
      ".actions",
      h("strong", source),
      kind !== "message" && h("span.tag", { title: type }, kind),
      h(".meta", when(time)),
      h(".spacer"),
      revision != null && button(".link", () => openRevision(soul, revision), `Open #${revision}`),
    ),
    h(
      "p.text",
      { dir: "auto" },
      excerpt.split(pattern).map((part, i) => (i % 2 ? h("mark", part) : part)),
    ),
  );
}
