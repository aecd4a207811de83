//! Profile + mapping + target -> tables and columns. Pure: nothing here reads or writes a file.
//!
//! [`infer`] makes the choices that hold for every target. Its [`Schema`] can be written out as a full mapping,
//! and fitted to each target's limits.

mod describe;
mod export;
mod fit;
mod hints;
mod idle;
mod infer;
mod names;
mod naming;
mod relations;
mod routes;
mod schema;
mod tables;
mod unused;

pub use describe::{CollectionView, FieldView, TypeShare};
pub use fit::{Output, fitted_names};
pub use infer::{Pins, Profiled, infer, looks_like_data};
pub use names::{generated, word};
pub use relations::*;
pub use routes::*;
pub use schema::{ColumnDraft, Schema};
pub use tables::*;
