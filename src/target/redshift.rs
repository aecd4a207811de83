//! Amazon Redshift's facts.

use super::postgres::SYSTEM_COLUMNS;
use super::{
    BinaryStyle, Compression, CsvStyle, Dialect, ForeignKeys, Format, Gaps, Named, RowCost, Shape,
    TextStyle, Type, ValueLimits, names,
};

pub struct Redshift;

/// The longest VARCHAR, through which JSON passes too.
const VARCHAR_BYTES: usize = 65_535;
/// The longest VARBYTE of every release.
const VARBYTE_BYTES: usize = 1_024_000;

/// The declared bytes of a text column. A requested length is in characters.
fn varchar(column: &Shape) -> usize {
    column.length.map_or(column.bytes(VARCHAR_BYTES), |length| {
        VARCHAR_BYTES.min(4 * length)
    })
}

impl Dialect for Redshift {
    fn formats(&self) -> &'static [Format] {
        &[Format::Parquet, Format::Csv]
    }

    /// Only Snappy is documented for COPY from Parquet.
    fn reads(&self, _: Format, compression: Compression) -> bool {
        compression != Compression::Zstd
    }

    fn csv(&self) -> CsvStyle {
        CsvStyle {
            null: r"\N".into(),
            binary: BinaryStyle::Hex,
            text: TextStyle::GuardBackslash,
            ..CsvStyle::common()
        }
    }

    fn values(&self, format: Format) -> ValueLimits {
        ValueLimits {
            non_finite: format == Format::Parquet,
            negative_zero: false,
            subnormal: false,
            nul_in_text: false,
            nul_in_json: false,
            // A text in CSV may have a guard in front.
            text_bytes: VARCHAR_BYTES - usize::from(format == Format::Csv),
            binary_bytes: VARBYTE_BYTES,
            json_bytes: VARCHAR_BYTES,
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
            Named::Table => {
                names::unless_prefixed(name, &["#", "pg_", "stl_", "stv_", "svl_", "svv_", "sys_"])
            }
            Named::Column => names::unless_reserved(
                names::unless_reserved(name, &SYSTEM_COLUMNS),
                &["deletexid", "insertxid", "oid"],
            ),
        }
    }

    fn name_fits(&self, name: &str, _: Named) -> bool {
        name.len() <= 127
    }

    fn holds_decimal(&self, precision: u32, scale: u32) -> bool {
        precision <= 38 && scale <= 37
    }

    /// SUPER is parsed from JSON text.
    fn holds_native(&self, _: &Type, _: Gaps, _: Format) -> bool {
        false
    }

    /// The key is the sort key too, which a VARBYTE cannot be.
    fn holds_key(&self, columns: &[Shape], longest: usize) -> bool {
        longest < VARCHAR_BYTES
            && columns
                .iter()
                .all(|column| column.is_scalar() && column.ty != Type::Binary)
    }

    fn pads_keys(&self) -> bool {
        true
    }

    fn foreign_keys(&self) -> Option<ForeignKeys> {
        Some(ForeignKeys::STANDARD)
    }

    /// Columns, and the bytes of a row that COPY reads.
    fn row_budget(&self) -> RowCost {
        [1600, 4_000_000, usize::MAX]
    }

    fn row_cost(&self, column: &Shape) -> RowCost {
        let bytes = match column.ty {
            Type::String | Type::Json => varchar(column),
            Type::Binary => column.bytes(VARBYTE_BYTES),
            _ => 24,
        };
        // Hex digits and doubled quotes take twice the bytes.
        [1, 2 * bytes + 4, 0]
    }

    fn sql_type(&self, column: &Shape) -> String {
        match &column.ty {
            Type::Int { bits: 32 } => "INTEGER".into(),
            Type::Int { .. } => "BIGINT".into(),
            Type::Double => "DOUBLE PRECISION".into(),
            // It keeps 19 digits in 64 bits, which hold only some of them.
            Type::Decimal {
                precision: 19,
                scale,
            } => format!("DECIMAL(20,{scale})"),
            Type::Decimal { precision, scale } => format!("DECIMAL({precision},{scale})"),
            Type::Date | Type::MicroDate => "TIMESTAMP".into(),
            Type::Day => "DATE".into(),
            Type::Bool => "BOOLEAN".into(),
            Type::ObjectId => "VARCHAR(24)".into(),
            Type::Uuid => "VARCHAR(36)".into(),
            Type::String => format!("VARCHAR({})", varchar(column)),
            Type::Binary => format!("VARBYTE({})", column.bytes(VARBYTE_BYTES)),
            Type::Json | Type::List { .. } | Type::Struct { .. } => "SUPER".into(),
        }
    }
}
