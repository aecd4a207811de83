//! Turns the buckets of a time series into its measurements.
//!
//! A bucket holds a column for each field, and measurement n takes value n of every column.

mod bucket;
mod column;
mod control;
mod fault;
pub mod series;
pub mod split;
mod stream;
mod words;
