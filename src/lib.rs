//! Turns a MongoDB backup into typed relational tables.

// Each module uses only those above it.
mod error;

mod document;

mod source;

mod target;

mod mapping;

mod plan;

mod sink;

mod script;

mod verify;

#[cfg(fuzzing)]
pub mod fuzzing;

pub use error::{Error, Result};
pub use verify::{Difference, Differences, Verification, verify};
