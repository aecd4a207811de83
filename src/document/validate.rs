//! The slow, exact look at one document, which says where and how it is damaged.

use super::data_keys::is_data_key;
use super::walk::{MAX_DEPTH, MAX_DOCUMENT_BYTES, Malformed, Value, documents, tag};

/// What is wrong with a document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Damage {
    /// Bytes from the start of the document to the faulty element.
    pub offset: usize,
    /// The dotted path of the faulty field; empty when the document's own frame is at fault.
    pub field: String,
    pub cause: String,
}

/// Checks the whole document at the start of `bytes`, and gives its length.
pub fn validate(bytes: &[u8]) -> Result<usize, Damage> {
    let frame = |cause| Damage {
        offset: 0,
        field: String::new(),
        cause,
    };
    let Some(stated) = bytes
        .first_chunk()
        .map(|prefix| u32::from_le_bytes(*prefix) as usize)
    else {
        return Err(frame("the data ends inside a document's length".into()));
    };
    if !(5..=MAX_DOCUMENT_BYTES).contains(&stated) {
        return Err(frame(format!(
            "a document cannot be {stated} bytes long (the limit is {MAX_DOCUMENT_BYTES})"
        )));
    }
    if stated > bytes.len() {
        return Err(frame(format!(
            "the data ends after {} of the document's {stated} bytes",
            bytes.len()
        )));
    }
    let document = Value::read(tag::DOCUMENT, bytes)
        .map_err(|_| frame("the document lacks its closing byte".into()))?;
    check_elements(document, 1)?;
    Ok(stated)
}

/// The documents that stand back to back in `bytes`, each checked whole.
pub fn valid_documents(bytes: &[u8]) -> impl Iterator<Item = Result<Value<'_>, Malformed>> {
    documents(bytes).map(|document| {
        validate(document?.bytes()).map_err(|_| Malformed)?;
        document
    })
}

fn check_elements(container: Value, depth: usize) -> Result<(), Damage> {
    let mut cursor = container.elements();
    loop {
        let offset = cursor.offset();
        let Some(tag) = cursor.tag() else {
            return Ok(());
        };
        let key = cursor.key().unwrap_or_default();
        let field = || {
            if is_data_key(key) {
                return "*".into();
            }
            String::from_utf8_lossy(&key[..key.len().min(80)])
                .escape_debug()
                .to_string()
        };
        let damage = |cause| Damage {
            offset,
            field: field(),
            cause,
        };
        let start = cursor.offset();
        let value = cursor.value(tag).map_err(|_| {
            damage(match tag {
                0x01..=0x13 | tag::MIN_KEY | tag::MAX_KEY => {
                    format!("a value of type 0x{tag:02x} is cut or malformed")
                }
                _ => format!("0x{tag:02x} is no BSON type"),
            })
        })?;
        let inner = match tag {
            tag::DOCUMENT | tag::ARRAY => value,
            tag::CODE_WITH_SCOPE => {
                value
                    .code_and_scope()
                    .map_err(|_| damage("malformed code".into()))?
                    .1
            }
            _ => continue,
        };
        if depth >= MAX_DEPTH {
            return Err(damage(format!(
                "nesting is deeper than the limit of {MAX_DEPTH} levels"
            )));
        }
        check_elements(inner, depth + 1).map_err(|below| Damage {
            offset: start + (value.size() - inner.size()) + below.offset,
            field: format!("{}.{}", field(), below.field),
            cause: below.cause,
        })?;
    }
}
