// Charts of when a soul is talked to, and what its log holds.
import { get } from "../lib/api.js";
import { barList, columnChart, dayChart, figure } from "../lib/chart.js";
import { arrange, fill, h } from "../lib/dom.js";
import { count, number, plural } from "../lib/format.js";
import { empty } from "../lib/widgets.js";
import { withZone } from "../lib/zone.js";

const MESSAGES = ["conversation.user.message", "conversation.agent.message"];

export function activity(soul) {
  const messages = (n) => count(n, "message");
  const none = empty("activity", "No activity yet", "Charts appear with the first message.");
  const figures = h(".figures");
  const days = dayChart("Messages by day", messages);
  const hours = columnChart("Messages by hour", messages);
  const types = h(".card.stack");
  const element = h(".scroller.stack", { tabindex: 0 });

  async function refresh() {
    const load = (type) => withZone((zone) => get(`${soul.route}/activity`, { type, zone }));
    const [said, all] = await Promise.all([load(MESSAGES), load()]);
    const counted = (value, noun) => figure(number(value), plural(value, noun));
    fill(
      figures,
      counted(said.total, "Message"),
      counted(Object.keys(said.by_day).length, "Active day"),
      counted(all.total, "Event"),
    );
    days.update(said.by_day);
    hours.update(Array.from({ length: 24 }, (_, hour) => [`${hour}:00`, said.by_hour[hour] ?? 0]));
    fill(types, h("h4", "Events by type"), barList(Object.entries(all.by_type)));
    arrange(element, all.total ? [figures, days.element, hours.element, types] : [none]);
  }

  return { name: "activity", title: "Activity", element, refresh };
}
