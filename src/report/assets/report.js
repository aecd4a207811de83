// The report: one target's tables at a time, with all that was decided, overflowed or skipped.

const main = h("main");
const collectionName = (place) => qualified(DATA.collections[place].database, DATA.collections[place].name);
const sum = (items, part) => items.reduce((total, item) => total + part(item), 0);
const code = (text) => h("code", {}, text);
let lists = [];

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

function longList(parent, make, items, step) {
  lists.push(new LongList(parent, make, step).show(items));
  return lists.at(-1);
}

/** A panel with a row for each item, or with `none` if there are no items. */
function section(id, title, headings, items, cells, none) {
  const body = h("tbody");
  const row = (item) => h("tr", {}, cells(item).map((cell, at) => h("td", { class: [headings[at]].flat()[1]?.class }, cell)));
  longList(body, row, items, 200);
  return h("section", { class: "panel", id },
    h("header", {}, h("h2", {}, title), items.length > 0 && h("span", { class: "badge" }, grouped(items.length))),
    items.length > 0 ? h("div", { class: "long" }, h("table", {}, tableHead(headings), body)) : h("p", { class: "empty" }, none));
}

const numeric = (text) => [text, { class: "number" }];

function figures(report) {
  const figure = (number, noun, attention) =>
    h("div", { class: attention ? "panel attention" : "panel" }, h("b", {}, grouped(number)), noun + (number === 1 ? "" : "s"));
  const overflow = sum(report.overflow, ([, { values }]) => values);
  return h("div", { class: "figures" },
    figure(DATA.collections.length, "collection"),
    figure(sum(DATA.collections, ({ documents, duplicates }) => documents - duplicates), "document"),
    figure(report.tables.length, "table"),
    figure(sum(report.tables, ({ rows }) => rows), "row"),
    figure(report.references.length, "reference"),
    figure(overflow, "overflow value", overflow > 0),
    h("div", { class: "panel" }, h("b", {}, size(report.bytes)), report.format === "csv" ? "of CSV" : "of Parquet"));
}

function diagramSection(report, goTo) {
  const diagram = new Diagram(goTo, 0.45);
  const scopes = [
    ...(report.tables.length <= MOST_TABLES ? [["all", "All collections"]] : []),
    ...DATA.collections.map((_, place) => [String(place), collectionName(place)]),
  ];
  const draw = () => diagram.show(report, scope.value === "all" ? null : Number(scope.value), true);
  const scope = select({ "aria-label": "What the diagram shows", onchange: draw }, scopes);
  // Its shape follows that of its pane, which must be on the page first.
  queueMicrotask(draw);
  const legend = h("div", { class: "legend grow" }, h("b", { class: "key" }, "key"), h("b", { class: "refers" }, "reference"), "Numbers count rows.");
  return h("section", { class: "panel", id: "diagram" }, h("header", {}, h("h2", {}, "Diagram"), legend, scope, diagram.buttons), diagram.element);
}

function tableCard(report, place, link) {
  const table = report.tables[place];
  const references = report.references.filter(({ from }) => from.place === place);
  const source = [collectionName(table.collection), table.path].filter(Boolean).join(": ");
  const origin = {
    root: ["a row for each document of ", code(source)],
    subdocument: ["a row for each ", code(source)],
    array: ["a row for each element of ", code(source)],
    map: ["a row for each key of ", code(source)],
    more: ["further columns of ", code(source)],
    overflow: ["values of ", code(source), " that fit no column"],
  }[table.role];
  const row = (column) => {
    const nulls = table.rows > 0 ? 1 - column.values / table.rows : 0;
    const targets = references.filter(({ from }) => from.columns.includes(column.name));
    return h("tr", {},
      h("th", { scope: "row" }, code(column.name), column.key && h("span", { class: "badge key" }, "key"),
        targets.map(({ to }) => h("span", { class: "refers" }, "→ ", link(to.place)))),
      h("td", {}, code(column.sql)),
      h("td", { class: "quiet" }, column.path ? code(column.path) : "generated"),
      h("td", {}, (column.from ?? []).map((kind) => [h("span", { class: "kind", "data-kind": kind }, kind), " "])),
      h("td", {}, h("div", { class: "nulls" }, meter(nulls > 0 ? [[nulls]] : []), h("span", { class: nulls > 0 ? "number" : "number quiet" }, percent(nulls)))));
  };
  const headings = [["Column", { style: "width:30%" }], "SQL type", ["Source path", { style: "width:24%" }], "Source types", ["Null", { class: "number", style: "width:130px" }]];
  return h("section", { class: "panel", tabindex: -1 },
    h("header", {}, h("h3", {}, tableName(table)),
      h("span", { class: "quiet grow" }, origin, table.parent != null && [", under ", link(table.parent)]),
      h("span", { class: "number quiet" }, counted(table.rows, "row"))),
    h("table", {}, tableHead(headings), h("tbody", {}, table.columns.map(row))));
}

function leftOut(report) {
  const repeats = DATA.collections.flatMap(({ duplicates }, place) =>
    duplicates > 0 ? [[collectionName(place), `${counted(duplicates, "document")} with the key of an earlier one`]] : []);
  const damage = DATA.input.damaged.map(({ file, places, bytes }) => [file, `${counted(bytes, "damaged byte")} in ${counted(places, "place")}`]);
  const indexes = report.skipped_indexes.map(({ database, collection, name, reason }) => [`${qualified(database, collection)}: index ${name}`, reason]);
  return [...damage, ...repeats, ...DATA.input.skipped.map(({ name, reason }) => [name, reason]), ...indexes];
}

function showTarget(report) {
  lists = [];
  const [all, cards] = [[...report.tables.keys()], h("div", { class: "cards" })];
  const goTo = (place) => {
    search.value = "";
    const card = cardList.show(all).reach(place);
    card.scrollIntoView();
    card.focus();
  };
  const link = (place) => h("a", { href: "#tables", class: "mono", onclick: (event) => (event.preventDefault(), goTo(place)) }, tableName(report.tables[place]));
  const cardList = longList(cards, (place) => tableCard(report, place, link), all, 100);
  const isFound = (table) => matches(tableName(table), search) || table.columns.some(({ name, path }) => matches(`${name}\n${path ?? ""}`, search));
  const search = searchBox("Find a table or column", () => cardList.show(all.filter((place) => isFound(report.tables[place])), true));
  const decisions = [...DATA.collections.flatMap(({ decisions }, place) => decisions.map((one) => [place, one])), ...report.decisions];
  const end = ({ place, columns }) => [link(place), code(`.${columns.join(", ")}`)];
  const orphans = (count) => (count > 0 ? h("span", { class: "badge warning" }, grouped(count)) : "0");

  setChildren(main,
    figures(report),
    DATA.input.notes.map((note) => h("p", { class: "panel empty" }, note)),
    diagramSection(report, goTo),
    section("load", "Load", ["Database", "Command, from the folder of this report", ""], DATA.targets.map(({ title, load }) => [title, load]),
      ([title, load]) => [title, code(load), h("div", { class: "number" }, copyButton("Copy", () => load, { class: "small" }))]),
    section("references", "References", ["From", "To", "Cardinality", numeric("Values"), numeric("Orphans"), "Foreign key"], report.references,
      (one) => [end(one.from), end(one.to), one.cardinality, grouped(one.values), orphans(one.orphans),
        h("span", { class: "quiet" }, one.no_foreign_key ? `none: ${one.no_foreign_key}` : "with --foreign-keys")],
      "No references between collections were found."),
    report.trees.length > 0 && section("trees", "Trees", ["View of ancestors and descendants", "Over"], report.trees,
      ({ view, nodes }) => [code(qualified(nodes.schema, view)), link(nodes.place)]),
    section("overflow", "Overflow", ["Collection", "Path", "Reason", numeric("Values")], report.overflow,
      ([place, { path, reason, values }]) => [code(collectionName(place)), code(path), reason, grouped(values)],
      "Every value fits its column."),
    section("decisions", "Decisions", ["Collection", "Path", "Decision", "To choose otherwise"], decisions.sort(([a], [b]) => a - b),
      ([place, { path, what, otherwise, entry }]) => [code(collectionName(place)), code(path), prose(`It ${what}.`), h("span", { class: "quiet" }, entry ? code(entry) : prose(otherwise ?? ""))],
      "The usual rules covered every field."),
    section("skipped", "Skipped", ["What", "Why"], leftOut(report), ([name, why]) => [code(name), why], "Nothing was skipped."),
    h("div", { id: "tables" }, h("h2", { class: "grow" }, "Tables"), search),
    cards,
    h("p", { class: "quiet" }, `Written by unbson ${DATA.version}. It holds names and counts, and no values from the data.`));
}

const targetChoice = select({ onchange: () => showTarget(DATA.targets[targetChoice.selectedIndex]) }, DATA.targets.map(({ target, title }) => [target, title]));
const sections = ["Diagram", "Load", "References", "Overflow", "Decisions", "Skipped", "Tables"];
document.body.append(
  h("header", { class: "bar" },
    h("h1", {}, h("b", {}, "unbson"), " Conversion report"),
    h("nav", { class: "grow" }, sections.map((name) => h("a", { href: `#${name.toLowerCase()}` }, name))),
    h("label", {}, "Target", targetChoice),
    themeButton()),
  main);
showTarget(DATA.targets[0]);
addEventListener("beforeprint", () => lists.forEach((list) => list.reach(Infinity)));
