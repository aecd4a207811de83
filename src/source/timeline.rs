//! The oplog that carries one replica set's backup forward, in one file or in many slices.
//!
//! A moment is a BSON timestamp as one number: seconds since 1970 in its upper half, and a count
//! within that second in its lower. Moments therefore compare as numbers.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::file_names::{split, uncompressed};
use crate::document::spell;
use crate::error::{Error, Result};

pub type OplogMoment = u64;

#[derive(Default)]
pub struct Timeline {
    /// The backup that it belongs to.
    pub origin: PathBuf,
    /// The parts that it applies to.
    pub parts: Vec<usize>,
    /// The backup's own oplog, oldest first.
    pub own: Vec<OplogSlice>,
    /// The slices that were taken after the backup, oldest first.
    pub later: Vec<OplogSlice>,
    /// The collections hold every write up to this moment. A dump does not record it.
    pub start: Option<OplogMoment>,
    /// The first moment that the backup can show. For a dump it is the end of its own oplog.
    pub earliest: Option<OplogMoment>,
    /// Where the replay stops by default, if that is not the end of the oplog.
    pub stop: Option<OplogMoment>,
}

impl Timeline {
    pub fn slices(&self) -> impl Iterator<Item = &OplogSlice> {
        self.own.iter().chain(&self.later)
    }
}

/// One file of an oplog.
#[derive(Clone, Copy)]
pub struct OplogSlice {
    pub part: usize,
    /// The moments between which it has every entry, where more than its entries tell.
    pub covers: Option<(OplogMoment, OplogMoment)>,
}

pub fn moment(seconds: u32, count: u32) -> OplogMoment {
    u64::from(seconds) << 32 | u64::from(count)
}

/// As in `2026-06-02 16:11:05 UTC, oplog timestamp 1780416665:2`.
pub fn describe(moment: OplogMoment) -> String {
    let seconds = (moment >> 32) as u32;
    let count = moment as u32;
    let time = describe_second(seconds);
    format!("{time}, oplog timestamp {seconds}:{count}")
}

/// As in `2026-06-02 16:11:05 UTC`, from seconds since 1970.
pub fn describe_second(seconds: u32) -> String {
    let time = spell::date(i64::from(seconds) * 1000, b' ');
    format!("{} UTC", String::from_utf8_lossy(&time[..19]))
}

/// Reads the value of `--until`. A time means the start of its second, which no entry has.
pub fn parse_until(text: &str) -> Result<OplogMoment> {
    let stamp = text.split_once(':');
    if let Some((Ok(seconds), Ok(count))) = stamp.map(|(one, other)| (one.parse(), other.parse())) {
        return Ok(moment(seconds, count));
    }
    let civil = || {
        Offset::UTC
            .to_timestamp(text.trim_end_matches(" UTC").parse().ok()?)
            .ok()
    };
    let time = text.parse::<Timestamp>().ok().or_else(civil);
    match time.map(|time| (u32::try_from(time.as_second()), time.subsec_nanosecond())) {
        Some((Ok(seconds), 0)) => Ok(moment(seconds, 0)),
        _ => Err(Error::Usage(format!(
            "--until '{text}' is no moment; give a time in whole seconds, such as \
             2026-06-02T16:20:00Z, or an oplog timestamp, such as 1780417200:3"
        ))),
    }
}

/// What Percona's name for a slice says that it covers, as in `20260602161100-1.20260602161105-2`.
pub fn covered_by_name(name: &str) -> Option<(OplogMoment, OplogMoment)> {
    let base = uncompressed(split(name).1);
    let (from, to) = base.trim_end_matches(".oplog").split_once('.')?;
    let read = |text: &str| {
        let (time, count) = text.split_once('-')?;
        let time = Offset::UTC
            .to_timestamp(DateTime::strptime("%Y%m%d%H%M%S", time).ok()?)
            .ok()?;
        Some(moment(
            time.as_second().try_into().ok()?,
            count.parse().ok()?,
        ))
    };
    Some((read(from)?, read(to)?))
}
