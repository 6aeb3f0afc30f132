// Keeps what a user has typed, and not yet sent, across reloads and changes of soul or view.
// It is in sessionStorage, so it goes when the tab is closed.

const PREFIX = `soulmem draft ${location.pathname}`;
const prefixOf = (soulId) => `${PREFIX} ${JSON.stringify(soulId ?? null)} `;

/** One stored JSON value of a soul. Setting it to null removes it. */
export function draft(soulId, name) {
  const key = prefixOf(soulId) + name;
  let value = JSON.parse(sessionStorage.getItem(key));
  function set(latest) {
    value = latest;
    try {
      if (value == null) sessionStorage.removeItem(key);
      else sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      sessionStorage.removeItem(key); // The storage is full. The value lasts until a reload.
    }
  }
  return { key, get: () => value, set };
}

/** Make a field start from a draft, and save to it as the user types. */
export function bind(field, saved) {
  field.value = saved.get() ?? field.value;
  field.dataset.draft = saved.key;
  field.addEventListener("input", () => saved.set(field.value));
  return field;
}

/** Remove the drafts of one soul, or with no id, of all. */
export function dropDrafts(soulId) {
  const prefix = soulId == null ? `${PREFIX} ` : prefixOf(soulId);
  for (const key of Object.keys(sessionStorage))
    if (key.startsWith(prefix)) sessionStorage.removeItem(key);
}
