//! Reads BSON bytes in place, and spells their values as text or JSON.
//!
//! Every later stage walks documents through this module, and none builds a tree of one. The walk
//! checks each length as it goes, so damaged bytes give `Malformed` and never a panic. `validate`
//! then finds the exact spot.

mod abreast;
mod build;
mod data_keys;
mod decimal;
mod export;
mod fields;
pub mod json;
mod json_alike;
mod keys;
mod kind;
mod moment;
mod number_text;
mod runs;
mod short_bytes;
pub mod spell;
mod validate;
mod walk;

pub use abreast::{Abreast, NextField};
pub use build::{close_document, open_document};
pub use data_keys::{
    MOST_NAMES, has_both_cases, is_address, is_data_key, is_random_id, looks_like_data,
};
pub use decimal::{Decimal, Finite};
pub use export::ExportMode;
pub use json_alike::AlikeWriter;
pub use keys::{Key, KeyIndex, head_of};
pub use kind::{Kind, Kinds, LegacyUuid, Vector};
pub use moment::{Moment, days_since_1970};
pub use runs::Run;
pub use short_bytes::ShortBytes;
pub use validate::{Damage, valid_documents, validate};
pub use walk::{Cursor, MAX_DEPTH, MAX_DOCUMENT_BYTES, Malformed, Value, documents, prefetch, tag};
