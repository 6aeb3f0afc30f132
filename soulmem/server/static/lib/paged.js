import { fill, h, keyed } from "./dom.js";
import { button } from "./widgets.js";

/**
 * Build a list that loads its items from the server one page at a time.
 * `load(next)` fetches a page. An `upward` list has its first item at the bottom.
 */
export function pagedList({ selector, load, key, render, nothing, more = "Show more", upward }) {
  const list = h(`ol${selector}`);
  const edge = h(".edge");
  const display = keyed(list, render);
  const moreButton = button(".quiet", extend, more);
  let items = [];
  let next = null;

  function draw() {
    display(upward ? items.toReversed() : items);
    const wanted = items.length ? next != null && moreButton : nothing;
    if (edge.firstChild !== wanted) fill(edge, wanted);
  }

  async function extend() {
    const from = next;
    const page = await load(from);
    if (from !== next) return;
    [items, next] = [[...items, ...page.items], page.next];
    draw();
  }

  /** Fetch the first page again. Later pages are kept if they overlap it, unless `reset`. */
  async function refresh(reset = false) {
    const page = await load(null);
    const last = page.next == null || reset ? undefined : key(page.items.at(-1));
    const joint = items.findIndex((item) => key(item) === last);
    if (joint < 0) [items, next] = [page.items, page.next];
    else items = [...page.items, ...items.slice(joint + 1)];
    draw();
  }

  return {
    element: h(".paged", upward ? [edge, list] : [list, edge]),
    refresh,
    items: () => items,
  };
}
