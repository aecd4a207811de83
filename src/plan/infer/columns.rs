//! The columns that take a path's values whole: those that the mapping lists, and then new ones.

use super::collection::Inference;
use super::site::Site;
use crate::document::{Kind, Kinds};
use crate::mapping::{Field, Line, MappingNode, Mixed, Nested, Spelling, TypeName};
use crate::plan::case_style::{generated, join};
use crate::plan::decision::{Decision, Topic};
use crate::plan::routes::{CellId, Route, Subtype};
use crate::plan::rules::types::{decimal_type, has_known_digits, int_type, natural_type, widened};
use crate::plan::schema::{Name, NameClaim, Purpose};
use crate::profile::{Flags, Forms, Node, Span};
use crate::target::Type;

const OUTGROWN_COPY: &str =
    "has values that its extracted column or typed copy cannot hold, so that is NULL";

/// What one path needs columns for.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    /// The kinds seen that go to no table.
    pub kinds: Kinds,
    /// The nested kinds that columns hold whole.
    pub whole: Kinds,
    /// Whether a new column for those should be a list or struct.
    pub is_native: bool,
    /// Whether those are too few to decide the column's type.
    pub has_strays: bool,
    /// Other values of the path go to fields or rows of their own.
    pub has_structure: bool,
}

/// A column before it has its cell.
pub(super) struct Proposal {
    /// The mapping's entry for it, with what the rules have added.
    pub choice: Field,
    pub kinds: Kinds,
    pub naming: Naming,
    /// Set where the profile proves that every value converts, with the dates that they give.
    pub proven: Option<Span>,
}

/// How a column is named that the mapping does not name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Naming {
    /// The field's first column has its plain name, and each other adds its type.
    Usual,
    /// It adds its type even if it is the first, since it holds only a part of the values.
    WithType,
    /// It adds `text`, to warn that most of its values are numbers or dates.
    AsText,
}

impl Proposal {
    pub fn new(choice: Field, kinds: Kinds) -> Self {
        Self {
            choice,
            kinds,
            naming: Naming::Usual,
            proven: None,
        }
    }

    /// Its type, unless that is a list or struct.
    pub fn scalar_type(&self, node: &Node) -> Type {
        let Self { choice, kinds, .. } = self;
        // An entry that lists no kinds leaves the details to the data.
        let is_open = choice.from.is_none() && !choice.rounds();
        match choice.chosen_type() {
            Some(TypeName::Exactly(Type::Date)) if is_open => {
                if choice.spellings().iter().any(Spelling::has_micros) {
                    return Type::MicroDate;
                }
                widened(Type::Date, node, *kinds)
            }
            Some(TypeName::Exactly(ty)) => ty,
            Some(TypeName::AnyInt) => int_type(node, *kinds),
            Some(TypeName::AnyDecimal) => decimal_type(node, *kinds),
            Some(TypeName::Native) | None => natural_type(node, *kinds),
        }
    }
}

impl Inference<'_> {
    /// The route of the values that go to columns.
    pub(super) fn columns(
        &mut self,
        node: &Node,
        listed: &MappingNode,
        site: &Site,
        wanted: Wanted,
    ) -> Route {
        let mut columns = listed_columns(listed, wanted.whole);
        let mut left = wanted.kinds;
        for column in columns.iter().filter(|column| !column.choice.copy) {
            left = left.minus(column.kinds);
        }
        if site.is_closed && site.is_copy && !left.is_empty() {
            self.outgrow(site, OUTGROWN_COPY);
        }
        if site.is_closed && has_outgrown_placeholders(node, &columns, listed.choice) {
            self.outgrow(
                site,
                "has texts that are no placeholders, and its own column lacks them",
            );
        }
        if !site.is_closed {
            let wanted = Wanted {
                kinds: left,
                ..wanted
            };
            self.add_fresh_columns(&mut columns, node, listed.choice, site, wanted);
        }

        let mut route = Route::default();
        for column in columns {
            let ty = self.column_type(node, listed, &column, site, wanted.is_native);
            let name = self.column_name(&column, &ty, route.cells.first(), listed.choice, site);
            let (is_copy, takes_placeholders) = (column.choice.copy, column.choice.placeholders);
            let cell = self.value_cell(node, column, ty, site, Purpose::Value, name);
            if is_copy {
                route.typed_copies.push(cell);
            } else if takes_placeholders {
                route.placeholders = Some(cell);
            } else {
                route.cells.push(cell);
            }
        }
        route
    }

    /// Records that a column lacks part of what the data says, though no value overflows.
    fn outgrow(&mut self, site: &Site, what: &'static str) {
        self.schema.outgrown.insert(site.path.clone(), what);
    }

    /// The name of a column that adds a suffix to whatever name another ends up with.
    fn after(&self, first: CellId, suffix: &str, given: &Option<String>, line: Line) -> Name {
        let text = generated(suffix, self.case);
        Name::new(given, line, text, NameClaim::After(first))
    }

    fn column_name(
        &self,
        column: &Proposal,
        ty: &Type,
        first: Option<&CellId>,
        entry: &Field,
        site: &Site,
    ) -> Name {
        let (given, line) = (&column.choice.column, entry.line);
        let suffix = if *ty == Type::MicroDate {
            "date"
        } else {
            ty.name()
        };
        // `total_int` stands beside `total_text`, and `sum_int` beside a field renamed to `sum`.
        let has_suffix = |first: &CellId| {
            let name = &self.schema.columns[*first].name.text;
            name.starts_with(&join(&site.column_name, ""))
        };
        let name = match (column.naming, first) {
            (Naming::AsText, _) => self.beside(site, "text", given, line),
            (Naming::Usual, None) => Name::new(given, line, site.column_name.clone(), site.claim),
            (Naming::Usual, Some(first)) if !has_suffix(first) => {
                self.after(*first, suffix, given, line)
            }
            _ => self.beside(site, suffix, given, line),
        };
        name.avoiding_keywords(column.choice.avoid_keywords)
    }

    fn column_type(
        &mut self,
        node: &Node,
        listed: &MappingNode,
        column: &Proposal,
        site: &Site,
        is_native: bool,
    ) -> Type {
        let Proposal { choice, kinds, .. } = column;
        if !kinds.overlaps(Kinds::NESTED) || choice.placeholders {
            return column.scalar_type(node);
        }
        let chosen = choice.chosen_type();
        let wants_native = match (&chosen, listed.named_layout()) {
            (None, _) if self.key_paths.contains(&site.path) => return Type::String,
            (_, Some(Nested::Json)) => return Type::Json,
            (_, Some(Nested::Native)) | (Some(TypeName::Native), _) => true,
            _ => chosen.is_none() && is_native,
        };
        if !wants_native {
            return column.scalar_type(node);
        }
        let lists_parts = chosen == Some(TypeName::Native) && choice.from.is_some();
        self.native_type(node, *kinds, listed, site, lists_parts)
            .unwrap_or(Type::Json)
    }

    /// Adds the cell of a column, and those that describe its values.
    pub(super) fn value_cell(
        &mut self,
        node: &Node,
        column: Proposal,
        ty: Type,
        site: &Site,
        purpose: Purpose,
        name: Name,
    ) -> CellId {
        let Proposal {
            mut choice,
            kinds,
            proven,
            ..
        } = column;
        let is_copy = site.is_copy || choice.copy;
        if is_copy && !choice.rounds() && widened(ty.clone(), node, kinds) != ty {
            self.outgrow(site, OUTGROWN_COPY);
        }
        self.remark_on_values(node, &choice, kinds, &ty, site);
        // Text is read as JSON where the user asks for that type, and not where it merely is JSON.
        let asks_for_json = ty == Type::Json && choice.ty.is_some() && choice.from.is_none();
        if asks_for_json && choice.parse.is_none() && kinds.has(Kind::String) {
            choice.parse = Some(vec![Spelling::Json]);
        }

        let cell = self.add_cell(site, purpose, name, ty.clone());
        let draft = &mut self.schema.columns[cell];
        draft.copy = is_copy;
        draft.extremes = node.extremes(kinds);
        draft.count = node.count(kinds);
        if kinds.has(Kind::String) && !choice.placeholders {
            draft.text_bytes = node.text_bytes;
        }
        draft.all_convert = proven.is_some();
        draft.extremes.dates.join(proven.unwrap_or_default());
        // The text of a date would pass for a path of keys.
        if ty.micros_a_unit().is_none() {
            draft.key_sample = node.key_sample.only(kinds);
        }
        if choice.spellings().contains(&Spelling::Json) {
            draft.extremes.flags.set(Flags::OPAQUE);
        }
        if ty.is_native() {
            draft.gaps = super::native::gaps(node, kinds, site.rows.unwrap_or(u64::MAX));
        }
        if kinds.has(Kind::Document) && self.key_paths.contains(&site.path) {
            draft.extremes.longest_json = self.subject.found.profile.key.longest_json;
        }
        let is_alone = kinds == node.kinds() && !choice.placeholders;
        let has_placeholders =
            ty != Type::String && node.texts().is_some_and(|it| it.blanks + it.words > 0);
        draft.is_in_every_row = is_alone && !has_placeholders && site.rows == Some(draft.count);

        let subtype = match ty {
            Type::Binary => Some(self.subtype(node, &choice, kinds, site, cell)),
            _ => None,
        };
        let offset = self.offset(node, &choice, kinds, site, cell);
        let spec = &mut self.schema.shredding.cells[cell];
        spec.from = kinds;
        spec.is_aside = choice.copy || choice.placeholders;
        spec.parse = choice.spellings().to_vec();
        spec.round = choice.rounds();
        spec.subtype = subtype;
        spec.offset = offset;
        spec.length = choice.length.filter(|_| ty == Type::String);
        spec.required = choice.is_required();
        self.schema.columns[cell].choice = Field {
            also: Vec::new(),
            pair: Vec::new(),
            ..choice
        }
        .into();
        cell
    }

    fn remark_on_values(
        &mut self,
        node: &Node,
        choice: &Field,
        kinds: Kinds,
        ty: &Type,
        site: &Site,
    ) {
        let path = &site.path;
        if choice.chosen_type() == Some(TypeName::AnyDecimal) && !has_known_digits(node, kinds) {
            let what = format!(
                "is {}, as some of its texts are no numbers",
                TypeName::from(ty)
            );
            let otherwise = "type = \"decimal(P,S)\" in a mapping sets its digits";
            self.decide(Decision::new(Topic::Type, path, what).or(otherwise));
        }
        if choice.copy || !kinds.has(Kind::Binary) {
            return;
        }
        if node.flags.has(Flags::CIPHERTEXT) {
            let what = "holds ciphertext, which only the keys of its application can read";
            self.decide(Decision::new(Topic::Ciphertext, path, what));
        }
        if node.flags.has(Flags::LEGACY_UUID) {
            let what =
                "has UUIDs of subtype 3, which stay binary, as nothing records their byte order";
            let otherwise = "--legacy-uuid python|java|csharp reads them as UUIDs";
            self.decide(Decision::new(Topic::Type, path, what).or(otherwise));
        }
    }

    /// The cell for the offsets from UTC that the values spell, if any does.
    fn offset(
        &mut self,
        node: &Node,
        choice: &Field,
        kinds: Kinds,
        site: &Site,
        cell: CellId,
    ) -> Option<CellId> {
        let ty = &self.schema.shredding.cells[cell].ty;
        if !matches!(ty, Type::Date | Type::MicroDate) {
            return None;
        }
        let spellings = choice.spellings();
        let in_texts = node
            .texts()
            .is_some_and(|it| it.has_offset && it.are(Forms::DATE))
            || spellings.iter().any(Spelling::has_offset);
        let is_spelled = (kinds.has(Kind::String) && in_texts)
            || (kinds.has(Kind::Array) && spellings.contains(&Spelling::Ticks));
        if choice.offset_column.is_none() {
            if !is_spelled || self.mixed != Mixed::Auto {
                return None;
            }
            if site.is_closed {
                self.outgrow(
                    site,
                    "has offsets from UTC that the mapping has no column for",
                );
                return None;
            }
        }
        let name = self.after(cell, "offset", &choice.offset_column, choice.line);
        Some(self.add_cell(site, Purpose::Offset, name, Type::INT32))
    }

    fn subtype(
        &mut self,
        node: &Node,
        choice: &Field,
        kinds: Kinds,
        site: &Site,
        cell: CellId,
    ) -> Subtype {
        if let Some(listed) = choice.subtype
            && site.is_closed
        {
            return Subtype::Always(listed);
        }
        let varies = node.flags.has(Flags::VARIED_SUBTYPE)
            || (kinds & node.kinds()).overlaps(Kinds::of(&[Kind::Uuid, Kind::Vector]))
            || choice
                .subtype
                .zip(node.subtype)
                .is_some_and(|(listed, seen)| listed != seen);
        if !varies && choice.subtype_column.is_none() {
            return Subtype::Always(choice.subtype.or(node.subtype).unwrap_or(0));
        }
        let name = self.after(cell, "subtype", &choice.subtype_column, choice.line);
        Subtype::Cell(self.add_cell(site, Purpose::Subtype, name, Type::INT32))
    }
}

/// Whether a pinned column of placeholders would get texts that the rules no longer take for such:
/// several words, or one that is half of the values.
fn has_outgrown_placeholders(node: &Node, columns: &[Proposal], entry: &Field) -> bool {
    let takes_texts = |it: &Proposal| it.choice.placeholders && it.kinds.has(Kind::String);
    if !columns.iter().any(takes_texts)
        || !node.kinds().has(Kind::String)
        || entry.has_chosen_reading()
    {
        return false;
    }
    let values = node.count(Kinds::VALUES);
    node.texts().is_none_or(|texts| 2 * texts.words >= values)
}

/// The mapping's columns that name their kinds. `whole` are the nested kinds that a column may
/// take.
fn listed_columns(listed: &MappingNode, whole: Kinds) -> Vec<Proposal> {
    let allowed = Kinds::SCALARS | whole;
    let (mut free, mut columns) = (allowed, Vec::new());
    for (choice, from) in listed.listed_columns() {
        let shares_values = choice.copy || choice.placeholders;
        let kinds = from & if shares_values { allowed } else { free };
        if !shares_values {
            free = free.minus(kinds);
        }
        // A copy is of nothing once the column that it stood beside has gone.
        let is_orphaned = shares_values && columns.is_empty();
        if !kinds.is_empty() && !is_orphaned {
            columns.push(Proposal::new(choice.clone(), kinds));
        }
    }
    columns
}
