//! Forecasts the size of an output from samples of each large collection, before it is written.
//!
//! The profile knows each collection's size, but not how well it compresses. A trial tells that,
//! and is made only where the disk might be too small.

use std::ops::ControlFlow;

use foldhash::HashMap;

use super::analysis::Analysis;
use crate::error::{Error, Result};
use crate::plan::{Shredding, TargetPlan};
use crate::sink::{ChunkBatch, EmptyTables, FileOptions, FileSink, Outcome, Sink, require_room};
use crate::source::CHUNK_BYTES;

/// A smaller collection is soon written, so a trial would save little.
const LARGE_BYTES: u64 = 1 << 30;
/// A trial takes about so many chunks, evenly apart, as the start can be unlike the rest.
const SAMPLES: usize = 8;

/// Writes the files of some of one collection's chunks.
struct SampleSink<'a> {
    files: FileSink<'a>,
    collection: usize,
    /// It takes the middle one of every so many chunks.
    stride: usize,
}

impl<'a> Sink for SampleSink<'a> {
    /// With its chunk's first document and size.
    type Encoded = (<FileSink<'a> as Sink>::Encoded, u64, u64);
    /// With the first document of the last chunk, and the bytes of all chunks.
    type State = (<FileSink<'a> as Sink>::State, Option<u64>, u64);

    fn wants_chunk(&self, index: usize) -> bool {
        index % self.stride == self.stride / 2
    }

    fn shreddings(&self, collection: usize) -> Vec<&Shredding> {
        if collection == self.collection {
            self.files.shreddings(collection)
        } else {
            Vec::new()
        }
    }

    fn encode(&self, rows: ChunkBatch) -> Result<Self::Encoded> {
        Ok((
            self.files.encode(rows)?,
            rows.documents.first,
            rows.input_bytes,
        ))
    }

    fn append(
        &self,
        (progress, last_chunk, sampled): &mut Self::State,
        (encoded, chunk, input_bytes): Self::Encoded,
    ) -> Result<ControlFlow<()>> {
        if last_chunk.replace(chunk) != Some(chunk) {
            *sampled += input_bytes;
        }
        self.files.append(progress, encoded)
    }
}

impl Analysis {
    /// Fails if the large collections would not fit even at half the size that their samples imply.
    pub(super) fn forecast_from_samples(
        &mut self,
        plans: &[TargetPlan],
        options: &FileOptions,
    ) -> Result<()> {
        let sizes = Vec::from_iter(self.contents.iter().map(|contents| contents.bytes));
        let ample = sizes.iter().sum::<u64>() * (1 + plans.len() as u64);
        if self.input.has_shared_streams() || require_room(options.root, ample).is_ok() {
            return Ok(());
        }
        let mut needed = 0.0;
        for (collection, bytes) in sizes.into_iter().enumerate() {
            let is_whole = options.only.get(collection).is_none_or(Option::is_none);
            if is_whole && bytes > LARGE_BYTES {
                let stride = bytes as usize / CHUNK_BYTES / SAMPLES;
                needed += bytes as f64 * self.sampled_growth(collection, stride, plans, options)?;
            }
        }
        require_room(options.root, (needed / 2.0) as u64)
    }

    /// The bytes of data files for each byte of a collection's samples.
    fn sampled_growth(
        &mut self,
        collection: usize,
        stride: usize,
        plans: &[TargetPlan],
        options: &FileOptions,
    ) -> Result<f64> {
        let folder =
            tempfile::tempdir_in(options.root).map_err(Error::io("write in", options.root))?;
        let options = FileOptions {
            root: folder.path(),
            empty_tables: EmptyTables::GetNone,
            ..*options
        };
        let files = FileSink::new(plans, options);
        let mut state = (files.start(std::iter::repeat(0)), None, 0);
        let sink = SampleSink {
            files,
            collection,
            stride,
        };
        _ = self.shred_into(&sink, &mut state)?;
        let (progress, _, sampled) = state;
        let outcomes = sink.files.finish(progress)?;
        // Targets can share a file.
        let files = outcomes.iter().flat_map(Outcome::files);
        let sizes = HashMap::from_iter(files.map(|file| (&file.name, file.bytes)));
        Ok(sizes.values().sum::<u64>() as f64 / sampled.max(1) as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::convert::make_plans;
    use crate::pipeline::{Control, ConvertOptions};
    use crate::plan::OnDrift;
    use crate::target::Target;

    #[test]
    fn a_trial_tells_what_all_targets_make_of_its_samples_and_leaves_no_file() {
        let [input, out] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let mut random = fastrand::Rng::with_seed(1);
        let mut bytes = Vec::new();
        for id in 0..30 {
            let mut noise = vec![0; 1 << 20];
            // The start compresses far better than the chunk that is sampled.
            if id > 10 {
                random.fill(&mut noise);
            }
            let noise = bson::Binary {
                subtype: bson::spec::BinarySubtype::Generic,
                bytes: noise,
            };
            bytes.extend(bson::rawdoc! {"_id": id, "noise": noise}.as_bytes());
        }
        std::fs::write(input.path().join("t.bson"), bytes).unwrap();
        let mut options = ConvertOptions::new(input.path().join("t.bson"), out.path());
        options.targets = vec![Target::DuckDb, Target::Postgres];
        let control = Control::default();
        let growth = options.input.limits.run(out.path(), &control, |resources| {
            let mut analysis =
                Analysis::read(&options.input, Default::default(), resources, &control)?;
            let plans = make_plans(&analysis.schema(OnDrift::Overflow)?, &options.output())?;
            let files = FileOptions {
                root: out.path(),
                temp_dir: out.path(),
                strict: false,
                empty_tables: EmptyTables::GetAFile,
                only: &[],
            };
            analysis.sampled_growth(0, 2, &plans, &files)
        });
        // Parquet has each byte once, and the CSV has it as two digits.
        let growth = growth.unwrap();
        assert!((2.99..3.01).contains(&growth), "{growth}");
        assert_eq!(out.path().read_dir().unwrap().count(), 0);
    }
}
