//! JSON in all the forms that MongoDB's tools write, parsed straight to BSON bytes.
//!
//! The parser is our own because no library reads shell syntax, and because it builds no tree.

mod attempt;
mod careful;
mod date;
mod number;
pub mod parse;
mod records;
mod run;
mod shell;
mod split;
mod string;
mod syntax;
mod template;
mod typed;
pub mod typed_in;
mod wrapper;

pub use careful::Careful;
pub use records::RecordReader;
pub use split::{TextSplitter, first_start};
