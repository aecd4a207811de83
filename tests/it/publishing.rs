//! How an output comes to be in OUT: where it may go, who may read it, and what a kill leaves.

use std::fs;

use crate::harness::Workdir;

fn hidden(dir: &Workdir, folder: &str) -> Vec<String> {
    let names = fs::read_dir(dir.path(folder)).unwrap();
    let names = names.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.starts_with(".unbson-")).collect()
}

#[test]
fn a_url_is_no_folder() {
    let dir = Workdir::new();
    dir.write("t.json", "{}");
    for url in ["s3://bucket/x", "gs://bucket", "abfss://a@b/c"] {
        dir.fails(&format!("convert t.json -o {url}"), 2, "is a URL");
    }
    let task = "profile t.json -o out --part 1/1 --work s3://bucket/work";
    dir.fails(task, 2, "is a URL");
    assert_eq!(fs::read_dir(dir.path("")).unwrap().count(), 1);
}

#[test]
fn a_killed_runs_folder_goes_and_a_running_ones_stays() {
    let dir = Workdir::new();
    dir.write("t.json", "{}");
    for run in [".unbson-killed", ".unbson-running"] {
        dir.write(&format!("{run}/lock"), "");
        dir.write(&format!("{run}/new/parquet/t/part-00000.parquet"), "PAR1");
    }
    let running = fs::File::open(dir.path(".unbson-running/lock")).unwrap();
    running.lock().unwrap();
    dir.ok("convert t.json -o out");
    assert_eq!(hidden(&dir, ""), [".unbson-running"]);
}

#[test]
fn a_swap_that_was_killed_is_undone_or_finished() {
    let dir = Workdir::new();
    dir.write("old/t.json", r#"{"_id": 1}"#);
    dir.write("new/t.json", r#"{"_id": 2}"#);
    for (stage, whole) in [("leaving", "old"), ("left", "new")] {
        let rename = |from: &str, to: &str| {
            let path = |name| dir.path(&format!("{stage}/{name}"));
            fs::rename(path(from), path(to)).unwrap();
        };
        dir.ok(&format!("convert old -o {stage}/out"));
        dir.ok(&format!("convert new -o {stage}/new"));
        if stage == "left" {
            rename("out", "left");
        }
        dir.write(&format!("{stage}/out/.unbson-killed/lock"), "");
        rename("new", "out/.unbson-killed/new");
        if stage == "left" {
            rename("left", "out/.unbson-killed/left");
            rename("out/.unbson-killed/new/parquet", "out/parquet");
        } else {
            fs::create_dir(dir.path("leaving/out/.unbson-killed/leaving")).unwrap();
            rename(
                "out/manifest.json",
                "out/.unbson-killed/leaving/manifest.json",
            );
        }

        dir.fails(&format!("convert new -o {stage}/out"), 1, "is not empty");
        assert_eq!(hidden(&dir, &format!("{stage}/out")), [""; 0]);
        dir.ok(&format!("verify {stage}/out {whole}"));
        dir.ok(&format!("convert new -o {stage}/out --overwrite"));
    }
}

#[cfg(unix)]
#[test]
fn the_output_is_no_more_open_than_the_input() {
    use std::os::unix::fs::PermissionsExt;

    let dir = Workdir::new();
    dir.write("home/dump/t.json", "{}");
    let set = |name, mode| fs::set_permissions(dir.path(name), PermissionsExt::from_mode(mode));
    let mode = |name: &str| dir.path(name).metadata().unwrap().permissions().mode() & 0o777;
    let usual = mode("home/dump/t.json");
    let cases = [
        ([0o755, 0o755, 0o644], 0o777),
        ([0o755, 0o755, 0o640], 0o770),
        ([0o755, 0o755, 0o600], 0o700),
        ([0o755, 0o700, 0o644], 0o700),
        ([0o700, 0o755, 0o644], 0o700),
    ];
    for (number, (modes, allowed)) in cases.into_iter().enumerate() {
        for (name, mode) in ["home", "home/dump", "home/dump/t.json"]
            .into_iter()
            .zip(modes)
        {
            set(name, mode).unwrap();
        }
        dir.ok(&format!(
            "profile home/dump -o unused --part 1/1 --work work{number}"
        ));
        dir.ok(&format!("convert home/dump -o out{number}"));
        dir.ok("convert home/dump -o reused --overwrite");
        for out in [format!("out{number}"), "reused".into()] {
            let data = format!("{out}/parquet/t/part-00000.parquet");
            assert_eq!((mode(&out) & !allowed, mode(&data)), (0, usual & allowed));
        }
        assert_eq!(mode(&format!("work{number}")) & !allowed, 0);
    }
}
