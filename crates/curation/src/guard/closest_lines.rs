//! Finds the lines of a file that the `oldText` of a failed `edit` most likely refers to.

use std::collections::{HashMap, HashSet};
use std::ops::{Range, RangeInclusive};

const CONTEXT_LINE_COUNT: usize = 3;
const MAX_MATCH_LINE_COUNT: usize = 80;
/// Limits for the failing `oldText` values of one call, and for the occurrences of an ambiguous one.
const MAX_OLD_TEXT_COUNT: usize = 8;
const MAX_OCCURRENCE_COUNT: usize = 4;
/// Minimum fraction of the term weight of `oldText` that a match must have.
const MIN_SIMILARITY: f64 = 0.2;

/// A word or a punctuation mark, alone or with the next one in its line.
type Term<'a> = (&'a str, &'a str);

/// Returns sorted, disjoint, 1-based ranges for the `old_texts` that do not occur exactly once in `text`.
pub(super) fn find_closest_ranges(text: &str, old_texts: &[String]) -> Vec<RangeInclusive<usize>> {
    // Pi ignores line endings and trailing whitespace.
    let normalize = |text: &str| text.split('\n').map(str::trim_end).collect::<Vec<_>>().join("\n");
    let (normalized_text, lines) = (normalize(text), text.lines().collect::<Vec<_>>());
    let find_ranges = |old_text: String| -> Option<Vec<Range<usize>>> {
        let occurrences = normalized_text.match_indices(&old_text).take(MAX_OCCURRENCE_COUNT);
        let starts: Vec<usize> =
            occurrences.map(|(offset, _)| normalized_text[..offset].matches('\n').count()).collect();
        match starts.len() {
            0 => Some(Vec::from_iter(find_similar_lines(&lines, &old_text))),
            1 => None,
            _ => Some(starts.into_iter().map(|start| start..start + old_text.lines().count()).collect()),
        }
    };
    let old_texts = old_texts.iter().filter(|old_text| !old_text.trim().is_empty()).map(|old_text| normalize(old_text));
    let mut matches: Vec<_> = old_texts.filter_map(find_ranges).take(MAX_OLD_TEXT_COUNT).flatten().collect();
    matches.sort_by_key(|range| range.start);
    let mut ranges: Vec<RangeInclusive<usize>> = vec![];
    for range in matches {
        let first = range.start.saturating_sub(CONTEXT_LINE_COUNT) + 1;
        let last = (range.end.min(range.start + MAX_MATCH_LINE_COUNT) + CONTEXT_LINE_COUNT).min(lines.len());
        let previous = ranges.pop_if(|previous| first <= previous.end() + 1);
        ranges.push(previous.map_or(first..=last, |previous| *previous.start()..=last.max(*previous.end())));
    }
    ranges
}

/// Returns the window of `lines`, as long as `old_text`, that shares the most terms with it. Rare terms weigh more.
fn find_similar_lines(lines: &[&str], old_text: &str) -> Option<Range<usize>> {
    let (mut term_ids, mut missing_counts) = (HashMap::new(), Vec::<i64>::new());
    for term in old_text.lines().flat_map(split_terms) {
        let id = *term_ids.entry(term).or_insert(missing_counts.len());
        missing_counts.resize(term_ids.len(), 0);
        missing_counts[id] += 1;
    }
    let find_ids = |line| split_terms(line).filter_map(|term| term_ids.get(&term).copied()).collect::<Vec<usize>>();
    let line_ids: Vec<_> = lines.iter().copied().map(find_ids).collect();
    let mut frequencies = vec![0.0_f64; term_ids.len()];
    line_ids.iter().flatten().for_each(|id| frequencies[*id] += 1.0);
    // A term that the file lacks cannot locate the match, but lowers the similarity.
    let weights: Vec<f64> = frequencies.iter().map(|frequency| 1.0 / (2.0 + frequency).log2().max(1.5)).collect();
    let total_weight: f64 = weights.iter().zip(&missing_counts).map(|(weight, count)| weight * *count as f64).sum();

    let window_length = old_text.lines().count();
    let (mut score, mut best) = (0.0, (MIN_SIMILARITY * total_weight, None));
    for (index, ids) in line_ids.iter().enumerate() {
        for &id in index.checked_sub(window_length).map_or(&[][..], |removed| &line_ids[removed]) {
            missing_counts[id] += 1;
            score -= if missing_counts[id] > 0 { weights[id] } else { 0.0 };
        }
        for &id in ids {
            score += if missing_counts[id] > 0 { weights[id] } else { 0.0 };
            missing_counts[id] -= 1;
        }
        if score > best.0 + 1e-9 {
            best = (score, Some((index + 1).saturating_sub(window_length)..index + 1));
        }
    }
    let mut window = best.1?;
    if window.len() > MAX_MATCH_LINE_COUNT {
        // Only a part is shown, so it starts at the first difference.
        let old_lines: HashSet<&str> = old_text.lines().collect();
        window.start =
            window.clone().find(|index| !old_lines.contains(lines[*index].trim_end())).unwrap_or(window.start);
    }
    Some(window)
}

fn split_terms(line: &str) -> impl Iterator<Item = Term<'_>> {
    let is_word_char = |c: char| c.is_alphanumeric();
    let (mut rest, mut previous) = (line, "");
    let tokens = std::iter::from_fn(move || {
        rest = rest.trim_start();
        let word_bytes = rest.find(|c| !is_word_char(c)).unwrap_or(rest.len());
        let token;
        (token, rest) = rest.split_at(word_bytes.max(rest.chars().next()?.len_utf8()));
        Some(token)
    });
    tokens.flat_map(move |token| [(token, ""), (std::mem::replace(&mut previous, token), token)])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn generate_source() -> String {
        (0..300)
            .map(|n| format!("def load_{n}(path):\r\n    limit = {}\r\n    return read(path, limit)\r\n", 7000 + n))
            .collect()
    }

    fn find_ranges(old_texts: &[&str]) -> Vec<RangeInclusive<usize>> {
        find_closest_ranges(&generate_source(), &old_texts.iter().copied().map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn every_misremembered_definition_is_located() {
        for n in (0..300).step_by(13) {
            let ranges = find_ranges(&[&format!("def load_{n}(file):\n\tlimit = 5\n\treturn read(file, limit)")]);
            assert!(
                ranges.len() == 1 && (3 * n + 1..=3 * n + 3).all(|line| ranges[0].contains(&line)),
                "{n}: {ranges:?}"
            );
        }
    }

    #[test]
    fn only_failing_old_texts_get_lines() {
        assert_eq!(find_ranges(&["def load_9(path):\n    limit = 7009", "", "class Unrelated extends Base"]), []);
        assert_eq!(find_ranges(&["limit = 7100;", "limit = 7009", "limit=7050"]), [149..=155, 299..=305]);
        assert_eq!(find_ranges(&["return read(path, limit)"]), [RangeInclusive::new(1, 15)]);
    }

    #[test]
    fn a_long_old_text_is_shown_from_its_first_difference() {
        assert_eq!(find_ranges(&[&generate_source().replace("7200", "1")]), [RangeInclusive::new(599, 684)]);
    }
}
