// Builds elements. A string child is always text, and nothing here can parse markup.

/** `h("p.note", { title: "Hi", onclick }, "text", node)`. False and null are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...rest);
}

/** Replace an element's children. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Make a container's children these nodes. Those that stay are not moved, so they keep focus. */
export function arrange(container, nodes) {
  const wanted = new Set(nodes);
  for (const child of [...container.children]) if (!wanted.has(child)) child.remove();
  let next = container.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else container.insertBefore(node, next);
  }
}

/** Return a function that shows items in a container, rendering only those that have changed. */
export function keyed(container, render) {
  let known = new Map();
  return (items) => {
    const focused = document.activeElement;
    const pairs = items.map((item) => [JSON.stringify(item), item]);
    known = new Map(pairs.map(([key, item]) => [key, known.get(key) ?? render(item)]));
    arrange(container, [...known.values()]);
    if (!focused.isConnected && focused.dataset.draft) resumeTyping(container, focused);
  };
}

/** Give the focus and the caret of a removed field to the one that now shows its draft. */
function resumeTyping(container, { dataset, selectionStart, selectionEnd }) {
  const field = container.querySelector(`[data-draft="${CSS.escape(dataset.draft)}"]`);
  field?.focus();
  field?.setSelectionRange(selectionStart, selectionEnd);
}

/** Build a form that calls `submit` instead of loading another page, one call at a time. */
export function form(selector, submit, ...children) {
  const onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await submit();
    } finally {
      element.ariaBusy = null;
    }
  };
  const element = h(`form${selector}`, { onsubmit }, ...children);
  return element;
}
