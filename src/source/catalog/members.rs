//! Lists the members of a tar or zip file, each as a range of bytes that can be read by itself.

use std::io::{self, BufReader, Read};
use std::path::{Component, Path};
use std::sync::atomic::Ordering;

use flate2::CrcReader;
use zip::CompressionMethod;

use crate::error::{Error, Result};
use crate::source::storage::file_range::FileRange;
use crate::source::storage::inflate::Inflater;
use crate::source::storage::lookahead::is_refusal;

const TAR_BLOCK: u64 = 512;

pub enum ContainerMember {
    Folder,
    File(FileRange),
    Irregular(Error),
    Unreadable(Error),
}

/// Shows each member to `visit` as the listing passes it, so that a compressed tar file is inflated
/// only once for this. If the file is damaged, gives the offset and the cause.
pub fn list_tar(
    tar: &FileRange,
    mut visit: impl FnMut(String, ContainerMember) -> Result<()>,
) -> Result<Option<(u64, String)>> {
    let mut reader = tar.reader()?;
    let position = reader.position.clone();
    let mut last = "its first member".to_owned();
    let mut end = 0;
    let mut list = || -> io::Result<()> {
        for entry in tar::Archive::new(&mut reader).entries_with_seek()? {
            let entry = entry?;
            let kind = entry.header().entry_type();
            let name = slashed(&entry.path()?);
            let mut range = tar.slice(entry.raw_file_position(), entry.size());
            end = entry.raw_file_position().saturating_add(range.len);
            range.path.push(&name);
            let member = match kind {
                _ if kind.is_pax_global_extensions() => continue,
                _ if kind.is_dir() => ContainerMember::Folder,
                _ if kind.is_file() => ContainerMember::File(range),
                _ => ContainerMember::Irregular(irregular(&range.path)),
            };
            last.clone_from(&name);
            visit(name, member).map_err(io::Error::other)?;
        }
        // The listing stops as quietly at a cut or a wiped header as at the closing zeros.
        let end_mark = end
            .div_ceil(TAR_BLOCK)
            .saturating_add(1)
            .saturating_mul(TAR_BLOCK);
        let closed = position.load(Ordering::Relaxed) >= end_mark;
        let mut rest = BufReader::new(&mut reader).bytes();
        match rest.find(|byte| !matches!(byte, Ok(0))).transpose()? {
            None if closed => Ok(()),
            None => Err(io::Error::other("it has no end mark")),
            Some(_) => Err(io::Error::other("data follows its end mark")),
        }
    };
    let failure = match list().map_err(io::Error::downcast::<Error>) {
        Ok(()) => return Ok(None),
        Err(Ok(error)) => return Err(error),
        Err(Err(failure)) if is_refusal(&failure) => {
            return Err(Error::io("read", &tar.path)(failure));
        }
        Err(Err(failure)) => failure.to_string(),
    };
    let failure = failure.escape_debug();
    Ok(Some((
        end,
        format!("the tar file is cut or damaged in or after {last} ({failure})"),
    )))
}

/// The `zip` crate reads the directory. Its members' readers borrow it, and so could not run side
/// by side; each member gets a decoder of its own instead.
pub fn list_zip(
    zip: &FileRange,
    mut visit: impl FnMut(String, ContainerMember) -> Result<()>,
) -> Result<()> {
    let damaged = |cause: zip::result::ZipError| {
        let path = zip.path.display();
        Error::Input(format!(
            "{path} is a zip file that is cut, damaged or split into \
             parts ({cause}); get a good copy"
        ))
    };
    let mut archive = zip::ZipArchive::new(BufReader::new(zip.reader()?)).map_err(damaged)?;
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        // Windows has written backslashes, which the format forbids.
        let stored_name = entry.name().map_err(damaged)?.replace('\\', "/");
        let name = slashed(Path::new(&stored_name));
        let mut stored = zip.slice(
            entry.data_start().unwrap_or(zip.len),
            entry.compressed_size(),
        );
        stored.path.push(&name);
        let refusal = |problem: &str| {
            let path = stored.path.display();
            ContainerMember::Unreadable(Error::Input(format!(
                "{path} {problem}; unpack the zip file first"
            )))
        };
        let is_deflated = entry.compression() == CompressionMethod::DEFLATE;
        let member = if stored_name.ends_with('/') {
            ContainerMember::Folder
        } else if entry.is_symlink() {
            ContainerMember::Irregular(irregular(&stored.path))
        } else if entry.encrypted() {
            refusal("is encrypted")
        } else if is_deflated || entry.compression() == CompressionMethod::STORE {
            ContainerMember::File(unzipped(&stored, is_deflated, entry.size(), entry.crc32()))
        } else {
            refusal("is packed with another method than deflate")
        };
        visit(name, member)?;
    }
    Ok(())
}

fn unzipped(stored: &FileRange, is_deflated: bool, len: u64, checksum: u32) -> FileRange {
    let own = stored.clone();
    stored.streamed(len, move || {
        let stored = BufReader::with_capacity(64 << 10, own.reader()?);
        let bytes: Box<dyn Read + Send> = match is_deflated {
            true => Box::new(Inflater::deflate(stored)),
            false => Box::new(stored),
        };
        Ok(Box::new(ZipMember {
            bytes: CrcReader::new(bytes),
            checksum,
        }))
    })
}

struct ZipMember {
    bytes: CrcReader<Box<dyn Read + Send>>,
    checksum: u32,
}

impl Read for ZipMember {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let len = self.bytes.read(out)?;
        if len == 0 && !out.is_empty() && self.bytes.crc().sum() != self.checksum {
            return Err(io::Error::other(
                "it does not match the zip file's checksum",
            ));
        }
        Ok(len)
    }
}

pub fn irregular(path: &Path) -> Error {
    Error::Input(format!(
        "{} is a link, a sparse member or no regular file; give the file itself",
        path.display()
    ))
}

/// The path with `/` between its parts, and without a root or dots.
pub fn slashed(path: &Path) -> String {
    let parts = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_)));
    parts
        .map(|part| part.as_os_str().to_string_lossy())
        .collect::<Vec<_>>()
        .join("/")
}
