//! A conversion in four steps that any engine can run on many machines, which share only a work
//! folder.
//!
//! Each step is the part of [`crate::convert`] that its name says, with its result stored in
//! between. A result appears whole, by a rename, and is never changed, so a step can be killed,
//! repeated, or run twice at once.

mod converting;
mod job;
mod part;
mod profiling;
mod work;

pub use converting::{convert_part, merge_parts};
pub use job::Job;
pub use part::Part;
pub use profiling::{merge_profiles, profile_part};
