import { h } from "./dom.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const MONTH = new Intl.DateTimeFormat(undefined, { month: "short", year: "numeric" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const number = (n) => n.toLocaleString();
export const short = (n) => n.toLocaleString(undefined, n < 100_000 ? {} : { notation: "compact" });
export const dollars = (usd) => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;
export const plural = (n, noun) => (n === 1 ? noun : `${noun}s`);
export const count = (n, noun) => `${number(n)} ${plural(n, noun)}`;
export const percent = (part, whole) => `${whole ? Math.round((100 * part) / whole) : 0}%`;
export const month = (date) => MONTH.format(date);
export const seconds = (s) => (s < 1 ? `${Math.round(s * 1000)} ms` : `${s.toFixed(1)} s`);
export const tokens = (usage) => count(usage.input_tokens + usage.output_tokens, "token");

/** A date, with the year unless it is this one. */
export const day = (date) =>
  (date.getFullYear() === new Date().getFullYear() ? DAY : DATE).format(date);

/** JSON on one line if it is short. */
export function json(value) {
  const spread = JSON.stringify(value, null, 2);
  const line = spread.replace(/\n\s*/g, " ");
  return line.length <= 48 ? line : spread;
}

/** A time of day, with the date unless it is today. */
export function when(iso) {
  const date = new Date(iso);
  const today = date.toDateString() === new Date().toDateString();
  const text = today ? CLOCK.format(date) : `${day(date)}, ${CLOCK.format(date)}`;
  return h("time", { datetime: iso, title: FULL.format(date) }, text);
}
