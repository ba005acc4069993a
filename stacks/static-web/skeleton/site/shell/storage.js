// Lists of rows in localStorage. Damaged text is set aside, never overwritten, and what cannot be
// written stays in memory, where it can be downloaded, until a later write succeeds.
(() => {
  const { banner, download } = App;
  /** Apps that are opened from disk, or served by one host, share their storage. */
  const PREFIX = `${App.name}:`;

  /** Text by key, in the order in which it must be written. */
  const unsaved = new Map();
  let unsavedBanner;

  function saved() {
    try {
      return localStorage;
    } catch {
      // The browser blocks storage. The first write tells the user.
      return {};
    }
  }

  function flush() {
    try {
      for (const [key, text] of unsaved) {
        localStorage.setItem(key, text);
        unsaved.delete(key);
      }
      unsavedBanner?.remove();
      unsavedBanner = undefined;
    } catch {
      unsavedBanner ??= banner(
        "This browser's storage is full or blocked, so changes last only while this page is open.",
        { label: "Download data", run: downloadData },
      );
    }
  }

  function parse(text) {
    try {
      return JSON.parse(text);
    } catch {
      return text;
    }
  }

  /** The rows that `isSound` accepts. */
  function read(name, isSound) {
    const key = PREFIX + name;
    const text = unsaved.get(key) ?? saved()[key] ?? "[]";
    const value = parse(text);
    const rows = Array.isArray(value) ? value.filter(isSound) : [];
    if (!Array.isArray(value) || rows.length < value.length) {
      // Queued first, so the original is replaced only once its copy is safe.
      unsaved.set(`${key}:damaged:${Date.now()}`, text);
      write(name, rows);
      banner("Some saved data could not be read. A copy of it has been kept.", {
        label: "Download the copy",
        run: downloadData,
      });
    }
    return rows;
  }

  function write(name, rows) {
    unsaved.set(PREFIX + name, JSON.stringify(rows));
    flush();
  }

  function onChangeInOtherTab(listener) {
    addEventListener("storage", ({ key }) => {
      if (key === null || key.startsWith(PREFIX)) listener();
    });
    // A page that the Back button restores has missed its events.
    addEventListener("pageshow", ({ persisted }) => {
      if (persisted) listener();
    });
  }

  function downloadData() {
    const entries = [...Object.entries(saved()), ...unsaved]
      .filter(([key]) => key.startsWith(PREFIX))
      .map(([key, text]) => [key.slice(PREFIX.length), parse(text)]);
    const json = JSON.stringify(Object.fromEntries(entries), null, 2);
    download(`${App.name}.json`, json, "application/json");
  }

  addEventListener("beforeunload", (event) => {
    flush();
    if (unsaved.size > 0) event.preventDefault();
  });

  App.storage = { read, write, onChangeInOtherTab, downloadData };
})();
