import { fill, h } from "../lib/dom.js";
import { failed, loading } from "../lib/widgets.js";

const BREATH = 150;

/**
 * The frame around a view, which is `{ name, title, element, refresh(afresh), badge }`.
 * It refreshes the view when it is out of date and in sight, one request at a time.
 */
export function pane(view) {
  const cover = h(".cover", loading());
  const attributes = { id: `pane-${view.name}`, "aria-label": view.title };
  const element = h(
    `section.pane.${view.name}`,
    attributes,
    h("h2.heading", view.title),
    view.element,
    cover,
  );
  let [stale, afresh, running, loaded] = [true, false, false, false];

  async function update() {
    if (running || !stale || (element.hidden && !view.badge)) return;
    const wanted = afresh;
    [stale, afresh, running] = [false, false, true];
    try {
      await view.refresh(wanted);
      cover.hidden = loaded = true;
    } catch (error) {
      afresh ||= wanted;
      // What is shown stays while the server is away. The header says that, and the feed ends it.
      cover.hidden = loaded && error.code === "offline";
      fill(cover, failed(error, invalidate));
    }
    view.element.inert = !cover.hidden;
    await new Promise((resolve) => setTimeout(resolve, BREATH));
    running = false;
    update();
  }

  function invalidate(rewound = false) {
    [stale, afresh] = [true, afresh || rewound];
    setTimeout(update); // Events come in bursts.
  }

  function setVisible(visible) {
    element.hidden = !visible;
    update();
  }

  return { ...view, element, invalidate, setVisible };
}
