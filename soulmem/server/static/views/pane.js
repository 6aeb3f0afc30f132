import { fill, h } from "../lib/dom.js";
import { failed, loading } from "../lib/widgets.js";

const MIN_INTERVAL_MS = 150;

/**
 * Wrap a view in a pane. A view is `{ name, title, element, refresh(reset) }`, and may have a
 * `badge` and a shorter title for its `tab`.
 * The pane refreshes it when it is out of date and visible, one request at a time.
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
  let [stale, reset, running, loaded] = [true, false, false, false];

  async function update() {
    if (running || !stale || (element.hidden && !view.badge)) return;
    const wanted = reset;
    [stale, reset, running] = [false, false, true];
    try {
      await view.refresh(wanted);
      cover.hidden = loaded = true;
    } catch (error) {
      reset ||= wanted;
      // While offline, keep the old content. The feed triggers a refresh when it reconnects.
      cover.hidden = loaded && error.code === "offline";
      fill(cover, failed(error, invalidate));
    }
    view.element.inert = !cover.hidden;
    await new Promise((resolve) => setTimeout(resolve, MIN_INTERVAL_MS));
    running = false;
    update();
  }

  function invalidate(rewound = false) {
    [stale, reset] = [true, reset || rewound];
    setTimeout(update); // A burst of events causes one refresh.
  }

  function setVisible(visible) {
    element.hidden = !visible;
    update();
  }

  return { ...view, element, invalidate, setVisible };
}
