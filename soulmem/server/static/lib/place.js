// Where the page is, kept in the URL's fragment so that a reload or a link comes back to it.

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Change the fragment, and nothing else. */
export function remember(changes) {
  const entries = Object.entries({ ...place(), ...changes }).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(entries)}`);
}

export const linkTo = (soul) => `#${new URLSearchParams({ soul })}`;

/** Build the page anew for a soul, or with none, for the first that there is. */
export function go(soul) {
  history.pushState(null, "", soul ? linkTo(soul) : "#");
  dispatchEvent(new Event("hashchange"));
}
