//! The facts of MySQL and MariaDB. Their tables are laid out alike wherever they can be, so that
//! they share files.

use unicode_normalization::UnicodeNormalization;

use super::relations::FIXED_BYTES;
use super::{
    Compression, Dialect, ForeignKeys, Format, Gaps, IndexFit, IndexPart, Named, RowCost, Shape,
    Type, ValueLimits, names,
};

#[derive(PartialEq)]
pub enum MySql {
    Oracle,
    Maria,
}

/// The most characters of a VARCHAR in utf8mb4 that leave a row room for its key.
const LONGEST_VARCHAR: usize = 15_000;
/// The longest VARCHAR that fits an index.
const LONGEST_KEY: usize = 768;

/// The declared length of a text or binary column, unless it is a LONGTEXT or LONGBLOB.
fn declared(column: &Shape) -> Option<usize> {
    match column.ty {
        Type::String if column.length.is_some() => {
            column.length.filter(|length| *length <= LONGEST_VARCHAR)
        }
        Type::String | Type::Binary if column.in_key => Some(column.bytes(LONGEST_KEY)),
        _ => None,
    }
}

/// The most bytes of a value, unless its type is stored apart from the row.
fn width(column: &Shape) -> Option<usize> {
    match column.ty {
        Type::Bool => Some(1),
        Type::Int { bits } => Some(usize::from(bits) / 8),
        Type::Double | Type::Date | Type::MicroDate => Some(8),
        Type::Day => Some(3),
        Type::Decimal { precision, .. } => Some(precision as usize / 2 + 2),
        Type::ObjectId => Some(24),
        Type::Uuid => Some(36),
        Type::Binary => declared(column),
        _ => declared(column).map(|length| 4 * length),
    }
}

/// InnoDB takes 3,072 bytes, and counts four for each character. The texts share what the others
/// leave.
fn index_prefixes(parts: &[IndexPart]) -> Option<Vec<Option<usize>>> {
    let texts = parts
        .iter()
        .filter(|(_, longest)| longest.is_some())
        .count();
    let room = (3072 - FIXED_BYTES * (parts.len() - texts)) / 4 / texts.max(1);
    let prefix = |(shape, longest): &IndexPart| {
        let length = shape.length.or(shape.size).filter(|_| longest.is_some())?;
        (declared(shape).is_none() || length > room).then_some(length.min(room))
    };
    Some(parts.iter().map(prefix).collect())
}

/// The letter that `utf8mb3_general_ci` takes this one for, case aside. It knows the accents of
/// Latin, Greek and Cyrillic letters.
fn without_accent(letter: char) -> char {
    match letter {
        'ß' => 's',
        'ϲ' => 'σ',
        'й' | 'Й' => letter,
        ..'\u{500}' | '\u{1E00}'..'\u{2000}' => letter.nfd().next().unwrap_or(letter),
        _ => letter,
    }
}

impl Dialect for MySql {
    fn formats(&self) -> &'static [Format] {
        &[Format::Csv]
    }

    fn reads(&self, _: Format, compression: Compression) -> bool {
        compression == Compression::None
    }

    fn values(&self, _: Format) -> ValueLimits {
        // Functions give NULL for a result above the default max_allowed_packet: 64 MiB, or 16 MiB
        // in MariaDB.
        let packet = if *self == Self::Oracle {
            64 << 20
        } else {
            16 << 20
        };
        let both = ValueLimits {
            non_finite: false,
            binary_bytes: packet,
            ..ValueLimits::WIDEST
        };
        match self {
            // Its binary JSON can take several times the bytes of the text.
            Self::Oracle => ValueLimits {
                json_depth: 99,
                json_bytes: packet / 8,
                ..both
            },
            Self::Maria => ValueLimits {
                negative_zero: false,
                ..both
            },
        }
    }

    fn legal_name(&self, name: &str, named: Named) -> String {
        // Some clients take a backslash between backticks for an escape.
        let name = names::without(name, |c| c == '\\' || names::is_astral(c));
        match named {
            Named::Schema => names::unless_reserved(
                name,
                &["information_schema", "mysql", "performance_schema", "sys"],
            ),
            Named::Table => names::unless_prefixed(name, &["#mysql50#", "#sql"]),
            Named::Column => names::unless_reserved(
                name,
                &["db_roll_ptr", "db_row_id", "db_trx_id", "fts_doc_id"],
            ),
        }
    }

    /// MariaDB ignores accents in its catalog's tables, and in a table of 32 columns or more. MySQL
    /// ignores them in the names of foreign keys, which it makes from those of their tables.
    fn folded_name(&self, name: &str, named: Named) -> String {
        if *self == Self::Maria || named == Named::Table {
            name.chars().map(without_accent).collect()
        } else {
            name.into()
        }
    }

    fn name_fits(&self, name: &str, named: Named) -> bool {
        // The server names a table's foreign keys `<table>_ibfk_<n>`, which must fit in 64
        // characters too.
        let longest = if named == Named::Table { 56 } else { 64 };
        name.chars().count() <= longest
            && (named == Named::Column || names::file_bytes(name, |_| 5) <= 240)
    }

    fn holds_decimal(&self, precision: u32, scale: u32) -> bool {
        precision <= 65 && scale <= if *self == Self::Oracle { 30 } else { 38 }
    }

    fn holds_native(&self, _: &Type, _: Gaps, _: Format) -> bool {
        false
    }

    fn holds_key(&self, columns: &[Shape], longest: usize) -> bool {
        let widths = columns.iter().map(|column| {
            width(&Shape {
                in_key: true,
                ..column.clone()
            })
        });
        columns.len() <= 16
            && longest <= LONGEST_KEY
            && widths.sum::<Option<usize>>().is_some_and(|sum| sum <= 3072)
    }

    fn indexes(&self) -> Option<IndexFit> {
        Some(index_prefixes)
    }

    fn foreign_keys(&self) -> Option<ForeignKeys> {
        Some(ForeignKeys {
            retypes: true,
            // Only InnoDB has foreign keys, and not in partitioned tables.
            barring_keywords: &["PARTITION BY", "ENGINE"],
            ..ForeignKeys::STANDARD
        })
    }

    /// Columns (MariaDB takes 806 with long names), bytes that stay in InnoDB's page, and declared
    /// bytes.
    fn row_budget(&self) -> RowCost {
        [800, 7950, 65_400]
    }

    fn row_cost(&self, column: &Shape) -> RowCost {
        // A value of a long type leaves the page only if it has more than 40 bytes, and a key never
        // does.
        match width(column) {
            Some(bytes) if bytes <= 255 || column.in_key => [1, bytes + 1, bytes + 2],
            Some(bytes) => [1, 41, bytes + 2],
            None => [1, 41, 12],
        }
    }

    fn sql_type(&self, column: &Shape) -> String {
        match &column.ty {
            Type::Int { bits: 32 } => "INT".into(),
            Type::Int { .. } if column.ordinal && *self == Self::Oracle => "BIGINT UNSIGNED".into(),
            Type::Int { .. } => "BIGINT".into(),
            Type::Double => "DOUBLE".into(),
            Type::Decimal { precision, scale } => format!("DECIMAL({precision},{scale})"),
            Type::Date => "DATETIME(3)".into(),
            Type::MicroDate => "DATETIME(6)".into(),
            Type::Day => "DATE".into(),
            Type::Bool => "BOOLEAN".into(),
            Type::ObjectId => "CHAR(24) CHARACTER SET ascii COLLATE ascii_bin".into(),
            Type::Uuid => "CHAR(36) CHARACTER SET ascii COLLATE ascii_bin".into(),
            Type::String => declared(column).map_or("LONGTEXT".into(), |n| format!("VARCHAR({n})")),
            Type::Binary => {
                declared(column).map_or("LONGBLOB".into(), |n| format!("VARBINARY({n})"))
            }
            // MariaDB's JSON is a LONGTEXT with a check that refuses 32 levels.
            _ if *self == Self::Maria => "LONGTEXT".into(),
            // MySQL's JSON parser reads 2083.0322947900847 as the double next to it.
            _ if column.long_doubles => "LONGTEXT".into(),
            Type::Json | Type::List { .. } | Type::Struct { .. } => "JSON".into(),
        }
    }
}
