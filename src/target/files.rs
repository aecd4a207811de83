//! The data files that targets load: formats, codecs and CSV spellings.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The format of the data files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Typed and compressed
    Parquet,
    /// With a header, in the spelling that the target reads exactly
    Csv,
}

/// How data files are compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    /// The default for CSV
    None,
    /// The default for Parquet
    Snappy,
    /// For Parquet: smaller, and slower to write
    Zstd,
    /// For CSV
    Gzip,
}

impl Format {
    /// The codecs that it can have, the default first.
    pub(crate) fn codecs(self) -> &'static [Compression] {
        match self {
            Self::Parquet => &[Compression::Snappy, Compression::Zstd, Compression::None],
            Self::Csv => &[Compression::None, Compression::Gzip],
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

/// How one target's CSV spells values. Files are UTF-8, with a header line, commas and LF.
///
/// Text, JSON and lists always stand in double quotes, with `"` doubled; nothing else does.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CsvStyle {
    /// The unquoted word for NULL, which may be empty. A field in quotes is never NULL.
    pub null: String,
    /// The words for false and true.
    pub bools: [String; 2],
    /// The words for NaN, infinity and negative infinity.
    pub non_finite: [String; 3],
    /// `2020-01-02T03:04:05.678Z` rather than `2020-01-02 03:04:05.678`.
    pub iso_dates: bool,
    pub binary: BinaryStyle,
    pub text: TextStyle,
    /// Write a `\.` that starts a line inside a value as `\"."`, since psql takes it for the end of
    /// the data.
    pub guard_end_marker: bool,
}

impl CsvStyle {
    /// A column's name in the header. SQL Server skips that line by counting its commas.
    pub fn heading(&self, name: &str) -> String {
        if self.text == TextStyle::AsciiOrUtf16Hex {
            name.replace([',', '"'], "_")
        } else {
            name.into()
        }
    }

    /// The spelling that PostgreSQL, MySQL and DuckDB all read exactly. Other targets start from
    /// it.
    pub(super) fn common() -> Self {
        Self {
            null: "NULL".into(),
            bools: ["0", "1"].map(Into::into),
            non_finite: ["NaN", "Infinity", "-Infinity"].map(Into::into),
            iso_dates: false,
            binary: BinaryStyle::PrefixedHex,
            text: TextStyle::Plain,
            guard_end_marker: false,
        }
    }
}

/// What stands between the quotes for a value of a `string` or `json` column, before its own quotes
/// are doubled. The header is always plain. The load script undoes the others.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextStyle {
    Plain,
    /// A text that starts with a backslash gets one more in front, so that no text is spelled `\N`.
    GuardBackslash,
    /// Printable ASCII (0x20 to 0x7E) stands as it is, unless it is empty, starts with `0x` or
    /// `0X`, or starts or ends with a space. Any other text is `0x` and then the hex digits of its
    /// UTF-16LE, which no code page alters.
    AsciiOrUtf16Hex,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BinaryStyle {
    /// `\x00ff`
    PrefixedHex,
    /// `"00ff"`
    Hex,
    /// `"AP8="`
    Base64,
}
