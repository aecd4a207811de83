//! What a server answers for the odd cases. `scripts/differential/queries.py` asks a real one.

use super::Filter;
use crate::document::documents;
use crate::source::json::parse::parse_all;

/// The numbers of the documents that match.
fn matching(query: &str, all: &str) -> Vec<usize> {
    let filter = Filter::parse(query).unwrap();
    let bytes = parse_all(all.as_bytes()).unwrap();
    let numbered = documents(&bytes).flatten().enumerate();
    let matched = numbered.filter(|(_, document)| filter.matches(*document).unwrap());
    matched.map(|(number, _)| number).collect()
}

fn refusal(argument: &str) -> String {
    Filter::parse(argument).err().unwrap().to_string()
}

#[test]
fn values_compare_within_their_kind() {
    let all = "{a: 1} {a: NumberDecimal('1.0')} {a: '1'} {a: null} {} {a: NaN} {a: [0, 2]} {a: []}";
    for (query, expected) in [
        ("{a: 1.0}", &[0, 1][..]),
        ("{a: {$lt: 1}}", &[6]),
        ("{a: {$gt: 0, $lt: 2}}", &[0, 1, 6]),
        ("{a: {$elemMatch: {$gt: 0, $lt: 2}}}", &[]),
        ("{a: {$gte: NaN}}", &[5]),
        ("{a: null}", &[3, 4]),
        ("{a: {$ne: null}}", &[0, 1, 2, 5, 6, 7]),
        ("{a: {$exists: 0}}", &[4]),
        ("{a: {$in: [/1/, 2, null]}}", &[2, 3, 4, 6]),
        ("{a: {$type: 'number'}}", &[0, 1, 5, 6]),
        ("{a: {$type: ['array', 10]}}", &[3, 6, 7]),
        ("{a: {$size: 0}}", &[7]),
        ("{a: {$all: [2, 0]}}", &[6]),
        ("{a: {$all: []}}", &[]),
        ("{$nor: [{a: {$not: {$gt: 1}}}]}", &[6]),
    ] {
        assert_eq!(matching(query, all), expected, "{query}");
    }
}

#[test]
fn paths_look_through_one_array_at_a_time() {
    let all = "{a: {b: 1}} {a: [{b: 1}, {}]} {a: [[{b: 1}]]} {a: [1]} {a: 1} {a: [{b: [1]}]}";
    for (query, expected) in [
        ("{'a.b': 1}", &[0, 1, 5][..]),
        ("{'a.b': null}", &[1, 4]),
        ("{'a.0.b': 1}", &[1, 2, 5]),
        ("{'a.0': 1}", &[3]),
        ("{a: {$elemMatch: {b: 1}}}", &[1, 5]),
    ] {
        assert_eq!(matching(query, all), expected, "{query}");
    }
}

#[test]
fn regular_expressions_are_those_of_pcre() {
    let all = r#"{a: "Éa\n"} {a: "test"} {a: /^é/i}"#;
    assert_eq!(matching("{a: /^é/i}", all), [0, 2]);
    assert_eq!(matching("{a: {$regex: '^(?!test).*$'}}", all), [0]);
}

#[test]
fn a_pattern_ends_at_the_colon_before_the_query() {
    for (argument, pattern) in [
        ("{a: {b: 1}}", None),
        ("{}", None),
        ("shop.*: {a: {b: 1}}", Some("shop.*")),
        ("{orders,users}:{a: 1}", Some("{orders,users}")),
        ("log:2026:{a: 1}", Some("log:2026")),
    ] {
        assert_eq!(Filter::split(argument).0, pattern);
    }
}

#[test]
fn a_refusal_points_at_its_cause() {
    for (argument, rest, cause) in [
        ("t:{é: 1 b: 2}", "b: 2}", "expected a comma"),
        ("{a.b: 1}", ".b: 1}", "dotted path in quotes"),
        ("t:{a: 1", "", "ends inside"),
        ("t:status=paid", "status=paid", "expected a query"),
        ("{a: 1}, {b: 1}", ", {b: 1}", "nothing may follow"),
        ("{$where: 'x'}", "$where: 'x'}", "$where is not supported"),
        ("{a: {$in: []}, b: {$in: 1}}", "$in: 1}}", "needs an array"),
        ("{$or: [{}, {a: {$mod: 1}}]}", "$mod: 1}}]}", "$mod is not"),
        ("{a: {$in: [null, /(/]}}", "/(/]}}", "parenthesis"),
    ] {
        let message = refusal(argument);
        let position = argument.chars().count() - rest.chars().count() + 1;
        assert!(
            message.contains(&format!("at character {position}:")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn no_mutation_of_a_query_panics() {
    let sound = r#"t:{$or: [{"a.0": {$in: [/x/i, null, DBRef("c", 1)], $not: {$size: 2}}},
        {b: {$all: [{$elemMatch: {$type: [1, "null"], $regex: "é", $options: "m"}}]}}]}"#;
    let letters: Vec<char> = sound.chars().collect();
    let stored = parse_all(b"{a: [[1], {b: 'x'}], b: ['y', null]}").unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let mut mutated = letters.clone();
        let (at, from) = (random.usize(..letters.len()), random.usize(..letters.len()));
        let removed = at..letters.len().min(at + random.usize(..8));
        mutated.splice(
            removed,
            letters[from..].iter().copied().take(random.usize(..8)),
        );
        if let Ok(filter) = Filter::parse(&String::from_iter(mutated)) {
            let document = documents(&stored).next().unwrap().unwrap();
            filter.matches(document).unwrap();
            accepted += 1;
        }
    }
    assert!(accepted > 500);
}
