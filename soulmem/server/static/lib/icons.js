const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  activity: "M5 20v-7M12 20V5M19 20V9",
  alert: `${circle(12, 12, 9)}M12 7.5v5M12 16v.2`,
  chat: "M6 4h12a3 3 0 0 1 3 3v7a3 3 0 0 1-3 3h-7l-5 4v-4a3 3 0 0 1-3-3V7a3 3 0 0 1 3-3z",
  check: "M5 12.5l4.5 4.5L19 7.5",
  chevron: "M7 10l5 5 5-5",
  close: "M6 6l12 12M18 6L6 18",
  commit: `${circle(12, 12, 3.5)}M3 12h5.5M15.5 12H21`,
  copy: "M11 9h7a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-7a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM5 15a2 2 0 0 1-1-2V6a2 2 0 0 1 2-2h7a2 2 0 0 1 2 1",
  down: "M12 5v14M6 13l6 6 6-6",
  edit: "M4 20l1-4.5L16 4.5l3.5 3.5L8.5 19zM14 6.5l3.5 3.5",
  fork: `${circle(7, 5, 2)}${circle(17, 7, 2)}${circle(7, 19, 2)}M7 7v10M17 9c0 5-10 2-10 8`,
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 2.5h5L16 13h5",
  key: `${circle(8, 15, 4)}M11 12l8-8M16 7l3 3`,
  knows: "M9.5 21h5M9 17.5h6v-1.2c0-1.8 3.5-3 3.5-6.8a6.5 6.5 0 0 0-13 0c0 3.8 3.5 5 3.5 6.8z",
  mind: "M12 3l9 5-9 5-9-5zM3 12.5l9 5 9-5M3 16.5l9 5 9-5",
  more: `${circle(5, 12, 1)}${circle(12, 12, 1)}${circle(19, 12, 1)}`,
  next: "M10 7l5 5-5 5",
  previous: "M14 7l-5 5 5 5",
  regenerate: "M20 4v5h-5M19.5 9A8 8 0 1 0 20 14",
  search: `${circle(11, 11, 6.5)}M16 16l4.5 4.5`,
  send: "M12 19V5M6 11l6-6 6 6",
  stop: "M7 7h10v10H7z",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z",
  timeline: `${circle(12, 12, 9)}M12 7v5l3.5 2`,
  tool: "M14 4a5 5 0 0 0-4 6.5L4 17a2.1 2.1 0 0 0 3 3l6.5-6A5 5 0 0 0 20 8l-3.5 3L13 7.5z",
  undo: "M8 5L4 9l4 4M4 9h10.5a5 5 0 0 1 0 10H9",
  upload: "M12 15V4M7 9l5-5 5 5M4 15v5h16v-5",
  usage: "M4.5 19a9 9 0 1 1 15 0zM12 14l4-5",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("icon");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
