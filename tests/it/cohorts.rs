//! Small documents that open alike are walked abreast, which must change nothing.

use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Decimal128, Document, doc};

use crate::harness::Workdir;
use crate::output;

/// Fields that are read abreast, between others that are passed over. Now and then a subdocument
/// differs from the rest.
fn document(number: i32, random: &mut fastrand::Rng) -> Document {
    let mut place = doc! {"_id": 7, "city": "x".repeat(random.usize(1..40)), "lat": random.f64()};
    match random.u32(..3000) {
        0 => place.clear(),
        1 => _ = place.remove("city"),
        2 => _ = place.insert("city", "a NUL\0"),
        3 => _ = place.insert("lat", Bson::Null),
        4 => _ = place.insert("lat", number),
        5 => _ = place.insert("late", true),
        _ => {}
    }
    let uuid = Binary {
        subtype: BinarySubtype::Uuid,
        bytes: random.u128(..).to_le_bytes().into(),
    };
    doc! {
        "_id": {"shop": random.alphabetic().to_string(), "n": number},
        "device": uuid,
        "price": format!("{number}.50").parse::<Decimal128>().unwrap(),
        "count": number,
        "at": format!("2024-01-02T03:04:{:02}Z", number % 60),
        "place": place,
        "tags": vec!["a"; random.usize(..3)],
        "size": {"width": number, "none": null},
        "last": random.bool(),
    }
}

/// The tables with their columns and counts, once they are verified.
fn converted(documents: &[Document], options: &str) -> Vec<String> {
    let dir = Workdir::new();
    dir.write_bson("t.bson", documents.to_vec());
    dir.ok(&format!("convert t.bson -o out {options}"));
    dir.ok("verify out t.bson");
    let mut lines = Vec::new();
    for table in output::tables(&dir) {
        lines.push(format!("{} {}", table["name"], table["rows"]));
        let columns = table["columns"].as_array().unwrap().iter();
        lines.extend(columns.map(ToString::to_string));
    }
    lines
}

#[test]
fn tables_are_those_of_documents_that_are_walked_one_by_one() {
    /// A name that is too long to be read abreast, and so stops each cohort at once.
    const OBSTACLE: &str = "an_obstacle_that_stands_in_front_of_all";
    let mut random = fastrand::Rng::with_seed(1);
    let alike: Vec<_> = (0..10_000).map(|n| document(n, &mut random)).collect();
    let mut apart = Vec::new();
    for document in &alike {
        let mut obstructed = doc! {OBSTACLE: true};
        obstructed.extend(document.clone());
        apart.push(obstructed);
    }
    for options in ["", "-t duckdb -t postgres", "--nested tables"] {
        let mut expected = converted(&apart, options);
        expected.retain(|line| !line.contains(OBSTACLE));
        assert_eq!(converted(&alike, options), expected, "{options}");
    }
}
