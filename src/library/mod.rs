//! The public face of the crate, on which the command line is built.
//!
//! A [`Dump`] is profiled under some [`Choices`], its [`Profile`] gives a [`Schema`], and the dump
//! then streams or writes that schema's tables. No type of an earlier stage shows here, so those
//! can change freely.

mod choices;
mod dump;
mod inspection;
mod profile;
mod reader;
mod schema;
mod set_aside;

pub use choices::Choices;
pub use dump::{Dump, convert};
pub use inspection::Inspection;
pub use profile::{MappingUpdate, Profile, ProfiledCollection};
pub use reader::{Batches, TableReader};
pub use schema::{Schema, TableSchema};
