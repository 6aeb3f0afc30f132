// The bar at the top, with the soul switcher and the menu of actions on a soul.
import { get, post, request, setToken } from "../lib/api.js";
import { ask, dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { pagedList } from "../lib/paged.js";
import { go, linkTo } from "../lib/place.js";
import { toggleTheme } from "../lib/theme.js";
import { button, empty, iconButton, show, toast } from "../lib/widgets.js";

export function header(soul, status) {
  const inspecting = soul.developer && soul.id;
  const menu = h(
    ".menu",
    { id: "menu", popover: true, onclick: () => menu.hidePopover() },
    inspecting && button("", () => invite(soul), "Link for the end user"),
    inspecting && button("", () => download(soul), "Export as JSON"),
    soul.developer && h("a", { href: "docs" }, "API reference"),
    soul.protected && button("", signOut, "Sign out"),
    inspecting && button(".bad", () => remove(soul), "Delete this soul"),
  );
  const switcher = button(
    ".quiet.switcher",
    () => pick(soul),
    h("span", soul.id ?? "Souls"),
    icon("chevron"),
  );
  switcher.title = "Switch soul";
  return h(
    "header.bar",
    h("img", { src: "static/icon.svg", alt: "", width: 26, height: 26 }),
    h("h1", soul.name),
    soul.developer && switcher,
    h(".spacer"),
    status,
    iconButton("theme", "Light or dark", toggleTheme),
    h("button.quiet.square", { popovertarget: "menu", "aria-label": "More" }, icon("more")),
    menu,
  );
}

function pick(current) {
  const link = ({ id, last_active }) =>
    h(
      "a",
      { href: linkTo(id), "aria-current": id === current.id && "true" },
      h("span", id),
      last_active && when(last_active),
    );
  const from = h("input", {
    type: "search",
    placeholder: "Jump to an id",
    "aria-label": "Jump to an id",
    autofocus: true,
  });
  const list = pagedList({
    selector: ".souls",
    // `after` is exclusive, so pass a string that sorts just before what was typed.
    load: (next) => get("souls", { after: next ?? justBelow(from.value) }),
    key: (soul) => soul.id,
    render: (soul) => h("li", link(soul)),
    nothing: empty("search", "No souls", "There is one soul for each user, with its own memory."),
  });
  const holder = h("div");
  const load = () => show(holder, () => list.refresh(true).then(() => list.element));
  from.addEventListener("input", load);
  dialog(
    "Souls",
    h(".stack", h(".actions.tight", from, button(".primary", create, "New soul")), holder),
  ).classList.add("narrow");
  load();
}

function justBelow(text) {
  const points = [...text].map((character) => character.codePointAt(0));
  return points.length ? String.fromCodePoint(...points.with(-1, points.at(-1) - 1), 0x10ffff) : "";
}

function create() {
  ask({
    title: "New soul",
    text: "It starts from the blueprint, with a memory of its own.",
    field: "Id",
    verb: "Create",
    act: async (id) => go((await post("souls", { id })).id),
  });
}

async function invite(soul) {
  const { url } = await post(`${soul.route}/token`);
  const link = h("input", { value: url, readonly: true, autofocus: true, "aria-label": "Link" });
  const copy = async () => {
    link.select();
    await navigator.clipboard?.writeText(url).then(() => toast("Copied."));
  };
  const text = `Whoever has this link can chat with “${soul.id}” and settle its proposals. They see no thought and no other soul.`;
  const row = h(".actions.tight", link, button(".primary", copy, "Copy"));
  dialog("Link for the end user", h(".stack", h("p.muted", text), row)).classList.add("narrow");
  link.select();
}

async function download(soul) {
  const href = URL.createObjectURL(await (await request("GET", `${soul.route}/export`)).blob());
  h("a", { href, download: `${soul.id}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function remove(soul) {
  ask({
    title: `Delete “${soul.id}”?`,
    text: "Its conversations, memory and history are erased. This cannot be undone.",
    verb: "Delete",
    danger: true,
    act: () => request("DELETE", soul.route).then(() => go()),
  });
}

function signOut() {
  setToken(null);
  go();
}
