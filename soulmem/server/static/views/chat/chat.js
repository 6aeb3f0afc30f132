// The conversation: sends, stops, edits and takes back turns, and keeps what has not arrived yet.
import { get, post, put, sleep } from "../../lib/api.js";
import { arrange, h } from "../../lib/dom.js";
import { draft } from "../../lib/drafts.js";
import { icon } from "../../lib/icons.js";
import { button, iconButton } from "../../lib/widgets.js";
import { ZONE } from "../../lib/zone.js";
import { alternatives } from "./alternatives.js";
import { waitingCalls } from "./calls.js";
import { composer } from "./composer.js";
import { exchange } from "./exchange.js";
import { problemNotice } from "./problem.js";
import { thread } from "./thread.js";

// Each running turn holds one of the six connections that a browser allows to a server.
const MOST_RUNNING = 3;

const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** Leave a message for a soul's chat, which sends it when it opens. */
export const sendOnOpening = (soulId, content) =>
  draft(soulId, "outbox").set([{ id: newId(), content }]);

export function chat(soul) {
  const outbox = draft(soul.id, "outbox"); // The messages that have no reply yet.
  const running = new Set();
  let seen; // The revision that the thread shows.

  const isHidden = ({ id }) => [...running].some(({ replacesFrom }) => id >= replacesFrom);
  const stored = thread(soul, { edit, isHidden });
  const live = h("div");
  const calls = waitingCalls(soul, (route, body) => run({ route, body }));
  const problem = problemNotice(soul, { sendAgain, onDismiss: () => (draw(), box.focus()) });
  const replies = alternatives(soul, (revision) => goBack("choose", { revision }));
  const undo = tool("undo", "Undo", () => goBack("undo"));
  const again = tool("regenerate", "Regenerate", regenerate);
  const stopper = button(".stop", stop, icon("stop"), "Stop");
  const box = composer(soul, send, { left: [undo, again, replies.element], right: stopper });
  const spoken = h(".unseen", { "aria-live": "polite" });
  const toEnd = iconButton("down", "Go to the newest message", () => (scroller.scrollTop = 0));
  const onscroll = () => (toEnd.hidden = scroller.scrollTop > -300);
  const scroller = h(
    ".scroller",
    { tabindex: 0, role: "group", "aria-label": "Messages", onscroll },
    h(".thread", stored.element, live, calls.element),
  );
  const onkeydown = (event) => event.key === "Escape" && stopper.click();
  const dock = h(".dock", { onkeydown }, toEnd, problem.element, box.element);
  toEnd.hidden = stopper.hidden = undo.disabled = again.disabled = true;

  function draw() {
    stored.draw();
    // A turn that was merged with an earlier one is in the thread before its own stream ends.
    const shown = [...running].filter((turn) => !(turn.isNew && stored.has(turn.body.id)));
    arrange(
      live,
      shown.map((turn) => turn.element),
    );
    stopper.hidden = !running.size;
    // While a message is unsent, these would change the turn before it, which nobody expects.
    const blocked = running.size > 0 || Boolean(problem.get()?.unsent?.isNew);
    undo.disabled = again.disabled = replies.element.disabled = blocked || !stored.lastFromUser();
  }

  async function load(reset) {
    const { revision } = await get(soul.route);
    await Promise.all([stored.refresh(reset), replies.refresh(), calls.refresh()]);
    seen = revision;
  }

  /** Run a turn and show it as it goes. Return its reply, or report its error and return null. */
  async function run({ onError = () => ({}), ...turn }) {
    running.add(Object.assign(turn, exchange(soul, turn)));
    if (!problem.get()?.unsent || turn.route === "messages") problem.clear();
    draw();
    box.focus();
    scroller.scrollTop = 0;
    let error;
    const reply = await turn.result.catch((thrown) => void (error = thrown));
    if (soul.signal.aborted) return null; // The turn goes on, and its message stays in the outbox.
    await load(turn.replacesFrom != null).catch(() => {}); // The pane tries again, and reports it.
    running.delete(turn);
    if (error) problem.report(error, { after: stored.newestId(), ...onError() });
    else spoken.textContent = turn.element.querySelector(".speaking .bubble").textContent;
    draw();
    soul.changed();
    return reply ?? null;
  }

  function send(content) {
    if (running.size >= MOST_RUNNING) {
      box.restore(content);
      return problem.report({ message: `Wait for ${soul.name} to answer, or press Stop.` });
    }
    // A retry has the same id, so the turn does not run twice if only its response was lost.
    const unsent = problem.get()?.unsent;
    return deliver({ id: unsent?.content === content ? unsent.id : newId(), content });
  }

  function sendAgain({ id, content, isNew }) {
    if (!isNew || !box.take()) deliver({ id, content });
  }

  async function deliver({ id, content }) {
    const others = () => (outbox.get() ?? []).filter((message) => message.id !== id);
    outbox.set([...others(), { id, content }]);
    const onError = () => {
      const isNew = !stored.has(id); // A turn that fails after it has spoken keeps its message.
      if (isNew) box.restore(content);
      return { unsent: { id, content, isNew } };
    };
    // Whoever speaks first is the soul's user. The server may not know this name for the zone.
    if (!stored.lastFromUser()) await put(`${soul.route}/zone`, { zone: ZONE }).catch(() => {});
    const isNew = !stored.has(id);
    const turn = { route: "messages", body: { id, content }, shown: isNew && content };
    await run({ ...turn, isNew, repeatable: true, onError });
    if (!soul.signal.aborted) outbox.set(others());
  }

  function edit({ id, message_id }, content) {
    const onError = () => ({ note: "The conversation is as it was." });
    const body = { id: message_id, content };
    return run({ route: "edit", body, shown: content, replacesFrom: id, onError });
  }

  async function regenerate() {
    const note = "The earlier reply stays.";
    const whole = !stored.isTruncated() && replies.live();
    const reply = await run({
      route: "regenerate",
      body: { if_revision: seen },
      replacesFrom: stored.lastFromUser().id + 1,
      onError: () => ({ note }),
    });
    if (!reply || !whole || !stored.isTruncated()) return;
    await goBack("choose", { revision: whole }); // The new one is still among the alternatives.
    const message = "The token limit cut the new reply short.";
    problem.report({ message }, { note, after: stored.newestId() });
  }

  async function goBack(route, body) {
    problem.clear();
    let error;
    await post(`${soul.route}/${route}`, { ...body, if_revision: seen }).catch((e) => (error = e));
    await load(true).catch(() => {});
    if (error) problem.report(error, { after: stored.newestId() });
    draw();
    soul.changed(true);
  }

  async function stop() {
    const [first] = running;
    for (const turn of running) turn.giveUp();
    box.focus();
    // The request to stop can overtake the message, and then finds nothing running.
    for (let tries = 0; tries < 5 && running.has(first); tries++) {
      if ((await post(`${soul.route}/interrupt`)).interrupted) return;
      await sleep(300);
    }
  }

  async function refresh(reset) {
    if (running.size) return; // A turn that is on screen already would show twice.
    const opening = seen === undefined;
    await load(reset);
    const { after, unsent } = problem.get() ?? {};
    if (after !== stored.newestId()) problem.clear(); // The conversation has gone on since.
    if (unsent?.isNew && stored.has(unsent.id)) box.withdraw(unsent.content);
    draw();
    if (!opening) return;
    outbox.set(outbox.get()?.filter(({ id }) => !stored.has(id)));
    outbox.get()?.forEach(deliver);
  }

  const element = h(".conversation", scroller, spoken, dock);
  return { name: "chat", title: "Chat", element, refresh, reveal: stored.reveal };
}

function tool(name, label, action) {
  const element = button(".quiet", action, icon(name), h("span", label));
  return Object.assign(element, { title: label, ariaLabel: label });
}
