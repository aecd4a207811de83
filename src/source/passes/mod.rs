//! A pass over the files: which threads read what, in which order, and what is kept for the next.

pub mod head;
pub mod input_files;
pub mod kept;
pub mod lanes;
pub mod large_documents;
pub mod ordered;
pub mod partition;
pub mod unread;
pub mod window;
