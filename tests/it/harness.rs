//! A folder for each test, and the binary run within it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use bson::Document;
use tempfile::TempDir;

pub struct Workdir(TempDir);

/// How one command ended.
#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Workdir {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the real tools' dumps in `dumps/`.
    pub fn with_fixtures() -> Self {
        Self::unpacked(include_bytes!("../../testdata/dumps.tar.gz"))
    }

    /// With the contents of a `.tar.gz`.
    pub fn unpacked(packed: &[u8]) -> Self {
        let dir = Self::new();
        tar::Archive::new(flate2::read::GzDecoder::new(packed))
            .unpack(dir.0.path())
            .unwrap();
        dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn write_bson(&self, name: &str, documents: impl IntoIterator<Item = Document>) {
        self.write(name, encode(documents));
    }

    pub fn manifest(&self, out: &str) -> serde_json::Value {
        serde_json::from_slice(&self.read(&format!("{out}/manifest.json"))).unwrap()
    }

    pub fn routes(&self, out: &str) -> serde_json::Value {
        serde_json::from_slice(&self.read(&format!("{out}/routes.json"))).unwrap()
    }

    /// The row groups of a data file, as the manifest names it.
    pub fn groups(&self, out: &str, file: &serde_json::Value) -> Vec<serde_json::Value> {
        self.routes(out)["groups"][file.as_str().unwrap()]
            .as_array()
            .unwrap()
            .clone()
    }

    /// Runs unbson with these arguments, which are split at spaces.
    pub fn run(&self, arguments: &str) -> Outcome {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unbson"));
        let output = command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Runs a command that must succeed, and gives its stdout.
    #[track_caller]
    pub fn ok(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert_eq!(
            outcome.status,
            Some(0),
            "unbson {arguments}: {}{}",
            outcome.stdout,
            outcome.stderr
        );
        outcome.stdout
    }

    /// Runs the steps for two machines with these arguments, all but `merge-parts`.
    #[track_caller]
    pub fn convert_two_parts(&self, job: &str) {
        for step in [
            "profile --part 1/2",
            "profile --part 2/2",
            "merge-profiles",
            "convert --part 1/2",
            "convert --part 2/2",
        ] {
            self.ok(&format!("{step} {job}"));
        }
    }

    /// Runs a command that must end with `status`, and have `message` in its stderr.
    #[track_caller]
    pub fn fails(&self, arguments: &str, status: i32, message: &str) {
        let outcome = self.run(arguments);
        assert!(
            outcome.status == Some(status) && outcome.stderr.contains(message),
            "unbson {arguments}: {outcome:?}"
        );
    }
}

/// The documents back to back, as in a `.bson` file.
pub fn encode(documents: impl IntoIterator<Item = Document>) -> Vec<u8> {
    documents
        .into_iter()
        .map(|document| document.to_vec().unwrap())
        .collect::<Vec<_>>()
        .concat()
}
