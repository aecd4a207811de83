//! Starts every step of a job, and makes sure that all agree on the input and the options.
//!
//! The first step writes digests of those into the work folder. A later one with other digests is
//! refused, as its results would not fit the rest.

use std::fs;
use std::path::{Path, absolute};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::part::Part;
use super::work::Work;
use crate::error::{Error, Result};
use crate::mapping::Mapping;
use crate::pipeline::analysis::Analysis;
use crate::pipeline::control::Control;
use crate::pipeline::options::ConvertOptions;
use crate::sink::{Access, refuse_url};
use crate::source::Resources;

const FILE: &str = "job.json";

/// A conversion, and the folder in which its steps meet.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub options: &'a ConvertOptions,
    pub work: &'a Path,
}

/// What `job.json` holds. All but the version and the parts are digests.
#[derive(Serialize, Deserialize)]
struct JobTerms {
    version: String,
    parts: usize,
    input: String,
    options: String,
    mapping: String,
}

/// A step under way.
pub(super) struct RunningStep<'a> {
    pub options: &'a ConvertOptions,
    pub work: Work,
    pub parts: usize,
    pub resources: &'a Resources,
    pub control: &'a Control,
}

impl Job<'_> {
    /// Opens the input, refuses a work folder that another job has used, and runs `step`.
    pub(super) fn run<T: Send>(
        self,
        part: Option<Part>,
        control: &Control,
        step: impl FnOnce(&RunningStep, Analysis) -> Result<T> + Send,
    ) -> Result<T> {
        refuse_url(self.work)?;
        self.check_usage()?;
        let file = self.work.join(FILE);
        if !file.exists() {
            if part.is_none() {
                return Err(self.refusal("holds no job; run `unbson profile` for every part first"));
            }
            self.options.destination().check()?;
            fs::create_dir_all(self.work).map_err(Error::io("create", self.work))?;
            Access::of(&self.options.destination().sources(), self.work).restrict(self.work);
        }
        self.options
            .input
            .limits
            .run(self.work, control, |resources| {
                let analysis = Analysis::open(&self.options.input, resources)?;
                let root = Work::new(self.work.into());
                let stored = root.read_json::<JobTerms>(FILE)?;
                let parts = part
                    .map(|part| part.count)
                    .or(stored.as_ref().map(|terms| terms.parts))
                    .unwrap_or(1);
                let terms = self.terms(&analysis, parts)?;
                match &stored {
                    Some(stored) => self.compare(stored, &terms)?,
                    None => root.write_json(FILE, &terms)?,
                }
                // Should two jobs start in one folder at the same moment, they still never read
                // each other's results.
                let work = Work::new(self.work.join(&digest(&terms)[..16]));
                step(
                    &RunningStep {
                        options: self.options,
                        work,
                        parts,
                        resources,
                        control,
                    },
                    analysis,
                )
            })
    }

    /// The time since the first task started.
    pub(super) fn age(self) -> std::time::Duration {
        let started = self
            .work
            .join(FILE)
            .metadata()
            .and_then(|file| file.modified());
        started
            .ok()
            .and_then(|time| time.elapsed().ok())
            .unwrap_or_default()
    }

    fn check_usage(self) -> Result<()> {
        let ConvertOptions { input, out, .. } = self.options;
        let refuse = |problem: &str| Err(Error::Usage(problem.into()));
        let is_pipe = |path: &Path| {
            path == Path::new("-") || (path.exists() && !path.is_file() && !path.is_dir())
        };
        let sources = self.options.destination().sources();
        if sources.iter().any(|path| is_pipe(path)) {
            return refuse(
                "every step reads the input again, so it cannot be a pipe; save it on shared \
                 storage",
            );
        }
        if self.options.track || self.options.since.is_some() {
            let name = if self.options.track { "track" } else { "since" };
            return refuse(&format!(
                "--{name} needs one machine, which has all documents' digests; run `unbson \
                 convert` without --part"
            ));
        }
        if input.selection.salvage {
            return refuse(
                "--salvage needs one machine; convert the damaged collection there, and \
                 --exclude it here",
            );
        }
        let mapping = input.mapping.as_deref().map(Mapping::read).transpose()?;
        if mapping.is_some_and(|mapping| mapping.has_masks()) {
            return refuse(
                "masks need one machine, which knows all masked values; run `unbson convert` \
                 without --part",
            );
        }
        let whole = |path: &Path| absolute(path).map_err(Error::io("find", path));
        let work = whole(self.work)?;
        let out = whole(out)?;
        if work.starts_with(&out) || out.starts_with(&work) {
            return refuse("--work and OUT must not lie within each other; put them side by side");
        }
        for path in &sources {
            if work.starts_with(whole(path)?) {
                return refuse("--work must not lie within the input; put it beside OUT");
            }
        }
        self.options.output().outputs().map(drop)
    }

    fn terms(self, analysis: &Analysis, parts: usize) -> Result<JobTerms> {
        let ConvertOptions { input, strict, .. } = self.options;
        let outputs: Vec<_> = self
            .options
            .output()
            .outputs()?
            .iter()
            .map(|output| (output.target, output.format, output.compression))
            .collect();
        let mapping = input
            .mapping
            .as_ref()
            .map(|path| fs::read(path).map_err(Error::io("read", path)));
        Ok(JobTerms {
            version: env!("CARGO_PKG_VERSION").into(),
            parts,
            input: digest(&(analysis.input.stamps(), analysis.input.collections())),
            options: digest(&(
                &input.schema,
                input.schema.evolve,
                &input.selection,
                outputs,
                strict,
            )),
            mapping: digest(&mapping.transpose()?),
        })
    }

    fn compare(self, stored: &JobTerms, own: &JobTerms) -> Result<()> {
        let difference = if stored.version != own.version {
            format!("unbson {}", stored.version)
        } else if stored.parts != own.parts {
            format!("{} parts", stored.parts)
        } else if stored.options != own.options {
            "other options".into()
        } else if stored.mapping != own.mapping {
            "another mapping".into()
        } else if stored.input != own.input {
            "another input, or one that has changed since".into()
        } else {
            return Ok(());
        };
        Err(self.refusal(&format!(
            "holds a job with {difference}; give every step the same arguments, or start \
             again in a new folder"
        )))
    }

    fn refusal(self, problem: &str) -> Error {
        Error::Conflict(format!("{} {problem}", self.work.display()))
    }
}

impl RunningStep<'_> {
    /// Fails unless the step `command` has left a result under `name` for every part.
    pub fn require_all(&self, name: impl Fn(Part) -> String, command: &str) -> Result<()> {
        const SHOWN: usize = 10;
        let missing: Vec<_> = Part::all(self.parts)
            .filter(|part| !self.work.has(&name(*part)))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        let mut shown = Vec::from_iter(missing.iter().take(SHOWN).map(Part::to_string)).join(", ");
        if missing.len() > SHOWN {
            shown += &format!(" and {} more", missing.len() - SHOWN);
        }
        Err(Error::Conflict(format!(
            "`unbson {command}` has not finished for --part {shown}"
        )))
    }
}

fn digest(value: &impl Serialize) -> String {
    format!(
        "{:032x}",
        xxh3_128(&rmp_serde::to_vec(value).expect("a job's terms are plain data"))
    )
}
