//! BigQuery's facts.

use super::{
    BinaryStyle, CsvStyle, Dialect, ForeignKeys, Format, Gaps, Named, RowCost, Shape, TextStyle,
    Type, ValueLimits, names, quote,
};

pub struct BigQuery;

const RESERVED_PREFIXES: [&str; 10] = [
    "_table_",
    "_file_",
    "_partition",
    "_row_timestamp",
    "__root__",
    "_colidentifier",
    "_change_sequence_number",
    "_change_type",
    "_change_timestamp",
    "_field_",
];

/// The name in ASCII letters, digits and `_`. Another script's letter is spelled by its code point,
/// as `u540d`.
fn ascii(name: &str) -> String {
    let spell = |c: char| match c {
        _ if c.is_ascii_alphanumeric() => c.to_string(),
        _ if c.is_alphanumeric() => format!("u{:04x}", u32::from(c)),
        _ => "_".into(),
    };
    name.chars().map(spell).collect()
}

impl Dialect for BigQuery {
    fn formats(&self) -> &'static [Format] {
        &[Format::Parquet, Format::Csv]
    }

    fn csv(&self) -> CsvStyle {
        CsvStyle {
            null: r"\N".into(),
            non_finite: ["NaN", "inf", "-inf"].map(Into::into),
            iso_dates: true,
            binary: BinaryStyle::Base64,
            text: TextStyle::GuardBackslash,
            ..CsvStyle::common()
        }
    }

    fn values(&self, _: Format) -> ValueLimits {
        // A row of a Parquet file should stay under 50 MB.
        let (text_bytes, json_bytes) = (20 << 20, 20 << 20);
        ValueLimits {
            negative_zero: false,
            text_bytes,
            json_bytes,
            json_depth: 500,
            ..ValueLimits::WIDEST
        }
    }

    fn legal_name(&self, name: &str, named: Named) -> String {
        match named {
            // A dataset whose name starts with `_` is hidden.
            Named::Schema => names::unless_reserved(
                names::unless_prefixed(ascii(name), &["_"]),
                &["information_schema"],
            ),
            Named::Table => names::without(name, |c| !c.is_alphanumeric()),
            // Load jobs refuse the flexible column names that DDL takes.
            Named::Column if name.starts_with(|c: char| c.is_ascii_digit()) => {
                format!("_{}", ascii(name))
            }
            Named::Column => names::unless_prefixed(ascii(name), &RESERVED_PREFIXES),
        }
    }

    fn name_fits(&self, name: &str, named: Named) -> bool {
        name.len() <= if named == Named::Column { 300 } else { 1024 }
    }

    fn holds_decimal(&self, precision: u32, scale: u32) -> bool {
        scale <= 38 && precision <= 38 + scale
    }

    fn holds_native(&self, ty: &Type, gaps: Gaps, format: Format) -> bool {
        let is_list_of_lists = |part: &Type| match part {
            Type::List { element } => matches!(**element, Type::List { .. }),
            _ => false,
        };
        format == Format::Parquet
            && !gaps.null_lists
            && !gaps.null_elements
            && !ty.contains(&is_list_of_lists)
            && ty.depth() <= 15
            && ty.parts() <= 9000
    }

    fn holds_key(&self, columns: &[Shape], _: usize) -> bool {
        columns.len() <= 16
            && columns
                .iter()
                .all(|column| column.is_scalar() && column.ty != Type::Double)
    }

    fn foreign_keys(&self) -> Option<ForeignKeys> {
        Some(ForeignKeys {
            to_any_table: false,
            ..ForeignKeys::STANDARD
        })
    }

    /// Columns, with the fields of structs, and columns of the top level, which a statement of 1 MB
    /// must list.
    fn row_budget(&self) -> RowCost {
        [10_000, 1000, usize::MAX]
    }

    fn row_cost(&self, column: &Shape) -> RowCost {
        [column.ty.parts(), 1, 0]
    }

    fn sql_type(&self, column: &Shape) -> String {
        let of = |ty: &Type| self.sql_type(&Shape::of(ty.clone()));
        match &column.ty {
            Type::Int { .. } => "INT64".into(),
            Type::Double => "FLOAT64".into(),
            Type::Decimal { precision, scale } if *scale <= 9 && *precision <= 29 + scale => {
                "NUMERIC".into()
            }
            Type::Decimal { .. } => "BIGNUMERIC".into(),
            Type::Date | Type::MicroDate => "TIMESTAMP".into(),
            Type::Day => "DATE".into(),
            Type::Bool => "BOOL".into(),
            Type::ObjectId | Type::Uuid | Type::String => column
                .length
                .map_or("STRING".into(), |n| format!("STRING({n})")),
            Type::Binary => "BYTES".into(),
            Type::Json => "JSON".into(),
            Type::List { element } => format!("ARRAY<{}>", of(element)),
            Type::Struct { fields } => {
                let fields = fields.iter().map(|field| {
                    format!("{} {}", quote::escaping('`', &field.name), of(&field.ty))
                });
                format!("STRUCT<{}>", fields.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
