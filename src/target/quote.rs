//! The ways in which SQL dialects quote names and text.

/// Between two of `mark`, which is doubled inside.
pub fn doubling(mark: char, text: &str) -> String {
    format!(
        "{mark}{}{mark}",
        text.replace(mark, &format!("{mark}{mark}"))
    )
}

/// Between two of `mark`, where a backslash escapes the mark and itself.
pub fn escaping(mark: char, text: &str) -> String {
    format!(
        "{mark}{}{mark}",
        text.replace('\\', r"\\")
            .replace(mark, &format!("\\{mark}"))
    )
}
