//! The headers of a mongodump archive: the prelude that lists its collections, and each block's.

use std::path::Path;

use super::frame::stated_length;
use crate::document::{Value, tag, validate};
use crate::error::{Error, Result};
use crate::source::storage::lookahead::{Lookahead, is_refusal};

pub const MAGIC: [u8; 4] = [0x6D, 0xE2, 0x99, 0x81];
pub const TERMINATOR: [u8; 4] = [0xFF; 4];

/// A database's name and a collection's.
pub type ArchiveName = (String, String);

/// A collection that the prelude lists, with the text of its metadata.
pub struct Announced {
    pub namespace: ArchiveName,
    pub metadata: String,
}

pub fn read_prelude(reader: &mut Lookahead, path: &Path) -> Result<Vec<Announced>> {
    reader.advance(reader.ahead().len().min(MAGIC.len()));
    let mut announced = Vec::new();
    while !reader.fill(4).starts_with(&TERMINATOR) {
        let ahead = fill_document(reader);
        let Some(entry) = validate(ahead)
            .ok()
            .and_then(|_| Value::read(tag::DOCUMENT, ahead).ok())
        else {
            if let Some(failure) = reader.take_failure().filter(is_refusal) {
                return Err(Error::io("read", path)(failure));
            }
            let path = path.display();
            let offset = reader.offset();
            return Err(Error::Input(format!(
                "{path}: the archive's list of collections is cut or damaged at offset {offset}, \
                 before any document; get a good copy"
            )));
        };
        // The first entry is the archive's own header, which names no collection.
        if let Some(namespace) = namespace(entry) {
            announced.push(Announced {
                namespace,
                metadata: text(entry, "metadata").unwrap_or_default(),
            });
        }
        let len = entry.size();
        reader.advance(len);
    }
    reader.advance(TERMINATOR.len());
    Ok(announced)
}

pub fn fill_document(reader: &mut Lookahead) -> &[u8] {
    let len = stated_length(reader.fill(4)).unwrap_or(0);
    reader.fill(len)
}

fn text(document: Value, key: &str) -> Option<String> {
    document
        .field(key, tag::STRING)
        .map(|value| String::from_utf8_lossy(value.text()).into())
}

fn namespace(document: Value) -> Option<ArchiveName> {
    Some((text(document, "db")?, text(document, "collection")?))
}

pub struct BlockHeader {
    pub len: usize,
    pub namespace: ArchiveName,
    /// Set where the collection ends.
    pub checksum: Option<u64>,
}

pub fn block_header(bytes: &[u8]) -> Option<BlockHeader> {
    let header = Value::read(tag::DOCUMENT, bytes).ok()?;
    let checksum = header.field("CRC", tag::INT64)?.int() as u64;
    let checksum = header.field("EOF", tag::BOOL)?.bool().then_some(checksum);
    Some(BlockHeader {
        len: header.size(),
        namespace: namespace(header)?,
        checksum,
    })
}
