//! The input's values, decoded and spelled apart from conversion, so that the two share no fault.

mod fields;
mod number;
mod prune;
pub mod spell;
mod value;

pub use fields::{Fields, ValueType, same_bytes};
pub use number::Number;
pub use prune::Pruner;
pub use value::{InputValue, Refused, documents};
