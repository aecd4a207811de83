//! The input's values, decoded and spelled apart from conversion, so that the two share no fault.

mod number;
mod prune;
pub mod spell;
mod value;
mod value_type;

pub use number::Number;
pub use prune::Pruner;
pub use value::{InputValue, Refused, documents};
pub use value_type::ValueType;
