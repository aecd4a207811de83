// The Schema Mapper's frame: the toolbar, the collections, and drawing each answer.

const button = (text, title, onclick, attributes = {}) => h("button", { title, onclick, ...attributes }, text);
const choice = (label, options, change) => h("label", {}, label, select({ onchange: (event) => change(event.target.value) }, options));

/** A text that is being typed is committed first. */
function save() {
  const box = document.activeElement;
  box.blur();
  box.focus();
  send("save");
}

const toolbar = {
  target: choice("Target", DATA.targets, (target) => send({ target })),
  status: h("span", { class: "status grow quiet", role: "status" }),
  undo: button("Undo", "Ctrl+Z", () => send("undo")),
  redo: button("Redo", "Ctrl+Shift+Z", () => send("redo")),
  export: h("a", { class: "button", href: `schema.sql${location.search}`, download: "schema.sql" }, "Export DDL"),
  command: copyButton("Copy command", () => view.command),
  save: button("Save mapping", "Ctrl+S", save, { class: "primary" }),
  theme: themeButton(),
};
/** What holds wherever a field has no choice of its own. */
const defaults = {
  nested: choice("Nested values", [["auto", "Automatic"], ["tables", "Child tables"], ["flatten", "Flattened"], ["json", "JSON"], ["native", "Native"]], (nested) => edit("nested", { nested })),
  case: choice("Names", [["snake", "snake_case"], ["upper", "UPPER_CASE"], ["preserve", "As they are"]], (name) => edit("case", { case: name })),
};
const banner = h("p", { class: "message error", role: "alert", hidden: true });

function showAlert(text) {
  banner.hidden = !text;
  banner.textContent = text;
}

function collectionItem({ place, database, heading, name, documents, tables, edited, errors, warnings, current }) {
  const badge = (count, kind) => count > 0 && h("span", { class: `badge ${kind}`, title: counted(count, kind) }, grouped(count));
  const attributes = { "aria-current": current && "true", "data-focus": `collection ${place}`, tabindex: current ? 0 : -1 };
  return h("li", {},
    heading && h("h3", { class: "cut" }, database),
    button([
      h("span", { class: "name" }, h("span", { class: edited ? "cut edited" : "cut" }, name), badge(errors, "error"), badge(warnings, "warning")),
      h("small", { class: "quiet cut" }, `${counted(documents, "doc")} · ${counted(tables, "table")}`),
    ], qualified(database, name), () => look({ collection: place, table: "" }), attributes));
}

const collectionList = new LongList(h("ul"), collectionItem);
const collectionSearch = searchBox("Find a collection", () => showCollections());

function showCollections() {
  const all = view.collections.map((item, place) => ({ ...item, place, current: place === view.focus.collection }));
  const found = all.filter(({ database, name }) => matches(qualified(database, name), collectionSearch));
  collectionList.show(found.map((item, at) => ({ ...item, heading: item.database !== null && item.database !== found[at - 1]?.database })));
}

const fieldColumns = h("colgroup", {}, FIELD_HEADINGS.map(([, { class: name }]) => h("col", { class: name })));
const fieldTable = h("table", { "aria-label": "Field Mapping Table" }, fieldColumns, tableHead(FIELD_HEADINGS));
const fieldList = new LongList(fieldTable, fieldRow, 40);
const fieldSearch = searchBox("Find a field  /", () => showFields(true));
const fieldTitle = new Part(h("div", { class: "title grow" }), (root, name, documents) => [
  h("h2", { class: "cut" }, name),
  h("span", { class: "quiet", "aria-hidden": "true" }, "→"),
  tableBox(root),
  keyBoxes(root),
  h("span", { class: "quiet cut" }, counted(documents, "document")),
]);
const fieldRemarks = h("div", { class: "remarks" });
const shown = { collection: null, refusal: null };

function showFields(fromTop) {
  const { root, types } = view;
  const { database, name, documents } = view.collections[view.focus.collection];
  fieldTitle.show(root, qualified(database, name), documents);
  const notes = Map.groupBy(view.decisions, ({ path }) => path);
  const notesOf = (path) => (notes.get(path) ?? []).map(({ what }) => what);
  const refusalOf = (path) => shown.refusal?.path === path && shown.refusal.text;
  setChildren(fieldRemarks,
    refusalOf("") && message({ fatal: true, text: refusalOf("") }),
    view.problems.map((problem) => message({ ...problem, text: [problem.path, problem.text].filter(Boolean).join(": ") })),
    notesOf("").map(decision),
    view.fields.length === 0 && h("p", { class: "empty" }, "This collection has no fields."));

  const flat = fieldSearch.value.trim() !== "";
  const names = ({ path, columns, tables }) => [path, ...[...columns, ...tables].map(({ name }) => name)].join("\n");
  const found = flat ? view.fields.filter((field) => matches(names(field), fieldSearch)) : view.fields;
  fieldList.show(found.map((field) => ({ field, types, flat, refusal: refusalOf(field.path), notes: notesOf(field.path) })), fromTop);
  if (fromTop) fieldTable.parentElement.scrollTop = 0;
}

/** Runs `draw`, and then gives the focus, with any text that was being typed, to the same control. */
function keepingFocus(draw) {
  const before = document.activeElement;
  const { value, selectionStart, selectionEnd } = before;
  const isTyping = before.matches("input.text") && value !== before.defaultValue && value !== before.dataset.sent;
  // Taking a box off the page would commit its text.
  if (isTyping) before.dataset.redrawing = "";
  draw();
  delete before.dataset.redrawing;
  if (before.isConnected || !before.dataset.focus) return;
  const after = document.querySelector(`[data-focus="${CSS.escape(before.dataset.focus)}"]`);
  after?.focus({ preventScroll: true });
  if (!after?.matches("input.text") || !before.matches("input.text")) return;
  if (isTyping) after.value = value;
  after.setSelectionRange(selectionStart, selectionEnd);
}

/** After an action, controls show what the server says, whether or not it took what they were set to. */
function resetControls() {
  for (const control of document.querySelectorAll("#fields :is(select, input:not([type=search]))")) {
    if (control.matches("select")) control.value = control.querySelector("[selected]").value;
    else if (control.type === "checkbox") control.checked = control.defaultChecked;
    else if (control.value === control.dataset.sent) control.value = control.defaultValue;
    delete control.dataset.sent;
  }
}

/** `outcome` is null unless the view answers an action; its text is the refusal, if there was one. */
function render(outcome) {
  const moved = shown.collection !== view.focus.collection;
  if (moved) fieldSearch.value = "";
  if (outcome || moved) shown.refusal = outcome?.text ? outcome : null;
  shown.collection = view.focus.collection;
  showAlert(shown.refusal?.path == null ? shown.refusal?.text : null);

  for (const [name, label] of Object.entries({ target: toolbar.target, ...defaults })) label.control.value = view[name];
  toolbar.undo.ariaDisabled = !view.can_undo;
  toolbar.redo.ariaDisabled = !view.can_redo;
  toolbar.command.title = view.command;
  const errors = view.collections.reduce((sum, collection) => sum + collection.errors, 0);
  setChildren(toolbar.status,
    errors > 0 && h("span", { class: "badge error" }, `${counted(errors, "error")}: convert would fail`),
    view.checking && h("span", { class: "badge" }, "checking the data…"),
    h("span", { class: "cut", title: view.file }, `${view.file}: ${view.saved ? "saved" : "not saved"}`));

  keepingFocus(() => {
    showCollections();
    showFields(moved);
    if (outcome) resetControls();
    showRows();
  });
  showDdl();
  showDiagram();
}

/** Up and down go to the same kind of control in the next row. A list of choices keeps them, unless with Ctrl. */
function moveAmong(selector) {
  return (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || (event.target.matches("select") && !event.ctrlKey)) return;
    const controls = [...event.currentTarget.querySelectorAll(selector(event.target))];
    controls[controls.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  };
}

function onKey(event) {
  const box = event.target;
  const isTyping = box.matches("input:not([type=checkbox])") && box.value !== box.defaultValue;
  const shortcut = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if (shortcut === "s") save();
  else if (shortcut === "z" && !isTyping) send(event.shiftKey ? "redo" : "undo");
  else if (shortcut === "y" && !isTyping) send("redo");
  else if (event.key === "/" && !box.matches("input:not([type=checkbox])")) fieldSearch.focus();
  else return event.key === "Escape" && document.querySelector(".large > header > :last-child")?.click();
  event.preventDefault();
}

/** The rows and the diagram follow the field that is being worked on. */
function follow({ target }) {
  const table = target.closest("[data-table]")?.dataset.table;
  if (table !== undefined && table !== view.outline.tables[view.table].name) look({ table });
}

const sameColumn = (control) => `tr > :nth-last-child(${control.closest("tr")?.cells.length - control.closest("td, th")?.cellIndex}) :is(input, select, button):enabled`;
document.body.append(
  h("header", { class: "bar" }, h("h1", {}, h("b", {}, "unbson"), " Schema Mapper"), Object.values(toolbar)),
  banner,
  h("main", {},
    h("nav", { class: "panel", "aria-label": "Collections", onkeydown: moveAmong(() => "input, button") },
      h("header", {}, collectionSearch), collectionList.parent, h("footer", {}, Object.values(defaults))),
    h("section", { class: "panel", id: "fields", "aria-label": "Fields", onfocusin: follow, onclick: follow },
      h("header", {}, fieldTitle.element, fieldSearch),
      h("div", { class: "scroll" }, fieldRemarks, fieldTable)),
    rowsPane, ddlPane, diagramPane));
fieldTable.addEventListener("keydown", moveAmong(sameColumn));
addEventListener("keydown", onKey);
send();
