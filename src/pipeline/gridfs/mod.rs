//! `unbson files`: writes the files that a backup holds in GridFS, as `DB/BUCKET/ID/NAME`.
//!
//! One pass reads the documents that describe the files, and a second puts each chunk at its place.
//! The folder appears only once every file in it is whole.

mod file;
mod names;

use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use indicatif::DecimalBytes;
use serde::Serialize;

use super::control::{Control, Phase};
use super::options::Limits;
use crate::document::{Value, documents, tag, valid_documents};
use crate::error::{Error, Result};
use crate::sink::Destination;
use crate::source::{Chunk, Collection, Filter, Input, Selection, qualified_name};
use crate::words::{counted, printable};
use file::{FileId, StoredFile};

/// The files that a failure names.
const SHOWN_FAULTS: usize = 10;

/// Which files [`files`] writes, and where.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct FilesOptions {
    /// The backup.
    pub paths: Vec<PathBuf>,
    /// The folder to create.
    pub out: PathBuf,
    /// A query without a pattern chooses among the documents that describe the files.
    pub selection: Selection,
    /// What the run may use.
    pub limits: Limits,
}

/// What [`files`] has written.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct FilesSummary {
    /// The folder.
    pub out: PathBuf,
    /// How many files it has.
    pub files: u64,
    /// Their size.
    pub bytes: u64,
    /// The chunks that belong to no file that was read, such as those of an unfinished upload.
    pub unused_chunks: u64,
    /// Under `--salvage`: each file that was left out as it is not whole, and the input's damage.
    pub damage: Vec<String>,
}

/// A pair of collections, `NAME.files` and `NAME.chunks`.
struct Bucket {
    database: Option<String>,
    name: String,
    /// An index into the input's collections.
    chunks: Option<usize>,
    files: IndexMap<FileId, StoredFile>,
}

/// Writes the GridFS files of a backup, as `unbson files` does.
///
/// # Errors
///
/// If the backup has no GridFS, a file lacks a chunk or has one of the wrong size, or the folder
/// is not empty. Nothing is written then.
pub fn files(options: &FilesOptions, control: &Control) -> Result<FilesSummary> {
    if !options.selection.union.is_empty() {
        return Err(Error::Usage(
            "files have a folder for each database, so `files` does not take --union".into(),
        ));
    }
    let destination = Destination {
        out: &options.out,
        overwrite: false,
        mapping: None,
        inputs: &options.paths,
        oplog: &options.selection.oplog,
    };
    let near_out = destination.check().map_err(|error| match error {
        // The usual advice is `--overwrite`, which only knows the outputs of `convert`.
        Error::Conflict(_) => Error::Conflict(format!(
            "{} is not an empty folder; choose another",
            options.out.display()
        )),
        other => other,
    })?;
    let mut selection = options.selection.clone();
    for argument in &mut selection.filters {
        if Filter::split(argument).0.is_none() {
            Filter::parse(argument)?;
            argument.insert_str(0, "*.files:");
        }
    }
    options.limits.run(&near_out, control, |resources| {
        let mut input = Input::open(&options.paths, &selection, resources)?;
        input.keep_gridfs_chunks()?;
        let buckets = read_buckets(&mut input, control)?;
        let staging = control.start_staging(destination, input.bytes())?;
        let mut summary = write_buckets(&mut input, buckets, staging.path(), control)?;
        if !summary.damage.is_empty() && !selection.salvage {
            return Err(not_whole(&summary.damage));
        }
        let damaged = input.report().damaged;
        (summary.damage).extend(damaged.iter().map(ToString::to_string));
        staging.publish()?;
        summary.out = options.out.clone();
        Ok(summary)
    })
}

/// A pass over the collections that have a bucket's index in `bucket_of`.
fn visit_documents(
    input: &mut Input,
    bucket_of: &[Option<usize>],
    mut visit: impl FnMut(usize, Value) -> Result<()> + Send,
) -> Result<()> {
    let check = |chunk: Chunk, _: &Collection| {
        for document in valid_documents(chunk.bytes) {
            document?;
        }
        Ok((bucket_of[chunk.collection], chunk.bytes.to_vec()))
    };
    let is_wanted = |collection: usize| bucket_of[collection].is_some();
    input.scan_only(is_wanted, check, |(bucket, bytes)| {
        for document in documents(&bytes) {
            visit(bucket.expect("no other collection is read"), document?)?;
        }
        Ok(ControlFlow::Continue(()))
    })
}

fn read_buckets(input: &mut Input, control: &Control) -> Result<Vec<Bucket>> {
    let mut buckets = Vec::new();
    let mut bucket_of = vec![None; input.collections().len()];
    for (descriptions, name, chunks) in input.gridfs_buckets() {
        bucket_of[descriptions] = Some(buckets.len());
        buckets.push(Bucket {
            database: input.collections()[descriptions].database.clone(),
            name: name.into(),
            chunks,
            files: IndexMap::new(),
        });
    }
    control.start(Phase::Reading, input.bytes())?;
    visit_documents(input, &bucket_of, |bucket, description| {
        buckets[bucket].add(description)
    })?;
    buckets.retain(|bucket| bucket.chunks.is_some() || !bucket.files.is_empty());
    if buckets.is_empty() {
        return Err(Error::Input(
            "what was read has no GridFS, which is a pair of collections such as fs.files and \
             fs.chunks"
                .into(),
        ));
    }
    Ok(buckets)
}

fn write_buckets(
    input: &mut Input,
    mut buckets: Vec<Bucket>,
    folder: &Path,
    control: &Control,
) -> Result<FilesSummary> {
    let mut summary = FilesSummary::default();
    let mut bucket_of = vec![None; input.collections().len()];
    let mut databases = IndexMap::new();
    for (index, bucket) in buckets.iter_mut().enumerate() {
        if let Some(chunks) = bucket.chunks {
            bucket_of[chunks] = Some(index);
        }
        if let Some(database) = &bucket.database
            && !databases.contains_key(database)
        {
            databases.insert(database.clone(), names::new_folder(folder, database)?);
        }
        let database = bucket.database.as_ref().map(|name| &*databases[name]);
        let own = names::new_folder(database.unwrap_or(folder), &bucket.name)?;
        for (id, file) in &mut bucket.files {
            control.check()?;
            file.create(&own, id)?;
        }
    }
    visit_documents(input, &bucket_of, |bucket, chunk| {
        let id = chunk.get(b"files_id")?.map(FileId::of).transpose()?;
        match id.and_then(|id| buckets[bucket].files.get_mut(&id)) {
            Some(file) => file.add(chunk)?,
            None => summary.unused_chunks += 1,
        }
        Ok(())
    })?;
    for bucket in buckets {
        let name = qualified_name(bucket.database.as_deref(), &bucket.name);
        for (id, file) in bucket.files {
            match file.finish()? {
                None => {
                    summary.files += 1;
                    summary.bytes += file.length;
                }
                Some(fault) => summary.damage.push(printable(&format!(
                    "{name}: the file {:?} with _id {} {fault}",
                    file.name, id.text
                ))),
            }
        }
    }
    Ok(summary)
}

impl Bucket {
    fn add(&mut self, description: Value) -> Result<()> {
        // A collection of an application can have such a name too.
        if self.chunks.is_none() && description.get(b"chunkSize")?.is_none() {
            return Ok(());
        }
        let id = description.get(b"_id")?;
        let id = FileId::of(id.unwrap_or(Value::read(tag::NULL, &[])?))?;
        let file = StoredFile::described_by(description)?;
        match self.files.get_mut(&id) {
            Some(earlier) => earlier.meet_again(&file),
            None => _ = self.files.insert(id, file),
        }
        Ok(())
    }
}

fn not_whole(faults: &[String]) -> Error {
    let mut message = format!(
        "{} cannot be written whole; pass --salvage to write the others",
        counted(faults.len() as u64, "file")
    );
    for fault in faults.iter().take(SHOWN_FAULTS) {
        message += &format!("\n  {fault}");
    }
    Error::Input(message)
}

impl fmt::Display for FilesSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (files, size) = (counted(self.files, "file"), DecimalBytes(self.bytes));
        writeln!(f, "Wrote {files} ({size}) to {}", self.out.display())?;
        if self.unused_chunks > 0 {
            let chunks = counted(self.unused_chunks, "chunk");
            writeln!(f, "Passed over {chunks} of no file that was read")?;
        }
        for damage in &self.damage {
            writeln!(f, "Left out: {}", printable(damage))?;
        }
        Ok(())
    }
}
