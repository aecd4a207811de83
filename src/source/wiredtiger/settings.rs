//! The text in which the metadata describes a file: `name=value,name=(name=value,...)`.

/// A list of settings. A name that is absent has the empty value.
#[derive(Clone, Copy)]
pub struct Settings<'a>(pub &'a str);

impl<'a> Settings<'a> {
    /// The value of `name`, without its brackets or quotes.
    pub fn get(self, name: &str) -> Self {
        let found = self.items().find(|(own, _)| *own == name);
        found.map_or(Self(""), |(_, value)| value)
    }

    pub fn number(self, name: &str) -> Option<u64> {
        self.get(name).0.parse().ok()
    }

    /// A number of bytes, such as `4KB`.
    pub fn size(self, name: &str) -> Option<u64> {
        let text = self.get(name).0;
        let digits = text.trim_end_matches(char::is_alphabetic);
        let unit = match text[digits.len()..].to_ascii_uppercase().as_str() {
            "" | "B" => 1,
            "K" | "KB" => 1 << 10,
            "M" | "MB" => 1 << 20,
            _ => return None,
        };
        digits.parse::<u64>().ok()?.checked_mul(unit)
    }

    /// Whether this value names no compressor, cipher or the like.
    pub fn is_none(self) -> bool {
        matches!(self.0, "" | "none")
    }

    /// Each name with its value. The members of a plain list are names.
    pub fn items(self) -> impl Iterator<Item = (&'a str, Self)> {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let (item, after) = rest.split_at(item_length(rest));
            rest = after.strip_prefix(',').unwrap_or(after);
            let (name, value) = item.split_once('=').unwrap_or((item, ""));
            Some((name.trim(), Self(unwrapped(value.trim()))))
        })
    }
}

/// The bytes before the first comma that is in no brackets or quotes.
fn item_length(text: &str) -> usize {
    let (mut depth, mut is_quoted, mut is_escaped) = (0usize, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' if is_quoted => is_escaped = true,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => return at,
            _ => {}
        }
    }
    text.len()
}

fn unwrapped(value: &str) -> &str {
    let inner = value.strip_prefix(['(', '[', '"']);
    inner
        .and_then(|inner| inner.strip_suffix([')', ']', '"']))
        .unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_in_brackets_and_quotes_do_not_split() {
        let settings = Settings(r#"a=(id=1,b=[2,3]),c="x,\",id=5)",id=7,size=4KB,empty="#);
        assert_eq!(settings.number("id"), Some(7));
        assert_eq!(settings.get("a").number("id"), Some(1));
        assert_eq!(settings.get("a").get("b").items().count(), 2);
        assert_eq!(settings.size("size"), Some(4096));
        assert!(settings.get("empty").is_none() && settings.get("absent").is_none());
    }
}
