// Charts of when a soul is talked to, and what its log holds.
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, day, number, plural } from "../lib/format.js";
import { empty } from "../lib/widgets.js";

const DAYS = 30;
const MESSAGES = ["conversation.user.message", "conversation.agent.message"];

export function activity(soul) {
  const element = h(".scroller.stack", { tabindex: 0 });

  async function refresh() {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    // The server may not know a zone by the name that this browser has for it.
    const load = (type) =>
      get(`${soul.route}/activity`, { type, zone }).catch(() =>
        get(`${soul.route}/activity`, { type }),
      );
    const [said, all] = await Promise.all([load(MESSAGES), load()]);
    if (!all.total)
      return fill(
        element,
        empty("activity", "No activity yet", "Charts appear with the first message."),
      );
    const figure = (value, noun) =>
      h(".card.figure", h("strong", number(value)), h(".meta", plural(value, noun)));
    const hours = Array.from({ length: 24 }, (_, hour) => [`${hour}:00`, said.by_hour[hour] ?? 0]);
    fill(
      element,
      h(
        ".figures",
        figure(said.total, "Message"),
        figure(Object.keys(said.by_day).length, "Active day"),
        figure(all.total, "Event"),
      ),
      columns("Messages by day", lastDays(said.by_day)),
      columns("Messages by hour", hours),
      kinds(Object.entries(all.by_type)),
    );
  }

  return { name: "activity", title: "Activity", element, refresh };
}

/** Return the chart's days with their counts, ending on the last day that had a message. */
function lastDays(byDay) {
  const last = Object.keys(byDay).at(-1);
  return Array.from({ length: DAYS }, (_, i) => {
    const date = last ? new Date(`${last}T12:00`) : new Date();
    date.setDate(date.getDate() - (DAYS - 1 - i));
    return [day(date), byDay[date.toLocaleDateString("sv")] ?? 0]; // Swedish dates are ISO 8601.
  });
}

function bar(share) {
  const element = h("i");
  element.style.setProperty("--share", share);
  return element;
}

function columns(title, pairs) {
  const most = Math.max(0, ...pairs.map(([, n]) => n));
  const describe = ([label, n]) => `${label}: ${count(n, "message")}`;
  const column = (pair) => h("div", { title: describe(pair) }, pair[1] > 0 && bar(pair[1] / most));
  const alternative = pairs
    .filter(([, n]) => n)
    .map(describe)
    .join("; ");
  return h(
    ".card.stack",
    h("header", h("h4", title), h(".spacer"), h(".meta", `Peak ${number(most)}`)),
    h(".columns", { role: "img", "aria-label": `${title}. ${alternative}` }, pairs.map(column)),
    h(
      ".axis.meta",
      [0, pairs.length >> 1, -1].map((i) => h("span", pairs.at(i)[0])),
    ),
  );
}

function kinds(pairs) {
  const most = Math.max(...pairs.map(([, n]) => n));
  const row = ([type, n]) => [
    h("code.clip", type),
    h("div", bar(n / most)),
    h("span.meta", number(n)),
  ];
  return h(".card.stack", h("header", h("h4", "Events by type")), h(".bars", pairs.map(row)));
}
