//! Cuts BSON into raw chunks: mapped files, streams, and the archives of mongodump.
//!
//! Cutting looks only at the lengths of documents. Their insides are checked by the first pass, or
//! here if the file is read carefully.

pub mod archive;
pub mod frame;
mod mapped;
pub mod prelude;
mod resync;
mod stream;

pub use mapped::{Mapped, first_start};
pub use stream::StreamedFile;
