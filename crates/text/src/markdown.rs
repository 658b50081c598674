//! Markdown code delimiters that their content cannot close.

/// Returns `code` in a fenced block whose fence is longer than any backtick run in `code`.
pub fn format_code_block(language: &str, code: &str) -> String {
    let fence = choose_backticks(code, 3);
    format!("{fence}{language}\n{}\n{fence}", code.trim_end_matches('\n'))
}

/// Returns at least `min_length` backticks, and more than the longest run in `code`.
pub fn choose_backticks(code: &str, min_length: usize) -> String {
    let max_run_length = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(min_length.max(max_run_length + 1))
}
