//! The Schema Mapper: a page that edits a mapping, and the server that answers it.
//!
//! The page holds no mapping logic. Each edit comes here, changes the mapping, and goes through the
//! same planner as the command line; the answer is all that the page shows.

mod checks;
mod draft;
mod edit;
mod edit_targets;
mod editor;
mod fields;
mod file;
mod guard;
mod history;
mod lost;
mod patterns;
mod preview;
mod problems;
mod references;
mod rewrite;
mod search;
mod server;
mod session;
mod view;

pub use file::MappingFile;
pub use server::Server;
pub use session::Session;
