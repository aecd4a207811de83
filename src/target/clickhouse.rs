//! ClickHouse's facts.

use super::{
    BinaryStyle, CsvStyle, Dialect, Format, Gaps, Named, RowCost, Shape, Type, ValueLimits, names,
    quote,
};

pub struct ClickHouse;

/// 1900-01-01 to the end of 2299. Version 25 stores other dates, but shows and computes them as
/// these bounds.
const DATES: (i64, i64) = (-2_208_988_800_000, 10_413_791_999_999);

impl Dialect for ClickHouse {
    fn formats(&self) -> &'static [Format] {
        &[Format::Parquet, Format::Csv]
    }

    fn csv(&self) -> CsvStyle {
        CsvStyle {
            binary: BinaryStyle::Hex,
            ..CsvStyle::common()
        }
    }

    fn values(&self, _: Format) -> ValueLimits {
        ValueLimits {
            dates: DATES,
            ..ValueLimits::WIDEST
        }
    }

    fn legal_name(&self, name: &str, named: Named) -> String {
        // A dot in a column's name makes it part of a nested column.
        let name = names::without(name, |c| c == '.' && named == Named::Column);
        match named {
            Named::Schema => names::unless_reserved(name, &["information_schema", "system"]),
            Named::Table => name,
            Named::Column => names::unless_reserved(
                name,
                &["_block_number", "_block_offset", "_row_exists", "null"],
            ),
        }
    }

    /// Names become file names. A table's shares one with its database's while it is dropped.
    fn name_fits(&self, name: &str, named: Named) -> bool {
        let longest = match named {
            Named::Schema => 64,
            Named::Table => 140,
            Named::Column => 200,
        };
        names::file_bytes(name, |c| 3 * c.len_utf8()) <= longest
    }

    fn holds_decimal(&self, precision: u32, _: u32) -> bool {
        precision <= 76
    }

    /// Only scalars can be NULL.
    fn holds_native(&self, ty: &Type, gaps: Gaps, format: Format) -> bool {
        format == Format::Parquet
            && !gaps.null_lists
            && !gaps.null_structs
            && ty.depth() <= 30
            && ty.parts() <= 1000
    }

    /// Each column is a set of files with buffers of its own, so that many more exhaust a server's
    /// memory.
    fn row_budget(&self) -> RowCost {
        [2000, usize::MAX, usize::MAX]
    }

    fn row_cost(&self, column: &Shape) -> RowCost {
        [column.ty.parts(), 0, 0]
    }

    /// The column's own `Nullable` is left to the DDL.
    fn sql_type(&self, column: &Shape) -> String {
        let of = |ty: &Type| {
            let name = self.sql_type(&Shape::of(ty.clone()));
            if ty.is_native() {
                name
            } else {
                format!("Nullable({name})")
            }
        };
        match &column.ty {
            Type::Int { bits } => format!("Int{bits}"),
            Type::Double => "Float64".into(),
            Type::Decimal { precision, scale } => format!("Decimal({precision},{scale})"),
            Type::Date => "DateTime64(3,'UTC')".into(),
            Type::MicroDate => "DateTime64(6,'UTC')".into(),
            Type::Day => "Date32".into(),
            Type::Bool => "Bool".into(),
            Type::Uuid => "UUID".into(),
            // Its JSON type drops nulls and retypes values.
            Type::ObjectId | Type::String | Type::Binary | Type::Json => "String".into(),
            Type::List { element } => format!("Array({})", of(element)),
            Type::Struct { fields } => {
                let fields = fields.iter().map(|field| {
                    format!("{} {}", quote::escaping('`', &field.name), of(&field.ty))
                });
                format!("Tuple({})", fields.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
