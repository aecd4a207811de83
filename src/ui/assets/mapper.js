// The Schema Mapper's frame: the collections, the fields of one, and drawing each answer.

const optionList = (label, op, options) =>
  h("label", {}, label, choiceList({ "data-focus": op }, options, null, op, (value) => ({ [op]: value })));

/** What holds wherever a field has no choice of its own. */
const defaults = {
  nested: optionList("Nested values", "nested", [["auto", "Automatic"], ["tables", "Child tables"], ["flatten", "Flattened"], ["json", "JSON"], ["native", "Lists and structs"]]),
  case: optionList("Names", "case", [["snake", "snake_case"], ["upper", "UPPER_CASE"], ["preserve", "As they are"]]),
};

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
const fieldSearch = searchBox("Find a field  /", () => look({ search: fieldSearch.value }));
const fieldTitle = new Part(h("div", { class: "title grow" }), (root, name, documents) => [
  h("h2", { class: "cut" }, name),
  h("span", { class: "quiet", "aria-hidden": "true" }, "→"),
  tableBox(root),
  keyBoxes(root),
  h("span", { class: "quiet cut" }, counted(documents, "document")),
]);
const fieldRemarks = h("div", { class: "remarks" });
const MOST_FOUND_COLLECTIONS = 12;

const isAtItsField = ({ path, collection }) => collection === view.focus.collection && view.fields.some((field) => field.path === path);

/** Says when the search finds nothing here, and leads to the other collections where it does. */
function searchRemark() {
  const others = view.collections.flatMap((item, place) => (item.found > 0 && place !== view.focus.collection ? [{ ...item, place }] : []));
  const link = ({ database, name, found, place }) =>
    [" ", button(`${qualified(database, name)} (${grouped(found)})`, null, () => look({ collection: place, table: "" }), { class: "small" })];
  const isHere = view.fields.length > 0;
  if (others.length === 0) return !isHere && h("p", { class: "empty" }, `No field of any collection matches “${view.focus.search.trim()}”.`);
  return h("p", { class: "found quiet" }, isHere ? "Also found in" : "No field of this collection matches. Found in",
    others.slice(0, MOST_FOUND_COLLECTIONS).map(link),
    others.length > MOST_FOUND_COLLECTIONS && ` and ${grouped(others.length - MOST_FOUND_COLLECTIONS)} more`);
}

function showFields(fromTop) {
  const { root, types } = view;
  const { database, name, documents } = view.collections[view.focus.collection];
  fieldTitle.show(root, qualified(database, name), documents);
  const notes = Map.groupBy(view.decisions, ({ path }) => path);
  const notesOf = (path) => (notes.get(path) ?? []).map(({ what }) => what);
  const flat = view.focus.search.trim() !== "";
  setChildren(fieldRemarks,
    view.problems.map((problem) => message({ ...problem, text: [problem.path, problem.text].filter(Boolean).join(": ") })),
    notesOf("").map(decision),
    flat ? searchRemark() : view.fields.length === 0 && h("p", { class: "empty" }, "This collection has no fields."));
  const refusalOf = (path) => refusal?.path === path && isAtItsField(refusal) && refusal.text;
  fieldList.show(view.fields.map((field) => ({ field, types, flat, refusal: refusalOf(field.path), notes: notesOf(field.path) })), fromTop);
  if (fromTop) fieldTable.parentElement.scrollTop = 0;
}

/** What the list of fields was last drawn for. */
let listed = null;

function render(answer) {
  const listing = JSON.stringify([view.focus.collection, view.focus.search]);
  if (answer.acted) refusal = answer.refusal;
  showToolbar();
  for (const [name, label] of Object.entries(defaults)) setChoice(label.control, view[name]);
  keepingFocus(() => {
    showCollections();
    showFields(listing !== listed);
    if (answer.acted) resetControls();
    showRows();
  });
  listed = listing;
  showStatus();
  showDdl();
  showDiagram();
}

/**
 * Up and down go to the same kind of control in the next row. A list of choices keeps them, unless
 * with Ctrl.
 */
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
  const hasOwnUndo = isTyping(box) || (box.matches("[type=search]") && box.value !== "");
  const shortcut = (event.ctrlKey || event.metaKey) && event.key.toLowerCase();
  if (shortcut === "s") save();
  else if (shortcut === "z" && !hasOwnUndo) send(event.shiftKey ? "redo" : "undo");
  else if (shortcut === "y" && !hasOwnUndo) send("redo");
  else if (event.key === "/" && !box.matches("input:not([type=checkbox])")) fieldSearch.focus();
  else return event.key === "Escape" && document.querySelector(".large > header > :last-child")?.click();
  event.preventDefault();
}

/** The rows and the diagram follow the field that is being worked on. */
function follow({ target }) {
  const table = target.closest("[data-table]")?.dataset.table;
  if (table !== undefined && table !== view.outline.tables[view.table].name) look({ table });
}

/**
 * Only controls of the same sort count, so that the arrow keys never land on a list, and go on to
 * change it.
 */
function sameColumn(control) {
  const fromEnd = control.closest("tr").cells.length - control.closest("td, th").cellIndex;
  return `tr > :nth-last-child(${fromEnd}) ${control.localName}:enabled`;
}

document.body.append(
  h("header", { class: "bar" }, h("h1", {}, h("b", {}, "unbson"), " Schema Mapper"), Object.values(toolbar)),
  ...DATA.notes.map((note) => h("p", { class: "message" }, prose(`About the input: ${note}`))),
  banners,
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
