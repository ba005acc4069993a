// A collection for each of the app's entities, as `App.store.<collection>`.
(() => {
  const { storage } = App;
  const listeners = new Set();

  const IS_TYPE = {
    string: (value) => typeof value === "string",
    number: Number.isFinite,
    integer: Number.isInteger,
    boolean: (value) => typeof value === "boolean",
    null: (value) => value === null,
    array: Array.isArray,
    object: (value) => typeof value === "object" && value !== null && !Array.isArray(value),
  };

  /** Where a value is not of its schema's type, if anywhere. Limits are the forms' to enforce. */
  function mismatch(schema, value, path) {
    const choices = "const" in schema ? [schema.const] : schema.enum;
    const fits =
      (!schema.type || IS_TYPE[schema.type](value)) &&
      (!choices || choices.includes(value)) &&
      (!schema.anyOf || schema.anyOf.some((branch) => !mismatch(branch, value, path)));
    if (!fits) return `${path} is ${JSON.stringify(value)}, which is not ${JSON.stringify(schema)}`;

    const parts = schema.items
      ? value.map((item, index) => [schema.items, item, `${path}[${index}]`])
      : Object.entries(schema.properties ?? {})
          .filter(([key]) => value[key] !== undefined || schema.required?.includes(key))
          .map(([key, field]) => [field, value[key], `${path}.${key}`]);
    return parts.map((part) => mismatch(...part)).find(Boolean);
  }

  /** `crypto.randomUUID` is missing on plain HTTP. */
  function newId() {
    const digit = () => crypto.getRandomValues(new Uint8Array(1))[0] % 16;
    return "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replaceAll("x", () => digit().toString(16));
  }

  function notify() {
    for (const listener of listeners) listener();
  }

  function collection({ key: name, schema }) {
    const fields = Object.entries(schema.properties);
    // A row that an older version saved lacks the fields that have been added since.
    const startsNull = (key, field) => schema.required.includes(key) && !mismatch(field, null, key);
    const defaults = Object.fromEntries(
      fields.map(([key, field]) => [key, startsNull(key, field) ? null : field.default]),
    );
    const stamp = (key) =>
      schema.properties[key]?.format === "date-time" ? { [key]: new Date() } : {};
    /** A row as it will be read back: dates are text, and what is undefined takes its default. */
    const complete = (row) => asJson({ ...defaults, ...asJson(row) });

    const all = () =>
      storage.read(name, (row) => !mismatch(schema, complete(row), name)).map(complete);
    const get = (id) => all().find((row) => row.id === id);

    function replace(rows) {
      const completed = rows.map(complete);
      const problem = mismatch({ items: schema }, completed, name);
      if (problem) throw new TypeError(problem);
      storage.write(name, completed);
      notify();
    }

    function add(values) {
      const row = complete({
        id: newId(),
        ...stamp("createdAt"),
        ...stamp("updatedAt"),
        ...values,
      });
      replace([...all().filter(({ id }) => id !== row.id), row]);
      return row;
    }

    function update(id, changes) {
      const change = (row) => ({ ...row, ...stamp("updatedAt"), ...changes });
      replace(all().map((row) => (row.id === id ? change(row) : row)));
      return get(id);
    }

    /** Gives a function that puts the rows back where they were. */
    function remove(...ids) {
      const before = all();
      replace(before.filter((row) => !ids.includes(row.id)));
      return () => {
        const rows = all();
        for (const [index, row] of before.entries()) {
          const isMissing = ids.includes(row.id) && !rows.some(({ id }) => id === row.id);
          if (isMissing) rows.splice(index, 0, row);
        }
        replace(rows);
      };
    }

    return { all, get, add, update, remove, replace };
  }

  function asJson(value) {
    return JSON.parse(JSON.stringify(value));
  }

  storage.onChangeInOtherTab(notify);

  App.store = Object.fromEntries(
    Object.entries(App.collections).map(([name, stored]) => [name, collection(stored)]),
  );

  /** Calls `listener` now, and after each change to the store, in this tab or another. */
  App.watch = (listener) => {
    listeners.add(listener);
    listener();
  };
})();
