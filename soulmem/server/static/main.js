// The entry point. It identifies the user, picks a soul, and shows the matching screen.
import { get, path, setToken } from "./lib/api.js";
import { closeDialogs } from "./lib/dialog.js";
import { fill, h } from "./lib/dom.js";
import { place, remember } from "./lib/place.js";
import { failed } from "./lib/widgets.js";
import { missing, signIn, welcome } from "./views/entrance.js";
import { header } from "./views/header.js";
import { workspace } from "./views/workspace.js";

let current = new AbortController();

async function start({ tried = false, opening } = {}) {
  current.abort();
  const { signal } = (current = new AbortController());
  if (place().token) {
    setToken(place().token);
    remember({ token: null });
    tried = true;
  }
  const screen = await choose(signal, opening).catch((error) =>
    error.status === 401
      ? signIn(tried, () => start({ tried: true }))
      : h("main.entrance", failed(error, start)),
  );
  if (signal.aborted) return;
  closeDialogs();
  fill(document.querySelector("#app"), screen);
  document.querySelector("[autofocus]")?.focus();
}

async function choose(signal, opening) {
  const me = await get("me");
  const session = { ...me, name: me.blueprint, developer: me.role === "developer", signal };
  document.title = me.blueprint;
  const id = me.soul ?? place().soul ?? (await get("souls", { limit: 1 })).items[0]?.id;
  if (id == null) return [header(session), welcome(session, (text) => start({ opening: text }))];
  const soul = { ...session, id, route: path`souls/${id}`, restart: start };
  try {
    await get(soul.route);
  } catch (error) {
    if (error.status !== 404) throw error;
    return [header(session), missing(id)];
  }
  if (soul.developer) remember({ soul: id });
  return workspace(soul, opening);
}

addEventListener("hashchange", () => start());
start();
