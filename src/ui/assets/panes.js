// The panes that follow every edit: the DDL, the first rows and the diagram.

/** An element whose content is made anew only when what it is made from has changed. */
class Part {
  #shown = null;

  constructor(element, make) {
    Object.assign(this, { element, make });
  }

  show(...facts) {
    const key = JSON.stringify(facts);
    if (key !== this.#shown) setChildren(this.element, this.make(...facts));
    this.#shown = key;
  }
}

/** A panel that can take the whole window. */
function pane(id, title, controls, body) {
  const enlarge = h("button", { class: "small", "aria-label": `Enlarge ${title}`, title: "Enlarge", "aria-pressed": "false" }, "⤢");
  const panel = h("section", { class: "panel", id, "aria-label": title }, h("header", {}, h("h2", {}, title), controls, enlarge), body);
  enlarge.addEventListener("click", () => (enlarge.ariaPressed = panel.classList.toggle("large")));
  return panel;
}

function toggle(text, title, change) {
  const button = h("button", { class: "small", title, "aria-pressed": "false" }, text);
  button.addEventListener("click", () => change((button.ariaPressed = button.ariaPressed === "false")));
  return button;
}

const scroller = (label, ...children) => h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": label }, children);

const ddl = { text: h("pre"), lines: [], scope: null, table: null };
const ddlPane = pane("ddl", "DDL", [
  h("span", { class: "grow" }),
  toggle("All", "Show all collections", (all_ddl) => look({ all_ddl })),
  copyButton("Copy", () => view.ddl, { class: "small" }),
], scroller("The statements", ddl.text));

/** Marks names and keywords. A line's text stays as it is. */
function ddlLine(text) {
  const parts = text.split(/("(?:[^"]|"")*"|`(?:[^`\\]|``|\\.)*`|(?<=^|[ .(])\[(?:[^\]]|\]\])+\])/);
  const words = (part) => part.split(/\b(CREATE \w+|NOT NULL|PRIMARY KEY)\b/).map((word, at) => (at % 2 ? h("b", {}, word) : word));
  return h("span", { class: "line" }, parts.map((part, at) => (at % 2 ? h("i", {}, part) : words(part))));
}

/**
 * Only the lines between a common start and end are made anew; those that are new are marked and
 * brought into view.
 */
function showDdl() {
  const [before, lines, scope] = [ddl.lines, view.ddl.split(/(?<=\n)/), JSON.stringify([view.target, view.focus.collection, view.focus.all_ddl])];
  let [start, end] = [0, 0];
  while (start < lines.length && lines[start] === before[start]) start++;
  while (start + end < Math.min(lines.length, before.length) && lines.at(-1 - end) === before.at(-1 - end)) end++;
  const [elements, known] = [[...ddl.text.children], new Set(before)];
  const fresh = lines.slice(start, lines.length - end).map(ddlLine);
  const changed = scope === ddl.scope ? fresh.filter((line) => !known.has(line.textContent)) : [];
  if (start < Math.max(lines.length, before.length) || scope !== ddl.scope) {
    for (const line of ddl.text.querySelectorAll(".changed")) line.classList.remove("changed");
  }
  elements.slice(start, before.length - end).forEach((line) => line.remove());
  ddl.text.insertBefore(fill(new DocumentFragment(), {}, fresh), elements[before.length - end] ?? null);
  changed.forEach((line) => line.classList.add("changed"));

  const statements = [...lines.keys()].filter((at) => lines[at].startsWith("CREATE TABLE"));
  const own = ddl.text.children[statements[view.table - (view.focus.all_ddl ? 0 : view.root.index)]];
  const box = ddl.text.parentElement;
  if (changed.length > 0) box.scrollTop = Math.min(changed[0].offsetTop - 10, Math.max(box.scrollTop, changed[0].offsetTop + 50 - box.clientHeight));
  else if (own && (scope !== ddl.scope || view.table !== ddl.table)) box.scrollTop = own === ddl.text.children[statements[0]] ? 0 : own.offsetTop - 10;
  Object.assign(ddl, { lines, scope, table: view.table });
}

const rows = {
  choice: new Part(h("span"), (names, current) => {
    const attributes = { class: "mono", "aria-label": "The table to show", "data-focus": "rows" };
    return select({ ...attributes, onchange: (event) => look({ table: event.target.value }) }, names.map((name) => [name, name]), current);
  }),
  note: h("span", { class: "quiet grow cut" }),
  head: new Part(h("tr"), (columns) => columns.map(({ name, key, sql }) => h("th", { scope: "col", class: key && "key", title: sql }, name))),
  body: new Part(h("tbody"), ({ rows, columns }) => {
    const cell = (text) => (text === null ? h("td", { class: "null" }, "NULL") : h("td", { title: text }, text.replace(/^(.{44}).{2,}/su, "$1…")));
    return Array.from({ length: rows }, (_, row) => h("tr", {}, columns.map((column) => cell(column[row]))));
  }),
  none: h("p", { class: "empty" }),
};
const rowsPane = pane("rows", "First rows", [rows.choice.element, rows.note],
  scroller("The rows", h("table", { class: "mono" }, h("thead", {}, rows.head.element), rows.body.element), rows.none));

function showRows() {
  const { outline, preview } = view;
  const table = outline.tables[view.table];
  const columns = table.columns.slice(0, preview.columns.length);
  const cut = columns.length < table.columns.length ? `, first ${columns.length} of ${grouped(table.columns.length)} columns` : "";
  const documents = `the first ${counted(preview.documents, "document")}`;
  rows.choice.show(outline.tables.filter(({ collection }) => collection === table.collection).map(({ name }) => name), table.name);
  rows.note.textContent = table.role === "overflow" ? `from ${documents}` : counted(table.rows, "row") + cut;
  rows.head.show(columns);
  rows.body.show(preview);
  Object.assign(rows.none, { hidden: preview.rows > 0, textContent: `No rows in ${documents}.` });
}

const drawn = { all: false, scope: null, shown: null, table: null, timer: null };
const diagram = new Diagram((place) => look({ collection: view.outline.tables[place].collection, table: view.outline.tables[place].name }), 0.62);
const diagramPane = pane("diagram", "Diagram", [
  h("span", { class: "grow" }),
  toggle("All", "Show all collections", (all) => ((drawn.all = all), showDiagram())),
  diagram.buttons,
], diagram.element);

/** A large layout takes a while, so it waits until the rest of an answer is on the screen. */
function showDiagram() {
  const scope = drawn.all ? null : view.focus.collection;
  const places = around(view.outline, scope);
  const draw = () => keepingFocus(() => {
    const shown = JSON.stringify([scope, places.map((place) => [place, view.outline.tables[place]]), view.outline.references]);
    if (shown !== drawn.shown) diagram.show(view.outline, scope, scope !== drawn.scope);
    if (shown !== drawn.shown || view.table !== drawn.table) diagram.mark(view.table);
    Object.assign(drawn, { scope, shown, table: view.table });
  });
  clearTimeout(drawn.timer);
  if (places.length > 30) drawn.timer = setTimeout(draw, 150);
  else draw();
}

