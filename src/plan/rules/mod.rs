//! The rules by which data becomes tables and columns, as `docs/rules.md` states them.
//!
//! Each rule is a pure function of the profile. None knows of a mapping, a target or another run,
//! and none depends on the order of the documents.

pub mod budget;
pub mod key;
pub mod maps;
pub mod mixed;
pub mod nesting;
pub mod retyping;
pub mod shapes;
pub mod types;

#[cfg(test)]
mod tests;
