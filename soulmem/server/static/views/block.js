// One block: its text, how full it is, an editor, and its history.
import { get, path, put } from "../lib/api.js";
import { dialog } from "../lib/dialog.js";
import { diff } from "../lib/diff.js";
import { fill, form, h } from "../lib/dom.js";
import { bind, draft } from "../lib/drafts.js";
import { number, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { pagedList } from "../lib/paged.js";
import { button, empty, iconButton, notice, show } from "../lib/widgets.js";

const POLICIES = { approval: "needs approval", never: "read-only" };

export function blockCard(soul, block) {
  const route = soul.route + path`/blocks/${block.label}`;
  const text = draft(soul.id, `block ${block.label}`);
  const basedOn = draft(soul.id, `base of ${block.label}`); // Set only during an edit.
  const body = h("div");
  const tags = h(".actions.tags");
  const meter = h(".meter", { role: "meter", "aria-label": `Use of ${block.label}` });
  const used = h("span");
  const editButton = iconButton("edit", `Edit ${block.label}`, () => edit().focus());
  const tools = [
    iconButton("timeline", `History of ${block.label}`, () => history(route, block.label)),
    editButton,
  ];
  const element = h(
    "article.card.block",
    { "aria-label": block.label },
    h("header", h(".actions.title", h("h4", block.label), tags), soul.developer && tools),
    body,
    h(".use", meter, used),
  );

  function measure(value) {
    const size = [...value].length; // The server counts code points.
    Object.assign(meter, { ariaValueMax: block.limit, ariaValueNow: size });
    meter.style.setProperty("--share", size / block.limit);
    used.textContent = `${number(size)} / ${number(block.limit)}`;
    element.dataset.use = size > block.limit ? "over" : size > block.limit * 0.85 ? "high" : "low";
  }

  function read() {
    const parts = block.value.split(/^(## .*)/m).map((part, i) => (i % 2 ? h("b", part) : part));
    fill(body, block.value ? h("p.text", { dir: "auto" }, parts) : h("p.muted", "Nothing yet."));
    measure(block.value);
  }

  function close() {
    for (const one of [text, basedOn]) one.set(null);
    editButton.disabled = false;
    read();
    editButton.focus();
  }

  function edit() {
    const attributes = { "aria-label": `Text of ${block.label}`, dir: "auto" };
    const input = bind(h("textarea", attributes, block.value), text);
    const problem = h("div");
    const save = async () => {
      try {
        block = await put(route, { value: input.value, based_on: basedOn.get() });
        close();
        soul.changed();
      } catch (error) {
        if (error.code !== "conflict") return fill(problem, notice(".bad", error.message));
        const latest = await get(route).catch(() => block);
        const warning =
          "The block changed while you were editing, as below. Save again to overwrite that.";
        fill(problem, h(".stack", notice(".warn", warning), diff(basedOn.get(), latest.value)));
        basedOn.set(latest.value);
      }
    };
    const actions = h(
      ".actions",
      h("button.primary.small", "Save"),
      button(".small", close, "Cancel"),
    );
    const about = block.description && h(".meta", block.description);
    input.addEventListener("input", () => measure(input.value));
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) input.form.requestSubmit();
    });
    text.set(input.value);
    basedOn.set(basedOn.get() ?? block.value);
    editButton.disabled = true;
    fill(body, form(".stack", save, about, input, problem, actions));
    measure(input.value);
    return input;
  }

  /** Show the block as it is now, but leave an edit in progress alone. */
  function update(latest) {
    const same = body.firstChild && JSON.stringify(latest) === JSON.stringify(block);
    block = latest;
    fill(
      tags,
      [POLICIES[block.edits], block.shared && "shared"].map((tag) => tag && h("span.tag", tag)),
    );
    const editing = soul.developer && basedOn.get() != null;
    if (editing && !body.firstChild) edit();
    if (!editing && !same) read();
    return element;
  }

  return { update };
}

/** One change to a block, with its git commit if there is a mirror. */
export function change({ before, after, commit }, ...heading) {
  const mirrored =
    commit &&
    h("code.commit", { title: `Git commit ${commit}` }, icon("commit"), commit.slice(0, 7));
  const text =
    before || after ? diff(before, after) : h("p.muted", after === null ? "Removed." : "Empty.");
  return [h(".actions", heading, h(".spacer"), mirrored), text];
}

function history(route, label) {
  const entry = (one) => [
    change(one, h("strong", one.author), h("span.meta", `#${one.revision} · `, when(one.time))),
    one.reasoning && h("p.muted.text", one.reasoning),
  ];
  const list = pagedList({
    selector: ".changes",
    load: (before) => get(`${route}/history`, { before, limit: 10 }),
    key: (one) => one.revision,
    render: (one) => h("li.stack", entry(one)),
    nothing: empty("timeline", "No changes", "Each change to this block will be listed here."),
  });
  const holder = h("div");
  dialog(`History of ${label}`, holder);
  show(holder, () => list.refresh().then(() => list.element));
}
