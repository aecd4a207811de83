//! Profiles collections again under masks that have no key yet, so that the Mapper can show the
//! types which their tokens will have.

use std::ops::ControlFlow;

use foldhash::HashMap;

use super::analysis::{Analysis, listed_paths};
use crate::error::Result;
use crate::mapping::{Mapping, Mask};
use crate::profile::{CollectionProfile, KeyRun, Object, Profiler};
use crate::source::{Chunk, Collection};
use crate::transform::{ForPass, Masks};

/// A collection's profile with its masks applied, or why a conversion would fail on them.
pub type MaskedRoot = Result<Object, String>;

impl Analysis {
    /// Gives a profile for each of the collections at `places`, unless it is stopped by `is_stale`.
    /// Dropped fields are in it as they are, since a drop can be taken back.
    pub fn profile_masked(
        &mut self,
        mapping: &Mapping,
        places: &[usize],
        is_stale: impl Fn() -> bool + Sync,
    ) -> Result<Option<Vec<MaskedRoot>>> {
        if places.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let legacy_uuid = self.options.legacy_uuid;
        let listed = listed_paths(Some(mapping), &self.collections);
        let (mut masks, mut profiles) = (HashMap::default(), HashMap::default());
        for &place in places {
            let found = &self.collections[place];
            let choices = mapping.choices(found.database.as_deref(), &found.name);
            let mut choices = choices.into_owned();
            let inherited = choices.inherited.iter_mut().map(|it| &mut it.field);
            for field in choices.fields.values_mut().chain(inherited) {
                if field.is_dropped() {
                    field.mask = Some(Mask::Off);
                }
            }
            masks.insert(place, Masks::for_preview(&choices, legacy_uuid));
            profiles.insert(place, Ok(CollectionProfile::default()));
        }

        let profile = |chunk: Chunk, place: usize| {
            let own = masks[&place].of(0, ForPass::Shred);
            let feed = self.contents[place].feed(&[], own, ForPass::Shred);
            let kept = feed.documents(chunk)?;
            let keys = &mut KeyRun::of_stored_ids();
            Profiler::new(legacy_uuid, true).run(kept.bytes(), keys, &listed[place])
        };
        let work = |chunk: Chunk, _: &Collection| {
            let place = self.collection_of[chunk.collection];
            Ok((place, profile(chunk, place)))
        };
        let gather = |(place, root): (usize, Result<Object>)| {
            if let Some(Ok(all)) = profiles.get_mut(&place)
                && let Err(error) = root.and_then(|root| all.merge(root, &listed[place]))
            {
                profiles.insert(place, Err(error.to_string()));
            }
            Ok(match is_stale() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            })
        };
        let is_wanted = |in_input: usize| masks.contains_key(&self.collection_of[in_input]);
        self.input.scan_only(is_wanted, work, gather)?;
        let roots = places.iter().filter_map(|place| profiles.remove(place));
        Ok((!is_stale()).then(|| roots.map(|it| it.map(|all| all.root)).collect()))
    }
}
