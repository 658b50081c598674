//! Token estimates, sanitization and formatting of text.

pub mod file_blocks;
pub mod format;
pub mod markdown;
pub mod output_kind;
pub mod redraw;
pub mod terminal;
pub mod tokens;

/// Returns the entry of `candidates` most similar to `input`, if it reaches `MIN_SIMILARITY`.
pub fn find_nearest<'a>(input: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const MIN_SIMILARITY: f64 = 0.7;
    let input = input.to_lowercase();
    candidates
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&input, &name.to_lowercase()), name))
        .filter(|(similarity, _)| *similarity >= MIN_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// Returns a "did you mean" suffix for an error message, or an empty string if no candidate is similar to `input`.
pub fn format_suggestion<'a>(input: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    find_nearest(input, candidates).map(|nearest| format!("; did you mean {nearest}?")).unwrap_or_default()
}

/// Returns `text` as one printable line of at most `max_chars` characters, with an ellipsis if it is truncated.
pub fn truncate_to_line(text: &str, max_chars: usize) -> String {
    let words = text.split_whitespace().map(terminal::strip_control_sequences).filter(|word| !word.is_empty());
    let line = words.take(max_chars.saturating_add(1)).collect::<Vec<_>>().join(" ");
    if line.chars().nth(max_chars).is_none() {
        return line;
    }
    let prefix: String = line.chars().take(max_chars.saturating_sub(1)).collect();
    format!("{}…", prefix.trim_end())
}

#[test]
fn truncate_to_line_strips_controls_and_respects_max_chars() {
    let lines = [(" a\r\n\x1b[31mb\x07 ", 3), ("ééé ééé", 5), ("abcdef", 5)]
        .map(|(text, max_chars)| truncate_to_line(text, max_chars));
    assert_eq!(lines, ["a b", "ééé…", "abcd…"]);
}
