//! Which collections and documents are read, and under which names.

pub mod hints;
pub mod patterns;
pub mod selection;
pub mod sieve;
pub mod union;
