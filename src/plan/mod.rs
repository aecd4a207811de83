//! Profile + mapping + target -> tables and columns. Pure: nothing here reads or writes a file.

mod routes;
mod tables;

pub use routes::*;
pub use tables::*;
