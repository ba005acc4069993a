// The command palette, and the shortcuts of the commands in it.
(() => {
  const { h, icon, render } = App;

  const commands = [];
  let matches = [];
  let selected = 0;

  const search = h("input", {
    role: "combobox",
    "aria-label": "Search commands",
    "aria-controls": "shell-commands",
    "aria-expanded": true,
    placeholder: "Type a command…",
    autocomplete: "off",
    oninput: () => select(0),
    onkeydown: steer,
  });
  const list = h("div", { id: "shell-commands", role: "listbox", "aria-label": "Commands" });
  const nothing = h("p", { class: "muted" }, "No command matches.");
  const palette = h(
    "dialog",
    {
      class: "shell-palette",
      "aria-label": "Command palette",
      onclick: ({ target }) => target === palette && palette.close(),
    },
    h("div", { class: "shell-palette-search" }, icon("search"), search, h("kbd", null, "Esc")),
    list,
    nothing,
  );
  document.body.append(palette);

  function select(index) {
    const words = search.value.toLowerCase().split(" ");
    matches = commands.filter(({ title }) =>
      words.every((word) => title.toLowerCase().includes(word)),
    );
    selected = matches.length > 0 ? (index + matches.length) % matches.length : 0;
    render(list, matches.map(option));
    nothing.hidden = matches.length > 0;
    search.setAttribute("aria-activedescendant", list.children[selected]?.id ?? "");
    list.children[selected]?.scrollIntoView({ block: "nearest" });
  }

  function option(command, index) {
    return h(
      "div",
      {
        id: `shell-command-${index}`,
        role: "option",
        "aria-selected": index === selected,
        onclick: () => choose(command),
      },
      icon(command.icon ?? "arrow-right"),
      h("span", null, command.title),
      command.key && h("kbd", { "aria-hidden": true }, command.key.toUpperCase()),
    );
  }

  function steer(event) {
    if (event.key === "ArrowDown") select(selected + 1);
    else if (event.key === "ArrowUp") select(selected - 1);
    else if (event.key === "Enter" && matches[selected]) choose(matches[selected]);
    else return;
    event.preventDefault();
  }

  function choose(command) {
    palette.close();
    command.run();
  }

  function openPalette() {
    search.value = "";
    palette.showModal();
    select(0);
  }

  function shortcut(event) {
    const key = event.key?.toLowerCase();
    if (event.ctrlKey || event.metaKey) {
      if (key !== "k") return undefined;
      return palette.open ? () => palette.close() : openPalette;
    }
    const isTyping =
      event.target.isContentEditable ||
      event.target.matches("input:not([type=checkbox], [type=radio]), textarea, select");
    const pressesControl = [" ", "enter"].includes(key) && event.target !== document.body;
    if (isTyping || pressesControl || event.altKey || document.querySelector(":modal")) {
      return undefined;
    }
    return commands.find((command) => command.key && command.key.toLowerCase() === key)?.run;
  }

  document.addEventListener("keydown", (event) => {
    const run = !event.defaultPrevented && shortcut(event);
    if (!run) return;
    event.preventDefault();
    run();
  });

  /** Lists `{ title, run, icon?, key? }` in the palette. `key` runs it when nobody is typing. */
  function command(entry) {
    commands.push(entry);
  }

  Object.assign(App, { command, openPalette });
})();
