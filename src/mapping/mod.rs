//! The user's choices.

mod options;
mod path;

pub use options::{Case, Duplicates, Mixed, Nested, SchemaOptions};
pub use path::{Path, Step};
