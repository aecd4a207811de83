//! Lets another thread watch and cancel a run.
//!
//! Workers look at the flag between chunks, so a run ends within the time that one chunk takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use crate::sink::{Destination, Staging};

/// A handle on a run. Clones share their state.
#[derive(Debug, Clone, Default)]
pub struct Control {
    pub(super) cancelled: Arc<AtomicBool>,
    pub(super) done: Arc<AtomicU64>,
    total: Arc<AtomicU64>,
    writing: Arc<AtomicBool>,
}

/// How far a run has come.
#[derive(Debug, Clone, Copy)]
pub struct Progress {
    /// The pass that is under way.
    pub phase: Phase,
    /// Bytes of input that this pass has read.
    pub done: u64,
    /// Bytes of input in all, as far as is known.
    pub total: u64,
}

/// A pass over the input.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Nothing has been written yet.
    Reading,
    /// The tables are being written.
    Writing,
}

impl Control {
    /// Makes the run end soon with [`crate::Error::Interrupted`], leaving no files.
    pub fn cancel(&self) {
        self.cancelled.store(true, SeqCst);
    }

    /// Takes [`Self::cancel`] back once the run has ended, so that a [`crate::Dump`] can be read
    /// again.
    pub fn resume(&self) {
        self.cancelled.store(false, SeqCst);
    }

    /// The state of the run.
    pub fn progress(&self) -> Progress {
        let phase = if self.writing.load(SeqCst) {
            Phase::Writing
        } else {
            Phase::Reading
        };
        Progress {
            phase,
            done: self.done.load(SeqCst),
            total: self.total.load(SeqCst),
        }
    }

    pub(crate) fn start(&self, phase: Phase, total: u64) -> crate::Result<()> {
        self.done.store(0, SeqCst);
        self.total.store(total, SeqCst);
        self.writing.store(phase == Phase::Writing, SeqCst);
        self.check()
    }

    /// Makes the folder that a run writes to. The phase changes first, since Ctrl-C ends a run
    /// that is still reading without any clean-up.
    pub(crate) fn start_staging<'d>(
        &self,
        destination: Destination<'d>,
        total: u64,
    ) -> crate::Result<Staging<'d>> {
        self.start(Phase::Writing, total)?;
        Staging::create(destination)
    }

    pub(crate) fn check(&self) -> crate::Result<()> {
        if self.cancelled.load(SeqCst) {
            Err(crate::Error::Interrupted)
        } else {
            Ok(())
        }
    }
}
