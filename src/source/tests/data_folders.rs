//! Data folders that real servers left, against what a server holds after starting on them.

use serde_json::json;

use super::timeseries::unordered;
use super::*;

const CASES: [&str; 5] = [
    "backup-cursor-6.0",
    "killed-member-4.2",
    "killed-member-8.3",
    "killed-standalone-8.3",
    "stopped-8.3",
];
const MEMBER: &str = "killed-member-8.3/data";
const STANDALONE: &str = "killed-standalone-8.3/data";
const UNIT: usize = 4096;

fn folders() -> Scratch {
    Scratch::unpacked(include_bytes!("../../../testdata/data-folders.tar.gz"))
}

impl Scratch {
    /// The name of the file that holds a collection of the folder.
    fn file_of(&self, folder: &str, collection: &str) -> String {
        let (_, input) = self.read_with(&[folder], &Selection::default()).unwrap();
        let catalog = &input.files.catalog;
        let holds = |file: &&part::InputFile| catalog.parts[file.parts.start].name == collection;
        format!(
            "{folder}/{}",
            catalog.files.iter().find(holds).unwrap().name
        )
    }

    fn journal_files(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder).join("journal")).unwrap();
        let name =
            |entry: fs::DirEntry| format!("{folder}/journal/{}", entry.file_name().display());
        let mut names: Vec<_> = entries.flatten().map(name).collect();
        names.sort();
        names
    }

    fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = self.bytes(name);
        change(&mut bytes);
        self.write(name, bytes);
    }

    fn replace(&self, name: &str, old: &str, new: &str) {
        let text = String::from_utf8(self.bytes(name)).unwrap();
        assert!(text.contains(old));
        self.write(name, text.replace(old, new));
    }
}

/// The offsets of a journal file's records, and of their end.
fn record_offsets(journal: &[u8]) -> Vec<usize> {
    let next = |at: &usize| {
        let len = u32::from_le_bytes(*journal[*at..].first_chunk()?) as usize;
        (len > 0).then_some(at + len)
    };
    std::iter::successors(Some(0), next).collect()
}

#[test]
fn every_folder_gives_what_a_server_recovers() {
    let scratch = folders();
    for case in CASES {
        let [found, expected] =
            ["data", "expected"].map(|name| scratch.read(&format!("{case}/{name}")));
        // The server lists its view, and reads it.
        let names = expected.keys().filter(|name| *name != "live.unpaid");
        assert!(found.keys().eq(names), "{case}: {:?}", found.keys());
        for (name, chunks) in found {
            let [found, expected] = [&chunks, &expected[&name]].map(|chunks| chunks.concat());
            assert!(unordered(&found) == unordered(&expected), "{case}: {name}");
        }
    }
}

#[test]
fn a_tar_file_gives_the_same_chunks_as_its_folder() {
    let scratch = folders();
    for folder in [MEMBER, STANDALONE, "stopped-8.3/data"] {
        let tar = scratch.tar(folder);
        scratch.write("snapshot.tar.gz", gzip(&tar));
        scratch.write("snapshot.tar", tar);
        let expected = scratch.read(folder);
        assert!(scratch.read("snapshot.tar") == expected);
        assert!(scratch.read("snapshot.tar.gz") == expected);
    }
}

#[test]
fn without_the_oplog_a_member_shows_its_checkpoint_and_no_later_write() {
    let selection = Selection {
        no_oplog: true,
        ..Selection::default()
    };
    let (found, _) = folders().read_with(&[MEMBER], &selection).unwrap();
    let read = |bytes: &[u8]| Document::from_reader(bytes).unwrap();
    let orders = found["live.orders"].concat();
    let orders: Vec<_> = documents(&orders)
        .map(|one| read(one.unwrap().bytes()))
        .collect();
    // The file has three turns of writes, of which only the first had reached a majority.
    let kept = (0..210).filter(|id| id % 11 != 0 || *id >= 200);
    assert!(
        orders
            .iter()
            .map(|order| order.get_i32("_id").unwrap())
            .eq(kept)
    );
    for order in orders {
        let id = order.get_i32("_id").unwrap();
        assert_eq!(
            order.get_i32("paid").unwrap(),
            i32::from(id % 3 == 0 && id < 200)
        );
        assert_eq!(
            order.get_array("lines").unwrap().len(),
            1 + usize::from(id % 7 == 0 && id < 200)
        );
    }
    assert!(found.contains_key("live.old_name") && !found.contains_key("live.created"));
}

#[test]
fn indexes_and_views_come_from_the_catalog() {
    let scratch = folders();
    for folder in ["stopped-8.3/data", "backup-cursor-6.0/data"] {
        let (_, input) = scratch.read_with(&[folder], &Selection::default()).unwrap();
        let key = |collection: &str, index: &str| {
            let found = input
                .collections()
                .iter()
                .find(|it| it.name == collection)
                .unwrap();
            found.indexes.iter().find(|it| it["name"] == index).unwrap()["key"].clone()
        };
        assert_eq!(key("orders", "by_payment"), json!({"paid": 1, "lines": -1}));
        assert_eq!(key("readings", "by_site"), json!({"m.site": 1, "t": -1}));
        assert_eq!(key("clustered", "_id_"), json!({"_id": 1}));
        let skipped = input.report().skipped;
        let views = skipped.iter().filter(|it| it.reason.contains("a view"));
        assert!(views.map(|it| &it.name).eq(["live.unpaid"]));
    }
}

#[test]
fn a_damaged_leaf_is_named_and_salvage_loses_only_its_documents() {
    let scratch = folders();
    let (whole, file) = (
        scratch.read(STANDALONE),
        scratch.file_of(STANDALONE, "plain"),
    );
    scratch.edit(&file, |bytes| bytes[UNIT + 100] ^= 1);
    assert_says(
        &scratch.error(STANDALONE),
        &[&file, "offset 4096", "checksum", "--salvage"],
    );

    let (mut found, input) = scratch.salvage(STANDALONE);
    let [Damaged { places: 1, .. }] = input.report().damaged[..] else {
        panic!("{:?}", input.report().damaged);
    };
    let kept = found.remove("live.plain").unwrap().concat();
    assert!((1..40).contains(&count(&kept)) && whole["live.plain"].concat().ends_with(&kept));
    assert!(found.iter().all(|(name, chunks)| whole[name] == *chunks));
}

#[test]
fn files_that_do_not_fit_together_are_refused_unless_left_out() {
    let scratch = folders();
    let [file, other] = ["zlib", "zstd"].map(|name| scratch.file_of(STANDALONE, name));
    let sound = scratch.bytes(&file);
    scratch.write(&file, scratch.bytes(&other));
    assert_says(
        &scratch.error(STANDALONE),
        &[&file, "not the page", "do not fit together"],
    );
    scratch.write(&file, &sound[..2 * UNIT]);
    assert_says(&scratch.error(STANDALONE), &[&file, "ends before"]);
    fs::remove_file(scratch.path(&file)).unwrap();
    assert_says(&scratch.error(STANDALONE), &[&file, "missing"]);

    let selection = Selection {
        exclude: vec!["zlib".into()],
        ..Selection::default()
    };
    let (found, _) = scratch.read_with(&[STANDALONE], &selection).unwrap();
    assert_eq!(count(&found["live.zstd"].concat()), 40);
}

#[test]
fn only_a_folder_that_was_stopped_cleanly_can_lack_its_journal() {
    let scratch = folders();
    for folder in [STANDALONE, MEMBER, "backup-cursor-6.0/data"] {
        fs::remove_dir_all(scratch.path(folder).join("journal")).unwrap();
        assert_says(&scratch.error(folder), &["WiredTigerLog.", "missing"]);
        assert!(scratch.salvage(folder).1.report().is_damaged());
    }
    let expected = scratch.read("stopped-8.3/data");
    fs::remove_dir_all(scratch.path("stopped-8.3/data/journal")).unwrap();
    assert!(scratch.read("stopped-8.3/data") == expected);
}

#[test]
fn a_torn_last_record_is_dropped_and_any_other_break_is_damage() {
    let scratch = folders();
    let file = scratch.journal_files(STANDALONE).pop().unwrap();
    let sound = scratch.bytes(&file);
    let [.., earlier, _, last, end] = record_offsets(&sound)[..] else {
        panic!("the journal is too short");
    };
    scratch.edit(&file, |bytes| bytes[last + 24..end].fill(0));
    assert_eq!(count(&scratch.read(STANDALONE)["live.created"].concat()), 1);

    // The first is in the record's length.
    for at in [earlier + 1, earlier + 20] {
        scratch.write(&file, &sound);
        scratch.edit(&file, |bytes| bytes[at] ^= 1);
        assert_says(
            &scratch.error(STANDALONE),
            &[&file, &format!("offset {earlier}")],
        );
        assert!(scratch.salvage(STANDALONE).1.report().is_damaged());
    }
    scratch.write(&file, &sound[..last + 24]);
    assert_says(&scratch.error(STANDALONE), &[&file, "ends within a record"]);
}

#[test]
fn a_gap_between_the_files_of_a_journal_is_damage() {
    let scratch = folders();
    let folder = "backup-cursor-6.0/data";
    let [.., _, middle, last] = &scratch.journal_files(folder)[..] else {
        panic!("the journal is too short");
    };
    scratch.edit(middle, |bytes| {
        let offsets = record_offsets(bytes);
        bytes.truncate(offsets[offsets.len() - 2]);
    });
    assert_says(&scratch.error(folder), &[last, "ends early"]);
}

#[test]
fn what_cannot_be_read_is_refused_by_name_even_with_salvage() {
    let selection = Selection {
        salvage: true,
        ..Selection::default()
    };
    for (old, new, cause) in [
        (
            "encryption=(keyid=,name=)",
            "encryption=(keyid=k,name=percona)",
            "encrypted at rest",
        ),
        (
            "WiredTiger 12.0.0",
            "WiredTiger 12.1.0",
            "WiredTiger 12.1, a newer format",
        ),
        ("version=(major=1", "version=(major=3", "newer format"),
        (
            "block_compressor=,",
            "block_compressor=lz4,",
            "compressor lz4",
        ),
        ("file:WiredTiger.wt", "", "WiredTiger.turtle"),
    ] {
        let scratch = folders();
        scratch.replace(&format!("{MEMBER}/WiredTiger.turtle"), old, new);
        let error = scratch.read_with(&[MEMBER], &selection).err().unwrap();
        assert_says(&error.to_string(), &[cause]);
    }
}

#[test]
fn no_changed_byte_of_a_tree_changes_a_document_unnoticed() {
    let (scratch, mut random) = (folders(), fastrand::Rng::with_seed(1));
    let expected = scratch.read(MEMBER);
    let fixed = ["WiredTiger.wt", "WiredTigerHS.wt", "_mdb_catalog.wt"];
    let mut files = fixed.map(|name| format!("{MEMBER}/{name}")).to_vec();
    files.push(scratch.file_of(MEMBER, "orders"));
    let mut noticed = 0;
    for file in files.iter().cycle().take(40) {
        let sound = scratch.bytes(file);
        scratch.edit(file, |bytes| {
            bytes[random.usize(..sound.len())] ^= 1 << random.u8(..8)
        });
        match scratch.read_with(&[MEMBER], &Selection::default()) {
            Ok((found, _)) => assert!(found == expected, "{file}"),
            Err(error) => {
                assert_says(&error.to_string(), &[file, "offset"]);
                noticed += 1;
            }
        }
        scratch.write(file, sound);
    }
    assert!(noticed > 10);
}

#[test]
fn a_reading_resumes_within_a_chunk_or_after_it() {
    let scratch = folders();
    let (found, input) = scratch
        .read_with(&[STANDALONE], &Selection::default())
        .unwrap();
    let (catalog, whole) = (&input.files.catalog, found["live.orders"].concat());
    let is_orders = |file: &&part::InputFile| catalog.parts[file.parts.start].name == "orders";
    let source = catalog
        .files
        .iter()
        .find(is_orders)
        .unwrap()
        .source
        .as_ref()
        .unwrap();
    let resources = scratch.resources();
    let first_chunk = |resume| {
        let terms = raw_chunk::ChunkTerms {
            part: 0,
            resume,
            careful: false,
            losses: None,
            resources: &resources,
        };
        source.open(terms).unwrap().next().unwrap()
    };
    let first = documents(&whole).next().unwrap().unwrap().size();
    let rest = first_chunk(first as u64).unwrap();
    assert!(rest.bytes.load().unwrap() == whole[first..]);
    assert!(first_chunk(rest.end).is_none());
}
