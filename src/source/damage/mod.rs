//! What is lost or lacking, and how `--salvage` goes on past it.

pub mod lack;
pub mod salvage;
pub mod similar_fields;
