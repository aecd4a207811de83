//! Lists the files of one input, be it a folder, a tar or zip file, or a lone file.
//!
//! Every container gives the listing that its folder would, so nothing later knows the difference.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::glance::{Content, Glance, Opening, glance, or_no_metadata};
use super::members::{self, ContainerMember, irregular, slashed};
use crate::error::{Error, Result};
use crate::source::damage::lack::Lack;
use crate::source::damage::salvage::{Loss, Losses, Remedy, Track};
use crate::source::file_names::{METADATA, split, stem, with_compression};
use crate::source::format::FileFormat;
use crate::source::part::{BUCKETS, InputFile};
use crate::source::resources::Resources;
use crate::source::storage::compression;
use crate::source::storage::file_range::FileRange;
use crate::source::storage::spool::Spool;

/// What stands before the hash in a name that mongodump has shortened.
pub const SHORTENED: &str = "%24";

pub struct Listing {
    /// What messages call the input.
    pub path: PathBuf,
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

impl Listing {
    /// What messages call a file or folder within the input.
    pub fn path_of(&self, name: &str) -> PathBuf {
        let mut path = self.path.clone();
        if !self.lone {
            path.extend(name.split_terminator('/'));
        }
        path
    }

    pub fn lack(&self, name: &str, problem: String) -> Lack {
        let own = if name.is_empty() {
            self.root.as_deref().unwrap_or(".")
        } else {
            name
        };
        Lack {
            path: self.path_of(name),
            name: own.into(),
            problem,
        }
    }

    /// Copies the members of a compressed tar file to a temporary one. To read them out of their
    /// order would otherwise inflate the whole again for each.
    pub fn unpack(&mut self, resources: &Resources) -> Result<()> {
        let spool = Spool::new(&resources.temp_dir, 0);
        for entry in &mut self.entries {
            if let Content::File(InputFile { range, .. }, _) = &mut entry.content
                && range.shares_decoder(range)
            {
                *range = spool.copy(range.reader()?, &range.path, resources)?;
            }
        }
        Ok(())
    }

    /// Takes out the files below a folder.
    pub fn take_below(&mut self, folder: &str) -> Vec<ListedFile> {
        let prefix = join(folder, "");
        self.entries
            .extract_if(.., |entry| entry.name.starts_with(&prefix))
            .collect()
    }
}

/// The path of a file within a folder, which is empty if it is the input itself.
pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() {
        name.into()
    } else {
        format!("{folder}/{name}")
    }
}

pub struct Lister<'a> {
    pub losses: Option<&'a Losses>,
    pub resources: &'a Resources,
}

impl Lister<'_> {
    /// `wanted` chooses among the names that stand in the folder itself.
    pub fn folder(&self, path: &Path, wanted: impl Fn(&str) -> bool) -> Result<Listing> {
        let mut found = Vec::new();
        let walk = walkdir::WalkDir::new(path)
            .follow_links(true)
            .sort_by_file_name();
        let is_listed = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            match entry.depth() {
                0 => true,
                1 if !wanted(&name) => false,
                _ => !entry.file_type().is_dir() || !is_hidden(&name),
            }
        };
        for entry in walk.into_iter().filter_entry(is_listed) {
            let (own, member) = match entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) if entry.file_type().is_file() => {
                    (entry.path().to_owned(), on_disk(entry.path()))
                }
                Ok(entry) => (
                    entry.path().to_owned(),
                    ContainerMember::Irregular(irregular(entry.path())),
                ),
                Err(error) => {
                    let own = error.path().unwrap_or(path).to_owned();
                    let error = Error::io("read", &own)(error.into());
                    let dangles = own.is_symlink() && own.try_exists().is_ok_and(|exists| !exists);
                    if !dangles {
                        return Err(error);
                    }
                    (own, ContainerMember::Irregular(error))
                }
            };
            let name = slashed(own.strip_prefix(path).unwrap_or(&own));
            found.push((name.clone(), self.look(member, &name)?));
        }
        let named = match path.file_name() {
            Some(_) => path.into(),
            None => path.canonicalize().map_err(Error::io("read", path))?,
        };
        Ok(Listing {
            path: path.into(),
            root: named.file_name().map(|name| name.to_string_lossy().into()),
            lone: false,
            entries: self.resolve(found)?,
        })
    }

    /// `own_path` is the file's own, if it has one, beside which its metadata can lie.
    pub fn file(&self, range: FileRange, own_path: Option<&Path>) -> Result<Listing> {
        let path = range.path.clone();
        let name = file_name(&range.path);
        let first = self.look(ContainerMember::File(range), &name)?;
        if let Glance::Sure(Content::File(file, _)) = &first
            && matches!(file.format, FileFormat::Tar | FileFormat::Zip)
        {
            return self.container(file);
        }
        let mut found = vec![(name, first)];
        for sibling in own_path.map(metadata_beside).unwrap_or_default() {
            let name = file_name(&sibling);
            found.push((name.clone(), self.look(on_disk(&sibling), &name)?));
        }
        Ok(Listing {
            path,
            root: None,
            lone: true,
            entries: self.resolve(found)?,
        })
    }

    /// The folder that a tar or zip file holds: the innermost with all its members.
    fn container(&self, file: &InputFile) -> Result<Listing> {
        let mut found = Vec::new();
        let mut top: Option<Vec<String>> = None;
        let visit = |name: String, member: ContainerMember| {
            let is_folder = matches!(member, ContainerMember::Folder);
            let folder = if is_folder { &name } else { split(&name).0 };
            // macOS keeps what it knows of each file of a zip file in this folder.
            if name.split('/').next() == Some("__MACOSX") {
                return Ok(());
            }
            // A look that fails counts only if the member turns out not to be hidden.
            let glance = self.look(member, &name);
            self.resources.check_cancel()?;
            if is_folder || !matches!(glance, Ok(Glance::Sure(Content::Ignored))) {
                let own = folder.split_terminator('/');
                let top = top.get_or_insert_with(|| own.clone().map(String::from).collect());
                top.truncate(
                    top.iter()
                        .zip(own)
                        .take_while(|(one, other)| one == other)
                        .count(),
                );
            }
            if !is_folder {
                found.push((name, glance));
            }
            Ok(())
        };
        self.visit_members(file, visit)?;
        let top = top.unwrap_or_default();
        let mut visible = Vec::new();
        for (name, glance) in found {
            let name = name.splitn(top.len() + 1, '/').last().unwrap_or_default();
            if !split(name).0.split('/').any(is_hidden) {
                visible.push((name.to_owned(), glance?));
            }
        }
        Ok(Listing {
            path: top
                .iter()
                .fold(file.range.path.clone(), |path, name| path.join(name)),
            root: top.last().cloned(),
            lone: false,
            entries: self.resolve(visible)?,
        })
    }

    fn visit_members(
        &self,
        file: &InputFile,
        visit: impl FnMut(String, ContainerMember) -> Result<()>,
    ) -> Result<()> {
        let path = &file.range.path;
        let bytes = if file.mappable {
            file.range.clone()
        } else {
            compression::inflated(&file.range)
        };
        if file.format == FileFormat::Zip {
            if !file.mappable {
                let path = path.display();
                return Err(Error::Input(format!(
                    "{path} is a zip file that was compressed again; decompress it first"
                )));
            }
            return members::list_zip(&bytes, visit);
        }
        match (members::list_tar(&bytes, visit)?, self.losses) {
            (None, _) => Ok(()),
            (Some((offset, what)), Some(losses)) => {
                losses.record(path, &file.name, Loss::at(Track::File, offset, &what))
            }
            (Some((_, what)), None) => Err(Error::Input(format!(
                "{}: {what}; {}",
                path.display(),
                Remedy::Copy
            ))),
        }
    }

    fn look(&self, member: ContainerMember, name: &str) -> Result<Glance> {
        self.resources.check_cancel()?;
        Ok(Glance::Sure(match member {
            ContainerMember::File(range) => return glance(range, name, self.losses),
            ContainerMember::Folder => Content::Ignored,
            ContainerMember::Irregular(error) => Content::Irregular(error),
            ContainerMember::Unreadable(error) => Content::Unreadable(error),
        }))
    }

    /// Takes a doubtful file for metadata if the `.bson` file that it would describe is there.
    fn resolve(&self, found: Vec<(String, Glance)>) -> Result<Vec<ListedFile>> {
        let mut described = HashSet::new();
        for (name, _) in &found {
            described.extend(metadata_stem(name));
            described.extend(stem(name, ".bson").map(String::from));
        }
        let mut entries = Vec::new();
        for (name, glance) in found {
            // The members of a container have lost the name of its folder since.
            let named = |file| InputFile {
                name: name.clone(),
                ..file
            };
            let is_described = stem(&name, METADATA).is_some_and(|stem| described.contains(stem));
            let content = match glance {
                Glance::Doubtful(file, parsed) if is_described => {
                    Content::Metadata(or_no_metadata(parsed, &named(file), self.losses)?)
                }
                Glance::Doubtful(file, _) => Content::File(named(file), Opening::default()),
                Glance::Sure(Content::File(file, opening)) => Content::File(named(file), opening),
                Glance::Sure(content) => content,
            };
            entries.push(ListedFile { name, content });
        }
        join_continued(&mut entries)?;
        Ok(entries)
    }
}

/// Percona goes on with a very large file in `NAME.pbmpart.1`, `NAME.pbmpart.2` and so on.
fn join_continued(entries: &mut Vec<ListedFile>) -> Result<()> {
    const CONTINUED: &str = ".pbmpart.";
    let mut rests = HashMap::new();
    for entry in entries.extract_if(.., |entry| entry.name.contains(CONTINUED)) {
        match entry.content {
            Content::File(file, _) => _ = rests.insert(entry.name, file.range),
            Content::Irregular(error) | Content::Unreadable(error) => return Err(error),
            _ => {}
        }
    }
    for entry in entries {
        let Content::File(file, _) = &mut entry.content else {
            continue;
        };
        let mut number = 1;
        while let Some(rest) = rests.remove(&format!("{}{CONTINUED}{number}", entry.name)) {
            file.range = file.range.followed_by(rest);
            file.mappable = false;
            number += 1;
        }
    }
    match rests.into_values().map(|rest| rest.path).min() {
        None => Ok(()),
        Some(path) => Err(Error::Input(format!(
            "{} goes on from a file that is missing; give the whole backup",
            path.display()
        ))),
    }
}

fn on_disk(path: &Path) -> ContainerMember {
    FileRange::file(path).map_or_else(ContainerMember::Unreadable, ContainerMember::File)
}

/// Hidden folders hold snapshots, version control and trash; `lost+found` is closed to all but
/// root.
fn is_hidden(folder: &str) -> bool {
    folder.starts_with('.') || folder == "lost+found"
}

/// For a `.bson` file, the name of its metadata without the suffix. Buckets have their series'.
fn metadata_stem(name: &str) -> Option<String> {
    let (folder, base) = split(name);
    let own = stem(base, ".bson")?;
    Some(join(folder, own.strip_prefix(BUCKETS).unwrap_or(own)))
}

/// The metadata that lies beside a `.bson` file. A shortened name can leave several candidates.
pub fn metadata_beside(path: &Path) -> Vec<PathBuf> {
    let Some(own) = metadata_stem(&file_name(path)) else {
        return Vec::new();
    };
    let name = format!("{own}{METADATA}");
    let mut siblings = with_compression(&name).map(|name| path.with_file_name(name));
    if let Some(sibling) = siblings.find(|sibling| sibling.is_file()) {
        return vec![sibling];
    }
    let mut candidates = Vec::new();
    if let Some((start, _)) = own.rsplit_once(SHORTENED)
        && file_name(path).starts_with(BUCKETS)
        && let Ok(folder) = path.with_file_name(".").read_dir()
    {
        for sibling in folder.flatten() {
            let name = sibling.file_name().to_string_lossy().into_owned();
            if name.starts_with(start) && stem(&name, METADATA).is_some() {
                candidates.push(path.with_file_name(name));
            }
        }
    }
    candidates
}

pub fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}
