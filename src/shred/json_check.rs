//! Whether a target's JSON type would keep a value as it is.

use crate::document::{Malformed, Value, tag};
use crate::plan::Reason;
use crate::target::ValueLimits;

pub(super) fn check(
    value: Value,
    json: &[u8],
    limits: &ValueLimits,
) -> Result<Result<(), Reason>, Malformed> {
    let (depth, has_nul) = scan(json);
    let faults = [
        (has_nul && !limits.nul_in_json, Reason::Nul),
        (json.len() > limits.json_bytes, Reason::TooLong),
        (depth > limits.json_depth, Reason::TooDeep),
        (repeats_a_key(value, &mut Vec::new())?, Reason::RepeatedKey),
    ];
    Ok(faults
        .into_iter()
        .find(|(found, _)| *found)
        .map_or(Ok(()), |(_, reason)| Err(reason)))
}

/// The text's levels of nesting, and whether it has `\u0000`.
fn scan(json: &[u8]) -> (usize, bool) {
    let (mut depth, mut deepest, mut has_nul, mut in_string, mut at) = (0, 0, false, false, 0);
    while let Some(byte) = json.get(at) {
        match byte {
            b'\\' => {
                has_nul |= json[at..].starts_with(br"\u0000");
                at += 1;
            }
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => {
                depth += 1;
                deepest = depth.max(deepest);
            }
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
        at += 1;
    }
    (deepest, has_nul)
}

/// `keys` is scratch space, shared by all levels.
fn repeats_a_key<'v>(value: Value<'v>, keys: &mut Vec<&'v [u8]>) -> Result<bool, Malformed> {
    let container = match value.tag {
        tag::DOCUMENT | tag::ARRAY => value,
        tag::CODE_WITH_SCOPE => value.code_and_scope()?.1,
        _ => return Ok(false),
    };
    let first = keys.len();
    for element in container.elements() {
        let (key, inner) = element?;
        keys.extend((container.tag == tag::DOCUMENT).then_some(key));
        if repeats_a_key(inner, keys)? {
            return Ok(true);
        }
    }
    keys[first..].sort_unstable();
    let repeats = keys[first..].windows(2).any(|pair| pair[0] == pair[1]);
    keys.truncate(first);
    Ok(repeats)
}
