//! `--where`: keeps the documents that match a MongoDB query.
//!
//! A query is parsed to BSON, compiled to a [`condition::Condition`], and applied as each chunk
//! leaves the source. So every pass of every command sees the same documents, and none sees what
//! was left out. The semantics are those of a server from 8.0 on, without a collation.

mod compile;
mod condition;
mod filters;
mod path;
#[cfg(test)]
mod tests;

pub use filters::{Filter, Filters};
