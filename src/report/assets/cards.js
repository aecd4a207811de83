// A card for each table, and the search among them.

/** A child's key starts with its parent's, column for column. */
function joinOf(table, parent) {
  const keys = parent.columns.filter(({ key }) => key);
  const conditions = keys.map(({ key }, at) => `c.${table.columns[at].key} = p.${key}`);
  return `SELECT * FROM ${parent.quoted} AS p\nJOIN ${table.quoted} AS c ON ${conditions.join(" AND ")};`;
}

function originOf(table) {
  const source = code([collectionName(table.collection), table.path].filter(Boolean).join(": "));
  const { union } = RUN.collections[table.collection];
  if (table.tree) return ["a row for each node of ", source, ", at every depth"];
  return {
    root: ["a row for each document of ", source, union && [", joined from the databases ", code(union)]],
    subdocument: ["a row for each ", source],
    array: ["a row for each element of ", source],
    map: ["a row for each key of ", source],
    more: ["further columns of ", source],
    overflow: ["values of ", source, " that fit no column"],
  }[table.role];
}

const COLUMN_HEADINGS = [
  ["Column", { style: "width:26%" }], "SQL type", ["Source", { style: "width:30%" }], "Source types",
  ["Null", { class: "number", style: "width:130px" }],
];

/** `found` has the places of the columns that the search has found. */
function tableCard({ tables, references }, { place, found }) {
  const [table, parent] = [tables[place], tables[tables[place].parent]];
  const own = references.filter(({ from }) => from.place === place);
  const row = (column, at) => {
    const nulls = table.rows > 0 ? 1 - (table.values[at] ?? 0) / table.rows : 0;
    const targets = own.filter(({ from }) => from.columns.includes(column.name));
    return h("tr", { class: found.includes(at) && "found" },
      h("th", { scope: "row" }, code(column.name), column.key && h("span", { class: "badge key" }, "key"),
        targets.map(({ to }) => [" ", h("span", { class: "refers" }, "→\u00a0", tableLink(tables[to.place]))])),
      h("td", {}, code(column.sql)),
      h("td", { class: "quiet" },
        column.path && code(column.path), column.path && column.holds && ": ", prose(column.holds ?? "")),
      h("td", {}, (column.from ?? []).map((kind) => [h("span", { class: "kind", "data-kind": kind }, kind), " "])),
      h("td", {}, h("div", { class: "nulls" }, meter(nulls > 0 ? [[nulls]] : []),
        h("span", { class: nulls > 0 ? "number" : "number quiet" }, percent(nulls)))));
  };
  const join = parent && joinOf(table, parent);
  return h("section", { class: "panel", tabindex: -1, "data-name": tableName(table) },
    h("header", {}, h("h3", {}, tableName(table)),
      h("span", { class: "quiet origin" }, originOf(table), parent && [", under ", tableLink(parent)]),
      h("span", { class: "number quiet" }, counted(table.rows, "row"))),
    h("table", {}, tableHead(COLUMN_HEADINGS), h("tbody", {}, table.columns.map(row))),
    join && h("footer", { class: "command" }, h("pre", {}, join),
      copyButton("Copy join", () => join, { class: "small" })));
}

/**
 * The tables that the search finds. With a dot in it, a column also goes by its table's or its
 * collection's name and its own.
 */
function searched(tables, search) {
  const isQualified = search.value.includes(".");
  return tables.flatMap((table, place) => {
    const { database } = RUN.collections[table.collection];
    const owners = [tableName(table), collectionName(table.collection), qualified(database, table.name)];
    const isNamed = owners.some((name) => matches(name, search));
    const names = ({ name, path = "" }) =>
      (isQualified && !isNamed ? owners.flatMap((owner) => [`${owner}.${name}`, `${owner}.${path}`]) : [name, path]);
    const isFound = (column) => names(column).some((name) => matches(name, search));
    const found =
      search.value.trim() === "" ? [] : table.columns.flatMap((column, at) => (isFound(column) ? [at] : []));
    return isNamed || found.length > 0 ? [{ place, found }] : [];
  });
}

