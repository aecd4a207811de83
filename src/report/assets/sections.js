// The parts of the report above its tables: the figures, and all that was found, decided, overflowed or skipped.

const sum = (items, part) => items.reduce((total, item) => total + part(item), 0);
const numeric = (text) => [text, { class: "number" }];
/** The lists on the page, which a print must have in full. */
const lists = new Map();

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(1, bytes)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

const tableAddress = (table) => `#table=${encodeURIComponent(tableName(table))}`;
const tableLink = (table) => h("a", { href: tableAddress(table), class: "mono" }, tableName(table));

/** A panel with a row for each item, or with `none` if there are no items. */
function section(id, title, headings, items, cells, none) {
  const body = h("tbody");
  const cell = (content, at) => {
    const [heading, attributes] = [headings[at]].flat();
    return h("td", { class: attributes?.class, "data-heading": heading }, h("div", {}, content));
  };
  lists.set(id, new LongList(body, (at) => h("tr", {}, cells(items[at]).map(cell)), 200).show([...items.keys()]));
  return h("section", { class: "panel", id },
    h("header", {}, h("h2", {}, title), items.length > 0 && h("span", { class: "badge" }, grouped(items.length))),
    items.length > 0
      ? h("div", { class: "long" }, h("table", {}, tableHead(headings), body))
      : h("p", { class: "empty" }, prose(none)));
}

function figures(report) {
  const figure = (number, noun, attention) =>
    h("div", { class: attention ? "panel attention" : "panel" },
      h("b", {}, grouped(number)), noun + (number === 1 ? "" : "s"));
  const overflow = sum(report.overflow, ([, { values }]) => values);
  return h("div", { class: "figures" },
    figure(RUN.collections.length, "collection"),
    figure(sum(report.tables, ({ role, rows }) => (role === "root" ? rows : 0)),
      RUN.changes.length > 0 ? "written document" : "document"),
    figure(report.tables.length, "table"),
    figure(sum(report.tables, ({ rows }) => rows), "row"),
    !RUN.options.no_references && figure(report.references.length, "reference"),
    figure(overflow, "overflow value", overflow > 0),
    h("div", { class: "panel" }, h("b", {}, size(report.bytes)), report.format === "csv" ? "of CSV" : "of Parquet"));
}

/** The summary's warnings and problems that hold for this target. */
function attentionSection({ target }) {
  const notes = RUN.notes.filter(({ targets }) => targets.length === 0 || targets.includes(target));
  const cells = ({ severity, code: kind, about, what, otherwise }) => [
    h("span", { class: severity === "problem" ? "badge error" : "badge warning" }, severity), code(kind),
    [about && [code(about), " "], prose(what)], h("span", { class: "quiet" }, prose(otherwise)),
  ];
  return notes.length > 0
    && section("attention", "Needs attention", ["Severity", "Code", "Note", "Remedy"], notes, cells);
}

const inputNotes = () => RUN.input.notes
  .filter((text) => !RUN.notes.some(({ what }) => what === text))
  .map((text) => h("p", { class: "panel empty" }, prose(`About the input: ${text}`)));

function changeSection() {
  const extents = {
    changes: "its new and changed documents",
    whole: "all its documents, which replace the earlier ones",
    new: "all its documents, as it is new",
    absent: "nothing, as the backup lacks it; its rows stay",
  };
  const cells = ({ database, name, extent, reason, absent_databases: absent, ...counts }) => [
    code(qualified(database, name)),
    [extents[extent], reason && prose(`: ${reason}`),
      absent && `; the backup lacks ${counted(absent.length, "database")}, whose rows stay`],
    ...[counts.new, counts.changed, counts.deleted].map(grouped),
  ];
  return RUN.changes.length > 0 && [
    h("p", { class: "panel empty" }, "This output has only what changed since an earlier one. ",
      "Rows, nulls and overflow are counted in the changes, and references in all documents."),
    section("changes", "Changes",
      ["Collection", "The tables have", numeric("New"), numeric("Changed"), numeric("Deleted")], RUN.changes, cells),
  ];
}

const loadSection = () =>
  section("load", "Load", ["Database", "Command, from the folder of this report"], RUN.targets,
    ({ title, load }) => [title,
      h("div", { class: "command" }, code(load), copyButton("Copy", () => load, { class: "small" }))]);

function referenceSection({ references, tables }) {
  const end = ({ place, columns }) => [tableLink(tables[place]), code(`.${columns.join(", ")}`)];
  const cells = ({ from, to, cardinality, values, orphans, no_foreign_key: obstacle, within_database: isWithin }) => [
    end(from), [end(to), isWithin && h("span", { class: "quiet" }, " of the same database")],
      cardinality, grouped(values),
    orphans > 0 ? h("span", { class: "badge warning" }, grouped(orphans)) : "0",
    h("span", { class: "quiet" }, obstacle ? `none: ${obstacle}` : "with --foreign-keys"),
  ];
  const none = RUN.options.no_references
    ? "References were not looked for, because of `--no-references`."
    : "No references between collections were found.";
  return section("references", "References",
    ["From", "To", "Cardinality", numeric("Values"), numeric("Orphans"), "Foreign key"], references, cells, none);
}

const treeSection = ({ trees, tables }) =>
  trees.length > 0 && section("trees", "Trees", ["View of ancestors and descendants", "Over"], trees,
    ({ view, place }) => [code(qualified(tables[place].schema, view)), tableLink(tables[place])]);

const overflowSection = ({ overflow }) =>
  section("overflow", "Overflow", ["Collection", "Path", "Reason", numeric("Values")], overflow,
    ([place, { path, reason, values }]) => [code(collectionName(place)), code(path), reason, grouped(values)],
    "Every value fits its column.");

/** `facts` gives a list for one collection, and this gives those of all, each with its collection's place. */
const ofEachCollection = (facts) =>
  RUN.collections.flatMap((collection, place) => facts(collection).map((fact) => [place, fact]));

function maskSection() {
  const masks = ofEachCollection(({ masks = [] }) => masks);
  const words = { hash: "replaced with keyed tokens", year: "cut to their year", false: "not masked, as an exception" };
  return masks.length > 0
    && section("masks", "Masks", ["Collection", "Path", "Its values, where it has any, are"], masks,
    ([place, [path, mask]]) => [code(collectionName(place)), code(path), words[mask]]);
}

function decisionSection(report) {
  const decisions = [...ofEachCollection(({ decisions }) => decisions), ...report.decisions].sort(([a], [b]) => a - b);
  const cells = ([place, { path, what, otherwise, entry }]) =>
    [code(collectionName(place)), code(path), prose(`It ${what}.`),
      h("span", { class: "quiet" }, entry ? code(entry) : prose(otherwise ?? ""))];
  return section("decisions", "Decisions", ["Collection", "Path", "Decision", "To choose otherwise"], decisions, cells,
    "The usual rules covered every field.");
}

/** Of the rules for drops, an earlier one can keep what a later one drops. */
function exceptions(rules) {
  const kept = rules.filter((rule) => rule.keep).map(({ keep }) => `\`${keep}\``);
  return kept.length > 0 ? `, but keeps ${kept.join(", ")}` : "";
}

/** What a collection's tables lack of its documents, and why. */
const leftOut = ({ duplicates, dropped = [] }) => [
  ...(duplicates > 0 ? [[counted(duplicates, "document"), "each has the key of an earlier one"]] : []),
  ...dropped.flatMap((rule, at) =>
    (rule.keep ? [] : [[rule, `the mapping drops it${exceptions(dropped.slice(0, at))}`]])),
];

function skippedSection(report) {
  const items = [
    ...RUN.input.damaged.map(({ file, places, bytes }) =>
      [file, `${counted(bytes, "damaged byte")} in ${counted(places, "place")}`]),
    ...RUN.absent.map((name) => [name, "it is in the mapping, but was not read"]),
    ...RUN.input.skipped.map(({ name, reason }) => [name, reason]),
    ...[...ofEachCollection(leftOut), ...report.skipped].map(([place, [what, why]]) =>
      [`${collectionName(place)}: ${what}`, why]),
  ];
  return section("skipped", "Skipped", ["What", "Why"], items, ([what, why]) => [code(what), prose(why)],
    RUN.input.notes.length > 0 ? "Nothing was skipped but what the notes at the top say." : "Nothing was skipped.");
}

