//! Makes the text of a mapping file say something else, with the fewest changes.
//!
//! A line that needs no change stays as it was written, in whichever of TOML's forms. No comment is
//! lost: that of a choice which goes moves to the end of its section.

use toml_edit::{Decor, DocumentMut, Item, RawString, Table, TableLike, Value};

use crate::mapping::{CollectionMapping, Mapping};

/// `original`, changed so that it reads as `wanted`. `None` if no such change was found.
pub fn rewritten(original: &str, wanted: &Mapping) -> Option<String> {
    let as_meant = Mapping::parse(original).ok()?.to_toml();
    // A file of an earlier version means more than it says, and must then be brought up to date.
    let text = [as_meant.as_str(), original]
        .into_iter()
        .filter_map(|before| changed(original, before, wanted))
        .find(|text| Mapping::parse(text).is_ok_and(|read| is_same(&read, wanted)))?;
    if original.contains("\r\n") {
        return Some(text.replace("\r\n", "\n").replace('\n', "\r\n"));
    }
    Some(text)
}

/// Whether both make the same choices. The order of a pinned collection's is that of its columns.
pub fn is_same(one: &Mapping, other: &Mapping) -> bool {
    let is_within = |part: &Mapping, whole: &Mapping| {
        part.collections.iter().all(|(name, entry)| {
            let Some(same) = whole.collections.get(name) else {
                return *entry == CollectionMapping::default();
            };
            entry == same && (!entry.pinned || entry.fields.keys().eq(same.fields.keys()))
        })
    };
    one.options == other.options && is_within(one, other) && is_within(other, one)
}

/// Makes in `original` the changes that lead from `before` to `wanted`.
fn changed(original: &str, before: &str, wanted: &Mapping) -> Option<String> {
    let mut document: DocumentMut = original.parse().ok()?;
    let (before, after): (DocumentMut, DocumentMut) =
        (before.parse().ok()?, wanted.to_toml().parse().ok()?);
    let mut loose = update(document.as_table_mut(), before.as_table(), after.as_table());
    for (name, entry) in wanted.collections.iter().filter(|(_, entry)| entry.pinned) {
        if !entry.fields.is_empty() {
            let order = after["collections"][name]["fields"].as_table_like()?;
            let fields = &mut document["collections"][name]["fields"];
            loose.extend(put_in_order(fields, order));
        }
    }
    let mut text = document.to_string();
    for comment in loose {
        text += &format!("{comment}\n");
    }
    Some(text)
}

/// Gives the comments that have lost their place.
fn update(table: &mut dyn TableLike, before: &dyn TableLike, after: &dyn TableLike) -> Vec<String> {
    let mut loose = Vec::new();
    let nothing = Table::new();
    for (key, old) in before.iter().filter(|(key, _)| !after.contains_key(key)) {
        // The heading of a section stays, with the comments around it.
        if let (Some(old), Some(item @ Item::Table(_))) = (old.as_table(), table.get_mut(key)) {
            loose.extend(
                item.as_table_mut()
                    .into_iter()
                    .flat_map(|it| update(it, old, &nothing)),
            );
            tidy(item, &mut loose);
            continue;
        }
        if let Some((key, item)) = table.get_key_value(key) {
            take_comments(key.leaf_decor(), &mut loose);
            take_all_comments(item, &mut loose);
        }
        table.remove(key);
    }
    for (key, new) in after.iter() {
        let old = before.get(key);
        if old.is_some_and(|old| is_same_item(old, new)) {
            continue;
        }
        if !table.contains_key(key) && new.is_table() {
            let mut section = Table::new();
            section.set_implicit(true);
            table.insert(key, Item::Table(section));
        }
        let Some(item) = table.get_mut(key) else {
            table.insert(key, new.clone());
            continue;
        };
        match (item.as_table_like_mut(), new.as_table_like()) {
            (Some(inner), Some(new)) => {
                let old = old.and_then(Item::as_table_like).unwrap_or(&nothing);
                loose.extend(update(inner, old, new));
                tidy(item, &mut loose);
            }
            _ => replace(item, new, &mut loose),
        }
    }
    loose
}

fn is_same_item(one: &Item, other: &Item) -> bool {
    match (one.as_table_like(), other.as_table_like()) {
        (Some(one), Some(other)) => {
            let is_in_other = |(key, item)| other.get(key).is_some_and(|it| is_same_item(item, it));
            one.len() == other.len() && one.iter().all(is_in_other)
        }
        _ => one.to_string().trim() == other.to_string().trim(),
    }
}

/// Keeps the comment at the end of the line.
fn replace(item: &mut Item, new: &Item, loose: &mut Vec<String>) {
    let decor = item
        .as_value_mut()
        .map(|old| std::mem::take(old.decor_mut()));
    take_all_comments(item, loose);
    *item = new.clone();
    if let Some((value, decor)) = item.as_value_mut().zip(decor) {
        *value.decor_mut() = decor;
    }
}

/// Evens the spaces of a changed `{ ... }`, and puts loose comments after a section's last line.
fn tidy(item: &mut Item, loose: &mut Vec<String>) {
    match item {
        Item::Value(Value::InlineTable(inline)) => {
            let mut bare = inline.clone();
            bare.decor_mut().clear();
            if !bare.to_string().contains('\n') {
                inline.fmt();
                inline.set_trailing("");
            }
        }
        Item::Table(section) if !section.is_dotted() && !loose.is_empty() => {
            if let Some(decor) = last_line(section) {
                let suffix = text_of(decor.suffix()).to_owned();
                decor.set_suffix(format!("{suffix}\n{}", std::mem::take(loose).join("\n")));
            }
        }
        _ => {}
    }
}

fn last_line(table: &mut Table) -> Option<&mut Decor> {
    if table.is_empty() {
        return (!table.is_implicit() && !table.is_dotted()).then(|| table.decor_mut());
    }
    match table.iter_mut().last()?.1 {
        Item::Value(value) => Some(value.decor_mut()),
        Item::Table(inner) => last_line(inner),
        _ => None,
    }
}

/// Gives the comments that have lost their place.
fn put_in_order(fields: &mut Item, order: &dyn TableLike) -> Vec<String> {
    let mut loose = Vec::new();
    let places: foldhash::HashMap<_, _> = order.iter().map(|(key, _)| key).zip(0..).collect();
    let place = |key: &str| places.get(key).copied();
    if let Some(inline) = fields.as_inline_table_mut() {
        inline.sort_values_by(|one, _, other, _| place(one).cmp(&place(other)));
    }
    let Some(table) = fields.as_table_mut() else {
        return loose;
    };
    // An entry with a heading of its own is written after all lines, wherever it is sorted to.
    let has_heading = |item: &Item| item.as_table().is_some_and(|it| !it.is_dotted());
    if table.iter().is_sorted_by_key(|(key, _)| place(key))
        && table.iter().is_sorted_by_key(|(_, item)| has_heading(item))
    {
        return loose;
    }
    for (mut key, item) in table.iter_mut().filter(|(_, item)| has_heading(item)) {
        take_all_comments(item, &mut loose);
        item.make_value();
        key.fmt();
    }
    table.sort_values_by(|one, _, other, _| place(one).cmp(&place(other)));
    tidy(fields, &mut loose);
    loose
}

fn text_of(raw: Option<&RawString>) -> &str {
    raw.and_then(RawString::as_str).unwrap_or_default()
}

fn take_lines(raw: Option<&RawString>, comments: &mut Vec<String>) {
    let lines = text_of(raw).lines().map(str::trim);
    comments.extend(lines.filter(|line| !line.is_empty()).map(String::from));
}

fn take_comments(decor: &Decor, comments: &mut Vec<String>) {
    take_lines(decor.prefix(), comments);
    take_lines(decor.suffix(), comments);
}

fn take_all_comments(item: &Item, comments: &mut Vec<String>) {
    match item {
        Item::Table(table) => take_comments(table.decor(), comments),
        Item::ArrayOfTables(tables) => {
            for table in tables {
                take_all_comments(&Item::Table(table.clone()), comments);
            }
        }
        Item::Value(value) => {
            take_comments(value.decor(), comments);
            if let Value::Array(array) = value {
                for element in array {
                    take_all_comments(&Item::Value(element.clone()), comments);
                }
                take_lines(Some(array.trailing()), comments);
            } else if let Value::InlineTable(inline) = value {
                take_lines(Some(inline.trailing()), comments);
            }
        }
        Item::None => {}
    }
    if let Some(table) = item.as_table_like() {
        for (key, inner) in table.iter().filter_map(|(key, _)| table.get_key_value(key)) {
            take_comments(key.leaf_decor(), comments);
            take_all_comments(inner, comments);
        }
    }
}
