//! The text of JSON cells: whether a target would keep it as it is, and JSON that a string holds.

use serde_json::Value as Json;

use crate::document::{Malformed, Value, tag};
use crate::plan::Reason;
use crate::target::ValueLimits;

/// Writes the JSON object or array that a text holds, without white space between its tokens. It
/// answers false, and writes nothing, for any other text and for JSON that has a key twice.
pub(super) fn write_held(text: &[u8], out: &mut Vec<u8>) -> bool {
    let Ok(parsed @ (Json::Object(_) | Json::Array(_))) = serde_json::from_slice(text) else {
        return false;
    };
    let start = out.len();
    let (mut in_string, mut is_escaped, mut keys) = (false, false, 0);
    for byte in text {
        if in_string {
            in_string = is_escaped || *byte != b'"';
            is_escaped = !is_escaped && *byte == b'\\';
        } else if byte.is_ascii_whitespace() {
            continue;
        } else {
            in_string = *byte == b'"';
            keys += usize::from(*byte == b':');
        }
        out.push(*byte);
    }
    // Parsing keeps one value of a repeated key, as most databases would.
    if keys != distinct_keys(&parsed) {
        out.truncate(start);
    }
    out.len() > start
}

fn distinct_keys(json: &Json) -> usize {
    match json {
        Json::Object(members) => members.len() + members.values().map(distinct_keys).sum::<usize>(),
        Json::Array(elements) => elements.iter().map(distinct_keys).sum(),
        _ => 0,
    }
}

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
        if container.tag == tag::DOCUMENT {
            keys.push(key);
        }
        if repeats_a_key(inner, keys)? {
            return Ok(true);
        }
    }
    keys[first..].sort_unstable();
    let repeats = keys[first..].windows(2).any(|pair| pair[0] == pair[1]);
    keys.truncate(first);
    Ok(repeats)
}
