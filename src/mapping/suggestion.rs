//! The known name that a typo most likely stands for.

/// "; did you mean `x`?" for the nearest of `known`, or nothing if none is near.
pub fn suggestion<'a>(typo: &str, known: impl Iterator<Item = &'a str>) -> String {
    let scored = known.map(|name| {
        (
            strsim::normalized_damerau_levenshtein(&typo.to_lowercase(), &name.to_lowercase()),
            name,
        )
    });
    let nearest = scored
        .filter(|(score, _)| *score >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map_or_else(String::new, |(_, name)| format!("; did you mean `{name}`?"))
}
