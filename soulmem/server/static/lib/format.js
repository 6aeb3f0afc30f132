import { h } from "./dom.js";

const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const number = (n) => n.toLocaleString();
export const plural = (n, noun) => (n === 1 ? noun : `${noun}s`);
export const count = (n, noun) => `${number(n)} ${plural(n, noun)}`;
export const day = (date) => DAY.format(date);
export const seconds = (s) => (s < 1 ? `${Math.round(s * 1000)} ms` : `${s.toFixed(1)} s`);
export const tokens = (usage) => count(usage.input_tokens + usage.output_tokens, "token");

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
