//! Whether the paths that a mapping lists are in the data.

use crate::error::{Error, Result};
use crate::mapping::{CollectionMapping, Drops, Path, Step, suggestion};
use crate::profile::{Node, Object};

/// Refuses an entry for a path that no document has, which in a mapping written by hand is a typo.
pub fn check_paths(mapping: &CollectionMapping, root: &Object, collection: &str) -> Result<()> {
    let entries = mapping
        .fields
        .iter()
        .filter(|(_, choice)| !choice.optional)
        .flat_map(|(path, choice)| {
            let extracted = choice
                .extract
                .iter()
                .map(|below| Path([&path.0[..], &below.0].concat()));
            [path.clone()]
                .into_iter()
                .chain(extracted)
                .map(|path| (path, choice.line, choice.drop))
        });
    let keys = mapping
        .primary_key
        .iter()
        .flatten()
        .map(|path| (path.clone(), mapping.line, false));
    let drops = Drops::new(&mapping.dropped());
    for (path, line, through_arrays) in entries.chain(keys) {
        if !drops.hides(&path) && !object_has(root, &path.0, through_arrays) {
            let mut known = Vec::new();
            list_paths(root, &Path::default(), &mut known);
            let hint = suggestion(&path.to_string(), known.iter().map(String::as_str));
            let or = if through_arrays {
                " (optional = true drops a path that may be absent)"
            } else {
                ""
            };
            return Err(Error::Conflict(format!(
                "{line}: no document of {collection} has `{path}`{hint}{or}"
            )));
        }
    }
    Ok(())
}

/// In a full mapping, each is a typo or a field that this input lacks.
pub fn unseen_drops(mapping: &CollectionMapping, root: &Object) -> Vec<Path> {
    let expected = mapping
        .fields
        .iter()
        .filter(|(_, choice)| choice.drop && !choice.optional);
    let drops = Drops::new(&mapping.dropped());
    expected
        .map(|(path, _)| path.clone())
        .filter(|path| !drops.hides(path) && !may_have(root, path))
        .collect()
}

/// Whether a document has this path, looking through arrays. A map of countless keys may have any.
pub fn may_have(root: &Object, path: &Path) -> bool {
    object_has(root, &path.0, true)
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
        // A lone subdocument's fields are those of the elements.
        [Step::Elements, rest @ ..] => {
            in_elements(rest) || (node.array.is_some() && in_object(rest))
        }
        _ => in_object(steps) || (through_arrays && in_elements(steps)),
    }
}

fn list_paths(object: &Object, above: &Path, known: &mut Vec<String>) {
    let named = object
        .keys
        .keys()
        .iter()
        .map(|key| Step::Field(key.clone()))
        .zip(&object.fields);
    for (step, node) in named.chain(
        object
            .collapsed
            .iter()
            .chain(&object.data)
            .map(|values| (Step::Values, values)),
    ) {
        let mut place = Some((above.then(step), node));
        while let Some((path, node)) = place {
            known.push(path.to_string());
            node.object
                .iter()
                .for_each(|object| list_paths(object, &path, known));
            place = node
                .array
                .as_ref()
                .map(|array| (path.then(Step::Elements), &array.element));
        }
    }
}
