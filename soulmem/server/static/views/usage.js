// What a soul's model calls have spent, by day, by step and by model.
import { get } from "../lib/api.js";
import { barList, dayChart, figure } from "../lib/chart.js";
import { arrange, fill, h } from "../lib/dom.js";
import { count, dollars, percent, seconds, short } from "../lib/format.js";
import { empty } from "../lib/widgets.js";
import { withZone } from "../lib/zone.js";

const tokensOf = ({ usage }) => usage.input_tokens + usage.output_tokens;
const cachedOf = ({ usage }) => percent(usage.cached_tokens, usage.input_tokens);
const isPriced = ({ usage, unpriced_calls }) => unpriced_calls < usage.calls;

export function usage(soul) {
  const none = empty("usage", "Nothing spent yet", "Each call of a model will be counted here.");
  const figures = h(".figures");
  const days = dayChart("Tokens by day", (n) => count(n, "token"));
  const [steps, models] = [h(".card.stack"), h(".card.stack")];
  const note = h("p.meta");
  const element = h(".scroller.stack", { tabindex: 0 });

  async function refresh() {
    const load = (by) => withZone((zone) => get(`${soul.route}/usage`, { by, zone }));
    const [byDay, byStep, byModel] = await Promise.all(["day", "step", "model"].map(load));
    const { total } = byDay;
    fill(
      figures,
      figure(short(tokensOf(total)), "Tokens"),
      figure(cachedOf(total), "Cached"),
      isPriced(total)
        ? figure(dollars(total.usd), "Cost")
        : figure(short(total.usage.calls), "Calls"),
    );
    days.update(Object.fromEntries(byDay.items.map((spent) => [spent.key, tokensOf(spent)])));
    fill(steps, h("h4", "Tokens by step"), barList(byStep.items.map(row)));
    fill(models, h("h4", "Tokens by model"), barList(byModel.items.map(row)));
    fill(
      note,
      "Failed and undone turns count too.",
      isPriced(total) && " Cost is at list prices.",
      total.unpriced_calls > 0 && ` No price is known for ${count(total.unpriced_calls, "call")}.`,
    );
    arrange(element, total.usage.calls ? [figures, days.element, steps, models, note] : [none]);
  }

  return { name: "usage", title: "Usage", element, refresh };
}

function row(spent) {
  const notes = [
    count(spent.usage.calls, "call"),
    `${cachedOf(spent)} cached`,
    seconds(spent.seconds),
    isPriced(spent) && dollars(spent.usd),
  ];
  return [spent.key || "(no name)", tokensOf(spent), notes.filter(Boolean).join(" · ")];
}
