//! Lists the files of one input, be it a folder, a tar file or a lone file, with a look at each.

use std::collections::HashSet;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::Ordering;

use crate::error::{Error, Result};
use crate::source::bson::prelude::{self as archive, Announced};
use crate::source::compression;
use crate::source::file_names::{METADATA, split, stem, with_compression};
use crate::source::file_range::FileRange;
use crate::source::format::{self, FileFormat, Opened};
use crate::source::lookahead::is_refusal;
use crate::source::metadata::Metadata;
use crate::source::part::{BUCKETS, CollectionPart, InputFile, PartRole};
use crate::source::resources::Resources;
use crate::source::salvage::{Loss, Losses, Remedy, Track};

/// Metadata describes one collection, and a server keeps it in one document.
const MAX_METADATA_BYTES: usize = 64 << 20;

pub struct Listing {
    /// What messages call the input.
    pub input: String,
    /// The name of the folder that the entries' names start from.
    pub root: Option<String>,
    /// Whether the input is one file of documents or metadata.
    pub lone: bool,
    pub entries: Vec<ListedFile>,
}

pub struct ListedFile {
    /// The path within the input, with `/` between its parts.
    pub name: String,
    pub content: Content,
}

pub enum Content {
    Metadata(Metadata),
    /// With the parts of its prelude, if it is an archive.
    File(InputFile, Vec<CollectionPart>),
    /// The `prelude.json` of a dump, and what a file manager leaves behind.
    Ignored,
    /// The mark of a folder that unbson wrote.
    Manifest,
    /// Links in a tar file, sockets, and files that may not be read. It is a fault only if it has the name of data.
    Unreadable(Error),
}

/// A first look at a file, before its neighbours are known.
enum Glance {
    Sure(Content),
    /// It has the name of metadata, as has the export of a collection `x.metadata`, and its content does not tell.
    Doubtful(InputFile, Result<Metadata, String>),
}

pub struct Lister<'a> {
    pub losses: Option<&'a Losses>,
    pub resources: &'a Resources,
}

impl Lister<'_> {
    pub fn folder(&self, path: &Path) -> Result<Listing> {
        let mut found = Vec::new();
        let walk = walkdir::WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter();
        let visible = |entry: &walkdir::DirEntry| {
            entry.depth() == 0
                || !entry.file_type().is_dir()
                || !is_hidden(&entry.file_name().to_string_lossy())
        };
        for entry in walk.filter_entry(visible) {
            let (own, range) = match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) if entry.file_type().is_file() => {
                    (entry.path().to_owned(), FileRange::file(entry.path()))
                }
                Ok(entry) => (entry.path().to_owned(), Err(irregular(entry.path()))),
                Err(error) => {
                    let own = error.path().unwrap_or(path).to_owned();
                    let error = Error::io("read", &own)(error.into());
                    let dangles = own.is_symlink() && own.try_exists().is_ok_and(|exists| !exists);
                    if !dangles {
                        return Err(error);
                    }
                    (own, Err(error))
                }
            };
            let name = slashed(own.strip_prefix(path).unwrap_or(&own));
            found.push((name.clone(), self.glance(range, &name)?));
        }
        let named = if path.file_name().is_some() {
            path.into()
        } else {
            path.canonicalize().map_err(Error::io("read", path))?
        };
        let root = named.file_name().map(|name| name.to_string_lossy().into());
        Ok(Listing {
            input: path.display().to_string(),
            root,
            lone: false,
            entries: self.settle(found)?,
        })
    }

    /// `path` is the file's own, if it has one, beside which its metadata can lie.
    pub fn file(&self, range: FileRange, path: Option<&Path>) -> Result<Listing> {
        let (input, name) = (range.path.display().to_string(), file_name(&range.path));
        let mut found = vec![(name.clone(), self.glance(Ok(range), &name)?)];
        if let Glance::Sure(Content::File(
            InputFile {
                format: FileFormat::Tar,
                range,
                mappable,
                ..
            },
            _,
        )) = &found[0].1
        {
            return self.tar(
                input,
                &if *mappable {
                    range.clone()
                } else {
                    compression::inflated(range)
                },
            );
        }
        if let Some(sibling) = path.and_then(metadata_beside) {
            let name = file_name(&sibling);
            found.push((name.clone(), self.glance(FileRange::file(&sibling), &name)?));
        }
        Ok(Listing {
            input,
            root: None,
            lone: true,
            entries: self.settle(found)?,
        })
    }

    /// The folder that a tar file holds: the innermost with all its members.
    fn tar(&self, input: String, tar: &FileRange) -> Result<Listing> {
        let members = self.members(tar)?;
        let folders = members.iter().filter_map(|(name, glance)| match glance {
            None => Some(name.as_str()),
            Some(Ok(Glance::Sure(Content::Ignored))) => None,
            Some(_) => Some(split(name).0),
        });
        let folders = folders.map(|folder| folder.split_terminator('/').collect::<Vec<_>>());
        let top = folders.reduce(|top, other| {
            top.into_iter()
                .zip(other)
                .take_while(|(one, other)| one == other)
                .map(|(part, _)| part)
                .collect()
        });
        let top = top.unwrap_or_default();
        let (root, depth) = (top.last().map(|name| name.to_string()), top.len());
        let mut found = Vec::new();
        for (name, glance) in members {
            let name = name.splitn(depth + 1, '/').last().unwrap_or_default();
            if let Some(glance) = glance.filter(|_| !split(name).0.split('/').any(is_hidden)) {
                found.push((name.into(), glance?));
            }
        }
        Ok(Listing {
            input,
            root,
            lone: false,
            entries: self.settle(found)?,
        })
    }

    /// Looks at each member as the listing passes it, so that a compressed tar file is inflated only once for this.
    /// A folder gets no look, and a look that fails counts only if the member is not hidden.
    fn members(&self, tar: &FileRange) -> Result<Vec<(String, Option<Result<Glance>>)>> {
        const BLOCK: u64 = 512;
        let (mut entries, mut end, mut reader) = (Vec::new(), 0, tar.reader()?);
        let position = reader.position.clone();
        let mut list = || -> io::Result<()> {
            for member in tar::Archive::new(&mut reader).entries_with_seek()? {
                let member = member?;
                let (kind, name) = (member.header().entry_type(), slashed(&member.path()?));
                let mut range = tar.slice(member.raw_file_position(), member.size());
                end = member.raw_file_position().saturating_add(range.len);
                range.path.push(&name);
                self.resources.check_cancel().map_err(io::Error::other)?;
                if !kind.is_pax_global_extensions() {
                    let range = if kind.is_file() {
                        Ok(range)
                    } else {
                        Err(irregular(&range.path))
                    };
                    let glance = (!kind.is_dir()).then(|| self.glance(range, &name));
                    entries.push((name, glance));
                }
            }
            // The listing stops as quietly at a cut or a wiped header as at the closing zeros.
            let mut rest = io::BufReader::new(&mut reader).bytes();
            let closed = position.load(Ordering::Relaxed)
                >= end.div_ceil(BLOCK).saturating_add(1).saturating_mul(BLOCK);
            match rest.find(|byte| !matches!(byte, Ok(0))).transpose()? {
                None if closed => Ok(()),
                None => Err(io::Error::other("it has no end mark")),
                Some(_) => Err(io::Error::other("data follows its end mark")),
            }
        };
        let failure = match list().map_err(io::Error::downcast::<Error>) {
            Ok(()) => return Ok(entries),
            Err(Ok(error)) => return Err(error),
            Err(Err(failure)) if is_refusal(&failure) => {
                return Err(Error::io("read", &tar.path)(failure));
            }
            Err(Err(failure)) => failure.to_string(),
        };
        let last = entries.last().map_or("its first member", |(name, _)| name);
        let what = format!(
            "the tar file is cut or damaged in or after {last} ({})",
            failure.escape_debug()
        );
        self.tolerate(&tar.path, &file_name(&tar.path), end, &what)
            .map(|()| entries)
    }

    fn tolerate(&self, path: &Path, name: &str, offset: u64, what: &str) -> Result<()> {
        let losses = self
            .losses
            .ok_or_else(|| Error::Input(format!("{}: {what}; {}", path.display(), Remedy::Copy)))?;
        losses.record(path, name, Loss::at(Track::File, offset, what))
    }

    /// Takes a doubtful file for metadata if the `.bson` file that it would describe is there.
    fn settle(&self, found: Vec<(String, Glance)>) -> Result<Vec<ListedFile>> {
        let stems = |name: &str| [metadata_stem(name), stem(name, ".bson").map(String::from)];
        let described: HashSet<_> = found
            .iter()
            .flat_map(|(name, _)| stems(name))
            .flatten()
            .collect();
        let entry = |(name, glance): (String, Glance)| {
            // A tar file's members have lost the name of its folder since.
            let named = |file| InputFile {
                name: name.clone(),
                ..file
            };
            let content = match glance {
                Glance::Doubtful(file, parsed)
                    if stem(&name, METADATA).is_some_and(|it| described.contains(it)) =>
                {
                    Content::Metadata(self.metadata(parsed, &file.range.path, &name)?)
                }
                Glance::Doubtful(file, _) => Content::File(named(file), Vec::new()),
                Glance::Sure(Content::File(file, parts)) => Content::File(named(file), parts),
                Glance::Sure(content) => content,
            };
            Ok(ListedFile { name, content })
        };
        found.into_iter().map(entry).collect()
    }

    fn glance(&self, range: Result<FileRange>, name: &str) -> Result<Glance> {
        self.resources.check_cancel()?;
        let base = split(name).1;
        if base.starts_with("._") || base == ".DS_Store" {
            return Ok(Glance::Sure(Content::Ignored));
        }
        let (
            Opened {
                format,
                mappable,
                mut reader,
                ..
            },
            range,
        ) = match range.and_then(|range| Ok((format::open(&range)?, range))) {
            Ok(opened) => opened,
            Err(error) => return Ok(Glance::Sure(Content::Unreadable(error))),
        };
        let file = InputFile {
            range,
            name: name.into(),
            format,
            mappable,
            parts: 0..0,
            source: None,
        };
        if stem(base, METADATA).is_some()
            && !matches!(format, FileFormat::Archive | FileFormat::Tar)
        {
            let mut text = Vec::new();
            let parsed = match reader
                .take(MAX_METADATA_BYTES as u64)
                .read_to_end(&mut text)
            {
                Err(failure) if is_refusal(&failure) => {
                    return Err(Error::io("read", &file.range.path)(failure));
                }
                Err(failure) => Err(failure.to_string()),
                Ok(_) => Metadata::parse(&text),
            };
            return Ok(match parsed {
                Ok(metadata) if metadata.is_evident() => Glance::Sure(Content::Metadata(metadata)),
                parsed => Glance::Doubtful(file, parsed),
            });
        }
        let has_key = |key: &str| {
            memchr::memmem::find(reader.ahead(), format!("\"{key}\"").as_bytes()).is_some()
        };
        if stem(base, ".json") == Some("prelude") && has_key("ToolVersion") {
            return Ok(Glance::Sure(Content::Ignored));
        }
        if base == "manifest.json"
            && ["format_version", "options", "input"]
                .into_iter()
                .all(has_key)
        {
            return Ok(Glance::Sure(Content::Manifest));
        }
        let mut parts = Vec::new();
        if format == FileFormat::Archive {
            for Announced {
                namespace,
                metadata,
            } in archive::read_prelude(&mut reader, &file.range.path)?
            {
                let metadata =
                    self.metadata(Metadata::parse(metadata.as_bytes()), &file.range.path, name)?;
                parts.push(match namespace {
                    (database, name) if database.is_empty() => CollectionPart {
                        role: PartRole::Oplog,
                        ..CollectionPart::new(None, name, metadata)
                    },
                    (database, name) => CollectionPart::new(Some(database), name, metadata),
                });
            }
        }
        Ok(Glance::Sure(Content::File(file, parts)))
    }

    fn metadata(
        &self,
        parsed: Result<Metadata, String>,
        path: &Path,
        name: &str,
    ) -> Result<Metadata> {
        parsed.or_else(|cause| {
            self.tolerate(path, name, 0, &format!("the metadata is damaged: {cause}"))
                .map(|()| Metadata::default())
        })
    }
}

/// Hidden folders hold snapshots, version control and trash; `lost+found` is closed to all but root.
fn is_hidden(folder: &str) -> bool {
    folder.starts_with('.') || folder == "lost+found"
}

/// For a `.bson` file, the name of its metadata without the suffix. That of buckets is their time series'.
fn metadata_stem(name: &str) -> Option<String> {
    let base = split(name).1;
    let own = stem(base, ".bson")?;
    Some(
        [
            &name[..name.len() - base.len()],
            own.strip_prefix(BUCKETS).unwrap_or(own),
        ]
        .concat(),
    )
}

/// The metadata that lies beside a `.bson` file.
pub fn metadata_beside(path: &Path) -> Option<PathBuf> {
    let stem = metadata_stem(&file_name(path))?;
    let name = format!("{stem}{METADATA}");
    let mut siblings = with_compression(&name).map(|name| path.with_file_name(name));
    siblings.find(|sibling| sibling.is_file())
}

fn irregular(path: &Path) -> Error {
    Error::Input(format!(
        "{} is a link, a sparse member or no regular file; give the file itself",
        path.display()
    ))
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}

fn slashed(path: &Path) -> String {
    let parts = path
        .components()
        .filter(|part| matches!(part, Component::Normal(_)));
    parts
        .map(|part| part.as_os_str().to_string_lossy())
        .collect::<Vec<_>>()
        .join("/")
}
