//! The runs that join the stages, on one machine or on many.
//!
//! `analysis` holds an input and what `first_pass` finds in it. Every run that needs rows gives
//! `second_pass` a sink: files, the search for references, or a dry run.

mod analysis;
mod cat;
#[cfg(feature = "cli")]
pub mod cluster;
mod contents;
mod control;
mod convert;
mod dry_run;
mod empty_overflow;
mod first_pass;
mod gridfs;
mod mask_decisions;
mod masked_chunks;
mod masked_profile;
mod metadata;
mod options;
mod personal;
mod references;
mod relating;
mod sampled_forecast;
mod schema_memory;
mod second_pass;
mod since;
mod summary;
mod tracked_output;
mod tracking;
mod verdicts;
mod verify;

pub use analysis::{Analysis, ProfileOptions};
pub use cat::{CatFormat, CatOptions, Printed, cat};
pub use control::{Control, Phase, Progress};
pub use convert::Writing;
pub use dry_run::{DryRun, DryRunFindings, FirstDocuments};
pub use gridfs::{FilesOptions, FilesSummary, files};
pub use masked_profile::MaskedRoot;
pub(crate) use options::Workers;
pub use options::{ConvertOptions, InputOptions, Limits, OutputOptions};
pub use personal::PersonalFields;
pub use references::{ReferenceSummary, write_references};
pub use since::Tracking;
pub use summary::{Note, Severity, Summary, TableSummary};
pub use tracking::Tracker;
pub use verify::{verify, verify_masked};
