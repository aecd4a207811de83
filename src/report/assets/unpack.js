// The report's data comes as a pool of pieces, each kept once. This puts them together, as target.rs describes.

const RUN = DATA.at(-1);
const collectionName = (place) => qualified(RUN.collections[place].database, RUN.collections[place].name);

/** All that the page shows of one target. */
function unpacked(target) {
  const ofCollections = (list) => DATA[list].map(([collection, piece]) => [collection, DATA[piece]]);
  const tables = DATA[target.tables].map(([collection, parent, counts], place) => {
    const [schema, quotedSchema] = DATA[DATA[target.schemas][collection]] ?? [];
    const [rows, values] = DATA[counts];
    const design = DATA[DATA[target.designs][place]];
    return { ...design, collection, parent, schema, rows, values, quoted: qualified(quotedSchema, design.quoted) };
  });
  const references = DATA[target.references].map(([from, to, piece]) => {
    const rest = DATA[piece];
    return { ...rest, from: { place: from, columns: rest.from }, to: { place: to, columns: rest.to } };
  });
  return {
    ...target,
    tables,
    references,
    trees: DATA[target.trees].map(([place, view]) => ({ place, view: DATA[view] })),
    decisions: ofCollections(target.decisions),
    overflow: ofCollections(target.overflow),
    skipped: ofCollections(target.skipped),
  };
}

