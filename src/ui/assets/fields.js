// The rows of the Field Mapping Table. Each control sends its edit, and the answer draws the row anew.

const FIELD_HEADINGS = [
  ["Source path", { class: "source" }],
  ["Types", { class: "types" }],
  ["Null", { class: "number nulls" }],
  ["Samples", { class: "samples" }],
  ["Column or table", { class: "names" }],
  ["SQL type or layout", { class: "choices" }],
  ["Size", { class: "size", title: "A text's length, or a decimal's precision and scale" }],
  ["NN", { class: "flag", title: "NOT NULL" }],
  ["PK", { class: "flag", title: "Primary key" }],
];
const LAYOUTS = { table: "Child table", map: "Key/value table", flatten: "Flattened", json: "JSON column", native: "Native column" };
const [MERGE, OTHER, AUTOMATIC, CURRENT] = [":merge", ":other", ":automatic", ":current"];

/** Names a control for people, and for finding it again once its row is drawn anew. */
function labelled(what, path, slot = null) {
  const which = Object.values(slot?.constructor === Object ? slot : {})[0];
  return { "aria-label": `${what} of ${path || "the collection"}${which ? ` (${which})` : ""}`, "data-focus": JSON.stringify([what, path, slot]) };
}

/** Reads as text until it is clicked. Enter or leaving it commits, and Escape puts the text back. */
function textBox(attributes, value, commit) {
  const onblur = () => {
    if (box.value === value || box.value === box.dataset.sent || "redrawing" in box.dataset) return;
    box.dataset.sent = box.value;
    commit(box.value.trim());
  };
  const onkeydown = ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing) onblur();
    if (key === "Escape") box.value = value;
  };
  const box = h("input", { class: "text", value, title: value, spellcheck: "false", autocomplete: "off", onblur, onkeydown, ...attributes });
  return box;
}

function nameBox(what, spot, table, name, attributes = {}) {
  const rename = (text) => {
    if (what === "Table" && focus.table === name) focus.table = text;
    edit("rename", { spot, table, name: text || null });
  };
  return textBox({ ...labelled(what, spot.path, spot.slot), "data-table": table, ...attributes }, name, rename);
}

const checkBox = (attributes, checked, change) =>
  h("input", { type: "checkbox", checked, onchange: (event) => change(event.target.checked), ...attributes });

const tableBox = ({ spot, name }) => (spot ? nameBox("Table", spot, name, name, { class: "text table" }) : h("span", { class: "mono" }, name));

const keyBoxes = ({ name: table, keys }) =>
  keys.map(([name, spot]) => nameBox("Key column", spot, table, name, { class: "text key", style: `width:${name.length + 2}ch` }));

function typeChoice(column, types) {
  const { spot, sql } = column;
  if (!column.type) return h("span", { class: "fixed mono quiet cut" }, sql);
  const isShared = (word) => types.filter(([, other]) => other === word).length > 1;
  const current = column.custom || column.whole ? CURRENT : column.type.replace(/\(.*/, "");
  const listed = column.whole ? [] : types.map(([name, word]) => [name, name === current ? sql : isShared(word) ? `${word} (${name})` : word]);
  const options = [
    ...(listed.some(([name]) => name === current) ? [] : [[current, sql]]),
    ...listed,
    ...(column.split ? [[MERGE, "One text column for all types"]] : []),
    [OTHER, "Another SQL type…"],
    ...(column.typed ? [[AUTOMATIC, "As inferred"]] : []),
  ];
  const label = labelled("Type", spot.path, spot.slot);
  const onchange = () => {
    if (choice.value === MERGE) edit("merge", { path: spot.path });
    else if (choice.value === OTHER) typeByHand(choice, column, label);
    else if (choice.value !== current) edit("type", { spot, name: choice.value === AUTOMATIC ? null : choice.value });
  };
  const choice = select({ ...label, class: "mono", title: sql, onchange }, options, current);
  return choice;
}

/** Puts a box for any SQL type in place of the list, until it is left. */
function typeByHand(choice, { spot, sql }, label) {
  const box = textBox(label, sql, (text) => text && edit("sql_type", { spot, sql: text }));
  box.addEventListener("blur", () => setTimeout(() => box.replaceWith(choice)));
  choice.value = choice.querySelector("[selected]").value;
  choice.replaceWith(box);
  box.focus();
  box.select();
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
function targetLines({ path, named, place, layout, layouts, tables, columns }, types) {
  const note = (...text) => [h("span", { class: "fixed quiet cut" }, text)];
  if (place === "dropped") return [note("dropped")];
  if (place === "inside") return [note("inside its parent's column")];
  if (place === "unmapped") return [[...note("not in the mapping"), h("button", { class: "small", onclick: () => edit("keep", { path, on: true }) }, "Add it")]];
  const lines = tables.map((table) => [tableBox(table)]);
  if (layout) {
    const onchange = (event) => edit("layout", { path, layout: event.target.value });
    // An element has no name to put before those of its fields.
    const text = (name) => (name === "flatten" && !named ? "Columns" : LAYOUTS[name]);
    if (lines.length === 0) lines.push(note("stored as"));
    lines[0].push(select({ ...labelled("Layout", path), class: "layout", onchange }, layouts.map((name) => [name, text(name)]), layout));
  }
  const keys = tables.flatMap(keyBoxes);
  if (keys.length > 0) lines.push([h("div", { class: "keys quiet" }, "keyed by", keys)]);
  const columnLine = (column) => {
    const { spot, key } = column;
    return [
      nameBox("Column", spot, column.table, column.name),
      typeChoice(column, types),
      sizeBox(column),
      column.type && checkBox({ ...labelled("NOT NULL", path, spot.slot), disabled: key === true }, column.not_null, (on) => edit("not_null", { spot, on })),
      key !== null && checkBox(labelled("Primary key", path), key, (on) => edit("key", { path, on })),
    ];
  };
  // A column of the enclosing table must not read as one of the table that the path opens.
  const isInner = (column) => tables.length === 0 || tables.some(({ name }) => name === column.table);
  return [...columns.filter((column) => !isInner(column)).map(columnLine), ...lines, ...columns.filter(isInner).map(columnLine)];
}

const message = ({ fatal, text }) => h("p", { class: fatal ? "message error" : "message warning", role: fatal && "alert" }, prose(text));
const decision = (what) => h("p", { class: "message" }, prose(`It ${what}.`));

/** Offers the type that the values could have, with the spellings that it would read. */
function offer({ path, could_be: better }) {
  const how = [better.parse && `read as ${better.parse.join(" or ")}`, better.round && "rounded"].filter(Boolean).join(" and ");
  return h("p", { class: "message" }, `It could be one column of type ${better.type}${how && `, ${how}`}. `,
    h("button", { class: "small", ...labelled("Use the better type", path), onclick: () => edit("adopt", { path }) }, "Use it"));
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
      field.named && keep, h("span", { class: field.named ? "mono cut" : "mono cut quiet" }, label))),
    h("td", { title: shares }, h("div", { class: "kinds cut" }, kinds.join(", ") || "null"),
      meter(field.types.map(({ type, share }) => [share * (1 - nulls), type]))),
    h("td", { class: nulls > 0 ? "number" : "number quiet" }, percent(nulls)),
    h("td", { class: "samples mono quiet cut", title: samples.join("\n") }, samples.join("  ")),
  ];
  const cells = (line) => line[0].matches(".keys")
    ? h("td", { colspan: 5 }, line[0])
    : [0, 1, 2, 3, 4].map((at) => h("td", { class: at > 2 && "flag" }, line[at]));
  const remarks = [
    refusal && message({ fatal: true, text: refusal }),
    ...field.problems.map(message),
    ...notes.map(decision),
    field.could_be && offer(field),
  ].filter(Boolean);
  return h("tbody", { class: `${place}${field.tables.length > 0 ? " opens" : ""}`, "data-path": path, "data-table": field.table },
    (lines.length > 0 ? lines : [[h("span")]]).map((line, at) => h("tr", {}, at === 0 ? source : [h("td", { colspan: 3 }), h("td", { class: "samples" })], cells(line))),
    remarks.length > 0 && h("tr", {}, h("td", { colspan: 9, class: "remarks" }, remarks)));
}

