// Shows Markdown that the server has parsed. A node is text, or `{ tag, children, ... }`.
import { h } from "./dom.js";
import { copyButton } from "./widgets.js";

export function markdown(node) {
  if (typeof node === "string") return node;
  const { tag, children = [], href, start, align, language } = node;
  const link = href && { href, target: "_blank", rel: "noopener noreferrer", title: href };
  const dir = ["p", "ul", "ol", "blockquote"].includes(tag) && "auto";
  const element = h(tag, { ...link, start, dir, "data-align": align }, children.map(markdown));
  if (tag === "table") return h(".wide", { tabindex: 0 }, element);
  if (tag !== "pre") return element;
  element.tabIndex = 0; // It may scroll sideways.
  const copy = copyButton("Copy the code", () => element.textContent);
  return h("figure.code", h("figcaption", h("span.clip", language), copy), element);
}
