// The mind as it is now: process, state, timers, blocks and jobs. An end user sees only blocks.
import { get, path, post } from "../lib/api.js";
import { arrange, fill, h, keyed } from "../lib/dom.js";
import { count, json, when } from "../lib/format.js";
import { button, empty, facts, notice, toast } from "../lib/widgets.js";
import { blockCard } from "./block.js";

export function mind(soul) {
  const now = h("div");
  const blocks = h(".stack");
  const jobs = h("ul.rows");
  const showJobs = keyed(jobs, (job) => jobRow(soul, job));
  const jobsPart = h(".stack", { hidden: true }, h("h3.label", "Jobs"), jobs);
  const none = empty("mind", "No blocks", `${soul.name} keeps no notes in view.`);
  const cards = new Map();

  async function withLastRun(job) {
    const query = { type: "memory.note.audit", tag: `job:${job.name}`, limit: 1 };
    return { ...job, last: (await get(`${soul.route}/events`, query)).items[0] };
  }

  async function refresh() {
    const routes = [
      `${soul.route}/blocks`,
      ...(soul.developer ? [`${soul.route}/mind`, "jobs"] : []),
    ];
    const [held, state, listed] = await Promise.all(routes.map((route) => get(route)));
    const shown = held.items.map((block) => {
      if (!cards.has(block.label)) cards.set(block.label, blockCard(soul, block));
      return cards.get(block.label).update(block);
    });
    arrange(blocks, shown.length ? shown : [none]);
    if (!soul.developer) return;
    fill(now, summary(state));
    showJobs(await Promise.all(listed.items.map(withLastRun)));
    jobsPart.hidden = !listed.items.length;
  }

  const parts = soul.developer ? [now, h("h3.label", "Blocks"), blocks, jobsPart] : blocks;
  const title = soul.developer ? "Mind" : "Memory";
  return { name: "mind", title, element: h(".scroller.stack", { tabindex: 0 }, parts), refresh };
}

const fields = (object) =>
  Object.entries(object).map(([name, value]) =>
    h("pre", h("span.muted", `${name}: `), json(value)),
  );

function summary({ process, previous_process, state, data, timers, turns, records }) {
  const from = previous_process && h("span.muted", ` from ${previous_process}`);
  const timer = ({ key, process, due }) =>
    h(
      "div",
      h("code", key),
      key !== process && ` runs ${process}`,
      h("span.muted", " due ", when(due)),
    );
  return h(
    ".card",
    facts({
      Process: process
        ? [h("span.tag.accent", process), from]
        : h("span.muted", "None has run yet"),
      State: Object.keys(state ?? {}).length > 0 && fields(state),
      Data: Object.keys(data).length > 0 && fields(data),
      Timers: timers.length ? timers.map(timer) : h("span.muted", "None"),
      Context: `${count(records, "record")}, ${count(turns, "turn")}`,
    }),
  );
}

function jobRow(soul, { name, description, due, last }) {
  const run = async () => {
    const { failed } = await post(path`jobs/${name}/run`, { souls: [soul.id] });
    if (!Object.keys(failed).length) toast(`Ran ${name} on this soul.`);
    soul.changed();
  };
  const schedule = h(".meta", due ? ["Next ", when(due)] : "Runs by hand");
  const error = last?.data.error;
  if (last && !error) schedule.append(" · last ran ", when(last.time));
  return h(
    "li.job",
    h("div", h("code", { title: description }, name), schedule),
    button(".small", run, "Run now"),
    error && notice(".bad", "Its last run failed, ", when(last.time), h("pre", error)),
  );
}
