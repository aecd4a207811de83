//! A logical backup of one replica set: a file of BSON for each collection, and the oplog
//! meanwhile.

use serde_json::Value;

use super::description::read_description;
use super::storage::{Storage, WHOLE};
use crate::error::{Error, Result};
use crate::source::catalog::glance::Opening;
use crate::source::catalog::listing::join;
use crate::source::format::FileFormat;
use crate::source::metadata::Metadata;
use crate::source::part::{BUCKETS, Catalog, CollectionPart, InputFile, PartRole};
use crate::source::timeline::{OplogMoment, Timeline};

impl Storage<'_> {
    pub fn add_logical(&mut self, catalog: &mut Catalog, folder: &str) -> Result<Timeline> {
        let mut timeline = Timeline {
            origin: self.listing.path_of(folder),
            ..Timeline::default()
        };
        let name = join(folder, "metadata.json");
        let Some((file, _)) = self.take(&name)? else {
            self.lacks(&name, format!("is missing; {WHOLE}"))?;
            return Ok(timeline);
        };
        let description = read_description(self.listing, &file)?;
        let first = catalog.parts.len();
        for namespace in description["namespaces"].as_array().into_iter().flatten() {
            self.add_namespace(catalog, folder, namespace)?;
        }
        timeline.parts.extend(first..catalog.parts.len());
        timeline.own = self.add_slices(catalog, &join(folder, "oplog"))?;
        // Versions 2.0 to 2.3 wrote the oplog as one file.
        timeline
            .own
            .extend(self.add_oplog(catalog, &join(folder, "local.oplog.rs.bson"), None)?);
        Ok(timeline)
    }

    fn add_namespace(
        &mut self,
        catalog: &mut Catalog,
        folder: &str,
        namespace: &Value,
    ) -> Result<()> {
        let text = |key: &str| namespace[key].as_str().unwrap_or_default();
        let database = text("db");
        let collection = text("collection");
        // Buckets stand under the name of their time series, which is listed too.
        if database.is_empty() || collection.starts_with(BUCKETS) {
            return Ok(());
        }
        let name = join(folder, &format!("{database}.{collection}"));
        let metadata = Metadata::parse(text("metadata").as_bytes()).or_else(|cause| {
            self.lacks(
                &name,
                format!("has damaged metadata: {cause}; get a good copy"),
            )?;
            Ok::<_, Error>(Metadata::default())
        })?;
        let mut part = CollectionPart::new(Some(database.into()), collection.into(), metadata);
        part.origin = self.listing.path_of(folder);
        let size = namespace["size"].as_u64().unwrap_or(0);
        match self.take(&name)? {
            Some((mut file, opening))
                if part.role != PartRole::View && (size > 0 || file.format == FileFormat::Bson) =>
            {
                opening.first.inform(&mut part);
                // The name says nothing of the format, and only a reading in order checks the seal.
                (file.format, file.mappable) = (FileFormat::Bson, false);
                if size > 0 {
                    file.seal = Some((size, namespace["crc"].as_i64().unwrap_or(0) as u64));
                }
                catalog.add(file, [part]);
            }
            None if size > 0 => catalog.add_missing(
                part,
                self.listing.lack(&name, format!("is missing; {WHOLE}")),
            ),
            _ => catalog.parts.push(part),
        }
        Ok(())
    }

    /// Version 1 wrote an archive and an oplog for each replica set.
    pub fn add_archive(
        &mut self,
        catalog: &mut Catalog,
        file: InputFile,
        opening: Opening,
        oplog: &str,
    ) -> Result<Timeline> {
        let origin = file.range.path.clone();
        if file.format != FileFormat::Archive {
            return Err(self
                .listing
                .lack(&file.name, "is no archive; get a good copy".into())
                .error());
        }
        let parts = (catalog.add(file, opening.archived)..catalog.parts.len()).collect();
        let own = self.add_oplog(catalog, oplog, None)?.into_iter().collect();
        Ok(Timeline {
            origin,
            parts,
            own,
            ..Timeline::default()
        })
    }

    /// The backup's own oplog must reach its end. One file whose name says nothing is taken to.
    pub fn complete_own_oplog(
        &self,
        timeline: &mut Timeline,
        folder: &str,
        end: Option<OplogMoment>,
    ) -> Result<()> {
        if let ([only], Some(end)) = (&mut timeline.own[..], end) {
            only.covers.get_or_insert((0, end));
        }
        let reached = timeline
            .own
            .last()
            .and_then(|slice| slice.covers)
            .map(|(_, to)| to);
        if reached < end {
            self.lacks(
                folder,
                format!("lacks the oplog up to the end of its backup; {WHOLE}"),
            )?;
        }
        Ok(())
    }
}
