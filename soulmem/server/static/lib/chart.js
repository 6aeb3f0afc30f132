// Bar charts whose values can be read by pointer, touch, keyboard and screen reader.
import { fill, h } from "./dom.js";
import { day, month, number } from "./format.js";

const RANGES = { "All time": Infinity, "Last 30 days": 30, "Last 90 days": 90, "Last year": 365 };
const DAY_MS = 86_400_000;

function bar(share) {
  const element = h("i");
  element.style.setProperty("--share", share);
  return element;
}

/** Upright bars. `describe` puts a value in words, and `update` takes [label, value] pairs. */
export function columnChart(title, describe, control) {
  const slider = { role: "slider", tabindex: 0, "aria-label": title, "aria-valuemin": 0 };
  const plot = h(".columns", { ...slider, onkeydown, onpointermove, onpointerdown: onpointermove });
  const reading = h("p.reading");
  const axis = h(".axis.meta", { "aria-hidden": "true" });
  const heading = h("header", h("h4", title), h(".spacer"), control);
  let pairs = [];
  let chosen;

  function select(index) {
    const at = Math.max(0, Math.min(index, pairs.length - 1));
    const [label, value] = pairs[at];
    fill(reading, h("span.muted", `${label}: `), describe(value));
    Object.assign(plot, { ariaValueNow: at, ariaValueText: reading.textContent });
    [...plot.children].forEach((column, i) => column.classList.toggle("chosen", i === at));
    return label;
  }

  function onkeydown(event) {
    const at = Number(plot.ariaValueNow);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: Infinity }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    chosen = select(to);
  }

  function onpointermove({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    chosen = select(Math.floor(((clientX - left) / width) * pairs.length));
  }

  function update(latest) {
    pairs = latest;
    const values = pairs.map(([, value]) => value);
    const most = Math.max(...values);
    fill(
      plot,
      values.map((value) => h("div", value > 0 && bar(value / most))),
    );
    fill(
      axis,
      [0, -1].map((i) => h("span", pairs.at(i)[0])),
    );
    plot.ariaValueMax = pairs.length - 1;
    const kept = pairs.findIndex(([label]) => label === chosen);
    select(kept < 0 ? values.lastIndexOf(most) : kept);
  }

  return { element: h(".card.stack", heading, reading, plot, axis), update };
}

/** A column chart over time, with a choice of range. `update` takes values by ISO date. */
export function dayChart(title, describe) {
  const range = h(
    "select.small",
    { "aria-label": `Range of ${title}`, onchange: () => update(byDay) },
    Object.keys(RANGES).map((name) => h("option", name)),
  );
  const chart = columnChart(title, describe, range);
  let byDay = {};

  function update(latest) {
    byDay = latest;
    chart.update(periods(byDay, RANGES[range.value]));
  }

  return { element: chart.element, update };
}

/** Sum the last `most` days by day, or where there are too many for that, by week or month. */
function periods(byDay, most) {
  const iso = (date) => date.toLocaleDateString("sv"); // Swedish dates are ISO 8601.
  const known = [...Object.keys(byDay), iso(new Date())].sort();
  const [first, last] = [known[0], known.at(-1)].map((text) => new Date(`${text}T12:00`));
  const all = Math.max(14, Math.round((last - first) / DAY_MS) + 1);
  const days = most === Infinity ? all : most;
  const sums = new Map();
  let label;
  for (let back = days - 1; back >= 0; back--) {
    const date = new Date(last);
    date.setDate(last.getDate() - back);
    if (days <= 90) label = day(date);
    else if (days > 500) label = month(date);
    else if (!label || date.getDay() === 1) label = `Week of ${day(date)}`;
    sums.set(label, (sums.get(label) ?? 0) + (byDay[iso(date)] ?? 0));
  }
  return [...sums];
}

/** Level bars, from rows of [name, value, note], largest first. */
export function barList(rows) {
  const sorted = rows.toSorted((a, b) => b[1] - a[1]);
  const row = ([name, value, note]) =>
    h(
      "li",
      h("code.clip", { title: name }, name),
      h("span", number(value)),
      h("div", bar(value / sorted[0][1] || 0)),
      note && h(".meta", note),
    );
  return h("ul.bars", sorted.map(row));
}

export const figure = (value, label) => h(".card.figure", h("strong", value), h(".meta", label));
