import { fill, h, keyed } from "./dom.js";
import { button } from "./widgets.js";

/**
 * Build a list that loads its items from the server one page at a time.
 * `load(next)` fetches a page. An `upward` list has its first item at the bottom.
 * `prepare(items)` may add to or leave out of what is shown.
 */
export function pagedList(options) {
  const { selector, load, key, render, nothing, upward } = options;
  const { more = "Show more", prepare = (items) => items } = options;
  const list = h(`ol${selector}`);
  const edge = h(".edge");
  const display = keyed(list, render);
  const moreButton = button(".quiet", extend, more);
  let items = [];
  let next = null;
  let refreshing = Promise.resolve();

  /** Search hits change places between one request and the next. */
  const unique = (all) => [...new Map(all.map((item) => [key(item), item])).values()];

  function draw() {
    const shown = prepare(items);
    display(upward ? shown.toReversed() : shown);
    const wanted = items.length ? next != null && moreButton : nothing;
    if (edge.firstChild !== wanted) fill(edge, wanted);
  }

  /** Load the next page. Return false if there is none. */
  async function extend() {
    const from = next;
    if (from == null) return false;
    const page = await load(from);
    if (from !== next) return true;
    [items, next] = [unique([...items, ...page.items]), page.next];
    draw();
    return true;
  }

  /** Fetch the first page again. Later pages are kept if they overlap it, unless `reset`. */
  function refresh(reset = false) {
    const run = () => reload(reset);
    return (refreshing = refreshing.then(run, run)); // In order, so that no old answer wins.
  }

  async function reload(reset) {
    const page = await load(null);
    const last = page.next == null || reset ? undefined : key(page.items.at(-1));
    const joint = items.findIndex((item) => key(item) === last);
    if (joint < 0) [items, next] = [page.items, page.next];
    else items = unique([...page.items, ...items.slice(joint + 1)]);
    draw();
  }

  return {
    element: h(".paged", upward ? [edge, list] : [list, edge]),
    refresh,
    extend,
    draw,
    items: () => items,
  };
}
