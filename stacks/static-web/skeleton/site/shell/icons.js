// Line icons on a 24-unit grid. They are decoration: a control still needs a name of its own.
(() => {
  const circle = (x, y, r) =>
    `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
  const box = (x, y, width, height) =>
    `M${x + 2} ${y}h${width - 4}q2 0 2 2v${height - 4}q0 2-2 2h${4 - width}q-2 0-2-2v${4 - height}q0-2 2-2`;
  const RING = circle(12, 12, 9);

  const PATHS = {
    alert: "M12 4l9 16H3zM12 10.5v4M12 17.2v.1",
    "arrow-down": "M12 5v14M6 13l6 6 6-6",
    "arrow-left": "M19 12H5M11 6l-6 6 6 6",
    "arrow-right": "M5 12h14M13 6l6 6-6 6",
    "arrow-up": "M12 19V5M6 11l6-6 6 6",
    bell: "M4.5 17h15L18 14v-4a6 6 0 0 0-12 0v4zM10 20.5h4",
    book: "M12 7Q8.5 4 3 5v13q5.5-1 9 2q3.5-3 9-2V5q-5.5-1-9 2v13",
    bookmark: "M6 4h12v17l-6-4.5L6 21z",
    calendar: `${box(4, 5, 16, 16)}M4 10.5h16M8.5 3v4M15.5 3v4`,
    chart: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
    check: "M5 12.5l4.5 4.5L19 7",
    "check-circle": `${RING}M8 12.5l3 3 5-6`,
    "chevron-down": "M6 9l6 6 6-6",
    "chevron-left": "M15 6l-6 6 6 6",
    "chevron-right": "M9 6l6 6-6 6",
    "chevron-up": "M6 15l6-6 6 6",
    circle: circle(12, 12, 7),
    clock: `${RING}M12 7v5l3.5 2`,
    copy: `${box(9, 9, 12, 12)}M5 15q-2 0-2-2V5q0-2 2-2h8q2 0 2 2`,
    download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M4 20h16",
    edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
    file: "M6 3h8l5 5v13H6zM14 3v5h5",
    filter: "M4 7h16M7 12h10M10 17h4",
    flag: "M5 21V4h14l-3 4.5 3 4.5H5",
    folder: "M3 5h6l2.5 3H21v11H3z",
    grid: box(4, 4, 6, 6) + box(14, 4, 6, 6) + box(4, 14, 6, 6) + box(14, 14, 6, 6),
    grip: [6, 12, 18].map((y) => circle(9, y, 0.5) + circle(15, y, 0.5)).join(""),
    heart: "M12 20l-7.3-7.4A4.7 4.7 0 0 1 12 6.8a4.7 4.7 0 0 1 7.3 5.8z",
    home: "M4 10.5L12 4l8 6.5V20h-5.5v-6h-5v6H4z",
    inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 2.5h5L16 13h5",
    info: `${RING}M12 11v5M12 8v.1`,
    list: "M9 6h11M9 12h11M9 18h11M4.5 6h.1M4.5 12h.1M4.5 18h.1",
    minus: "M5 12h14",
    moon: "M10 3.5A8.7 8.7 0 1 0 20.5 14 7.6 7.6 0 0 1 10 3.5z",
    pause: "M8.5 5v14M15.5 5v14",
    play: "M7 4.5l12 7.5-12 7.5z",
    plus: "M12 5v14M5 12h14",
    search: `${circle(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
    settings: `M4 7h8M18 7h2M4 17h2M12 17h8${circle(15, 7, 3)}${circle(9, 17, 3)}`,
    sparkles: "M10 5q1 7 8 8q-7 1-8 8q-1-7-8-8q7-1 8-8M19 3v4M17 5h4",
    star: "M12 3.5l2.7 5.7 6.1.8-4.5 4.3 1.2 6.1-5.5-3-5.5 3 1.2-6.1L3.2 10l6.1-.8z",
    tag: `M3.5 3.5H12l9 9-8.5 8.5-9-9z${circle(8, 8, 0.5)}`,
    target: RING + circle(12, 12, 5) + circle(12, 12, 1),
    trash: "M4 7h16M9.5 7V4h5v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
    undo: "M8 5L4 9l4 4M4 9h11a5 5 0 0 1 0 10h-5",
    upload: "M12 16V5M7.5 9L12 4.5 16.5 9M4 20h16",
    user: `${circle(12, 8, 4)}M4.5 21a7.5 6 0 0 1 15 0`,
    wallet: `${box(3, 6, 18, 14)}M21 11h-4a2 2 0 0 0 0 4h4M6 6l10-3v3`,
    x: "M6 6l12 12M18 6L6 18",
    zap: "M13.5 3L5 13.5h6L10.5 21 19 10.5h-6z",
  };

  /** An unknown name such as "list-checks" takes a word that is known, or else a circle. */
  App.icon = (name) => {
    const known = [name, ...name.split("-")].find((word) => Object.hasOwn(PATHS, word));
    return App.svg(
      "svg",
      { class: "icon", viewBox: "0 0 24 24", "aria-hidden": true },
      App.svg("path", { d: PATHS[known ?? "circle"] }),
    );
  };

  for (const element of document.querySelectorAll("[data-icon]")) {
    element.prepend(App.icon(element.dataset.icon));
  }
})();
