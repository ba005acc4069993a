import { faults, servePage } from "../reference-support.ts";

faults("names-as-markup", "undo-appends");

const markup = `
<title>Packing list</title>
<form novalidate>
  <label>Item <input id="item"></label>
  <label>Quantity <input id="quantity" type="number" value="1"></label>
  <button>Add</button>
</form>
<p role="alert"></p>
<p role="status" aria-label="Progress"></p>
<label><input id="hide" type="checkbox"> Hide packed</label>
<ul aria-label="Items"></ul>
<button id="undo">Undo</button>
<template><li><label><input type="checkbox"><span></span></label> <small></small> <button>Remove</button></li></template>`;

servePage(markup, (fault, find) => {
  type Thing = { name: string; quantity: number; packed: boolean };
  const things: Thing[] = JSON.parse(localStorage.getItem("things") ?? "[]");
  let removed: { thing: Thing; index: number } | undefined;

  function row(thing: Thing) {
    const item = find("template").content.cloneNode(true);
    find("span", item)[fault === "names-as-markup" ? "innerHTML" : "textContent"] = thing.name;
    find("small", item).textContent = `×${thing.quantity}`;
    find("input", item).checked = thing.packed;
    find("button", item).ariaLabel = `Remove ${thing.name}`;
    on(find("input", item), "change", () => (thing.packed = !thing.packed));
    on(find("button", item), "click", () => {
      removed = { thing, index: things.indexOf(thing) };
      things.splice(removed.index, 1);
    });
    return item;
  }

  function render() {
    localStorage.setItem("things", JSON.stringify(things));
    const [packed, all] = [things.filter((thing) => thing.packed), things].map((some) =>
      some.reduce((total, thing) => total + thing.quantity, 0),
    );
    find("[role=status]").textContent = all > 0 ? `${packed} of ${all} packed` : "Nothing to pack";
    find("ul").replaceChildren(...things.filter((thing) => !(thing.packed && find("#hide").checked)).map(row));
    find("#undo").hidden = !removed;
  }

  function on(target: EventTarget, type: string, change: (event: Event) => void) {
    target.addEventListener(type, change);
    target.addEventListener(type, render);
  }

  on(find("form"), "submit", (event) => {
    event.preventDefault();
    const [name, quantity] = [find("#item").value.trim(), Number(find("#quantity").value)];
    const fits = Number.isInteger(quantity) && quantity >= 1 && quantity <= 99;
    find("[role=alert]").textContent = !name ? "Enter an item" : fits ? "" : "Quantity must be 1 to 99";
    if (!name || !fits) return;
    const same = things.find((thing) => thing.name.toLowerCase() === name.toLowerCase());
    if (same) Object.assign(same, { quantity: Math.min(99, same.quantity + quantity), packed: false });
    else things.push({ name, quantity, packed: false });
    removed = undefined;
    find("form").reset();
    find("#item").focus();
  });
  on(find("#undo"), "click", () => {
    if (removed) things.splice(fault === "undo-appends" ? things.length : removed.index, 0, removed.thing);
    removed = undefined;
  });
  find("#hide").addEventListener("change", render);
  render();
});
