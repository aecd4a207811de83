// The rows of the Field Mapping Table.

const FIELD_HEADINGS = [
  ["Source path", { class: "source" }],
  ["Mask", { class: "mask", title: "Replace the values with tokens, or cut dates to their year" }],
  ["Types", { class: "types" }],
  ["Null", { class: "number nulls" }],
  ["Samples", { class: "samples" }],
  ["Column or table", { class: "names" }],
  ["SQL type or layout", { class: "choices" }],
  ["Size", { class: "size", title: "A text's length, or a decimal's precision and scale" }],
  ["NN", { class: "flag", title: "NOT NULL" }],
  ["PK", { class: "flag", title: "Primary key" }],
];
const LAYOUTS = { table: "Child table", map: "Key/value table", flatten: "Flattened", json: "JSON column", native: "Struct column" };
const MASKS = [["", "none"], ["hash", "hash"], ["year", "year"]];
const HASH_REMARK = "`convert` needs a key for it, in `UNBSON_MASK_KEY` or `--mask-key-file`. The tokens among the first rows are examples.";
/** The values of the options that are no type's or layout's name. */
const [AUTOMATIC, CURRENT] = ["auto", "current"];
const SPELLINGS_APART = " | ";

function nameBox(what, spot, table, name, attributes = {}) {
  const rename = (text) => {
    if (what === "Table" && focus.table === name) focus.table = text;
    edit("rename", { spot, table, name: text || null });
  };
  return textBox({ ...labelled(what, spot.path, spot.slot), "data-table": table, ...attributes }, name, rename);
}

const tableBox = ({ spot, name }) => (spot ? nameBox("Table", spot, name, name, { class: "text table" }) : h("span", { class: "mono" }, name));

const keyBoxes = ({ name: table, keys }) =>
  keys.map(([name, spot]) => nameBox("Key column", spot, table, name, { class: "text key", style: `width:${nameWidth(name) + 8}px` }));

/** The first option leaves the choice to the rules. While it does, it says what they chose. */
const automatic = (isChosen, outcome) => [AUTOMATIC, isChosen ? "Automatic" : `${outcome} (auto)`];

function typeChoice(column, types) {
  const { spot, sql, typed, custom, whole } = column;
  if (!column.type) return h("span", { class: "fixed mono quiet cut" }, sql);
  const isShared = (word) => types.filter(([, other]) => other === word).length > 1;
  const own = column.type.replace(/\(.*/, "");
  const isListed = !custom && !whole && types.some(([name]) => name === own);
  const current = !typed && !custom ? AUTOMATIC : isListed ? own : CURRENT;
  const listed = whole ? [] : types.map(([name, word]) => [name, name === current ? sql : isShared(word) ? `${word} (${name})` : word]);
  const options = [...(current === CURRENT ? [[CURRENT, sql]] : []), automatic(current !== AUTOMATIC, sql), ...listed];
  const attributes = { ...labelled("Type", spot.path, spot.slot), class: "mono", title: sql };
  const detailsOf = (name) => ({ spot, name: name === AUTOMATIC ? null : name === CURRENT ? column.type : name });
  const choice = h("div", { class: "type" },
    choiceList(attributes, options, current, "type", detailsOf),
    button("✎", "Write any SQL type", () => typeByHand(choice, column), { ...labelled("SQL type", spot.path, spot.slot), class: "pencil" }));
  return choice;
}

/** Puts a box for any SQL type in place of the list, until it is left. */
function typeByHand(choice, { spot, sql }) {
  const box = textBox(labelled("SQL type", spot.path, spot.slot), sql, (text) => edit("sql_type", { spot, sql: text || null }));
  box.addEventListener("blur", () => setTimeout(() => box.replaceWith(choice)));
  choice.replaceWith(box);
  box.focus();
  box.select();
}

function layoutChoice({ path, named, layout, layouts, laid_out: isChosen, tree, types }) {
  const names = { ...LAYOUTS };
  // An element has no name to put before those of its fields.
  if (!named) names.flatten = "Columns";
  if (tree) names.table = "Tree table";
  if (types.some(({ type }) => type === "array")) names.native = "List column";
  const options = [automatic(isChosen, names[layout]), ...layouts.map((name) => [name, names[name]])];
  const detailsOf = (name) => ({ path, layout: name === AUTOMATIC ? null : name });
  return choiceList({ ...labelled("Layout", path), class: "layout" }, options, isChosen ? layout : AUTOMATIC, "layout", detailsOf);
}

const maskChoice = ({ path, mask }) =>
  choiceList({ ...labelled("Mask", path), class: mask ? "masked" : "unmasked" }, MASKS, mask ?? "", "mask", (name) => ({ path, mask: name || null }));

/** The further spellings that a column reads, and whether it rounds. */
function spellingLine({ spot, parse, round, type }) {
  const commit = (text) => edit("parse", { spot, spellings: text.split("|").map((one) => one.trim()).filter(Boolean) });
  const attributes = { ...labelled("Spellings", spot.path, spot.slot), placeholder: `epoch_s${SPELLINGS_APART}%d/%m/%Y${SPELLINGS_APART}money` };
  return h("div", { class: "aside quiet" }, "also reads", textBox(attributes, parse.join(SPELLINGS_APART), commit),
    /^(int|decimal|date)/.test(type)
      && h("label", {}, checkBox(labelled("Rounding", spot.path, spot.slot), round, (on) => edit("round", { spot, on })), " rounds"));
}

function sizeBox({ spot, type, length, whole }) {
  const digits = type?.match(/^decimal\((.*)\)$/)?.[1];
  if (digits) {
    const retype = (text) => edit("type", { spot, name: text ? `decimal(${text})` : "decimal" });
    return textBox(labelled("Precision and scale", spot.path, spot.slot), digits, retype);
  }
  const limit = (text) => edit("length", { spot, length: text });
  return type === "string" && !whole && textBox({ ...labelled("Length", spot.path, spot.slot), placeholder: "any", inputmode: "numeric" }, String(length ?? ""), limit);
}

/** What a path becomes, a line each: its columns, and its layout with its tables. */
function targetLines(field, types) {
  const { path, place, layout, tables, columns } = field;
  const note = (...text) => [h("span", { class: "fixed quiet cut" }, text)];
  if (place === "dropped") return [note("dropped")];
  if (place === "inside") return [note("inside its parent's column")];
  if (place === "unmapped") return [[...note("not in the mapping"), h("button", { class: "small", onclick: () => edit("keep", { path, on: true }) }, "Add it")]];
  const lines = tables.map((table) => [tableBox(table)]);
  if (layout) {
    if (lines.length === 0) lines.push(note("stored as"));
    lines[0].push(layoutChoice(field));
  }
  const keys = tables.flatMap(keyBoxes);
  if (keys.length > 0) lines.push([h("div", { class: "aside quiet" }, "keyed by", keys)]);
  const columnLines = (column) => {
    const { spot, key } = column;
    const line = [
      nameBox("Column", spot, column.table, column.name),
      typeChoice(column, types),
      sizeBox(column),
      column.type && checkBox({ ...labelled("NOT NULL", path, spot.slot), disabled: key === true }, column.not_null, (on) => edit("not_null", { spot, on })),
      key !== null && checkBox(labelled("Primary key", path), key, (on) => edit("key", { path, on })),
    ];
    return column.parse ? [line, [spellingLine(column)]] : [line];
  };
  // A column of the enclosing table must not read as one of the table that the path opens.
  const isInner = (column) => tables.length === 0 || tables.some(({ name }) => name === column.table);
  return [...columns.filter((column) => !isInner(column)).flatMap(columnLines), ...lines, ...columns.filter(isInner).flatMap(columnLines)];
}

const decision = (what) => h("p", { class: "message" }, prose(`It ${what}.`));

/** Offers the type that the values could have, with the spellings that it would read. */
function offer({ path, could_be: better }) {
  const how = [better.parse && `read as ${better.parse.join(" or ")}`, better.round && "rounded"].filter(Boolean).join(" and ");
  return h("p", { class: "message" }, `It could be one column of type ${better.type}${how && `, ${how}`}. `,
    h("button", { class: "small", ...labelled("Use the better type", path), onclick: () => edit("adopt", { path }) }, "Use it"));
}

const mergeOffer = ({ path }) => h("p", { class: "message" }, "Its types have a column each. ",
  h("button", { class: "small", ...labelled("One text column for the types", path), onclick: () => edit("merge", { path }) }, "Make it one text column"));

function patternRemark({ entry, line, overruled }) {
  if (overruled) return h("p", { class: "message warning" }, "Its values are exported as they are, as an exception to ", code(line), " in ", code(entry), ".");
  return h("p", { class: "message" }, "The entry ", code(entry), " has ", code(line), ".");
}

function fieldRow({ field, types, refusal, notes, flat }) {
  const { path, place, samples, nulls } = field;
  const lines = targetLines(field, types);
  const shares = field.types.map(({ type, count }) => `${type}: ${grouped(count)}`).join("\n");
  const kinds = field.types.map(({ type, share }) => (field.types.length > 1 ? `${type} ${percent(share)}` : type));
  const keep = checkBox({ ...labelled("Keep the values", path), title: "Untick to drop this field" }, place !== "dropped", (on) => edit("keep", { path, on }));
  const label = flat ? path : { "[]": "[ ] elements", "*": "* values" }[field.label] ?? field.label;
  const source = [
    h("th", { scope: "row", title: path }, h("div", { class: "path", style: `padding-left:${flat ? 0 : 12 * Math.min(field.depth, 6)}px` },
      field.named && !field.of_union && keep, h("span", { class: field.named ? "mono cut" : "mono cut quiet" }, label))),
    h("td", {}, field.named && !field.of_union && place !== "dropped" && maskChoice(field)),
    h("td", { title: shares }, h("div", { class: "kinds cut" }, kinds.join(", ") || "null"),
      meter(field.types.map(({ type, share }) => [share * (1 - nulls), type]))),
    h("td", { class: nulls > 0 ? "number" : "number quiet" }, percent(nulls)),
    h("td", { class: "samples mono quiet cut", title: samples.join("\n") }, samples.join("  ")),
  ];
  const cells = (line) => line[0].matches(".aside")
    ? h("td", { colspan: 5 }, line[0])
    : [0, 1, 2, 3, 4].map((at) => h("td", { class: at > 2 && "flag" }, line[at]));
  const remarks = [
    refusal && message({ fatal: true, text: refusal }),
    ...field.problems.map(message),
    field.mask === "hash" && field.named && place !== "dropped" && h("p", { class: "message" }, prose(HASH_REMARK)),
    field.of_union && decision("is added by `--union`, and holds the name of the database that a document is from"),
    ...field.patterns.map(patternRemark),
    ...notes.map(decision),
    field.could_be && offer(field),
    field.columns.some(({ split }) => split) && mergeOffer(field),
  ].filter(Boolean);
  return h("tbody", { class: `${place}${field.tables.length > 0 ? " opens" : ""}`, "data-path": path, "data-table": field.table },
    (lines.length > 0 ? lines : [[h("span")]]).map((line, at) => h("tr", {}, at === 0 ? source : [h("td", { colspan: 4 }), h("td", { class: "samples" })], cells(line))),
    remarks.length > 0 && h("tr", {}, h("td", { colspan: 10, class: "remarks" }, remarks)));
}

