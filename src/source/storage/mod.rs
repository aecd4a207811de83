//! Where bytes lie and how they are had: ranges of files, layers of compression, and what waits in
//! memory or in a temporary file.

pub mod compression;
pub mod file_range;
pub mod inflate;
pub mod lookahead;
pub mod s2;
pub mod spare_spool;
pub mod spool;
pub mod store;
