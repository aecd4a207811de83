//! One time series: checks its buckets, and unpacks them to measurements.

use super::bucket::{Bucket, MAX_BUCKET_BYTES, SpecialFields};
use crate::document::{Damage, Malformed, Value, documents, tag, valid_documents, validate};
use crate::source::resources::CHUNK_BYTES;

/// What unpacking needs of a time series' options.
#[derive(Debug, Clone)]
pub struct Series {
    fields: SpecialFields,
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
            fields: SpecialFields {
                time: name("timeField").unwrap_or_default(),
                meta: name("metaField"),
            },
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
        for bucket in valid_documents(buckets) {
            // Only buckets made to deceive the estimate come to this.
            if out.len() > MAX_BUCKET_BYTES {
                return Err(Malformed);
            }
            Bucket::read(bucket?, &self.fields)
                .and_then(|bucket| bucket.unpack(&mut out))
                .map_err(|_| Malformed)?;
        }
        Ok(out)
    }

    /// Checks the bucket at the start of `bytes` and all its measurements, and gives its length.
    pub fn check(&self, bytes: &[u8]) -> Result<usize, Damage> {
        let length = validate(bytes)?;
        let mut measurements = Vec::new();
        let bucket = Value::read(tag::DOCUMENT, bytes).expect("the bucket is valid BSON");
        Bucket::read(bucket, &self.fields)?.unpack(&mut measurements)?;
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
        let bucket = Bucket::read(Value::read(tag::DOCUMENT, bytes)?, &self.fields);
        Ok(bucket.map_err(|_| Malformed)?.estimate_size())
    }

    /// The length of the first buckets, whose measurements fill about one chunk.
    pub fn chunk_length(&self, buckets: &[u8]) -> Result<usize, Malformed> {
        let mut length = 0;
        let mut unpacked = 0usize;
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
