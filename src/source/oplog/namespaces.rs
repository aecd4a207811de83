//! Follows the collections of a dump through an oplog: those created, dropped and renamed, and
//! their indexes.
//!
//! A collection is known by its UUID where both sides have one, since the dump can hold it under a
//! later name.

use std::collections::HashMap;

use serde_json::json;

use super::refusal::{Oplog, Refusal};
use crate::document::{Value, tag};
use crate::error::{Error, Result};
use crate::source::metadata::Metadata;
use crate::source::part::{BUCKETS, CollectionPart, PartRole};

const DROPPED: PartRole = PartRole::Gone("the oplog drops it, with all that it held until then");
const ABSENT: PartRole =
    PartRole::Gone("the oplog has writes to it, but the dump lacks its earlier documents");

/// Commands that change neither documents nor the indexes that count.
const IDLE_COMMANDS: [&[u8]; 5] = [
    b"collMod",
    b"startIndexBuild",
    b"abortIndexBuild",
    b"setMultikeyMetadata",
    b"dbCheck",
];

type Uuid = [u8; 16];

pub struct Namespaces<'a> {
    oplog: &'a mut Oplog,
    /// The catalog's parts, with those that the oplog adds.
    parts: &'a mut Vec<CollectionPart>,
    /// By database and name, the parts that are not dropped. Two can share a name until the oplog
    /// drops or renames one.
    named: HashMap<String, HashMap<String, Vec<usize>>>,
    by_uuid: HashMap<Uuid, usize>,
    uuids: HashMap<usize, Uuid>,
}

impl<'a> Namespaces<'a> {
    pub fn new(oplog: &'a mut Oplog, parts: &'a mut Vec<CollectionPart>) -> Self {
        let dumped = oplog.parts.clone();
        let mut all = Self {
            oplog,
            parts,
            named: HashMap::new(),
            by_uuid: HashMap::new(),
            uuids: HashMap::new(),
        };
        for part in dumped {
            let uuid = all.parts[part].metadata.0["uuid"]
                .as_str()
                .and_then(|hex| const_hex::decode_to_array(hex).ok());
            all.register(part, uuid);
        }
        all
    }

    /// The part that a write goes to, unless its documents are not at hand.
    pub fn written(&mut self, database: &str, name: &str, uuid: Option<Uuid>) -> Option<usize> {
        let part = self
            .find(database, name, uuid)
            .or_else(|| self.add_absent(database, name, uuid))?;
        self.is_held(part).then_some(part)
    }

    pub fn command(
        &mut self,
        database: &str,
        uuid: Option<Uuid>,
        command: Value,
        offset: u64,
    ) -> Result<()> {
        let (verb, object) = command.elements().next().unwrap_or(Ok((b"", command)))?;
        let name = (object.tag == tag::STRING).then(|| String::from_utf8_lossy(object.text()));
        let name = match (verb, &name) {
            _ if IDLE_COMMANDS.contains(&verb) => return Ok(()),
            (b"dropDatabase", _) => {
                let dropped = self
                    .named
                    .remove(database)
                    .into_iter()
                    .flat_map(HashMap::into_values)
                    .flatten();
                for part in dropped {
                    self.parts[part].role = DROPPED;
                }
                return Ok(());
            }
            (b"renameCollection", Some(from)) => return self.rename(from, uuid, command, offset),
            (_, Some(name)) => name,
            (_, None) if matches!(database, "config" | "local") => return Ok(()),
            (_, None) => return Err(self.error(offset, Refusal("its command is unknown"))),
        };
        // Some commands name their collection with its database.
        let qualified = || {
            self.find(
                database,
                name.strip_prefix(database)?.strip_prefix('.')?,
                uuid,
            )
        };
        match (verb, self.find(database, name, uuid)) {
            (b"create", found) if found.is_none_or(|part| !self.is_held(part)) => {
                self.create(database, name, uuid, command)
            }
            (b"create", _) => {}
            (b"drop", Some(part)) => self.drop(part),
            (b"drop", None) => {}
            (b"createIndexes" | b"commitIndexBuild" | b"dropIndexes" | b"deleteIndexes", found) => {
                if let Some(part) = found {
                    self.change_indexes(part, command);
                }
            }
            (_, found) => {
                if let Some(part) = found.or_else(qualified) {
                    self.refuse(part, offset, Refusal("its command is unknown"));
                }
            }
        }
        Ok(())
    }

    /// Whether the part is a time series that was dumped through its view.
    pub fn holds_measurements(&self, part: usize) -> bool {
        let part = &self.parts[part];
        part.role == PartRole::Documents && part.metadata.time_series().is_some()
    }

    /// Fails the run later, if this part is read.
    pub fn refuse(&mut self, part: usize, offset: u64, refusal: Refusal) {
        self.oplog
            .refusals
            .entry(part)
            .or_insert((Some(offset), refusal));
    }

    pub fn error(&self, offset: u64, refusal: Refusal) -> Error {
        self.oplog.error(Some(offset), None, refusal)
    }

    /// After the last entry.
    pub fn finish(self) {
        let namesakes = self
            .named
            .values()
            .flat_map(HashMap::values)
            .filter(|parts| parts.len() > 1)
            .flatten();
        let refusal = Refusal(
            "the oplog ends with another collection of this name, whose UUID is not the dump's",
        );
        for part in namesakes {
            self.oplog.refusals.entry(*part).or_insert((None, refusal));
        }
    }

    fn find(&self, database: &str, name: &str, uuid: Option<Uuid>) -> Option<usize> {
        let known = uuid.and_then(|uuid| self.by_uuid.get(&uuid).copied());
        known.or_else(|| self.find_named(database, name, uuid.is_some()))
    }

    /// With `without_uuid`, a part that has one is taken to be another collection.
    fn find_named(&self, database: &str, name: &str, without_uuid: bool) -> Option<usize> {
        let names = self.named.get(database)?;
        let parts = [Some(name), name.strip_prefix(BUCKETS)]
            .into_iter()
            .filter_map(|name| names.get(name?))
            .flatten();
        parts
            .copied()
            .find(|part| !without_uuid || !self.uuids.contains_key(part))
    }

    fn is_held(&self, part: usize) -> bool {
        self.parts[part].is_held()
    }

    fn register(&mut self, part: usize, uuid: Option<Uuid>) {
        self.holders(part).push(part);
        if let Some(uuid) = uuid {
            self.by_uuid.insert(uuid, part);
            self.uuids.insert(part, uuid);
        }
    }

    /// The parts that bear this part's name.
    fn holders(&mut self, part: usize) -> &mut Vec<usize> {
        let CollectionPart { database, name, .. } = &self.parts[part];
        self.named
            .entry(database.clone().unwrap_or_default())
            .or_default()
            .entry(name.clone())
            .or_default()
    }

    /// A server's own collections are not added, so they are not even listed.
    fn add(&mut self, part: CollectionPart, uuid: Option<Uuid>) -> Option<usize> {
        if part.internal().is_some() {
            return None;
        }
        let number = self.parts.len();
        self.parts.push(CollectionPart {
            origin: self.oplog.origin.clone(),
            ..part
        });
        self.oplog.parts.push(number);
        self.register(number, uuid);
        Some(number)
    }

    fn add_absent(&mut self, database: &str, name: &str, uuid: Option<Uuid>) -> Option<usize> {
        let name = name.strip_prefix(BUCKETS).unwrap_or(name).into();
        self.add(
            CollectionPart {
                role: ABSENT,
                ..CollectionPart::new(Some(database.into()), name, Metadata::default())
            },
            uuid,
        )
    }

    fn create(&mut self, database: &str, name: &str, uuid: Option<Uuid>, command: Value) {
        let options = Metadata::of(command).unwrap_or_default().0;
        let indexes = Vec::from_iter(options.get("idIndex").cloned());
        let metadata = Metadata(json!({ "options": options, "indexes": indexes }));
        let name = own_name(name, metadata.time_series().is_some());
        if !metadata.is_view() {
            self.add(
                CollectionPart::new(Some(database.into()), name.into(), metadata),
                uuid,
            );
        }
    }

    fn drop(&mut self, part: usize) {
        self.holders(part).retain(|holder| *holder != part);
        self.parts[part].role = DROPPED;
    }

    fn rename(
        &mut self,
        from: &str,
        uuid: Option<Uuid>,
        command: Value,
        offset: u64,
    ) -> Result<()> {
        let to = command.text_field("to").and_then(|to| to.split_once('.'));
        let (Some(from), Some((database, name))) = (from.split_once('.'), to) else {
            return Err(self.error(offset, Refusal("it is a rename that lacks a name")));
        };
        let source = self.find(from.0, from.1, uuid);
        // No rename brings a server's own data into the tables.
        let Some(source) = source.filter(|part| {
            self.parts[*part].role != DROPPED && self.parts[*part].internal().is_none()
        }) else {
            if let Some(part) = source {
                self.drop(part);
            }
            self.add_absent(database, name, uuid);
            return Ok(());
        };
        self.holders(source).retain(|holder| *holder != source);
        let target = match command.uuid_field("dropTarget") {
            Some(target) => self.find(database, name, Some(target)),
            None => self.find_named(database, name, uuid.is_some()),
        };
        if let Some(target) = target.filter(|target| *target != source && self.is_held(source)) {
            self.drop(target);
        }
        let part = &mut self.parts[source];
        let name = own_name(name, part.role == PartRole::Buckets);
        part.database = Some(database.into());
        part.name = name.into();
        // A rename is how the result of an aggregation stops being temporary.
        if part.metadata.is_temporary() && !command.is_set("stayTemp") {
            part.metadata.0["options"]["temp"] = false.into();
        }
        self.register(source, None);
        Ok(())
    }

    /// The indexes of buckets are named by the buckets' fields, so a time series keeps those of its
    /// metadata.
    fn change_indexes(&mut self, part: usize, command: Value) {
        let CollectionPart { metadata, role, .. } = &mut self.parts[part];
        let (PartRole::Documents, Ok(Metadata(mut command))) = (*role, Metadata::of(command))
        else {
            return;
        };
        let added = match command
            .as_object_mut()
            .and_then(|fields| fields.shift_remove("createIndexes"))
        {
            Some(_) => vec![command.get("spec").unwrap_or(&command).clone()],
            None => command["indexes"].as_array().cloned().unwrap_or_default(),
        };
        let mut indexes = metadata.indexes();
        indexes.retain(|old| {
            old["name"] != command["index"] && added.iter().all(|new| new["name"] != old["name"])
        });
        indexes.extend(added);
        metadata.0["indexes"] = indexes.into();
    }
}

/// The oplog calls a time series by the name of its buckets.
fn own_name(name: &str, is_series: bool) -> &str {
    match name.strip_prefix(BUCKETS) {
        Some(own) if is_series => own,
        _ => name,
    }
}
