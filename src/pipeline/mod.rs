//! The runs that join the stages: reading an input for its schema, and converting it.

mod analysis;
pub mod cluster;
mod control;
mod convert;
mod options;
mod references;
mod relating;
mod summary;
mod trial;
mod verify;
mod writing;

pub use analysis::{Analysis, Look};
pub use control::{Control, Phase, Progress};
pub use convert::convert;
pub use options::{ConvertOptions, InputOptions, Limits};
pub use references::{ReferenceSummary, write_references};
pub use summary::{Note, Summary, TableSummary};
pub use trial::{Findings, Head, Trial};
pub use verify::verify;
