//! A pattern's choice need only apply somewhere. One that applies nowhere is a typo.

use indexmap::IndexMap;

use super::paths::{is_seen, unseen_path};
use crate::error::Result;
use crate::mapping::{CollectionMapping, Field, Mapping, Path};
use crate::plan::schema::{CollectionSchema, IneffectiveSetting, InferredSchema, Profiled};

/// What became of each choice of each pattern, by the pattern's name and the path.
#[derive(Default)]
pub struct PatternUses<'p> {
    uses: IndexMap<(String, Path), PatternUse<'p>>,
    collections: usize,
}

#[derive(Default)]
struct PatternUse<'p> {
    field: Field,
    /// The collections with documents that it is for.
    collections: Vec<&'p Profiled>,
    is_seen: bool,
    is_effective: bool,
    /// The first collection where it had no effect, and why.
    idle: Option<(usize, Vec<IneffectiveSetting>)>,
}

impl<'p> PatternUses<'p> {
    /// Adds the next collection.
    pub fn add(
        &mut self,
        found: &'p Profiled,
        choices: &CollectionMapping,
        schema: &CollectionSchema,
    ) {
        let place = self.collections;
        self.collections += 1;
        let root = &found.profile.root;
        if root.instances == 0 {
            return;
        }
        let name = found.full_name();
        let own = choices.fields.iter().filter(|(path, _)| path.is_pattern());
        let own = own.map(|(path, field)| (&name, path, field));
        let inherited = choices
            .inherited
            .iter()
            .map(|it| (&it.entry, &it.path, &it.field));
        for (entry, path, field) in own.chain(inherited) {
            if field.optional || *field == Field::default() {
                continue;
            }
            let used = self.uses.entry((entry.clone(), path.clone())).or_default();
            used.field.clone_from(field);
            used.collections.push(found);
            if used.is_effective || !(schema.drops.hides(path) || is_seen(root, path, field)) {
                continue;
            }
            used.is_seen = true;
            let mut idle = schema.idle.clone();
            idle.retain(|it| path.stands_for(&it.path) && it.is_in(field));
            let has_effect = |placed: &Path| {
                path.stands_for(placed) && !idle.iter().any(|it| it.path == *placed)
            };
            let mut placed = schema.entries.keys().filter(|it| !it.is_pattern());
            used.is_effective = idle.is_empty() || placed.any(has_effect);
            used.idle.get_or_insert((place, idle));
        }
    }

    /// Refuses what applies nowhere. Beside a full mapping it may well have applied to an earlier
    /// input, and is only noted.
    pub fn check(self, mapping: &Mapping, schema: &mut InferredSchema) -> Result<()> {
        let is_pinned = mapping.is_pinned();
        for ((entry, path), used) in self.uses {
            if used.is_effective || mapping.is_for_unread(&entry) {
                continue;
            }
            if is_pinned {
                schema
                    .unmatched
                    .extend((!used.is_seen).then_some((entry, path)));
            } else if let Some((place, idle)) = used.idle {
                let settings = idle.into_iter().map(|it| IneffectiveSetting {
                    line: used.field.line,
                    ..it
                });
                schema.collections[place].ineffective.extend(settings);
            } else {
                let name = match used.collections[..] {
                    [only] => only.full_name(),
                    _ => format!("`{entry}`"),
                };
                let roots = Vec::from_iter(used.collections.iter().map(|it| &it.profile.root));
                return Err(unseen_path(&path, &used.field, &name, &roots));
            }
        }
        Ok(())
    }
}

impl IneffectiveSetting {
    /// Whether these choices include it.
    pub(in crate::plan) fn is_in(&self, field: &Field) -> bool {
        let mut without = field.clone();
        (self.remove)(&mut without);
        without != *field
    }
}
