//! The user's choices: the mapping file, and the options that hold for a whole run.
//!
//! Every choice is optional. Nothing here looks at data, so a mapping that passes these checks can
//! still be refused once the planner has met the documents.

mod drops;
mod file;
mod mask;
mod migrate;
mod model;
mod options;
mod path;
mod path_rules;
mod patterns;
mod spelling;
mod suggestion;
mod tree;
mod type_name;
mod validate;

pub use drops::{DropRule, Drops, DropsAt};
pub use mask::Mask;
pub use model::{CollectionMapping, Field, Line, Mapping, References};
pub use options::{Case, Duplicates, Mixed, Nested, SchemaOptions};
pub use path::{Path, Step};
pub use path_rules::{PathRules, RulesAt};
pub use patterns::{InputNames, Layers};
pub use spelling::Spelling;
pub use suggestion::suggestion;
pub use tree::MappingNode;
pub use type_name::TypeName;

pub use crate::source::qualified_name;
