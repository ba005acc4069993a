// Light and dark. It runs before the first paint, so that a saved choice never flashes.
(() => {
  const KEY = "theme";
  const root = document.documentElement;

  function apply(theme) {
    if (theme === "light" || theme === "dark") root.dataset.theme = theme;
  }

  function isDark() {
    const scheme = getComputedStyle(root).colorScheme;
    if (scheme === "light" || scheme === "dark") return scheme === "dark";
    return matchMedia("(prefers-color-scheme: dark)").matches;
  }

  App.toggleTheme = () => {
    apply(isDark() ? "light" : "dark");
    try {
      localStorage.setItem(KEY, root.dataset.theme);
    } catch {
      // Storage is blocked or full, so the choice lasts until the page is left.
    }
  };

  addEventListener("storage", (event) => {
    if (event.key === KEY) apply(event.newValue);
  });
  try {
    apply(localStorage.getItem(KEY));
  } catch {
    // Storage is blocked, so the default theme stays.
  }
})();
