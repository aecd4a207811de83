//! A physical backup of one replica set: a data folder whose files are compressed one by one.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::Value;

use super::storage::{Storage, WHOLE};
use crate::document::documents;
use crate::error::{Error, Result};
use crate::source::catalog::data_folder;
use crate::source::catalog::listing::{ListedFile, join};
use crate::source::file_names::with_compression;
use crate::source::format;
use crate::source::part::Catalog;
use crate::source::timeline::{OplogMoment, Timeline};

impl Storage<'_> {
    pub fn add_physical(
        &mut self,
        catalog: &mut Catalog,
        folder: &str,
        set: &Value,
        end: Option<OplogMoment>,
    ) -> Result<Timeline> {
        // A journal file that is missing would show in nothing but the list of files.
        for listed in self.listed_files(folder, set)? {
            let name = join(folder, listed.trim_start_matches('/'));
            let is_there = with_compression(&name).any(|name| self.files.contains_key(&name));
            if !is_there && data_folder::is_needed(&listed) {
                self.lacks(&name, format!("is missing; {WHOLE}"))?;
            }
        }
        let prefix = join(folder, "");
        let (own, others): (BTreeMap<_, _>, _) = std::mem::take(&mut self.files)
            .into_iter()
            .partition(|(name, _)| name.starts_with(&prefix));
        self.files = others;
        let entries = own
            .into_iter()
            .map(|(name, content)| ListedFile { name, content })
            .collect();
        let mut timeline =
            data_folder::add_one(catalog, self.listing, folder, entries, self.lister)?;
        // Percona waits until the journal has every write up to the backup's end.
        if let ([only], Some(end)) = (&mut timeline.own[..], end)
            && let Some((_, to)) = &mut only.covers
        {
            *to = end.max(*to);
        }
        Ok(timeline)
    }

    /// Newer versions list a physical backup's files in a file of BSON, older ones in the
    /// description.
    fn listed_files(&mut self, folder: &str, set: &Value) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for key in ["files", "journal"] {
            let files = set[key].as_array().into_iter().flatten();
            names.extend(
                files
                    .filter_map(|file| file["filename"].as_str())
                    .map(String::from),
            );
        }
        if let Some((file, _)) = self.take(&join(folder, "filelist.pbm"))? {
            let mut bytes = Vec::new();
            let outcome = format::open(&file.range)?.reader.read_to_end(&mut bytes);
            outcome.map_err(Error::io("read", &file.range.path))?;
            for listed in documents(&bytes).flatten() {
                names.extend(listed.text_field("filename").map(String::from));
            }
        }
        Ok(names)
    }
}
