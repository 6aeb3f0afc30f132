// Brings a chat export into a soul, from a file that is dropped on the page or picked.
import { path, request } from "../lib/api.js";
import { ask } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { go } from "../lib/place.js";
import { empty, toast } from "../lib/widgets.js";
import { withZone } from "../lib/zone.js";

export function pickExport(soul) {
  const input = h("input", { type: "file", onchange: () => confirmImport(soul, input.files[0]) });
  input.click();
}

/** Return the overlay that shows while a file is dragged over the page, and import what drops. */
export function dropZone(soul) {
  const hint = empty("upload", "Drop a chat export", `${soul.name} will remember its messages.`);
  const overlay = h(".drop", { hidden: true, ondragleave: () => (overlay.hidden = true) }, hint);
  function onDrag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    overlay.hidden = event.type === "drop";
    if (event.type === "drop") confirmImport(soul, event.dataTransfer.files[0]);
  }
  for (const type of ["dragover", "drop"]) addEventListener(type, onDrag, { signal: soul.signal });
  return overlay;
}

function confirmImport(soul, file) {
  if (!file) return;
  ask({
    title: `Import “${file.name}”?`,
    text: "Its messages join the soul's past with their own dates, to be searched and recalled. No model is called. A new id makes a new soul.",
    field: "Into the soul",
    value: soul.id ?? "imported",
    verb: "Import",
    act: async (id) => {
      const send = (zone) =>
        request("POST", path`souls/${id}/chats`, { query: { zone }, body: file });
      const { format, messages, added } = await (await withZone(send)).json();
      const known = messages > added ? ` ${messages - added} were there already.` : "";
      toast(`Added ${count(added, "message")} from ${format}.${known}`);
      go(id);
    },
  });
}
