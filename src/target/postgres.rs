//! PostgreSQL's facts.

use super::relations::{FIXED_BYTES, whole_within};
use super::{
    CsvStyle, Dialect, ForeignKeys, Format, Gaps, IndexFit, IndexPart, Named, RowCost, Shape, Type,
    ValueLimits, names,
};

pub struct Postgres;

/// Columns that every table has already. Redshift has them too.
pub(super) const SYSTEM_COLUMNS: [&str; 6] = ["cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"];

/// An entry of a B-tree has 2,704 bytes, less its header and padding.
const ENTRY_BYTES: usize = 2680;

pub(super) fn index_fit(parts: &[IndexPart]) -> Option<Vec<Option<usize>>> {
    whole_within(parts, ENTRY_BYTES, |_, longest| longest + 8)
}

impl Dialect for Postgres {
    fn formats(&self) -> &'static [Format] {
        &[Format::Csv]
    }

    fn csv(&self) -> CsvStyle {
        CsvStyle {
            guard_end_marker: true,
            ..CsvStyle::common()
        }
    }

    fn values(&self, _: Format) -> ValueLimits {
        // A JSONB value is limited to 256 MB, and can take several times the bytes of its text.
        ValueLimits {
            nul_in_text: false,
            nul_in_json: false,
            json_bytes: 32 << 20,
            ..ValueLimits::WIDEST
        }
    }

    fn legal_name(&self, name: &str, named: Named) -> String {
        let name = names::without(name, |_| false);
        match named {
            Named::Schema => names::unless_reserved(
                names::unless_prefixed(name, &["pg_"]),
                &["information_schema"],
            ),
            // The catalog's tables hide others of the same name.
            Named::Table => names::unless_prefixed(name, &["pg_"]),
            Named::Column => names::unless_reserved(name, &SYSTEM_COLUMNS),
        }
    }

    fn name_fits(&self, name: &str, _: Named) -> bool {
        name.len() <= 63
    }

    fn holds_decimal(&self, _: u32, _: u32) -> bool {
        true
    }

    fn holds_native(&self, ty: &Type, _: Gaps, _: Format) -> bool {
        matches!(ty, Type::List { element } if !element.is_native() && **element != Type::Json)
    }

    fn holds_key(&self, columns: &[Shape], longest: usize) -> bool {
        let bytes = |column: &Shape| match column.ty {
            Type::String | Type::Binary => longest + 8,
            Type::Int { .. } => 16,
            _ => FIXED_BYTES,
        };
        columns.len() <= 32
            && columns.iter().all(Shape::is_scalar)
            && columns.iter().map(bytes).sum::<usize>() <= ENTRY_BYTES
    }

    fn indexes(&self) -> Option<IndexFit> {
        Some(index_fit)
    }

    fn filters_indexes(&self) -> bool {
        true
    }

    fn foreign_keys(&self) -> Option<ForeignKeys> {
        Some(ForeignKeys {
            across_types: true,
            with_orphans: true,
            ..ForeignKeys::STANDARD
        })
    }

    /// A row has 8,160 bytes, less its header and a null bitmap. PostgreSQL checks that only as
    /// each row arrives.
    fn row_budget(&self) -> RowCost {
        [1600, 7930, usize::MAX]
    }

    fn row_cost(&self, column: &Shape) -> RowCost {
        // Each cost is a multiple of 4, and covers the padding that can come before the value. A
        // value of more than 24 bytes can move out of the row.
        let bytes = match column.ty {
            Type::Bool | Type::Int { bits: 32 } | Type::Day => 4,
            Type::Int { .. } | Type::Double | Type::Date | Type::MicroDate => 12,
            Type::Uuid => 16,
            _ => 24,
        };
        [1, bytes, 0]
    }

    fn sql_type(&self, column: &Shape) -> String {
        match &column.ty {
            Type::Int { bits: 32 } => "INTEGER".into(),
            Type::Int { .. } => "BIGINT".into(),
            Type::Double => "DOUBLE PRECISION".into(),
            Type::Decimal { .. } if column.ty.is_wide_decimal() => "NUMERIC".into(),
            Type::Decimal { precision, scale } => format!("NUMERIC({precision},{scale})"),
            Type::Date | Type::MicroDate => "TIMESTAMPTZ".into(),
            Type::Day => "DATE".into(),
            Type::Bool => "BOOLEAN".into(),
            Type::ObjectId => "VARCHAR(24)".into(),
            Type::Uuid => "UUID".into(),
            Type::String => column
                .length
                .map_or("TEXT".into(), |n| format!("VARCHAR({n})")),
            Type::Binary => "BYTEA".into(),
            Type::Json | Type::Struct { .. } => "JSONB".into(),
            Type::List { element } => {
                format!("{}[]", self.sql_type(&Shape::of((**element).clone())))
            }
        }
    }
}
