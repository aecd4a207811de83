//! What `inspect` prints.

use std::fmt;

use console::Alignment::{self, Left, Right};
use console::{measure_text_width, pad_str, style, truncate_str};
use serde::Serialize;

use crate::error::Result;
use crate::mapping::qualified_name;
use crate::pipeline::{Analysis, Control, ReferenceSummary, write_references};
use crate::plan::{CollectionView, FieldView, OnDrift, Output, Tree};
use crate::source::{InputReport, Resources};
use crate::target::Target;
use crate::words::{counted, printable};

/// A longer cell pushes the rest of its own line aside, rather than widening the column for all.
const WIDEST_COLUMN: usize = 48;
const ALIGNMENTS: [Alignment; 4] = [Left, Left, Right, Left];
const SAMPLES_WIDTH: usize = 70;
const NARROWEST_SAMPLES: usize = 20;

/// Every path of a dump, with its types and columns. Its `Display` is what `unbson inspect` prints,
/// and it serializes as `--json` does.
#[derive(Serialize)]
pub struct Inspection {
    target: Target,
    /// The documents of each collection that were looked at, if not all.
    sample: Option<u64>,
    collections: Vec<CollectionView>,
    references: Vec<ReferenceSummary>,
    trees: Vec<String>,
    input: InputReport,
}

impl Inspection {
    pub(super) fn new(
        analysis: &mut Analysis,
        output: Output,
        sample: Option<u64>,
        resources: &Resources,
        control: &Control,
    ) -> Result<Self> {
        let schema = analysis.schema(OnDrift::Overflow)?;
        let plan = schema.fit(output)?;
        let relations = analysis.relate(&schema, &plan, resources, control)?;
        let collections = schema.describe(&analysis.collections, &plan);
        let references = relations
            .references
            .iter()
            .map(ReferenceSummary::of)
            .collect();
        let trees = relations.trees.iter().map(Tree::qualified_view).collect();
        Ok(Self {
            target: output.target,
            sample,
            collections,
            references,
            trees,
            input: analysis.input.report(),
        })
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.collections
            .iter()
            .try_for_each(|collection| write_collection(f, collection))?;
        write_references(f, &self.references, &self.trees, usize::MAX)?;
        self.input
            .notes
            .iter()
            .try_for_each(|note| writeln!(f, "{}", printable(note)))?;
        for skipped in &self.input.skipped {
            let name = printable(&skipped.name);
            writeln!(f, "{name} was skipped: {}", skipped.reason)?;
        }
        self.sample.map_or(Ok(()), |first| {
            let first = counted(first, "document");
            writeln!(
                f,
                "This is a sample: the first {first} of each collection. Later ones may add \
                 paths and types, and references are not looked for."
            )
        })
    }
}

fn write_collection(f: &mut fmt::Formatter, collection: &CollectionView) -> fmt::Result {
    let name = printable(&qualified_name(
        collection.database.as_deref(),
        &collection.name,
    ));
    let documents = counted(collection.documents, "document");
    writeln!(
        f,
        "{}: {documents}; table {}, key {}",
        style(name).bold(),
        collection.table,
        collection.key.join(", ")
    )?;
    let heading =
        ["path", "types", "null", "becomes", "samples"].map(|title| style(title).dim().to_string());
    let rows: Vec<_> = collection
        .fields
        .iter()
        .map(|field| cells(field).map(|cell| printable(&cell)))
        .collect();
    let width = |column: usize| {
        let widths = rows
            .iter()
            .chain([&heading])
            .map(|row| measure_text_width(&row[column]));
        widths
            .filter(|width| *width <= WIDEST_COLUMN)
            .max()
            .unwrap_or(0)
    };
    let widths = [0, 1, 2, 3].map(width);
    let screen = console::Term::stdout()
        .size_checked()
        .map(|(_, columns)| usize::from(columns));
    let heading = Some(&heading).filter(|_| !rows.is_empty());
    for row in heading.into_iter().chain(&rows) {
        let line = [0, 1, 2, 3]
            .map(|column| pad_str(&row[column], widths[column], ALIGNMENTS[column], None))
            .join("  ");
        let room = screen.map_or(SAMPLES_WIDTH, |screen| {
            screen
                .saturating_sub(measure_text_width(&line) + 5)
                .max(NARROWEST_SAMPLES)
        });
        writeln!(
            f,
            "{}",
            format!("  {line}  {}", truncate_str(&row[4], room, "…")).trim_end()
        )?;
    }
    for decision in &collection.decisions {
        let about = if decision.path.is_root() {
            "The collection".into()
        } else {
            printable(&decision.path.to_string())
        };
        match printable(&decision.remedy()) {
            remedy if remedy.is_empty() => writeln!(f, "  - {about} {}.", decision.what)?,
            remedy => writeln!(f, "  - {about} {} ({remedy}).", decision.what)?,
        }
    }
    let mut offers = collection
        .fields
        .iter()
        .filter_map(|field| Some(field.could_be.as_ref()?.to_line(&field.path)))
        .peekable();
    if offers.peek().is_some() {
        writeln!(f, "  These entries of a mapping would give better types:")?;
    }
    for line in offers {
        writeln!(f, "    {}", printable(&line))?;
    }
    writeln!(f)
}

fn cells(field: &FieldView) -> [String; 5] {
    let types = match field.types.as_slice() {
        // The values of a dropped field are never looked at.
        _ if field.dropped => {
            return [&field.path.to_string(), "", "", "dropped", ""].map(String::from);
        }
        [] => "null".into(),
        [only] => only.kind.to_string(),
        several => several
            .iter()
            .map(|seen| format!("{} {}", seen.kind, percent(seen.share)))
            .collect::<Vec<_>>()
            .join(", "),
    };
    let columns = field.columns.iter().map(|place| {
        format!(
            "{} {}",
            place.column,
            truncate_str(&place.sql_type, 30, "…")
        )
    });
    let becomes: Vec<_> = field
        .tables
        .iter()
        .map(|table| format!("table {table}"))
        .chain(columns)
        .collect();
    [
        field.path.to_string(),
        types,
        percent(field.null_fraction),
        becomes.join(", "),
        field.samples.join(", "),
    ]
}

/// Never 0% for some, nor 100% for nearly all.
fn percent(share: f64) -> String {
    match (100.0 * share).round() {
        0.0 if share > 0.0 => "<1%".into(),
        100.0 if share < 1.0 => ">99%".into(),
        whole => format!("{whole}%"),
    }
}
