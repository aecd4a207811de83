//! The one walker over BSON bytes, and how each value is spelled.

mod build;
mod decimal;
pub mod json;
mod keys;
mod kind;
pub mod spell;
mod validate;
mod walk;

pub use build::{close_document, open_document};
pub use decimal::{Decimal, Finite};
pub use keys::{Key, KeyIndex, head_of};
pub use kind::{Kind, Kinds, LegacyUuid, Vector};
pub use validate::{Damage, validate};
pub use walk::{Cursor, MAX_DEPTH, MAX_DOCUMENT_BYTES, Malformed, Value, documents, tag};
