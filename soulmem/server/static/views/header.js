// The bar at the top, with the soul switcher and the menu of actions on a soul.
import { post, request } from "../lib/api.js";
import { ask, dialog } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { dropDrafts } from "../lib/drafts.js";
import { icon } from "../lib/icons.js";
import { go } from "../lib/place.js";
import { toggleTheme } from "../lib/theme.js";
import { setToken } from "../lib/token.js";
import { button, copyButton, iconButton } from "../lib/widgets.js";
import { dropZone, pickExport } from "./importing.js";
import { pickSoul } from "./souls.js";

export function header(soul, status) {
  const name = [h("span", soul.id ?? "Souls"), icon("chevron")];
  const switcher = button(".quiet.switcher", () => pickSoul(soul), name);
  switcher.title = "Switch soul";
  return h(
    "header.bar",
    h(soul.picture ? "img.avatar" : "img", { src: soul.picture ?? "static/icon.svg", alt: "" }),
    h("h1", soul.name),
    soul.developer && switcher,
    h(".spacer"),
    status,
    iconButton("theme", "Light or dark", toggleTheme),
    soul.developer && [menu(soul), dropZone(soul)],
  );
}

function menu(soul) {
  const element = h(
    ".menu",
    { id: "menu", popover: true, onclick: () => element.hidePopover() },
    soul.id && button("", () => invite(soul), "Link for the end user"),
    button("", () => pickExport(soul), "Import a chat export"),
    soul.id && button("", () => download(soul), "Export as JSON"),
    h("a", { href: "docs" }, "API reference"),
    soul.protected && button("", signOut, "Sign out"),
    soul.id && button(".bad", () => remove(soul), "Delete this soul"),
  );
  const opener = { popovertarget: "menu", "aria-label": "More" };
  return [h("button.quiet.square", opener, icon("more")), element];
}

async function invite(soul) {
  const { url } = await post(`${soul.route}/token`);
  const link = h("input", { value: url, readonly: true, autofocus: true, "aria-label": "Link" });
  const texts = [
    `Whoever has this link can chat with “${soul.id}”, read and take back its conversation, and settle its proposals.`,
    "They can read its facts, its notes and all its private blocks, including the persona. They see no thought, no shared block and no other soul.",
  ];
  const copy = copyButton("Copy", () => url);
  const content = h(
    ".stack",
    texts.map((text) => h("p.muted", text)),
    h(".actions.tight", link, copy),
  );
  dialog("Link for the end user", content).classList.add("narrow");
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
    act: async () => {
      await request("DELETE", soul.route);
      dropDrafts(soul.id);
      go();
    },
  });
}

function signOut() {
  setToken(null);
  dropDrafts();
  go();
}
