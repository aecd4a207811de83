// Building elements, and spelling numbers. Text only ever becomes text nodes, never markup.

/** Sets attributes, and listeners for the names that start with `on`. False and null leave one out. */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child !== false && child != null) element.append(child);
  return element;
}

const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function setChildren(element, ...children) {
  element.replaceChildren();
  return fill(element, {}, children);
}

const NUMBERS = new Intl.NumberFormat("en-US");
const grouped = (number) => NUMBERS.format(number);
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const qualified = (outer, name) => (outer == null ? name : `${outer}.${name}`);
const tableName = (table) => qualified(table.schema, table.name);
const matches = (text, search) => text.toLowerCase().includes(search.value.trim().toLowerCase());
const code = (text) => h("code", {}, text);

/** A message, with the names that it has in backticks as code. */
const prose = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? code(part) : part));

/** Never rounds to none or all. */
function percent(fraction) {
  if (fraction > 0 && fraction < 0.01) return "<1%";
  if (fraction < 1 && fraction > 0.99) return ">99%";
  return `${Math.round(100 * fraction)}%`;
}

/** `parts` are a fraction of the whole each, with a kind of value for its colour. */
const meter = (parts) =>
  h("div", { class: "meter" },
    parts.map(([part, kind]) => h("i", { "data-kind": kind, style: `width:${100 * part}%` })));

/** `options` are a value and a text each. */
const optionsOf = (options, current) =>
  options.map(([value, text]) => h("option", { value, selected: value === current }, text));
const select = (attributes, options, current) => h("select", attributes, optionsOf(options, current));

const searchBox = (label, oninput) => h("input", { type: "search", placeholder: label, "aria-label": label, oninput });

/** A heading is its text, or its text and attributes. */
function tableHead(headings) {
  const cell = ([text, attributes]) => h("th", { scope: "col", ...attributes }, text);
  return h("thead", {}, h("tr", {}, headings.map((heading) => cell([heading].flat()))));
}

function themeButton() {
  const root = document.documentElement;
  const onclick = () => {
    const dark = root.dataset.theme
      ? root.dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
  };
  return h("button", { onclick, title: "Light or dark", "aria-label": "Light or dark" }, "◐");
}

/** Copies what `text` gives or promises, unless that is null, and says for a moment how it went. */
function copyButton(label, text, attributes = {}) {
  const button = h("button", attributes, label);
  button.addEventListener("click", async () => {
    const wanted = await text();
    const isCopied = wanted !== null && (await navigator.clipboard?.writeText(wanted).then(() => true, () => false));
    button.style.minWidth = `${button.offsetWidth}px`;
    button.textContent = isCopied ? "Copied" : "Not copied";
    setTimeout(() => (button.textContent = label), isCopied ? 1200 : 3000);
  });
  return button;
}

/**
 * A list that makes elements only as they come near the screen, and keeps those whose items have not changed.
 * So its cost follows what is seen, and an edit leaves the other elements, and the focus in them, alone.
 */
class LongList {
  #items = [];
  #elements = new Map();
  #end = new IntersectionObserver((seen) => seen.some((one) => one.isIntersecting) && this.#more());

  /** What `parent` holds already stays before the items. */
  constructor(parent, make, step = 60) {
    Object.assign(this, { parent, make, step, shown: step, fixed: parent.children.length });
  }

  show(items, fromTop = false) {
    if (fromTop) this.shown = this.step;
    this.#items = items;
    const elements = new Map();
    for (const item of items.slice(0, this.shown)) {
      const key = JSON.stringify(item);
      elements.set(key, this.#elements.get(key) ?? this.make(item));
    }
    for (const [key, element] of this.#elements) if (!elements.has(key)) element.remove();
    let next = this.parent.children[this.fixed] ?? null;
    for (const element of elements.values()) {
      if (element === next) next = next.nextSibling;
      else this.parent.insertBefore(element, next);
    }
    this.#elements = elements;
    this.#end.disconnect();
    if (items.length > this.shown) {
      [...elements.values()].slice(-this.step / 2).forEach((one) => this.#end.observe(one));
    }
    return this;
  }

  /** The element of the item at this place. */
  reach(place) {
    this.shown = Math.max(this.shown, place + this.step);
    this.show(this.#items);
    return this.parent.children[this.fixed + place];
  }

  #more() {
    this.shown += this.step;
    this.show(this.#items);
  }
}

