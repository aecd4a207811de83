//! A buffered reader that can look any distance ahead, and keeps a failed read apart from the end
//! of the data.

use std::io::{self, BufRead, Read};

use crate::error::Error;

/// Bytes asked of the source at a time: enough to hide the call, and little enough to stay in
/// cache.
pub const BLOCK: usize = 128 << 10;

pub struct Lookahead {
    source: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    offset: u64,
    ended: bool,
    failure: Option<io::Error>,
}

impl Lookahead {
    pub fn new(source: impl Read + Send + 'static) -> Self {
        Self {
            source: Box::new(source),
            buffer: Vec::new(),
            start: 0,
            end: 0,
            offset: 0,
            ended: false,
            failure: None,
        }
    }

    /// One whose first read has failed.
    pub fn failed(failure: io::Error) -> Self {
        Self {
            ended: true,
            failure: Some(failure),
            ..Self::new(io::empty())
        }
    }

    /// The bytes ahead: `wanted` or more, unless the data ends or a read fails first. Whoever meets
    /// the end must ask [`Self::take_failure`] which of the two it was.
    #[inline]
    pub fn fill(&mut self, wanted: usize) -> &[u8] {
        while self.end - self.start < wanted && !self.ended {
            self.read_more();
        }
        self.ahead()
    }

    #[inline]
    pub fn ahead(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    #[inline]
    pub fn advance(&mut self, bytes: usize) {
        self.start += bytes;
        self.offset += bytes as u64;
    }

    /// Moves on to `offset`, or to the end of the data if that comes first.
    pub fn advance_to(&mut self, offset: u64) {
        while self.offset < offset && !self.fill(1).is_empty() {
            self.advance((offset - self.offset).min(self.ahead().len() as u64) as usize);
        }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Whether nothing follows the bytes ahead.
    pub fn ended(&self) -> bool {
        self.ended
    }

    pub fn take_failure(&mut self) -> Option<io::Error> {
        self.failure.take()
    }

    fn read_more(&mut self) {
        // Moving no more bytes than were consumed keeps the copying linear.
        if self.start > 0 && self.start >= self.end - self.start {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        // Small at first, since most files are opened only for a look at their heads.
        let room = self.end + self.buffer.len().clamp(4096, BLOCK);
        if self.buffer.len() < room {
            self.buffer.resize(room, 0);
        }
        match self.source.read(&mut self.buffer[self.end..room]) {
            Ok(0) => self.ended = true,
            Ok(bytes) => self.end += bytes,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => (self.ended, self.failure) = (true, Some(error)),
        }
        if self.end == self.buffer.len() && self.end < BLOCK {
            self.buffer.resize(2 * self.end, 0);
        }
    }
}

impl Read for Lookahead {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = self.fill_buf()?.read(out)?;
        self.advance(bytes);
        Ok(bytes)
    }
}

impl BufRead for Lookahead {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.fill(1).is_empty()
            && let Some(failure) = &self.failure
        {
            let copy = || io::Error::new(failure.kind(), failure.to_string());
            return Err(failure
                .raw_os_error()
                .map_or_else(copy, io::Error::from_raw_os_error));
        }
        Ok(self.ahead())
    }

    fn consume(&mut self, bytes: usize) {
        self.advance(bytes);
    }
}

/// Whether the system failed to read, which says nothing of the data and is never skipped.
pub fn is_refusal(error: &io::Error) -> bool {
    error.raw_os_error().is_some() || error.get_ref().is_some_and(|inner| inner.is::<Error>())
}
