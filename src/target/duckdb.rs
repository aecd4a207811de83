//! DuckDB's facts.

use super::{BinaryStyle, Compression, CsvStyle, Dialect, Format, Gaps, Named, RowCost, Shape, Type, ValueLimits};
use crate::document::spell::DATES;

pub struct DuckDb;

impl Dialect for DuckDb {
    fn formats(&self) -> &'static [Format] {
        &[Format::Parquet, Format::Csv]
    }

    fn reads(&self, _: Format, _: Compression) -> bool {
        true
    }

    fn csv(&self) -> CsvStyle {
        CsvStyle {
            null: "NULL".into(),
            bools: ["0", "1"].map(Into::into),
            non_finite: ["NaN", "Infinity", "-Infinity"].map(Into::into),
            iso_dates: false,
            binary: BinaryStyle::PrefixedHex,
            guard_end_marker: false,
        }
    }

    fn values(&self, _: Format) -> ValueLimits {
        ValueLimits {
            dates: (*DATES.start(), *DATES.end()),
            non_finite: true,
            negative_zero: true,
            subnormal: true,
            nul_in_text: true,
            nul_in_json: true,
            text_bytes: 1 << 30,
            binary_bytes: 1 << 30,
            json_bytes: 1 << 30,
            json_depth: 1000,
        }
    }

    fn legal_name(&self, name: &str, _: Named) -> String {
        name.into()
    }

    fn name_fits(&self, name: &str, _: Named) -> bool {
        name.len() <= 255
    }

    fn holds_decimal(&self, precision: u32, _: u32) -> bool {
        precision <= 38
    }

    fn holds_native(&self, _: &Type, _: Gaps, format: Format) -> bool {
        format == Format::Parquet
    }

    fn holds_key(&self, _: &[Shape], _: usize) -> bool {
        true
    }

    fn pads_keys(&self) -> bool {
        false
    }

    fn row_budget(&self) -> RowCost {
        [usize::MAX; 3]
    }

    fn row_cost(&self, _: &Shape) -> RowCost {
        [1, 0, 0]
    }

    fn sql_type(&self, column: &Shape) -> String {
        let of = |ty: &Type| self.sql_type(&Shape::of(ty.clone()));
        match &column.ty {
            Type::Int { bits: 32 } => "INTEGER".into(),
            Type::Int { .. } => "BIGINT".into(),
            Type::Double => "DOUBLE".into(),
            Type::Decimal { precision, scale } => format!("DECIMAL({precision},{scale})"),
            Type::Date => "TIMESTAMPTZ".into(),
            Type::Bool => "BOOLEAN".into(),
            Type::Uuid => "UUID".into(),
            Type::ObjectId | Type::String => "VARCHAR".into(),
            Type::Binary => "BLOB".into(),
            Type::Json => "JSON".into(),
            Type::List { element } => format!("{}[]", of(element)),
            Type::Struct { fields } => {
                let fields =
                    fields.iter().map(|field| format!("\"{}\" {}", field.name.replace('"', "\"\""), of(&field.ty)));
                format!("STRUCT({})", fields.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
