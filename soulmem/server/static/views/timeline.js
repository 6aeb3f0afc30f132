// Lists every revision and each turn that failed, newest first. Each expands to show its steps.
import { get } from "../lib/api.js";
import { form, h } from "../lib/dom.js";
import { tokens, when } from "../lib/format.js";
import { pagedList } from "../lib/paged.js";
import { empty, lazyDetails } from "../lib/widgets.js";
import { failureDetail, openRevision, revisionDetail } from "./revision.js";

const LONG = 50;
const HEADLINES = {
  approve: () => "A proposal was approved",
  blueprint: () => "The blueprint changed",
  call: () => "A tool call was decided",
  created: () => "The soul was created",
  edit: () => "A block was edited",
  fork: ({ parent }) => `Forked from #${parent}`,
  import: () => "Chats were imported",
  job: ({ process }) => (process ? `The job ${process} ran` : "Facts or notes were logged"),
  reject: () => "A proposal was rejected",
  rewind: ({ parent }) => `Rewound to #${parent}`,
  saved: () => "A working memory was saved",
  subprocess: ({ process }) => `The subprocess ${process} ran`,
  timer: () => "A timer fired",
  zone: () => "The time zone was set",
};

export function timeline(soul) {
  let failures = [];
  const list = pagedList({
    selector: ".revisions",
    load: (before) => get(`${soul.route}/history`, { before }),
    key: (revision) => revision.number,
    prepare: (revisions) => withFailures(revisions, failures),
    render: (one) => (one.number == null ? failedEntry(one) : entry(soul, one)),
    nothing: empty("timeline", "No turns yet", "Each turn will be listed here, with its steps."),
    more: "Show older",
  });
  const label = "Go to revision";
  const wanted = h("input", {
    type: "number",
    min: 0,
    required: true,
    placeholder: label,
    "aria-label": label,
  });
  const jump = form(".jump", () => openRevision(soul, wanted.valueAsNumber), wanted);

  async function refresh(reset) {
    failures = (await get(`${soul.route}/failures`)).items;
    await list.refresh(reset);
    jump.hidden = list.items()[0].number < LONG;
  }

  const element = h(".scroller.stack", jump, list.element);
  return { name: "timeline", title: "Timeline", element, refresh };
}

/** Put each failure that left no revision before the first revision that is older than it. */
function withFailures(revisions, failures) {
  const isRevision = (failure) =>
    revisions.some(
      ({ error, time }) =>
        error === failure.error && Math.abs(new Date(time) - new Date(failure.time)) < 1000,
    );
  const rest = failures.filter((failure) => !isRevision(failure));
  return revisions.flatMap((revision) => {
    const newer = rest.filter(({ time }) => new Date(time) >= new Date(revision.time));
    return [...rest.splice(0, newer.length), revision];
  });
}

const headline = (text, time) =>
  h(".actions.tight", h("p.clip.headline", text), h(".meta", when(time)));

function failedEntry(failure) {
  const { kind, heard, time } = failure;
  const summary = [
    headline(heard || `A ${kind}`, time),
    h(".meta", kind, h("span.tag.bad", "failed")),
  ];
  return h(
    "li",
    { "data-kind": "failure" },
    lazyDetails("", summary, () => failureDetail(failure)),
  );
}

function entry(soul, revision) {
  const { number, kind, live, time, process, heard, said, usage, error, interrupted } = revision;
  const summary = [
    headline((kind !== "import" && heard) || HEADLINES[kind]?.(revision) || "A turn", time),
    said && kind !== "import" && h("p.clip.muted", said),
    h(
      ".meta",
      [`#${number}`, kind === "turn" && process, usage.calls > 0 && tokens(usage)]
        .filter(Boolean)
        .join(" · "),
      error && h("span.tag.bad", "failed"),
      interrupted && h("span.tag", "stopped"),
      !live && h("span.tag", "taken back"),
    ),
  ];
  return h(
    "li",
    { "data-kind": kind, "data-live": String(live) },
    lazyDetails("", summary, () => revisionDetail(soul, number)),
  );
}
