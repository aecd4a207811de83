//! A run of bytes that can be read again and again: a file, a member of a tar or zip file, or part
//! of a temporary file.
//!
//! A range holds no open file of the input, so a dump can have more files than a process may open.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use memmap2::{Mmap, MmapOptions};

use super::lookahead::Lookahead;
use crate::error::{Error, Result};
use crate::locks::lock;

/// The length of a range that ends where its data does.
const UNKNOWN: u64 = u64::MAX;

/// Set by a program that catches the signal of a page that cannot be read. Pages are then mapped
/// as they are touched, which is quicker than to load them all first.
pub static FAULTS_ARE_CAUGHT: AtomicBool = AtomicBool::new(false);

#[derive(Clone)]
pub struct FileRange {
    /// What messages call it.
    pub path: PathBuf,
    pub len: u64,
    start: u64,
    home: Home,
}

#[derive(Clone)]
enum Home {
    File(PathBuf, Stamp),
    Open(Arc<Mutex<File>>),
    Inflated(Arc<Inflated>),
    /// Bytes that can only be read from their start, and the range that they are made from.
    Streamed(Arc<OpenStream>, Box<FileRange>),
}

type ByteStream = Box<dyn Read + Send>;
type OpenStream = dyn Fn() -> Result<ByteStream> + Send + Sync;

/// Tells whether a file has changed between two reads.
type Stamp = (u64, Option<SystemTime>);

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

/// The contents of a compressed tar file. Its members share one decoder, so reading them in order
/// inflates it once.
struct Inflated {
    compressed: FileRange,
    inflate: fn(&FileRange) -> Result<Lookahead>,
    decoder: Mutex<Option<Lookahead>>,
}

impl FileRange {
    pub fn file(path: &Path) -> Result<Self> {
        let metadata = path.metadata().map_err(Error::io("read", path))?;
        Ok(Self {
            path: path.into(),
            len: metadata.len(),
            start: 0,
            home: Home::File(path.into(), stamp(&metadata)),
        })
    }

    pub fn temporary(path: &Path, file: Arc<Mutex<File>>, start: u64, len: u64) -> Self {
        Self {
            path: path.into(),
            len,
            start,
            home: Home::Open(file),
        }
    }

    pub fn slice(&self, start: u64, len: u64) -> Self {
        Self {
            start: self.start.saturating_add(start),
            len,
            ..self.clone()
        }
    }

    /// What this range inflates to.
    pub fn inflated(&self, inflate: fn(&Self) -> Result<Lookahead>) -> Self {
        let home = Home::Inflated(Arc::new(Inflated {
            compressed: self.clone(),
            inflate,
            decoder: Mutex::new(None),
        }));
        Self {
            path: self.path.clone(),
            len: UNKNOWN,
            start: 0,
            home,
        }
    }

    /// The `len` bytes that `open` makes from this range, afresh for each reader.
    pub fn streamed(
        &self,
        len: u64,
        open: impl Fn() -> Result<ByteStream> + Send + Sync + 'static,
    ) -> Self {
        Self {
            path: self.path.clone(),
            len,
            start: 0,
            home: Home::Streamed(Arc::new(open), Box::new(self.clone())),
        }
    }

    /// This range, and then `next`.
    pub fn followed_by(&self, next: Self) -> Self {
        let first = self.clone();
        self.streamed(self.len + next.len, move || {
            Ok(Box::new(first.reader()?.chain(next.reader()?)))
        })
    }

    /// When the file that holds it last changed.
    pub fn modified(&self) -> Option<SystemTime> {
        match &self.home {
            Home::File(_, (_, modified)) => *modified,
            Home::Inflated(inflated) => inflated.compressed.modified(),
            Home::Streamed(_, origin) => origin.modified(),
            Home::Open(_) => None,
        }
    }

    pub fn is_mappable(&self) -> bool {
        matches!(self.home, Home::File(..) | Home::Open(_))
    }

    /// Whether the two are members of one compressed tar file.
    pub fn shares_decoder(&self, other: &Self) -> bool {
        match (&self.home, &other.home) {
            (Home::Inflated(one), Home::Inflated(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }

    /// Maps the bytes. `whole` says that all of them will be read.
    #[allow(unsafe_code)]
    pub fn map(&self, whole: bool) -> Result<Mmap> {
        let Home::Open(file) = self.opened()? else {
            unreachable!("only mappable ranges are mapped")
        };
        let file = lock(&file)
            .try_clone()
            .map_err(Error::io("read", &self.path))?;
        // SAFETY: the map is sound while no one writes to the file. A temporary file has no name,
        // and the bytes mapped are never written again. An input was just seen unchanged, and the
        // manual asks that it stay so.
        let map = unsafe {
            MmapOptions::new()
                .offset(self.start)
                .len(self.len as usize)
                .map(&file)
        };
        let map = map.map_err(Error::io("map", &self.path))?;
        if whole && !FAULTS_ARE_CAUGHT.load(Ordering::Relaxed) {
            populate(&map).map_err(Error::io("read", &self.path))?;
        }
        Ok(map)
    }

    pub fn reader(&self) -> Result<RangeReader> {
        let stream = match &self.home {
            Home::Streamed(open, _) => Some(open()?),
            _ => None,
        };
        Ok(RangeReader {
            stream,
            range: Self {
                home: self.opened()?,
                ..self.clone()
            },
            position: Arc::default(),
        })
    }

    fn opened(&self) -> Result<Home> {
        let Home::File(path, seen) = &self.home else {
            return Ok(self.home.clone());
        };
        let file = File::open(path).map_err(Error::io("read", path))?;
        if stamp(&file.metadata().map_err(Error::io("read", path))?) != *seen {
            let path = path.display();
            return Err(Error::Input(format!(
                "{path} changed while it was read; run again once it is complete"
            )));
        }
        Ok(Home::Open(Arc::new(Mutex::new(file))))
    }
}

/// This turns a disk's error into ours, where touching the page would raise a signal.
#[cfg(target_os = "linux")]
fn populate(map: &Mmap) -> io::Result<()> {
    match map.advise(memmap2::Advice::PopulateRead) {
        // Kernels before 5.14, and some sandboxes, do not know this advice.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        outcome => outcome
            .map_err(|_| io::Error::other("the device failed, or the file was cut meanwhile")),
    }
}

#[cfg(not(target_os = "linux"))]
fn populate(_: &Mmap) -> io::Result<()> {
    Ok(())
}

pub struct RangeReader {
    stream: Option<ByteStream>,
    range: FileRange,
    /// Shared, so that progress shows through the decoders that come to own this reader.
    pub position: Arc<AtomicU64>,
}

impl Read for RangeReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let position = self.position.load(Ordering::Relaxed);
        if let Some(stream) = &mut self.stream {
            // A stream is read to its own end, where it checks its checksum.
            let bytes = stream.read(out)?;
            self.position.fetch_add(bytes as u64, Ordering::Relaxed);
            return Ok(bytes);
        }
        let wanted = self
            .range
            .len
            .saturating_sub(position)
            .min(out.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let out = &mut out[..wanted];
        let offset = self.range.start.saturating_add(position);
        let bytes = match &self.range.home {
            Home::Inflated(inflated) => inflated.read_at(offset, out)?,
            Home::Open(file) => {
                let mut file = lock(file);
                file.seek(SeekFrom::Start(offset))?;
                file.read(out)?
            }
            Home::File(..) | Home::Streamed(..) => unreachable!("a reader's file is open"),
        };
        if bytes == 0 && self.range.len != UNKNOWN {
            return Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "the file ends early",
            ));
        }
        self.position.fetch_add(bytes as u64, Ordering::Relaxed);
        Ok(bytes)
    }
}

impl Seek for RangeReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            _ if self.stream.is_some() => return Err(io::ErrorKind::Unsupported.into()),
            SeekFrom::Start(offset) => offset,
            SeekFrom::End(step) => self.range.len.saturating_add_signed(step),
            SeekFrom::Current(step) => self
                .position
                .load(Ordering::Relaxed)
                .saturating_add_signed(step),
        };
        self.position.store(position, Ordering::Relaxed);
        Ok(position)
    }
}

impl Inflated {
    fn read_at(&self, offset: u64, out: &mut [u8]) -> io::Result<usize> {
        let mut slot = lock(&self.decoder);
        let decoder = match slot.take().filter(|decoder| decoder.offset() <= offset) {
            Some(decoder) => slot.insert(decoder),
            None => slot.insert((self.inflate)(&self.compressed).map_err(io::Error::other)?),
        };
        decoder.advance_to(offset);
        decoder.read(out)
    }
}
