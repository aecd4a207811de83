//! Snowflake's facts.

use super::{
    BinaryStyle, Container, CsvStyle, Dialect, ForeignKeys, Format, Gaps, Named, RowCost, Shape,
    Type, ValueLimits, names,
};

pub struct Snowflake;

/// What VARCHAR and VARIANT hold in every account.
const TEXT_BYTES: usize = 16 << 20;
/// What BINARY holds unless it is declared longer.
const BINARY_BYTES: usize = 8 << 20;

const RESERVED_COLUMNS: [&str; 7] = [
    "constraint",
    "current_date",
    "current_time",
    "current_timestamp",
    "current_user",
    "localtime",
    "localtimestamp",
];

impl Dialect for Snowflake {
    fn formats(&self) -> &'static [Format] {
        &[Format::Parquet, Format::Csv]
    }

    /// A word for NULL would match inside quotes too. An empty field does not.
    fn csv(&self) -> CsvStyle {
        CsvStyle {
            null: String::new(),
            non_finite: ["NaN", "inf", "-inf"].map(Into::into),
            binary: BinaryStyle::Hex,
            ..CsvStyle::common()
        }
    }

    fn values(&self, _: Format) -> ValueLimits {
        ValueLimits {
            negative_zero: false,
            subnormal: false,
            text_bytes: TEXT_BYTES,
            binary_bytes: BINARY_BYTES,
            // A VARIANT can take more bytes than its text.
            json_bytes: TEXT_BYTES / 2,
            ..ValueLimits::WIDEST
        }
    }

    fn legal_name(&self, name: &str, named: Named) -> String {
        // A column's name also stands in a path into the file's row, where these two have no
        // documented escape.
        let name = names::without(name, |c| matches!(c, '"' | '\\'));
        match named {
            Named::Schema => names::unless_reserved(name, &["information_schema"]),
            Named::Table => name,
            Named::Column => names::unless_reserved(name, &RESERVED_COLUMNS),
        }
    }

    fn name_fits(&self, name: &str, _: Named) -> bool {
        name.len() <= 251
    }

    fn holds_decimal(&self, precision: u32, scale: u32) -> bool {
        precision <= 38 && scale <= 37
    }

    /// OBJECT and ARRAY are parsed from JSON text.
    fn holds_native(&self, _: &Type, _: Gaps, _: Format) -> bool {
        false
    }

    fn foreign_keys(&self) -> Option<ForeignKeys> {
        Some(ForeignKeys::STANDARD)
    }

    /// Snowflake states no limit on columns, but a statement of 1 MB must list them.
    fn row_budget(&self) -> RowCost {
        [1600, usize::MAX, usize::MAX]
    }

    fn sql_type(&self, column: &Shape) -> String {
        match &column.ty {
            Type::Int { bits: 32 } => "NUMBER(10,0)".into(),
            Type::Int { .. } => "NUMBER(19,0)".into(),
            Type::Double => "FLOAT".into(),
            Type::Decimal { precision, scale } => format!("NUMBER({precision},{scale})"),
            Type::Date => "TIMESTAMP_NTZ(3)".into(),
            Type::MicroDate => "TIMESTAMP_NTZ(6)".into(),
            Type::Day => "DATE".into(),
            Type::Bool => "BOOLEAN".into(),
            Type::ObjectId => "VARCHAR(24)".into(),
            Type::Uuid => "VARCHAR(36)".into(),
            Type::String => column
                .length
                .map_or("VARCHAR".into(), |n| format!("VARCHAR({n})")),
            Type::Binary => "BINARY".into(),
            Type::Json | Type::List { .. } | Type::Struct { .. } => match column.container {
                Some(Container::Object) => "OBJECT".into(),
                Some(Container::Array) => "ARRAY".into(),
                None => "VARIANT".into(),
            },
        }
    }
}
