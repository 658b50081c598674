//! Selects the lines of an excerpt that a collapsed call shows.

use thresh_selector::PassageScorer;

use crate::{Curation, Excerpt};

/// One for each line of a preview. They decrease, so that the preview starts at the best line.
const LINE_WEIGHTS: [f32; 6] = [1.0, 0.95, 0.9, 0.85, 0.8, 0.75];

/// A line of a rendered result.
struct ScoredLine<'a> {
    /// Its index among the lines of the result.
    index: usize,
    text: &'a str,
    score: f32,
}

/// Returns the indices of the consecutive `lines` with the highest total score, without blank lines and rules.
fn select_window(mut lines: Vec<ScoredLine>) -> Vec<usize> {
    lines.retain(|line| !line.text.trim_matches([' ', '\t', '\r', '-', '=', '_']).is_empty());
    let score_window = |window: &[ScoredLine]| -> f32 {
        window.iter().zip(LINE_WEIGHTS).map(|(line, weight)| line.score * weight).sum()
    };
    // Reversed, because `max_by` returns the last of equal windows.
    let windows = lines.windows(LINE_WEIGHTS.len()).rev();
    let best = windows.max_by(|a, b| score_window(a).total_cmp(&score_window(b))).unwrap_or(&lines);
    best.iter().map(|line| line.index).collect()
}

/// Returns the preview of a `rendered` result that has no ranking: the best match of `intent`, or else its start.
/// It has none of the first `notice_line_count` lines, and no header or footer.
pub fn select_preview(rendered: &str, notice_line_count: usize, intent: &str) -> Vec<usize> {
    let is_marker = |line: &str| {
        line.starts_with("@@ ") || line.starts_with('[') && line.contains("expand ") && line.contains(" id=")
    };
    let match_counts = PassageScorer::new(intent).count_matching_terms(rendered.lines());
    let lines = rendered.lines().zip(match_counts).enumerate().skip(notice_line_count);
    let lines = lines.map(|(index, (text, count))| ScoredLine { index, text, score: count.pow(2) as f32 });
    select_window(lines.filter(|line| !is_marker(line.text)).collect())
}

impl Curation {
    /// Returns the preview of `excerpt`, which is this curation's own or a curator model's, by the ranker's scores.
    pub fn select_preview(&self, excerpt: &Excerpt) -> Vec<usize> {
        let lines = excerpt.list_content_lines();
        let scores = match self {
            Self::Selected(selected) => selected.score_lines(lines.iter().map(|line| line.number)),
            _ => vec![0.0; lines.len()],
        };
        let scored_lines = lines.iter().zip(scores);
        select_window(
            scored_lines.map(|(line, score)| ScoredLine { index: line.index, text: line.text, score }).collect(),
        )
    }
}

#[test]
fn the_preview_starts_at_the_best_line_and_skips_blank_lines() {
    let select = |text: &str, best: &str| {
        let lines = text.split(' ').enumerate();
        select_window(lines.map(|(index, text)| ScoredLine { index, text, score: f32::from(text == best) }).collect())
    };
    assert_eq!(select("a b  c d e f g h", "b"), [1, 3, 4, 5, 6, 7]);
    assert_eq!(select("a b  c d e f g h", "h"), [3, 4, 5, 6, 7, 8]);
    assert_eq!(select("a b  c d e f g h", "none"), [0, 1, 3, 4, 5, 6]);
    assert_eq!(select("a b", "b"), [0, 1]);
    assert!(select("", "a").is_empty());
}
