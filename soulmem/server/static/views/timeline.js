// Lists every revision, newest first. Each expands to show its steps.
import { get } from "../lib/api.js";
import { form, h } from "../lib/dom.js";
import { tokens, when } from "../lib/format.js";
import { pagedList } from "../lib/paged.js";
import { empty } from "../lib/widgets.js";
import { openRevision, showRevision } from "./revision.js";

const LONG = 50;
const HEADLINES = {
  approve: () => "A proposal was approved",
  blueprint: () => "The blueprint changed",
  created: () => "The soul was created",
  edit: () => "A block was edited",
  fork: ({ parent }) => `Forked from #${parent}`,
  job: ({ process }) => (process ? `The job ${process} ran` : "Facts or notes were logged"),
  reject: () => "A proposal was rejected",
  rewind: ({ parent }) => `Rewound to #${parent}`,
  saved: () => "A working memory was saved",
  subprocess: ({ process }) => `The subprocess ${process} ran`,
  timer: () => "A timer fired",
};

export function timeline(soul) {
  const list = pagedList({
    selector: ".revisions",
    load: (before) => get(`${soul.route}/history`, { before }),
    key: (revision) => revision.number,
    render: (revision) => entry(soul, revision),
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
    await list.refresh(reset);
    jump.hidden = list.items()[0].number < LONG;
  }

  const element = h(".scroller.stack", jump, list.element);
  return { name: "timeline", title: "Timeline", element, refresh };
}

function entry(soul, revision) {
  const { number, kind, live, time, process, heard, said, usage, error } = revision;
  const body = h("div");
  const summary = h(
    "summary",
    h(
      ".actions.tight",
      h("p.clip.headline", heard || HEADLINES[kind]?.(revision) || "A turn"),
      h(".meta", when(time)),
    ),
    said && h("p.clip.muted", said),
    h(
      ".meta",
      [`#${number}`, kind === "turn" && process, usage.calls > 0 && tokens(usage)]
        .filter(Boolean)
        .join(" · "),
      error && h("span.tag.bad", "failed"),
      !live && h("span.tag", "taken back"),
    ),
  );
  const ontoggle = () => body.firstChild || showRevision(body, soul, number);
  return h(
    "li",
    { "data-kind": kind, "data-live": String(live) },
    h("details", { ontoggle }, summary, body),
  );
}
