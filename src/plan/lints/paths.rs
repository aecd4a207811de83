//! Whether the paths that a mapping lists are in the data.

use indexmap::IndexSet;

use crate::error::{Error, Result};
use crate::mapping::{CollectionMapping, DropRule, Drops, Field, Line, Path, Step, suggestion};
use crate::profile::{Node, Object};

/// Refuses an entry for a path that no document has, which in a mapping written by hand is a typo.
pub fn check_paths(mapping: &CollectionMapping, root: &Object, collection: &str) -> Result<()> {
    let drops = Drops::new(&mapping.dropped());
    let check = |path: &Path, choice: &Field| {
        if drops.hides(path) || is_seen(root, path, choice) {
            return Ok(());
        }
        Err(unseen_path(path, choice, collection, &[root]))
    };
    let at_line = |line: Line| Field {
        line,
        ..Field::default()
    };
    for (path, choice) in mapping.fields.iter().filter(|(_, choice)| !choice.optional) {
        check(path, choice)?;
        for below in &choice.extract {
            check(
                &Path([&path.0[..], &below.0].concat()),
                &at_line(choice.line),
            )?;
        }
    }
    for path in mapping.primary_key.iter().flatten() {
        check(path, &at_line(mapping.line))?;
    }
    Ok(())
}

/// The error for a path that none of these profiles has.
pub fn unseen_path(path: &Path, choice: &Field, collection: &str, roots: &[&Object]) -> Error {
    let known: IndexSet<_> = (roots.iter().flat_map(|root| seen_paths(root)))
        .map(|known| match known.last_key() {
            Some(key) if path.is_pattern() => Path(vec![Step::Anywhere, Step::Field(key.clone())]),
            _ => known,
        })
        .map(String::from)
        .collect();
    let hint = suggestion(&path.to_string(), known.iter().map(String::as_str));
    let or = if choice.is_dropped() {
        " (optional = true drops a path that may be absent)"
    } else if choice.protects() {
        " (optional = true masks a path that may be absent)"
    } else {
        ""
    };
    Error::Conflict(format!(
        "{}: no document of {collection} has `{path}`{hint}{or}",
        choice.line
    ))
}

/// In a full mapping, each is a typo or a field that this input lacks.
pub fn unseen_drops(mapping: &CollectionMapping, root: &Object) -> Vec<Path> {
    let expected = mapping
        .fields
        .iter()
        .filter(|(_, choice)| choice.protects() && !choice.optional);
    let drops = Drops::new(&mapping.dropped());
    expected
        .map(|(path, _)| path.clone())
        .filter(|path| !drops.hides(path) && !may_have(root, path))
        .collect()
}

/// Whether a document has the path that these choices are for.
pub fn is_seen(root: &Object, path: &Path, choice: &Field) -> bool {
    let through_arrays = !choice.is_placed();
    object_has(root, &path.0, through_arrays)
}

/// Whether a document has this path, looking through arrays. A map of countless keys may have any.
fn may_have(root: &Object, path: &Path) -> bool {
    object_has(root, &path.0, true)
}

/// The paths of a profile that a rule for this path would reach.
pub fn reached_paths(root: &Object, path: &Path) -> Vec<Path> {
    if !path.is_pattern() {
        return Vec::from_iter(may_have(root, path).then(|| path.clone()));
    }
    let rule = Drops::new(&[DropRule::Drop(path.clone())]);
    let mut paths = seen_paths(root);
    paths.retain(|seen| rule.covers(seen) && !rule.hides(seen));
    paths
}

/// Every path of a profile.
pub fn seen_paths(root: &Object) -> Vec<Path> {
    let mut known = Vec::new();
    list_paths(root, &Path::default(), &mut known);
    known
}

fn object_has(object: &Object, steps: &[Step], through_arrays: bool) -> bool {
    match steps {
        [Step::Field(key), rest @ ..] => {
            let Some(node) = object.field(&key.0) else {
                return false;
            };
            // The path of a tree's first level stands for all levels.
            let mut deeper = node.elements().objects();
            node_has(node, rest, through_arrays)
                || (rest.first() == Some(&Step::Elements)
                    && deeper.any(|inner| object_has(inner, steps, through_arrays)))
        }
        [Step::Values, rest @ ..] => node_has(&object.values(), rest, through_arrays),
        [Step::Anywhere, rest @ ..] => {
            let within = |node: &Node| {
                node.is_folded()
                    || node
                        .objects()
                        .any(|it| object_has(it, steps, through_arrays))
            };
            object_has(object, rest, through_arrays) || object.children().any(within)
        }
        _ => false,
    }
}

fn node_has(node: &Node, steps: &[Step], through_arrays: bool) -> bool {
    let in_elements = |steps| {
        node.array
            .as_ref()
            .is_some_and(|array| node_has(&array.element, steps, through_arrays))
    };
    let in_object = |steps| {
        node.object
            .as_ref()
            .is_some_and(|object| object_has(object, steps, through_arrays))
    };
    match steps {
        [] => true,
        _ if node.is_folded() => true,
        [Step::Elements, rest @ ..] if through_arrays => node_has(node, rest, true),
        [Step::Anywhere, ..] => in_object(steps) || in_elements(steps),
        // A lone subdocument's fields are those of the elements.
        [Step::Elements, rest @ ..] => {
            in_elements(rest) || (node.array.is_some() && in_object(rest))
        }
        _ => in_object(steps) || (through_arrays && in_elements(steps)),
    }
}

fn list_paths(object: &Object, above: &Path, known: &mut Vec<Path>) {
    let named = object.named_fields();
    let named = named.map(|(key, node)| (Step::Field(key.clone()), node));
    let unnamed = object.collapsed.iter().chain(&object.data);
    for (step, node) in named.chain(unnamed.map(|values| (Step::Values, values))) {
        let mut place = Some((above.then(step), node));
        while let Some((path, node)) = place {
            known.push(path.clone());
            if let Some(object) = &node.object {
                list_paths(object, &path, known);
            }
            place = node
                .array
                .as_ref()
                .map(|array| (path.then(Step::Elements), &array.element));
        }
    }
}
