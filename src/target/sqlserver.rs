//! SQL Server's facts.

use unicode_normalization::UnicodeNormalization;

use super::relations::whole_within;
use super::{
    Compression, CsvStyle, Dialect, ForeignKeys, Format, Gaps, IndexFit, Named, RowCost, Shape,
    TextStyle, Type, ValueLimits, names,
};

pub struct SqlServer;

/// NVARCHAR counts UTF-16 units: at most two for a character, and one for a byte of UTF-8.
fn units(column: &Shape) -> Option<usize> {
    column.length.map(|length| 2 * length).or(column.size)
}

/// The declared length of a text or binary column, unless it is MAX.
fn declared(column: &Shape) -> Option<usize> {
    units(column).filter(|length| *length <= 4000)
}

/// The most bytes of a value, unless its type is MAX.
fn width(column: &Shape) -> Option<usize> {
    match column.ty {
        Type::Bool => Some(1),
        Type::Int { bits } => Some(usize::from(bits) / 8),
        Type::Double | Type::Date | Type::MicroDate => Some(8),
        Type::Day => Some(3),
        Type::Decimal { .. } | Type::Uuid => Some(17),
        Type::ObjectId => Some(24),
        Type::String => declared(column).map(|length| 2 * length),
        Type::Binary => declared(column),
        Type::Json | Type::List { .. } | Type::Struct { .. } => None,
    }
}

impl Dialect for SqlServer {
    fn formats(&self) -> &'static [Format] {
        &[Format::Csv]
    }

    fn reads(&self, _: Format, compression: Compression) -> bool {
        compression == Compression::None
    }

    /// No code page reads UTF-8 on both Windows and Linux, and BULK INSERT may take `""` for NULL.
    fn csv(&self) -> CsvStyle {
        CsvStyle {
            null: String::new(),
            text: TextStyle::AsciiOrUtf16Hex,
            ..CsvStyle::common()
        }
    }

    fn values(&self, _: Format) -> ValueLimits {
        ValueLimits {
            non_finite: false,
            negative_zero: false,
            subnormal: false,
            // A MAX type has 2 GB, and the hex of a text four times its bytes.
            text_bytes: 500 << 20,
            json_bytes: 500 << 20,
            // Its JSON functions fail on more.
            json_depth: 128,
            ..ValueLimits::WIDEST
        }
    }

    fn legal_name(&self, name: &str, named: Named) -> String {
        // sqlcmd expands `$(` even inside quotes, and older collations take all emoji for equal.
        let name = names::without(&name.replace("$(", "_("), names::is_astral);
        match named {
            Named::Schema => names::unless_reserved(name, &["guest", "information_schema", "sys"]),
            Named::Table => names::unless_prefixed(name, &["#"]),
            Named::Column => name,
        }
    }

    /// The usual collations ignore the width of a letter, the way its accent is encoded, and the
    /// kind of kana. They also spell out ligatures.
    fn folded_name(&self, name: &str, _: Named) -> String {
        const KATAKANA_TO_HIRAGANA: u32 = 'ア' as u32 - 'あ' as u32;
        let mut folded = String::new();
        for letter in name.nfkd().flat_map(char::to_lowercase) {
            match letter {
                'ァ'..='ヶ' => {
                    folded.extend(char::from_u32(letter as u32 - KATAKANA_TO_HIRAGANA))
                }
                'æ' => folded += "ae",
                'œ' => folded += "oe",
                'þ' => folded += "th",
                _ => folded.push(letter),
            }
        }
        folded
    }

    fn name_fits(&self, name: &str, _: Named) -> bool {
        name.chars().count() <= 128
    }

    fn holds_decimal(&self, precision: u32, _: u32) -> bool {
        precision <= 38
    }

    fn holds_native(&self, _: &Type, _: Gaps, _: Format) -> bool {
        false
    }

    fn holds_key(&self, columns: &[Shape], _: usize) -> bool {
        columns.len() <= 16
            && columns
                .iter()
                .map(width)
                .sum::<Option<usize>>()
                .is_some_and(|sum| sum <= 900)
    }

    fn pads_keys(&self) -> bool {
        true
    }

    fn pads_binary(&self) -> bool {
        true
    }

    /// Declared lengths count, in UTF-16.
    fn indexes(&self) -> Option<IndexFit> {
        Some(|parts| whole_within(parts, 1700, |shape, _| 2 * units(shape).unwrap_or(0)))
    }

    fn filters_indexes(&self) -> bool {
        true
    }

    fn foreign_keys(&self) -> Option<ForeignKeys> {
        Some(ForeignKeys::STANDARD)
    }

    /// A row has 8,060 bytes, less its header, null bitmap and version.
    fn row_budget(&self) -> RowCost {
        [1024, 7890, usize::MAX]
    }

    fn row_cost(&self, column: &Shape) -> RowCost {
        // A long value that is no key can leave the row, for a pointer of 24 bytes and an offset.
        let moves = matches!(column.ty, Type::String | Type::Binary) && !column.in_key;
        [
            1,
            width(column)
                .filter(|_| !moves)
                .map_or(26, |bytes| bytes + 2),
            0,
        ]
    }

    fn sql_type(&self, column: &Shape) -> String {
        let length = declared(column).map_or("MAX".into(), |length| length.to_string());
        match &column.ty {
            Type::Int { bits: 32 } => "INT".into(),
            Type::Int { .. } => "BIGINT".into(),
            Type::Double => "FLOAT".into(),
            Type::Decimal { precision, scale } => format!("DECIMAL({precision},{scale})"),
            Type::Date => "DATETIME2(3)".into(),
            Type::MicroDate => "DATETIME2(6)".into(),
            Type::Day => "DATE".into(),
            Type::Bool => "BIT".into(),
            Type::ObjectId => "VARCHAR(24)".into(),
            Type::Uuid => "UNIQUEIDENTIFIER".into(),
            Type::String => format!("NVARCHAR({length})"),
            Type::Binary => format!("VARBINARY({length})"),
            Type::Json | Type::List { .. } | Type::Struct { .. } => "NVARCHAR(MAX)".into(),
        }
    }
}
