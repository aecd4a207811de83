//! Profile + mapping + target -> tables and columns. Pure: nothing here reads or writes a file.
//!
//! [`infer`] makes the choices that hold for every target, by the `rules` where the mapping is
//! silent. Its [`InferredSchema`] can be written out as a full mapping, and fitted to each target's
//! limits.

mod case_style;
mod decision;
mod describe;
mod export;
mod extend;
mod fit;
mod infer;
mod lints;
mod listed_shape;
mod name_clashes;
mod namespace;
mod relations;
mod routes;
mod rules;
mod schema;
mod shared;
mod tables;

pub use case_style::{generated, word};
pub use decision::{Decision, Topic};
pub use describe::{CollectionView, FieldView, TypeShare};
pub use fit::{Output, fitted_names};
pub use infer::{OnDrift, infer};
pub use namespace::Namespace;
pub use relations::*;
pub use routes::*;
pub use rules::key::usual_key;
pub use schema::{CollectionSchema, ColumnDraft, InferredSchema, Profiled, Purpose, TREE_COLUMNS};
pub use shared::{KnownParts, Shared, likeness};
pub use tables::*;
