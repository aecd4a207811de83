//! A first look at one file of an input, before its neighbours are known.
//!
//! Each file is opened once for this, in the order of its container, and only facts are kept.

use std::io::Read;

use crate::document::{Value, tag, validate};
use crate::error::{Error, Result};
use crate::source::bson::prelude::{self, Announced};
use crate::source::damage::lack::Lack;
use crate::source::damage::salvage::Losses;
use crate::source::file_names::{METADATA, split, stem};
use crate::source::format::{self, FileFormat};
use crate::source::json::parse;
use crate::source::metadata::Metadata;
use crate::source::part::{
    CollectionPart, ENCRYPTION_DATA, InputFile, LONE_OPLOG, PartRole, SYSTEM_DATA,
};
use crate::source::storage::file_range::FileRange;
use crate::source::storage::lookahead::{Lookahead, is_refusal};
use crate::source::timeline::OplogMoment;

/// Metadata describes one collection, and a server keeps it in one document.
const MAX_METADATA_BYTES: u64 = 64 << 20;
/// How much JSON is parsed in search of the first document's end.
const FIRST_TEXT_BYTES: usize = 64 << 10;

pub enum Content {
    Metadata(Metadata),
    File(InputFile, Opening),
    /// The `prelude.json` of a dump, and what a file manager leaves behind.
    Ignored,
    /// The mark of a folder that unbson wrote.
    Manifest,
    /// A socket, a dangling link, or a link in a tar file. It counts only with the name of data.
    Irregular(Error),
    /// A file that may not be opened, or an archive whose list of collections is damaged.
    Unreadable(Error),
}

pub enum Glance {
    Sure(Content),
    /// It has the name of metadata, as has the export of a collection `x.metadata`, and its content
    /// does not tell.
    Doubtful(InputFile, Result<Metadata, String>),
}

/// What the start of a file shows.
#[derive(Default)]
pub struct Opening {
    /// The parts of its prelude, if it is an archive.
    pub archived: Vec<CollectionPart>,
    pub first: FirstDocument,
    /// Whether it is one short JSON object without an `_id`, as settings and notes are.
    pub is_note: bool,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum FirstDocument {
    /// There is none, or it is damaged or too long for a look.
    #[default]
    Unseen,
    OplogEntry(OplogMoment),
    Bucket,
    /// A user of MongoDB itself, with password hashes.
    Account,
    /// A key of field-level encryption.
    DataKey,
    Ordinary,
}

impl FirstDocument {
    fn of(document: Value) -> Self {
        let has = |key, tag| document.field(key, tag).is_some();
        if let Some(time) = document.field("ts", tag::TIMESTAMP)
            && has("op", tag::STRING)
            && has("ns", tag::STRING)
        {
            Self::OplogEntry(time.int() as OplogMoment)
        } else if has("control", tag::DOCUMENT) && has("data", tag::DOCUMENT) {
            Self::Bucket
        } else if has("credentials", tag::DOCUMENT)
            && has("user", tag::STRING)
            && has("db", tag::STRING)
        {
            Self::Account
        } else if has("keyMaterial", tag::BINARY) && has("masterKey", tag::DOCUMENT) {
            Self::DataKey
        } else {
            Self::Ordinary
        }
    }

    /// Corrects a part by what its file starts with.
    pub fn inform(self, part: &mut CollectionPart) {
        // A time series that was read through its view has measurements, whatever its metadata
        // says.
        if part.role == PartRole::Buckets && self == Self::Ordinary {
            part.role = PartRole::Documents;
        }
        // With a database and metadata, the name decides, as it must in an archive.
        if part.database.is_none() || part.metadata.0.is_null() {
            part.looks_internal = match self {
                Self::OplogEntry(_) => Some(LONE_OPLOG),
                Self::Account => Some(SYSTEM_DATA),
                Self::DataKey => Some(ENCRYPTION_DATA),
                _ => None,
            };
        }
    }
}

/// `name` is the file's path within its input.
pub fn glance(range: FileRange, name: &str, losses: Option<&Losses>) -> Result<Glance> {
    let base = split(name).1;
    if base.starts_with("._") || base == ".DS_Store" {
        return Ok(Glance::Sure(Content::Ignored));
    }
    let (format, mappable, mut reader) = match format::open(&range) {
        Ok(opened) => (opened.format, opened.mappable, opened.reader),
        Err(error) => return Ok(Glance::Sure(Content::Unreadable(error))),
    };
    let file = InputFile::new(range, name.into(), format, mappable);
    let is_container = matches!(
        format,
        FileFormat::Archive | FileFormat::Tar | FileFormat::Zip
    );
    if stem(base, METADATA).is_some() && !is_container {
        return Ok(match parse_metadata(reader, &file)? {
            Ok(metadata) if metadata.is_evident() => Glance::Sure(Content::Metadata(metadata)),
            parsed => Glance::Doubtful(file, parsed),
        });
    }
    let has_key =
        |key: &str| memchr::memmem::find(reader.ahead(), format!("\"{key}\"").as_bytes()).is_some();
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
    let opening = match format {
        FileFormat::Archive => match prelude::read_prelude(&mut reader, &file.range.path) {
            Ok(announced) => archive_opening(announced, &file, losses)?,
            Err(error) => return Ok(Glance::Sure(Content::Unreadable(error))),
        },
        FileFormat::Bson => {
            let first = first_document(prelude::fill_document(&mut reader));
            Opening {
                first: first.map_or(FirstDocument::Unseen, FirstDocument::of),
                ..Opening::default()
            }
        }
        FileFormat::Json => json_opening(&mut reader),
        _ => Opening::default(),
    };
    Ok(Glance::Sure(Content::File(file, opening)))
}

/// Reads a file that describes a backup or a collection. The inner error says why it is no such
/// file.
pub fn read_metadata(file: &InputFile) -> Result<Result<Metadata, String>> {
    parse_metadata(format::open(&file.range)?.reader, file)
}

fn parse_metadata(reader: Lookahead, file: &InputFile) -> Result<Result<Metadata, String>> {
    let mut text = Vec::new();
    match reader.take(MAX_METADATA_BYTES).read_to_end(&mut text) {
        Err(failure) if is_refusal(&failure) => Err(Error::io("read", &file.range.path)(failure)),
        Err(failure) => Ok(Err(failure.to_string())),
        Ok(_) => Ok(Metadata::parse(&text)),
    }
}

/// Fails on damaged metadata, unless the collection is to be salvaged without it.
pub fn or_no_metadata(
    parsed: Result<Metadata, String>,
    file: &InputFile,
    losses: Option<&Losses>,
) -> Result<Metadata> {
    parsed.or_else(|cause| {
        let problem =
            format!("cannot be used, since the metadata is damaged: {cause}; get a good copy");
        let lack = Lack {
            path: file.range.path.clone(),
            name: file.name.clone(),
            problem,
        };
        lack.tolerate(losses)?;
        Ok(Metadata::default())
    })
}

fn first_document(bytes: &[u8]) -> Option<Value<'_>> {
    validate(bytes).ok()?;
    Value::read(tag::DOCUMENT, bytes).ok()
}

fn json_opening(reader: &mut Lookahead) -> Opening {
    let text = reader.fill(FIRST_TEXT_BYTES);
    let mut bytes = Vec::new();
    let mut in_array = false;
    let start = parse::gap(text, 0, &mut in_array)
        .ok()
        .filter(|start| *start < text.len());
    let end = start.and_then(|start| parse::document(text, start, &mut bytes).ok());
    let (Some(end), Some(document)) = (end, first_document(&bytes)) else {
        return Opening::default();
    };
    let is_alone = !in_array && text[end..].trim_ascii().is_empty() && reader.ended();
    Opening {
        archived: Vec::new(),
        first: FirstDocument::of(document),
        is_note: is_alone && matches!(document.get(b"_id"), Ok(None)),
    }
}

fn archive_opening(
    announced: Vec<Announced>,
    file: &InputFile,
    losses: Option<&Losses>,
) -> Result<Opening> {
    let mut archived = Vec::new();
    for Announced {
        namespace: (database, name),
        metadata,
    } in announced
    {
        let metadata = or_no_metadata(Metadata::parse(metadata.as_bytes()), file, losses)?;
        let mut part = if database.is_empty() {
            CollectionPart::oplog()
        } else {
            CollectionPart::new(Some(database), name, metadata)
        };
        if part.role == PartRole::Buckets && !part.metadata.has_type() {
            part.role = PartRole::Documents;
        }
        part.origin = file.range.path.clone();
        archived.push(part);
    }
    Ok(Opening {
        archived,
        ..Opening::default()
    })
}
