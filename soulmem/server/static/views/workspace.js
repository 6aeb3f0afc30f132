// Lays out a soul's views for the screen's width, and keeps the visible ones up to date.
import { fill, h } from "../lib/dom.js";
import { follow } from "../lib/feed.js";
import { icon } from "../lib/icons.js";
import { place, remember } from "../lib/place.js";
import { activity } from "./activity.js";
import { chat } from "./chat/chat.js";
import { header } from "./header.js";
import { inbox } from "./inbox.js";
import { knowledge } from "./knowledge.js";
import { mind } from "./mind.js";
import { pane } from "./pane.js";
import { search } from "./search.js";
import { timeline } from "./timeline.js";
import { usage } from "./usage.js";

const WIDE = matchMedia("(min-width: 1200px)");
const MEDIUM = matchMedia("(min-width: 760px)");
const REWRITES = ["soul.rewound", "soul.forgotten"];

export function workspace(session) {
  const soul = { ...session, changed, showMessage };
  const views = [chat(soul), inbox(soul), mind(soul), knowledge(soul)];
  if (soul.developer) views.push(timeline(soul), search(soul), activity(soul), usage(soul));
  const panes = views.map(pane);
  const tabs = panes.map((one) =>
    h(
      "button",
      {
        role: "tab",
        title: one.title,
        "aria-controls": one.element.id,
        onclick: () => select(one),
      },
      icon(one.name),
      h("span", one.tab ?? one.title),
      one.badge,
    ),
  );
  const strip = h("nav.tabs", { role: "tablist", "aria-label": "Views", onkeydown: step }, tabs);
  const status = h(".status", { role: "status" });

  /** A view that has a column of its own needs no tab. */
  const pinned = ({ name }) =>
    (name === "chat" && MEDIUM.matches) || (name === "mind" && WIDE.matches);

  function layOut() {
    const tabbed = panes.filter((one) => !pinned(one));
    const active = tabbed.find((one) => one.name === place().view) ?? tabbed[0];
    panes.forEach((one, i) => {
      Object.assign(tabs[i], { hidden: pinned(one), tabIndex: one === active ? 0 : -1 });
      tabs[i].ariaSelected = String(one === active);
      one.element.role = pinned(one) ? "region" : "tabpanel";
      one.setVisible(pinned(one) || one === active);
    });
  }

  function select(one) {
    remember({ view: one.name });
    layOut();
  }

  async function showMessage(eventId) {
    const [talk] = panes;
    if (!pinned(talk)) select(talk);
    await talk.refresh();
    await talk.reveal(eventId);
  }

  function step(event) {
    const shown = tabs.filter((tab) => !tab.hidden);
    const at = shown.indexOf(document.activeElement);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % shown.length, Home: 0, End: -1 }[
      event.key
    ];
    if (to === undefined) return;
    shown.at(to).focus();
    shown.at(to).click();
  }

  /** Refresh the views. After a rewind or a forgetting, the older pages of their lists are reloaded too. */
  function changed(rewound = false) {
    for (const one of panes) one.invalidate(rewound);
  }

  follow(`${soul.route}/feed`, soul.signal, {
    onEvent: (event) => changed(REWRITES.includes(event.type)),
    onLive: (live) => {
      if (status.dataset.live === String(live)) return;
      status.dataset.live = live;
      fill(status, live ? "Live" : "Reconnecting");
    },
    onGone: () => soul.signal.aborted || soul.restart(),
  });
  for (const query of [WIDE, MEDIUM])
    query.addEventListener("change", layOut, { signal: soul.signal });
  layOut();
  const [talk, ...others] = panes.map((one) => one.element);
  return [header(soul, status), h("main.workspace", talk, strip, others)];
}
