import { h } from "./dom.js";
import { count } from "./format.js";

const CONTEXT = 2;
const MOST_CELLS = 1_000_000;

/** A coloured diff by lines. In a line that was rewritten, the words that changed are marked. */
export function diff(before, after) {
  const lines = (text) => (text ? text.split("\n") : []);
  const rows = compare(lines(before), lines(after));
  const near = (i) =>
    rows.slice(Math.max(0, i - CONTEXT), i + CONTEXT + 1).some(([k]) => k !== "same");
  const shown = [];
  let skipped = 0;
  const gap = () => skipped > 0 && h(".gap", count(skipped, "unchanged line"));
  rows.forEach(([kind], i) => {
    if (!near(i)) return skipped++;
    shown.push(gap(), h(kind === "same" ? ".line" : `${kind}.line`, words(rows, i)));
    skipped = 0;
  });
  return h(".diff", shown, gap());
}

function words(rows, i) {
  const [kind, text] = rows[i];
  const first = kind === "del" ? i : i - 1;
  const kinds = [-1, 0, 1, 2].map((step) => rows[first + step]?.[0]);
  if (kinds[0] === "del" || kinds[1] !== "del" || kinds[2] !== "ins" || kinds[3] === "ins")
    return text;
  const [old, fresh] = [first, first + 1].map((n) => rows[n][1].match(/\S+\s*|\s+/g) ?? []);
  const compared = compare(old, fresh);
  if (!compared.some(([k]) => k === "same")) return text;
  return compared.map(([k, word]) => (k === "same" ? word : k === kind && h("mark", word)));
}

/** Two lists as rows of ["same" | "del" | "ins", item], by their longest common subsequence. */
function compare(a, b) {
  const tag = (kind, items) => items.map((item) => [kind, item]);
  let [head, tail] = [0, 0];
  const most = Math.min(a.length, b.length);
  while (head < most && a[head] === b[head]) head++;
  while (tail < most - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [x, y] = [a, b].map((items) => items.slice(head, items.length - tail));
  const rows = tag("same", a.slice(0, head));
  let [i, j] = [0, 0];
  if (x.length * y.length <= MOST_CELLS) {
    const common = Array.from({ length: x.length + 1 }, () => new Uint16Array(y.length + 1));
    for (let m = x.length - 1; m >= 0; m--) {
      for (let n = y.length - 1; n >= 0; n--) {
        common[m][n] =
          x[m] === y[n] ? common[m + 1][n + 1] + 1 : Math.max(common[m + 1][n], common[m][n + 1]);
      }
    }
    while (i < x.length && j < y.length) {
      if (x[i] === y[j]) (rows.push(["same", x[i++]]), j++);
      else if (common[i + 1][j] >= common[i][j + 1]) rows.push(["del", x[i++]]);
      else rows.push(["ins", y[j++]]);
    }
  }
  return rows.concat(
    tag("del", x.slice(i)),
    tag("ins", y.slice(j)),
    tag("same", a.slice(a.length - tail)),
  );
}
