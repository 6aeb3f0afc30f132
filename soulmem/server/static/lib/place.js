// Keeps the current soul and view in the URL's fragment, so that reloads and links restore them.

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Update the fragment without rendering the page again. */
export function remember(changes) {
  const entries = Object.entries({ ...place(), ...changes }).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(entries)}`);
}

export const linkTo = (soul) => `#${new URLSearchParams({ soul })}`;

/** Show a soul. With no argument, show the first soul in the store. */
export function go(soul) {
  history.pushState(null, "", soul ? linkTo(soul) : "#");
  dispatchEvent(new Event("hashchange"));
}
