// The dialog that finds, opens and creates souls.
import { get, post } from "../lib/api.js";
import { ask, dialog } from "../lib/dialog.js";
import { form, h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { pagedList } from "../lib/paged.js";
import { go, linkTo } from "../lib/place.js";
import { button, empty, show } from "../lib/widgets.js";
import { withZone } from "../lib/zone.js";

/** Create a soul in the browser's time zone, and return its id. */
export const createSoul = async (id) => (await withZone((zone) => post("souls", { id, zone }))).id;

export function pickSoul(current) {
  const label = "Search the souls";
  const query = h("input", { type: "search", placeholder: label, "aria-label": label });
  const link = ({ id, last_active }) =>
    h(
      "a",
      { href: linkTo(id), "aria-current": id === current.id && "true" },
      h("span", id),
      last_active && when(last_active),
    );
  const list = pagedList({
    selector: ".souls",
    load: (after) => get("souls", { after, q: query.value.trim() }),
    key: (soul) => soul.id,
    render: (soul) => h("li", link(soul)),
    nothing: empty("search", "No souls", "There is one soul for each user, with its own memory."),
  });
  const holder = h("div");
  const load = () => show(holder, () => list.refresh(true).then(() => list.element));
  let typing;

  async function openBest() {
    await load();
    const ids = list.items().map((soul) => soul.id);
    if (ids.length) go(ids.find((id) => id === query.value.trim()) ?? ids[0]);
  }

  query.autofocus = true;
  query.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(load, 150);
  });
  const creator = button(".primary", () => askForId(query.value.trim()), "New soul");
  const content = h(".stack", form(".actions.tight", openBest, query, creator), holder);
  dialog("Souls", content).classList.add("narrow");
  load();
}

function askForId(value) {
  ask({
    title: "New soul",
    text: "It starts from the blueprint, with a memory of its own.",
    field: "Id",
    value,
    verb: "Create",
    act: async (id) => go(await createSoul(id)),
  });
}
