//! A shredding made ready to run.
//!
//! Most values need no check and no conversion. So each route gets a [`Dispatch`], which knows
//! beforehand the BSON types that go straight to a cell. All other values take its [`SlowPath`].

use super::batch::Batch;
use crate::document::json::JsonWriter;
use crate::document::{KeyIndex, Kind, tag};
use crate::mapping::{Path, Spelling, Step};
use crate::plan::{ArrayRoute, CellId, MapRoute, ObjectRoute, Place, Route, Shredding};
use crate::target::Type;

/// Turns the documents of one collection into batches.
pub struct Program<'p> {
    pub(super) shredding: &'p Shredding,
    pub(super) root: ObjectDispatch<'p>,
    pub(super) json: JsonWriter,
    /// The cells that every row must have, each with its row set and path.
    pub(super) required: Vec<(CellId, usize, Path)>,
}

/// The cell that takes a kind as it is, with no check and no conversion.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Direct(u32);

impl Direct {
    #[inline(always)]
    pub fn cell(self) -> usize {
        self.0 as usize
    }
}

/// It is out of the range of any batch's cells, so the bounds check is the only test that it needs.
const NO_CELL: Direct = Direct(u32::MAX);

/// Where the values of one path go, by their BSON type.
pub(super) struct Dispatch<'p> {
    pub string: Direct,
    pub double: Direct,
    pub date: Direct,
    /// Takes a string as a date, if it is plain ISO 8601 to the millisecond.
    pub text_as_date: Direct,
    pub object_id: Direct,
    pub bool: Direct,
    pub int32: Direct,
    pub int64: Direct,
    /// Every int32 is a double too.
    pub int32_as_double: Direct,
    /// Takes a whole subdocument as its JSON.
    pub document_as_text: Direct,
    /// Subdocuments go to the object route, and no cell or array takes them.
    pub only_object: bool,
    /// Rows may start below here, and they need the position of this one.
    pub has_tables: bool,
    pub slow: Box<SlowPath<'p>>,
}

impl Dispatch<'_> {
    /// The cell whose records are the bytes that BSON has for this type.
    #[inline(always)]
    pub fn cell_for_scalar(&self, tag: u8) -> Option<CellId> {
        let direct = match tag {
            tag::STRING => self.string,
            tag::INT32 => self.int32,
            tag::INT64 => self.int64,
            tag::DOUBLE => self.double,
            tag::DATE => self.date,
            tag::OBJECT_ID => self.object_id,
            tag::BOOL => self.bool,
            _ => NO_CELL,
        };
        (direct != NO_CELL).then_some(direct.cell())
    }

    /// Where the members of a subdocument go, if that is to the enclosing row, and any cell for the
    /// whole is a direct one.
    pub fn flat_object(&self) -> Option<&ObjectDispatch<'_>> {
        let object = self.slow.object.as_ref()?;
        let is_direct = self.only_object || self.document_as_text != NO_CELL;
        (is_direct && object.is_flat).then_some(object)
    }
}

/// What scalars on their direct way never look at.
pub(super) struct SlowPath<'p> {
    pub route: &'p Route,
    pub path: Path,
    pub object: Option<ObjectDispatch<'p>>,
    pub element: Option<Dispatch<'p>>,
}

/// Where the fields of the subdocuments at one path go.
pub(super) struct ObjectDispatch<'p> {
    pub route: &'p ObjectRoute,
    /// A copy of the route's, which saves the hot loop a step.
    pub keys: KeyIndex,
    /// It is no map, and has no key twice.
    pub is_regular: bool,
    /// It is regular, and has only scalars, which go to the enclosing row.
    pub is_flat: bool,
    pub path: Path,
    pub fields: Vec<Dispatch<'p>>,
    pub map: Option<(&'p MapRoute, Dispatch<'p>)>,
}

impl<'p> Program<'p> {
    pub fn new(shredding: &'p Shredding, json: JsonWriter) -> Self {
        let mut compiler = Compiler {
            shredding,
            required: Vec::new(),
        };
        let root = compiler.object(&shredding.root, Path::default(), 0);
        Self {
            shredding,
            root,
            json,
            required: compiler.required,
        }
    }

    /// How a JSON or text cell spells a subdocument.
    pub(super) fn json_of(&self, cell: CellId) -> JsonWriter {
        match self.shredding.cells[cell].ty {
            Type::Json => self.json,
            _ => self.json.plain(),
        }
    }

    /// Whether it might refuse the documents that filled `lenient`, a batch of the same routes in
    /// which no cell had to have a value.
    pub fn may_refuse(&self, lenient: &Batch) -> bool {
        let has_gap = |(cell, row_set, _): &(CellId, usize, Path)| {
            lenient.cells[*cell].len() < lenient.rows(*row_set)
        };
        !lenient.overflow.is_empty() || self.required.iter().any(has_gap)
    }
}

struct Compiler<'p> {
    shredding: &'p Shredding,
    required: Vec<(CellId, usize, Path)>,
}

impl<'p> Compiler<'p> {
    fn object(&mut self, route: &'p ObjectRoute, path: Path, rows: usize) -> ObjectDispatch<'p> {
        let rows = if let Place::Rows(own) = route.place {
            own
        } else {
            rows
        };
        let named = route.keys.keys().iter().zip(&route.fields);
        let fields: Vec<_> = named
            .map(|(key, field)| self.node(field, path.then(Step::Field(key.clone())), rows))
            .collect();
        let map = route.map.as_ref().map(|map| {
            (
                map,
                self.node(&map.value, path.then(Step::Values), map.rows),
            )
        });
        let is_regular = !route.repeats && map.is_none();
        ObjectDispatch {
            route,
            keys: route.keys.clone(),
            is_regular,
            is_flat: is_regular
                && matches!(route.place, Place::Enclosing)
                && !fields.iter().any(|field| field.has_tables),
            path,
            fields,
            map,
        }
    }

    fn node(&mut self, route: &'p Route, path: Path, rows: usize) -> Dispatch<'p> {
        let cells = &self.shredding.cells;
        let pair = if let Some(ArrayRoute::Pair(pair)) = route.array.as_deref() {
            &pair[..]
        } else {
            &[]
        };
        let required = route
            .cells
            .iter()
            .chain(pair)
            .filter(|cell| cells[**cell].required);
        self.required
            .extend(required.map(|cell| (*cell, rows, path.clone())));
        let direct = |kind, ty: Type| {
            let takes = |cell: &&CellId| cells[**cell].from.has(kind);
            let is_shared = route
                .typed_copies
                .iter()
                .chain(&route.placeholders)
                .any(|it| takes(&it));
            let Some(cell) = route.cells.iter().find(takes) else {
                return NO_CELL;
            };
            let spec = &cells[*cell];
            // A pattern could read ISO 8601 text otherwise, and an offset has a cell to go to.
            let reads_more = kind == Kind::String
                && (spec.offset.is_some()
                    || spec
                        .parse
                        .iter()
                        .any(|it| matches!(it, Spelling::Pattern(_))));
            if spec.ty != ty || spec.limits.is_some() || is_shared || reads_more {
                return NO_CELL;
            }
            Direct(*cell as u32)
        };
        let takes_documents = |cell: &CellId| cells[*cell].from.has(Kind::Document);
        let has_cell_for_documents = route.cells.iter().any(takes_documents);
        let has_lone_documents = match route.array.as_deref() {
            Some(ArrayRoute::Rows { lone, .. }) => lone.has(Kind::Document),
            _ => false,
        };
        Dispatch {
            string: direct(Kind::String, Type::String),
            double: direct(Kind::Double, Type::Double),
            date: direct(Kind::Date, Type::Date),
            text_as_date: direct(Kind::String, Type::Date),
            object_id: direct(Kind::ObjectId, Type::ObjectId),
            bool: direct(Kind::Bool, Type::Bool),
            int32: direct(Kind::Int, Type::INT32),
            int64: direct(Kind::Int, Type::INT64),
            int32_as_double: direct(Kind::Int, Type::Double),
            document_as_text: match direct(Kind::Document, Type::Json) {
                NO_CELL => direct(Kind::Document, Type::String),
                json => json,
            },
            only_object: !has_cell_for_documents && !has_lone_documents,
            has_tables: route.object.is_some() || route.array.is_some(),
            slow: Box::new(SlowPath {
                route,
                object: route
                    .object
                    .as_ref()
                    .map(|object| self.object(object, path.clone(), rows)),
                element: match route.array.as_deref() {
                    Some(ArrayRoute::Rows { rows, element, .. }) => {
                        Some(self.node(element, path.then(Step::Elements), *rows))
                    }
                    _ => None,
                },
                path,
            }),
        }
    }
}
