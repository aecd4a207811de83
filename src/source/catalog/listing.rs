//! Lists the files of one input, be it a folder, a tar file or a lone file, with a first look at each.

use std::io::{self, Read};
use std::path::{Component, Path};
use std::sync::atomic::Ordering;

use super::dump::{METADATA, stem};
use super::{File, Metadata, Part, Role};
use crate::error::{Error, Result};
use crate::source::Resources;
use crate::source::blob::Blob;
use crate::source::bson::archive::{self, Announced};
use crate::source::format::{self, Format, Opened};
use crate::source::piece::is_refusal;
use crate::source::salvage::{Loss, Losses, REMEDY, Track};

/// Metadata describes one collection, and a server keeps it in one document.
const MAX_METADATA_BYTES: usize = 64 << 20;

pub struct Listing {
    /// What messages call the input.
    pub input: String,
    /// The name of the folder that the entries' names start from.
    pub root: Option<String>,
    /// Whether the input is one file of documents or metadata.
    pub lone: bool,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    /// The path within the input, with `/` between its parts.
    pub name: String,
    pub content: Content,
}

pub enum Content {
    Metadata(Metadata),
    /// With the parts of its prelude, if it is an archive.
    File(File, Vec<Part>),
    /// The `prelude.json` of a dump, and what a file manager leaves behind.
    Ignored,
    /// Links in a tar file, sockets, and files that may not be read. It is a fault only if it has the name of data.
    Unreadable(Error),
}

pub struct Lister<'a> {
    pub losses: Option<&'a Losses>,
    pub resources: &'a Resources,
}

impl Lister<'_> {
    pub fn folder(&self, path: &Path) -> Result<Listing> {
        let mut entries = Vec::new();
        let walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        // Hidden folders hold snapshots, version control and trash; `lost+found` is closed to all but root.
        let visible = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !entry.file_type().is_dir() || !(name.starts_with('.') || name == "lost+found")
        };
        for entry in walk.filter_entry(visible) {
            let entry = entry.map_err(|error| Error::Io {
                action: "read",
                path: error.path().unwrap_or(path).into(),
                source: error.into(),
            })?;
            if !entry.file_type().is_dir() {
                let name = slashed(entry.path().strip_prefix(path).unwrap_or(entry.path()));
                let blob =
                    if entry.file_type().is_file() { Blob::file(entry.path()) } else { Err(irregular(entry.path())) };
                entries.push(self.entry(blob, name)?);
            }
        }
        let named = if path.file_name().is_some() {
            path.into()
        } else {
            path.canonicalize().map_err(Error::io("read", path))?
        };
        let root = named.file_name().map(|name| name.to_string_lossy().into());
        Ok(Listing { input: path.display().to_string(), root, lone: false, entries })
    }

    /// `path` is the file's own, if it has one, beside which its metadata can lie.
    pub fn file(&self, blob: Blob, path: Option<&Path>) -> Result<Listing> {
        let (input, name) = (blob.path.display().to_string(), file_name(&blob.path));
        let mut entries = vec![self.entry(Ok(blob), name.clone())?];
        if let Content::File(File { format: Format::Tar, blob, mappable, .. }, _) = &entries[0].content {
            let entries = self.tar(&if *mappable { blob.clone() } else { blob.inflated() })?;
            return Ok(Listing { input, root: None, lone: false, entries });
        }
        if let (Some(path), Some(stem)) = (path, stem(&name, ".bson")) {
            let stem = stem.strip_prefix(super::BUCKETS).unwrap_or(stem);
            let siblings = ["", ".gz", ".zst"].map(|suffix| path.with_file_name(format!("{stem}{METADATA}{suffix}")));
            if let Some(sibling) = siblings.iter().find(|sibling| sibling.is_file()) {
                entries.push(self.entry(Blob::file(sibling), file_name(sibling))?);
            }
        }
        Ok(Listing { input, root: None, lone: true, entries })
    }

    /// Looks at each member as the listing passes it, so that a compressed tar file is inflated only once for this.
    fn tar(&self, tar: &Blob) -> Result<Vec<Entry>> {
        const BLOCK: u64 = 512;
        let (mut entries, mut end, mut reader) = (Vec::new(), 0, tar.reader()?);
        let position = reader.position.clone();
        let mut list = || -> io::Result<()> {
            for member in tar::Archive::new(&mut reader).entries_with_seek()? {
                let member = member?;
                let (kind, name) = (member.header().entry_type(), slashed(&member.path()?));
                let mut blob = tar.slice(member.raw_file_position(), member.size());
                end = member.raw_file_position().saturating_add(blob.len);
                blob.path.push(&name);
                if !kind.is_dir() && !kind.is_pax_global_extensions() {
                    let blob = if kind.is_file() { Ok(blob) } else { Err(irregular(&blob.path)) };
                    entries.push(self.entry(blob, name).map_err(io::Error::other)?);
                }
            }
            // The listing stops as quietly at a cut or a wiped header as at the closing zeros.
            let mut rest = io::BufReader::new(&mut reader).bytes();
            let closed =
                position.load(Ordering::Relaxed) >= end.div_ceil(BLOCK).saturating_add(1).saturating_mul(BLOCK);
            match rest.find(|byte| !matches!(byte, Ok(0))).transpose()? {
                None if closed => Ok(()),
                None => Err(io::Error::other("it has no end mark")),
                Some(_) => Err(io::Error::other("data follows its end mark")),
            }
        };
        let failure = match list().map_err(io::Error::downcast::<Error>) {
            Ok(()) => return Ok(entries),
            Err(Ok(error)) => return Err(error),
            Err(Err(failure)) if is_refusal(&failure) => return Err(Error::io("read", &tar.path)(failure)),
            Err(Err(failure)) => failure.to_string(),
        };
        let last = entries.last().map_or("its first member", |entry| &entry.name);
        let what = format!("the tar file is cut or damaged in or after {last} ({})", failure.escape_debug());
        self.tolerate(&tar.path, &file_name(&tar.path), end, &what).map(|()| entries)
    }

    fn tolerate(&self, path: &Path, name: &str, offset: u64, what: &str) -> Result<()> {
        let losses = self.losses.ok_or_else(|| Error::Input(format!("{}: {what}; {REMEDY}", path.display())))?;
        losses.record(path, name, Loss::at(Track::File, offset, what))
    }

    fn entry(&self, blob: Result<Blob>, name: String) -> Result<Entry> {
        self.resources.check_cancel()?;
        let base = name.rsplit('/').next().unwrap_or_default();
        if base.starts_with("._") || base == ".DS_Store" {
            return Ok(Entry { name, content: Content::Ignored });
        }
        let content = match blob.and_then(|blob| Ok((format::open(&blob)?, blob))) {
            Err(error) => Content::Unreadable(error),
            Ok((opened, blob)) => self.content(opened, blob, &name, base)?,
        };
        Ok(Entry { name, content })
    }

    fn content(&self, opened: Opened, blob: Blob, name: &str, base: &str) -> Result<Content> {
        let Opened { format, mappable, mut reader, .. } = opened;
        if stem(base, METADATA).is_some() {
            let mut text = Vec::new();
            let parsed = match reader.take(MAX_METADATA_BYTES as u64).read_to_end(&mut text) {
                Err(failure) if is_refusal(&failure) => return Err(Error::io("read", &blob.path)(failure)),
                Err(failure) => Err(failure.to_string()),
                Ok(_) => Metadata::parse(&text),
            };
            return self.metadata(parsed, &blob.path, name).map(Content::Metadata);
        }
        if stem(base, ".json") == Some("prelude") && memchr::memmem::find(reader.ahead(), b"\"ToolVersion\"").is_some()
        {
            return Ok(Content::Ignored);
        }
        let mut parts = Vec::new();
        if format == Format::Archive {
            for Announced { namespace, metadata } in archive::read_prelude(&mut reader, &blob.path)? {
                let metadata = self.metadata(Metadata::parse(metadata.as_bytes()), &blob.path, name)?;
                parts.push(match namespace {
                    (database, name) if database.is_empty() => {
                        Part { role: Role::Oplog, ..Part::new(None, name, metadata) }
                    }
                    (database, name) => Part::new(Some(database), name, metadata),
                });
            }
        }
        Ok(Content::File(File { blob, name: name.into(), format, mappable, parts: 0..0 }, parts))
    }

    fn metadata(&self, parsed: Result<Metadata, String>, path: &Path, name: &str) -> Result<Metadata> {
        parsed.or_else(|cause| {
            self.tolerate(path, name, 0, &format!("the metadata is damaged: {cause}")).map(|()| Metadata::default())
        })
    }
}

fn irregular(path: &Path) -> Error {
    Error::Input(format!("{} is a link, a sparse member or no regular file; give the file itself", path.display()))
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn slashed(path: &Path) -> String {
    let parts = path.components().filter(|part| matches!(part, Component::Normal(_)));
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}
