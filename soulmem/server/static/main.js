// The entry point. It identifies the user, picks a soul, and shows the matching screen.
import { get, path, request } from "./lib/api.js";
import { closeDialogs } from "./lib/dialog.js";
import { fill, h } from "./lib/dom.js";
import { dropDrafts } from "./lib/drafts.js";
import { place, remember } from "./lib/place.js";
import { getToken, isSoulToken, setToken } from "./lib/token.js";
import { failed } from "./lib/widgets.js";
import { deadLink, missing, signIn, welcome } from "./views/entrance.js";
import { header } from "./views/header.js";
import { workspace } from "./views/workspace.js";

let current = new AbortController();
let picture;

async function start() {
  current.abort();
  const { signal } = (current = new AbortController());
  if (place().token) setToken(place().token);
  const screen = await choose(signal).catch((error) => {
    if (error.status !== 401) return h("main.entrance", failed(error, start));
    return isSoulToken(getToken()) ? deadLink() : signIn(Boolean(getToken()), start);
  });
  if (signal.aborted) return;
  closeDialogs();
  fill(document.querySelector("#app"), screen);
  document.querySelector("[autofocus]")?.focus();
}

async function choose(signal) {
  const me = await get("me");
  if (me.picture) picture ??= await loadPicture().catch(() => undefined);
  const developer = me.role === "developer";
  const session = { ...me, name: me.blueprint, developer, picture, signal };
  document.title = me.blueprint;
  const id = me.soul ?? place().soul ?? (await get("souls", { limit: 1 })).items[0]?.id;
  if (id == null) return [header(session), welcome(session)];
  const soul = { ...session, id, route: path`souls/${id}`, restart: start };
  try {
    await get(soul.route);
  } catch (error) {
    if (error.status !== 404) throw error;
    dropDrafts(id);
    return [header(session), missing(id)];
  }
  if (signal.aborted) return null;
  if (developer) remember({ soul: id });
  return workspace(soul);
}

/** An `img` cannot send the token, so the picture is fetched and shown from memory. */
const loadPicture = async () => URL.createObjectURL(await (await request("GET", "picture")).blob());

addEventListener("hashchange", start);
start();
