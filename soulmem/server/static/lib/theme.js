// Light or dark: the system's choice, until the user makes one.
const KEY = "soulmem theme";
const root = document.documentElement;

root.style.colorScheme = localStorage.getItem(KEY) ?? "";

export function toggleTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const wanted = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
  root.style.colorScheme = wanted === system ? "" : wanted;
  localStorage.setItem(KEY, root.style.colorScheme);
}
