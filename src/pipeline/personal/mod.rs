//! Finds the fields whose values look personal or secret, for `inspect --personal`.
//!
//! The answer is a mapping that masks them. It holds paths and counts, and never a value. It looks
//! at the documents after the transforms, so with a mapping it shows what that one leaves.

mod census;
mod looks;

use std::fmt;
use std::ops::ControlFlow;

use indexmap::IndexMap;
use serde::Serialize;

use super::analysis::Analysis;
use super::control::{Control, Phase};
use crate::error::Result;
use crate::mapping::{Field, Mapping, Mask, Path, Step};
use crate::plan::OnDrift;
use crate::source::{Chunk, Collection};
use crate::transform::ForPass;
use crate::words::{counted, printable};
use census::{LookCounts, PathTree};
use looks::{Look, NameHint};

/// The fields of a dump that look personal. Its `Display` is a mapping that masks them, as
/// `unbson inspect --personal` prints it, and it serializes as `--json` does.
#[derive(Debug, Serialize)]
pub struct PersonalFields {
    fields: Vec<PersonalField>,
}

#[derive(Debug, Serialize)]
struct PersonalField {
    /// Without its database, so that the entry also holds for a tenant that comes later.
    collection: String,
    path: Path,
    looks_like: Look,
    /// The values with that look or, unless `whole`, those and the texts and keys that hold one.
    count: u64,
    /// At least half of its values have that look, so the field itself should be masked.
    whole: bool,
}

impl Analysis {
    /// Reads the documents again, or the `first` of each collection.
    pub fn personal_fields(
        &mut self,
        first: Option<u64>,
        control: &Control,
    ) -> Result<PersonalFields> {
        let schema = self.schema(OnDrift::Overflow)?;
        let views = schema.describe(&self.collections, &schema.portable_plan());
        let mut trees = Vec::new();
        let mut feeds = Vec::new();
        let mut totals = Vec::new();
        for (number, view) in views.iter().enumerate() {
            let masks = self.masks.of(number, ForPass::Print);
            let paths = view.fields.iter().map(|field| &field.path);
            let unmasked = paths.filter(|path| masks.is_none_or(|it| !it.is_masked(path)));
            let tree = PathTree::new(unmasked, masks.is_some());
            totals.push(vec![LookCounts::default(); tree.nodes.len()]);
            trees.push(tree);
            let dropped = self.dropped(&self.collections[number]);
            feeds.push(self.contents[number].feed(&dropped, masks, ForPass::Print));
        }
        let work = |chunk: Chunk| {
            let collection = self.collection_of[chunk.collection];
            let mut counts = vec![LookCounts::default(); trees[collection].nodes.len()];
            for (_, document) in feeds[collection].documents(chunk)?.documents() {
                trees[collection].count(document?, &mut counts)?;
            }
            Ok((collection, counts))
        };
        let mut gather = |(collection, counts): (usize, Vec<LookCounts>)| {
            for (total, more) in totals[collection].iter_mut().zip(&counts) {
                total.add(more);
            }
            ControlFlow::<()>::Continue(())
        };
        control.start(Phase::Reading, self.input.bytes())?;
        match first {
            None => {
                let work = |chunk: Chunk, _: &Collection| work(chunk);
                self.input.scan(work, |counts| Ok(gather(counts)))?;
            }
            Some(wanted) => {
                self.input
                    .scan_head(wanted, |chunk| work(chunk).map(&mut gather).map(drop))?;
            }
        }

        let mut fields = IndexMap::<_, PersonalField>::new();
        for ((view, tree), totals) in views.iter().zip(&trees).zip(&totals) {
            for (node, counts) in tree.nodes.iter().zip(totals) {
                let Some(field) = PersonalField::new(&view.name, &node.path, counts) else {
                    continue;
                };
                let place = (&view.name, field.path.clone());
                match fields.get_mut(&place) {
                    Some(known) if known.whole == field.whole => known.count += field.count,
                    Some(known) if known.whole => {}
                    _ => _ = fields.insert(place, field),
                }
            }
        }
        let mut fields: Vec<_> = fields.into_values().collect();
        fields.sort_by(|one, other| one.collection.cmp(&other.collection));
        Ok(PersonalFields { fields })
    }
}

impl PersonalField {
    fn new(collection: &str, path: &Path, counts: &LookCounts) -> Option<Self> {
        let path = &without_persons(path);
        // A mask for `*` would be one for all fields of the document.
        let whole = path.0 != [Step::Values]
            && counts.values > 0
            && 2 * counts.whole.iter().sum::<u64>() >= counts.values;
        let count_of = |look: &Look| match look {
            _ if whole => counts.whole[*look as usize],
            // A few numbers pass for a card's by chance, and a few ids for tokens.
            Look::Card | Look::Iban | Look::Token => 0,
            _ => counts.whole[*look as usize] + counts.within[*look as usize],
        };
        let looks_like = Look::ALL.into_iter().max_by_key(count_of)?;
        let count = Some(count_of(&looks_like)).filter(|count| *count > 0)?;
        let path = match path.last_key() {
            Some(key) if counts.repeats && path.0.len() > 1 => {
                let (outermost, name) = (path.0[0].clone(), Step::Field(key.clone()));
                Path(vec![outermost, Step::Anywhere, name])
            }
            _ => path.clone(),
        };
        Some(Self {
            collection: collection.into(),
            path,
            looks_like,
            count,
            whole,
        })
    }
}

/// Below the root, a key of several words may be a person's name, unless one says what it holds.
fn without_persons(path: &Path) -> Path {
    let mut shown = path.clone();
    for step in shown.0.iter_mut().skip(1) {
        if let Step::Field(key) = step {
            let name = key.lossy().to_lowercase();
            if name.contains(' ') && !name.contains("mail") && NameHint::of(&name) == NameHint::None
            {
                *step = Step::Values;
            }
        }
    }
    shown
}

impl fmt::Display for PersonalFields {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.fields.is_empty() {
            writeln!(f, "# No field looks personal.")?;
        }
        writeln!(
            f,
            "# Names, addresses and dates of birth have no look of their own: add them yourself."
        )?;
        writeln!(f, "format_version = {}", Mapping::FORMAT_VERSION)?;
        let hashed = Field {
            mask: Some(Mask::Hash),
            ..Field::default()
        };
        for fields in self.fields.chunk_by(|a, b| a.collection == b.collection) {
            let name = toml_edit::Key::new(&fields[0].collection);
            writeln!(f, "\n[collections.{name}.fields]")?;
            for field in fields {
                let (path, what) = (&field.path, field.looks_like.words());
                let count = counted(field.count, "value");
                let line = match field.whole {
                    true => format!("{} # {what}: {count}", hashed.to_line(path)),
                    false if path.is_root() => format!("# the root has {what} among its keys"),
                    false => format!("# {path} has {what} among other text: {count}"),
                };
                writeln!(f, "{}", printable(&line))?;
            }
        }
        Ok(())
    }
}
