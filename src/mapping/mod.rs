//! The user's choices.

mod drops;
mod file;
mod model;
mod options;
mod path;
mod type_name;
mod validate;

pub use drops::Drops;
pub use file::suggestion;
pub use model::{CollectionMapping, Entries, Field, Line, Mapping, References};
pub use options::{Case, Duplicates, Mixed, Nested, SchemaOptions};
pub use path::{Path, Step};
pub use type_name::TypeName;

pub use crate::source::qualified_name;
