// The header and navigation around each page's <main>, and the commands that every page has.
(() => {
  const { h, icon, command } = App;
  const main = document.querySelector("main");
  const destinations = App.pages.filter((page) => page.icon);
  const modifier = /Mac|iPhone|iPad/.test(navigator.userAgent) ? "⌘" : "Ctrl";

  function link(page) {
    const isCurrent = page.id === document.body.dataset.page;
    const attributes = { href: page.href, "aria-current": isCurrent ? "page" : null };
    return h("a", attributes, icon(page.icon), page.title);
  }

  const brand = h(
    "div",
    { class: "shell-brand" },
    h("span", { class: "shell-mark" }, icon(App.mark)),
    h("span", null, App.title),
  );
  const hasNavigation = App.pages.length > 1 || App.navigation === "sidebar";
  const tools = h(
    "div",
    { class: "shell-tools" },
    h(
      "button",
      { class: "button shell-search", onclick: App.openPalette },
      icon("search"),
      h("span", null, "Commands"),
      h("kbd", { "aria-hidden": true }, `${modifier} K`),
    ),
    h(
      "button",
      { class: "button ghost square", "aria-label": "Switch theme", onclick: App.toggleTheme },
      icon("moon"),
    ),
  );

  main.id ||= "content";
  document.body.dataset.navigation = App.navigation;
  document.body.prepend(
    h(
      "header",
      { class: "shell-header" },
      h("a", { class: "shell-skip button", href: `#${main.id}` }, "Skip to content"),
      brand,
      hasNavigation && h("nav", { "aria-label": "Pages" }, destinations.map(link)),
      tools,
    ),
  );

  // By now the page has added its own commands, which belong at the top.
  document.addEventListener("DOMContentLoaded", () => {
    for (const page of destinations.filter(({ id }) => id !== document.body.dataset.page)) {
      const run = () => location.assign(page.href);
      command({ title: `Go to ${page.title}`, icon: page.icon, run });
    }
    command({ title: "Switch theme", icon: "moon", run: App.toggleTheme });
    if (Object.keys(App.store).length > 0) {
      command({ title: "Download data", icon: "download", run: App.storage.downloadData });
    }
  });
})();
