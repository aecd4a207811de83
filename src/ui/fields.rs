//! The rows of the Field Mapping Table: each path, what was seen there, what it becomes and what
//! can be chosen.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::draft::Draft;
use super::edit_targets::{EditTarget, EditTargets, NamedPart, PathLayout};
use super::patterns::{AppliedPatterns, PatternRemark};
use super::problems::Problem;
use super::search::FieldSearch;
use crate::document::{Kind, Kinds};
use crate::mapping::{CollectionMapping, Field, Mask, Path, Spelling, Step, TypeName};
use crate::plan::{Column, FieldView, Role, Source, Table, TypeShare};
use crate::source::DATABASE_FIELD;
use crate::target::Type;

#[derive(Serialize)]
pub struct FieldRow<'a> {
    path: &'a Path,
    /// The path's last step.
    label: String,
    depth: usize,
    types: &'a [TypeShare],
    nulls: f64,
    samples: &'a [String],
    place: Placed,
    /// It is a field, rather than the elements of an array or the values of a map.
    named: bool,
    /// `--union` has added it, to tell the databases apart, so only its name can be chosen.
    of_union: bool,
    layout: Option<PathLayout>,
    layouts: Vec<PathLayout>,
    /// The collection's entry chooses the layout.
    laid_out: bool,
    /// Its table has the elements at all depths.
    tree: bool,
    mask: Option<Mask>,
    patterns: Vec<PatternRemark>,
    /// The table that it opens, or else that its values stand in.
    table: &'a str,
    tables: Vec<TableCell<'a>>,
    columns: Vec<ColumnCell<'a>>,
    problems: Vec<&'a Problem>,
    /// The entry that would give it a better type.
    could_be: Option<&'a Field>,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Placed {
    Routed,
    Dropped,
    /// A column holds the enclosing value whole.
    Inside,
    /// A pinned mapping does not list it.
    Unmapped,
}

#[derive(Serialize)]
pub struct TableCell<'a> {
    /// Its place in the plan's tables.
    index: usize,
    name: &'a str,
    spot: Option<EditTarget>,
    /// Its generated key columns.
    keys: Vec<(&'a str, EditTarget)>,
}

#[derive(Serialize)]
struct ColumnCell<'a> {
    table: &'a str,
    name: &'a str,
    spot: EditTarget,
    sql: &'a str,
    /// The type as a mapping spells it. `None` where the path does not choose it.
    #[serde(rename = "type")]
    ty: Option<TypeName>,
    /// The mapping sets its type.
    typed: bool,
    /// The mapping spells its SQL type.
    custom: bool,
    /// It holds subdocuments or arrays, so its layout decides its type.
    whole: bool,
    /// Its path's scalars are split over several columns.
    split: bool,
    length: Option<usize>,
    /// The further spellings that it reads. `None` where its type or its values allow none.
    parse: Option<&'a [Spelling]>,
    round: bool,
    not_null: bool,
    /// Whether it is in the primary key, if it can be.
    key: Option<bool>,
}

/// Makes the rows of one collection.
pub struct FieldTable<'a> {
    draft: &'a Draft,
    place: usize,
    spots: EditTargets,
    key: Vec<Path>,
    /// The entry that the edits go to.
    entry: Option<&'a CollectionMapping>,
    patterns: AppliedPatterns,
}

impl<'a> FieldTable<'a> {
    pub fn new(draft: &'a Draft, place: usize) -> Self {
        Self {
            entry: draft.edited_entry(place),
            patterns: AppliedPatterns::new(draft, place),
            draft,
            place,
            spots: EditTargets::new(draft.schema.collections[place].shredding()),
            key: draft.key(place),
        }
    }

    pub fn root(&self) -> TableCell<'a> {
        self.table(&self.draft.tables(self.place)[0])
    }

    pub fn rows(&self, problems: &'a [Problem], search: Option<&FieldSearch>) -> Vec<FieldRow<'a>> {
        let mut tables = HashMap::<_, Vec<TableCell>>::default();
        let mut columns = HashMap::<_, Vec<_>>::default();
        let mut row_sets = HashMap::default();
        for table in self.draft.tables(self.place) {
            row_sets.entry(table.row_set).or_insert(table.name.as_str());
            if matches!(table.role, Role::Subdocument | Role::Array | Role::Map) {
                let at_path = tables.entry(&table.path).or_default();
                at_path.push(self.table(table));
            }
            for cell in table.own_columns().filter_map(|it| self.column(table, it)) {
                let at_path = columns.entry(cell.spot.path.clone()).or_default();
                at_path.push(cell);
            }
        }
        let mut by_path = HashMap::<_, Vec<_>>::default();
        for problem in problems {
            by_path.entry(&problem.path).or_default().push(problem);
        }

        let view = &self.draft.views[self.place];
        let fields = &view.fields;
        let known: HashSet<_> = fields.iter().map(|field| &field.path).collect();
        let row = |field: &'a FieldView| {
            let (path, routed) = (&field.path, self.spots.paths.get(&field.path));
            let above = (1..=path.0.len())
                .rev()
                .find_map(|len| self.spots.paths.get(&Path(path.0[..len].to_vec())));
            let place = match above.and_then(|above| above.layout) {
                _ if field.dropped => Placed::Dropped,
                _ if routed.is_some() => Placed::Routed,
                Some(PathLayout::Json | PathLayout::Native) => Placed::Inside,
                Some(PathLayout::Flatten) if path.0.last() == Some(&Step::Elements) => {
                    Placed::Inside
                }
                _ => Placed::Unmapped,
            };
            // The key decides the layout of its own path, and of those above it.
            let layout = routed.and_then(|routed| routed.layout);
            let layout =
                layout.filter(|_| !self.key.iter().any(|part| part.0.starts_with(&path.0)));
            let is_laid_out = |own: &Field| own.layout.is_some() || own.map.is_some();
            let is_of_tree = |it: &ColumnCell| matches!(it.spot.slot, NamedPart::OfTree(_));
            FieldRow {
                laid_out: self.entry.is_some_and(|entry| entry.pinned)
                    || self.own_choices(path).is_some_and(is_laid_out),
                tree: columns
                    .get(path)
                    .is_some_and(|own: &Vec<_>| own.iter().any(is_of_tree)),
                mask: self.patterns.mask(path),
                patterns: self.patterns.remarks(path),
                path,
                label: Path(path.0.last().cloned().into_iter().collect()).to_string(),
                depth: path.0.len().saturating_sub(1),
                types: &field.types,
                nulls: field.null_fraction,
                samples: &field.samples,
                place,
                of_union: self.is_of_union(path),
                named: matches!(path.0.last(), Some(Step::Field(_))),
                layout,
                layouts: layout
                    .map(|now| layouts(field, now, &known))
                    .unwrap_or_default(),
                table: tables
                    .get(path)
                    .map_or(row_sets[&above.map_or(0, |above| above.rows)], |own| {
                        own[0].name
                    }),
                tables: tables.remove(path).unwrap_or_default(),
                columns: columns.remove(path).unwrap_or_default(),
                problems: by_path.remove(path).unwrap_or_default(),
                could_be: field.could_be.as_ref(),
            }
        };
        let is_found = |field: &&FieldView| search.is_none_or(|search| search.finds(view, field));
        fields.iter().filter(is_found).map(row).collect()
    }

    fn is_of_union(&self, path: &Path) -> bool {
        let union = &self.draft.schema.collections[self.place].union;
        union.is_some() && *path == Path::field(DATABASE_FIELD)
    }

    fn own_choices(&self, path: &Path) -> Option<&'a Field> {
        self.entry?.fields.get(path)
    }

    fn table(&self, table: &'a Table) -> TableCell<'a> {
        let spot = self.spots.tables.get(&table.row_set).cloned();
        let mut keys = Vec::new();
        if spot.is_some() {
            let usual = self.draft.schema.usual_key_names(self.place, table);
            for (name, usual) in table.key.iter().zip(usual) {
                keys.push((&**name, EditTarget::new(&table.path, NamedPart::Key(usual))));
            }
        }
        TableCell {
            index: table.id.0,
            name: &table.name,
            spot,
            keys,
        }
    }

    fn column(&self, table: &'a Table, column: &'a Column) -> Option<ColumnCell<'a>> {
        let Source::Cell(cell) = column.source else {
            return None;
        };
        let spot = self.spots.cells.get(&cell)?.clone();
        let cells = &self.draft.schema.collections[self.place].shredding().cells;
        let (spec, siblings) = (&cells[cell], &self.spots.paths.get(&spot.path)?.values);
        let field = self.own_choices(&spot.path);
        let listed = self.draft.schema.collections[self.place].columns[cell].as_listed(spec);
        let choice = field.and_then(|field| match spot.slot {
            NamedPart::Pair(half) => field.pair.get(half),
            NamedPart::Value(0) => Some(field),
            _ => field
                .also
                .iter()
                .find(|choice| choice.is_column_of(&listed)),
        });
        let is_value = matches!(spot.slot, NamedPart::Value(_)) && !self.is_of_union(&spot.path);
        let is_of_names = spot.path.0.iter().all(|it| matches!(it, Step::Field(_)));
        let can_be_key =
            is_of_names && is_value && siblings.len() == 1 && !spec.from.has(Kind::Array);
        let custom =
            choice.is_some_and(|choice| choice.sql_type.contains_key(&self.draft.plan.target));
        let is_scalar = |cell: &&usize| !cells[**cell].from.overlaps(Kinds::NESTED);
        let typed = choice.is_some_and(|choice| choice.ty.is_some());
        let is_date = spec.ty.micros_a_unit().is_some();
        let is_number = matches!(
            spec.ty,
            Type::Int { .. } | Type::Double | Type::Decimal { .. }
        );
        let is_respelled = (is_date && spec.from != Kind::Date.into())
            || (is_number && spec.from.has(Kind::String));
        let has_spellings = is_value && (!spec.parse.is_empty() || (typed && is_respelled));
        Some(ColumnCell {
            table: &table.name,
            name: &column.name,
            sql: &column.sql_type,
            ty: (is_value || matches!(spot.slot, NamedPart::Pair(_))).then(|| (&spec.ty).into()),
            typed,
            parse: has_spellings.then_some(&spec.parse[..]),
            round: spec.round,
            custom,
            whole: spec.from.overlaps(Kinds::NESTED),
            split: is_value && siblings.iter().filter(is_scalar).count() > 1,
            length: spec.length,
            not_null: column.not_null,
            key: can_be_key.then(|| self.key.contains(&spot.path)),
            spot,
        })
    }
}

/// The layouts that mean something for a path.
fn layouts(field: &FieldView, now: PathLayout, known: &HashSet<&Path>) -> Vec<PathLayout> {
    let has = |kind: Kind| field.count(kind.into()) > 0;
    let is_named = matches!(field.path.0.last(), Some(Step::Field(_)));
    // Subdocuments that stand alone among arrays of them are elements.
    let has_own_fields = has(Kind::Document)
        && !(has(Kind::Array) && known.contains(&field.path.then(Step::Elements)));
    let offered = [
        (PathLayout::Table, has(Kind::Array) || is_named),
        (PathLayout::Map, has_own_fields),
        (PathLayout::Flatten, has_own_fields),
        (PathLayout::Json, true),
        (PathLayout::Native, true),
    ];
    offered
        .into_iter()
        .filter(|(layout, means)| *means || *layout == now)
        .map(|(layout, _)| layout)
        .collect()
}
