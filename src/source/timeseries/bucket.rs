//! One bucket: its columns, turned into measurements.

use super::column::{PackedColumn, estimate_size};
use super::fault::ColumnFault;
use super::stream::ElementName;
use crate::document::{
    Cursor, Damage, MAX_DOCUMENT_BYTES, Value, close_document, open_document, tag,
};

/// The binary subtype of a compressed column.
const COMPRESSED: u8 = 7;

/// The most that one bucket may unpack to. A server closes a bucket at 1,000 measurements or 125
/// KB.
pub const MAX_BUCKET_BYTES: usize = 256 << 20;
/// The most measurements times fields in one bucket. Missing values take time, but no bytes.
const MAX_CELLS: usize = 1 << 27;

/// The names that a time series gives to its time and to its meta value.
#[derive(Debug, Clone)]
pub struct SpecialFields {
    pub time: String,
    pub meta: Option<String>,
}

pub struct Bucket<'a> {
    whole: Value<'a>,
    count: usize,
    time: (&'a [u8], Value<'a>),
    meta: Option<(ElementName<'a>, Value<'a>)>,
    /// The columns besides the time.
    others: Vec<(&'a [u8], Value<'a>)>,
}

impl<'a> Bucket<'a> {
    pub fn read(whole: Value<'a>, special: &'a SpecialFields) -> Result<Self, Damage> {
        let control = whole
            .field("control", tag::DOCUMENT)
            .ok_or_else(|| damage("it is no time-series bucket"))?;
        let number = |key| {
            control
                .field(key, tag::INT32)
                .or_else(|| control.field(key, tag::INT64))
                .map(Value::int)
        };
        let data = whole
            .field("data", tag::DOCUMENT)
            .ok_or_else(|| damage("the bucket has no data"))?;
        let mut others: Vec<_> = data
            .elements()
            .collect::<Result<_, _>>()
            .map_err(|_| damage(ColumnFault::Malformed.cause()))?;
        let time = others
            .iter()
            .position(|(key, _)| *key == special.time.as_bytes());
        let time = others
            .remove(time.ok_or_else(|| damage("the bucket lacks the time field of its metadata"))?);
        let count = match number("version") {
            Some(1) if time.1.tag == tag::DOCUMENT => Some(time.1.elements().count()),
            Some(1..=3) => number("count").and_then(|count| usize::try_from(count).ok()),
            _ => return Err(damage("the bucket's version is not 1, 2 or 3")),
        };
        let count = count.ok_or_else(|| damage("the bucket has no valid count"))?;
        if count.saturating_mul(others.len() + 1) > MAX_CELLS {
            return Err(damage(&format!(
                "the bucket's measurements times its fields pass the limit of {MAX_CELLS}"
            )));
        }
        let meta = whole.get(b"meta");
        let meta = meta.map_err(|_| damage(ColumnFault::Malformed.cause()))?;
        let meta = match (meta, &special.meta) {
            (Some(meta), Some(name)) => Some((ElementName::new(name.as_bytes()), meta)),
            (Some(_), None) => {
                return Err(damage(
                    "the bucket has a meta value, but its metadata names no metaField",
                ));
            }
            (None, _) => None,
        };
        Ok(Self {
            whole,
            count,
            time,
            meta,
            others,
        })
    }

    /// About how many bytes the measurements take.
    pub fn estimate_size(&self) -> usize {
        let meta = self
            .meta
            .map_or(0, |(name, value)| name.key().len() + 2 + value.size());
        self.others.iter().chain([&self.time]).fold(
            self.count.saturating_mul(5 + meta),
            |sum, (key, column)| {
                let values = match column.tag {
                    tag::BINARY => estimate_size(column.binary().1, self.count),
                    _ => column.size(),
                };
                sum.saturating_add(values)
                    .saturating_add(self.count.saturating_mul(key.len() + 2))
            },
        )
    }

    /// Appends the measurements: each has the time, the meta value, then the other fields in the
    /// bucket's order.
    pub fn unpack(&self, out: &mut Vec<u8>) -> Result<(), Damage> {
        let open = |&(key, column): &(&'a [u8], Value<'a>)| {
            BucketField::open(key, column).map_err(|fault| self.column_damage(key, fault))
        };
        let mut time = open(&self.time)?;
        let mut others = self
            .others
            .iter()
            .map(open)
            .collect::<Result<Vec<_>, _>>()?;
        let limit = out.len() + MAX_BUCKET_BYTES;
        for row in 0..self.count {
            let start = open_document(out);
            time.write(row, out)
                .map_err(|fault| self.column_damage(self.time.0, fault))?;
            if out.get(start + 4) != Some(&tag::DATE) {
                return Err(self.column_damage(self.time.0, ColumnFault::Time));
            }
            if let Some((name, value)) = &self.meta {
                name.write_element(out, *value);
            }
            for field in &mut others {
                field
                    .write(row, out)
                    .map_err(|fault| self.column_damage(field.key(), fault))?;
            }
            close_document(out, start);
            if out.len() > limit || out.len() - start > MAX_DOCUMENT_BYTES {
                let cause = format!(
                    "the bucket unpacks to more than the limit of {} MiB",
                    MAX_BUCKET_BYTES >> 20
                );
                return Err(damage(&cause));
            }
        }
        let mut fields = [&mut time].into_iter().chain(&mut others);
        fields.try_for_each(|field| {
            field
                .finish()
                .map_err(|fault| self.column_damage(field.key(), fault))
        })
    }

    /// `key` lies within the bucket.
    #[cold]
    fn column_damage(&self, key: &[u8], fault: ColumnFault) -> Damage {
        Damage {
            offset: key.as_ptr().addr() - self.whole.bytes().as_ptr().addr() - 1,
            field: format!(
                "data.{}",
                String::from_utf8_lossy(&key[..key.len().min(80)]).escape_debug()
            ),
            cause: format!(
                "in a bucket of {} measurements, {}",
                self.count,
                fault.cause()
            ),
        }
    }
}

/// What is wrong with a bucket as a whole.
fn damage(cause: &str) -> Damage {
    Damage {
        offset: 0,
        field: String::new(),
        cause: cause.into(),
    }
}

/// A place in one column.
enum BucketField<'a> {
    Compressed(PackedColumn<'a>),
    /// A document keyed by row number, with the next row that it has a value for.
    Plain {
        name: ElementName<'a>,
        rest: Cursor<'a>,
        next: Option<(usize, Value<'a>)>,
    },
}

impl<'a> BucketField<'a> {
    fn open(key: &'a [u8], column: Value<'a>) -> Result<Self, ColumnFault> {
        match column.tag {
            tag::BINARY if column.binary().0 == COMPRESSED => {
                Ok(Self::Compressed(PackedColumn::new(key, column.binary().1)))
            }
            tag::DOCUMENT => {
                let mut rest = column.elements();
                Ok(Self::Plain {
                    name: ElementName::new(key),
                    next: next_row(&mut rest)?,
                    rest,
                })
            }
            _ => Err(ColumnFault::Malformed),
        }
    }

    fn key(&self) -> &'a [u8] {
        match self {
            Self::Compressed(column) => column.key(),
            Self::Plain { name, .. } => name.key(),
        }
    }

    #[inline(always)]
    fn write(&mut self, row: usize, out: &mut Vec<u8>) -> Result<(), ColumnFault> {
        match self {
            Self::Compressed(column) => column.write_next(out),
            Self::Plain { name, rest, next } => {
                if let Some((_, value)) = next.filter(|(next_row, _)| *next_row == row) {
                    name.write_element(out, value);
                    *next = next_row(rest)?;
                }
                Ok(())
            }
        }
    }

    fn finish(&mut self) -> Result<(), ColumnFault> {
        match self {
            Self::Compressed(column) => column.finish(),
            Self::Plain { next, .. } => next.map_or(Ok(()), |_| Err(ColumnFault::TooMany)),
        }
    }
}

fn next_row<'a>(column: &mut Cursor<'a>) -> Result<Option<(usize, Value<'a>)>, ColumnFault> {
    let Some((key, value)) = column.next().transpose()? else {
        return Ok(None);
    };
    let row = str::from_utf8(key).ok().and_then(|key| key.parse().ok());
    Ok(Some((row.ok_or(ColumnFault::Malformed)?, value)))
}
