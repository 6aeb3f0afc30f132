// One block: its text, how full it is, an editor, and its history.
import { get, path, put } from "../lib/api.js";
import { dialog } from "../lib/dialog.js";
import { diff } from "../lib/diff.js";
import { fill, form, h } from "../lib/dom.js";
import { number, when } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { pagedList } from "../lib/paged.js";
import { button, empty, iconButton, notice, show } from "../lib/widgets.js";

const POLICIES = { approval: "needs approval", never: "read-only" };

export function blockCard(soul, block) {
  const route = soul.route + path`/blocks/${block.label}`;
  const body = h("div");
  const tags = h(".actions.tags");
  const meter = h(".meter", { role: "meter", "aria-label": `Use of ${block.label}` });
  const used = h("span");
  const editButton = iconButton("edit", `Edit ${block.label}`, () => edit(block.value));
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
  let editing = false;

  function measure(text) {
    const size = [...text].length; // The server counts code points.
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

  function edit(based_on) {
    const input = h(
      "textarea",
      { "aria-label": `Text of ${block.label}`, oninput: () => measure(input.value) },
      based_on,
    );
    const problem = h("div");
    const close = () => {
      editing = editButton.disabled = false;
      read();
      editButton.focus();
    };
    const save = async () => {
      try {
        block = await put(route, { value: input.value, based_on });
        close();
        soul.changed();
      } catch (error) {
        if (error.code !== "conflict") return fill(problem, notice(".bad", error.message));
        const latest = await get(route).catch(() => block);
        const text =
          "The block changed while you were editing, as below. Save again to overwrite that.";
        fill(problem, h(".stack", notice(".warn", text), diff(based_on, latest.value)));
        based_on = latest.value;
      }
    };
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) save();
    });
    const actions = h(
      ".actions",
      h("button.primary.small", "Save"),
      button(".small", close, "Cancel"),
    );
    editing = editButton.disabled = true;
    fill(
      body,
      form(
        ".stack",
        save,
        block.description && h(".meta", block.description),
        input,
        problem,
        actions,
      ),
    );
    input.focus();
  }

  /** Show the block as it is now, but leave an edit in progress alone. */
  function update(latest) {
    const same = body.firstChild && JSON.stringify(latest) === JSON.stringify(block);
    block = latest;
    fill(
      tags,
      [POLICIES[block.edits], block.shared && "shared"].map((text) => text && h("span.tag", text)),
    );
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
