//! Turns the buckets of a time series into its measurements.

mod bucket;
mod column;
mod control;
mod split;
mod stream;
mod words;

pub use split::Split;

use super::CHUNK_BYTES;
use crate::document::{Damage, Malformed, Value, documents, tag, validate};
use bucket::Bucket;

/// The most that one bucket may unpack to. A server closes a bucket at 1,000 measurements or 125 KB.
const MAX_BUCKET_BYTES: usize = 256 << 20;
/// The most measurements times fields in one bucket. Missing values take time, but no bytes.
const MAX_CELLS: usize = 1 << 27;

/// What unpacking needs of a time series' options.
#[derive(Debug, Clone)]
pub struct Series {
    time_field: String,
    meta_field: Option<String>,
}

impl Series {
    /// From the `timeseries` of a collection's options.
    pub fn new(options: &serde_json::Value) -> Self {
        let name = |key: &str| {
            options[key]
                .as_str()
                .filter(|name| !name.contains('\0'))
                .map(String::from)
        };
        Self {
            time_field: name("timeField").unwrap_or_default(),
            meta_field: name("metaField"),
        }
    }

    /// The measurements of whole buckets. [`Self::check`] tells what is wrong with one that fails.
    pub fn unpack(&self, buckets: &[u8]) -> Result<Vec<u8>, Malformed> {
        let mut out = Vec::with_capacity(
            buckets
                .len()
                .saturating_mul(64)
                .min(CHUNK_BYTES + CHUNK_BYTES / 8),
        );
        for bucket in documents(buckets) {
            // Only buckets made to deceive the estimate come to this.
            if out.len() > MAX_BUCKET_BYTES {
                return Err(Malformed);
            }
            let bucket = bucket?;
            validate(bucket.bytes()).map_err(|_| Malformed)?;
            Bucket::read(bucket, self)
                .and_then(|bucket| bucket.unpack(&mut out))
                .map_err(|_| Malformed)?;
        }
        Ok(out)
    }

    /// Checks the bucket at the start of `bytes` and all its measurements, and gives its length.
    pub fn check(&self, bytes: &[u8]) -> Result<usize, Damage> {
        let (length, mut measurements) = (validate(bytes)?, Vec::new());
        let bucket = Value::read(tag::DOCUMENT, bytes).expect("the bucket is valid BSON");
        Bucket::read(bucket, self)?.unpack(&mut measurements)?;
        let mut rest = &measurements[..];
        while !rest.is_empty() {
            let in_bucket = |damage: Damage| Damage {
                offset: 0,
                field: format!("data.{}", damage.field),
                ..damage
            };
            rest = &rest[validate(rest).map_err(in_bucket)?..];
        }
        Ok(length)
    }

    /// About how many bytes the bucket at the start of `bytes` unpacks to.
    pub fn unpacked_size(&self, bytes: &[u8]) -> Result<usize, Malformed> {
        Ok(Bucket::read(Value::read(tag::DOCUMENT, bytes)?, self)
            .map_err(|_| Malformed)?
            .estimate_size())
    }

    /// The length of the first buckets, whose measurements fill about one chunk.
    pub fn chunk_length(&self, buckets: &[u8]) -> Result<usize, Malformed> {
        let (mut length, mut unpacked) = (0, 0usize);
        for bucket in documents(buckets) {
            let bucket = bucket?;
            length += bucket.size();
            unpacked =
                unpacked.saturating_add(self.unpacked_size(bucket.bytes())?.max(bucket.size()));
            if unpacked >= CHUNK_BYTES {
                break;
            }
        }
        Ok(length)
    }
}

/// What is wrong with a column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fault {
    Malformed,
    Cut,
    Control,
    Selector,
    Delta,
    TooFew,
    TooMany,
    Time,
}

impl Fault {
    fn cause(self) -> &'static str {
        match self {
            Self::Malformed => "a column is malformed",
            Self::Cut => "the column is cut",
            Self::Control => "the column has an unknown or misplaced control byte",
            Self::Selector => "the column has a word of an unknown layout",
            Self::Delta => "the column has a difference for a type that takes none",
            Self::TooFew => "the column has fewer values",
            Self::TooMany => "the column has values left over",
            Self::Time => "one has no date",
        }
    }
}

impl From<Malformed> for Fault {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}
