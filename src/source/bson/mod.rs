//! Cuts BSON into raw chunks: mapped files, streams, and mongodump's archives.

pub mod archive;
pub mod frame;
mod mapped;
pub mod prelude;
mod resync;
mod stream;

pub use mapped::{Mapped, first_start};
pub use stream::StreamedFile;
