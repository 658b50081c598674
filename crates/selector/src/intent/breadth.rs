//! Predicts whether an English intent requires the full text, with a linear classifier that `bench/curation/breadth.py`
//! fits.

use std::cmp::Ordering;

/// Sorted rows: a stem or a pair of stems, and its weight in tenths.
const ROWS: &str = include_str!("breadth.tsv");
const START: &str = "^";
const BIAS: &str = "=";
/// A stem that is not in the table is usually a name or jargon, which indicates a narrow intent.
const UNKNOWN_STEM_WEIGHT: f32 = -2.0;

/// Returns the log odds that an intent of `stems` requires the full text, or `None` if it is not English.
pub(crate) fn predict_log_odds(stems: &[String]) -> Option<f32> {
    let weights: Vec<Option<f32>> = stems.iter().map(|stem| find_weight(stem)).collect();
    if weights.iter().filter(|weight| weight.is_none()).count() * 5 >= stems.len() * 2 {
        return None;
    }
    let previous = [START].into_iter().chain(stems.iter().map(String::as_str));
    let pairs = previous.zip(stems).filter_map(|(previous, stem)| find_weight(&format!("{previous} {stem}")));
    let total: f32 = weights.iter().map(|weight| weight.unwrap_or(UNKNOWN_STEM_WEIGHT)).chain(pairs).sum();
    Some(find_weight(BIAS)? + total / (stems.len() as f32).sqrt())
}

/// Binary search directly in `ROWS`. Building a hash map would take 100 times as long as the lookups of one intent.
fn find_weight(key: &str) -> Option<f32> {
    let mut rows = ROWS;
    loop {
        let start = rows[..rows.len() / 2].rfind('\n').map_or(0, |offset| offset + 1);
        let (row, after) = rows[start..].split_once('\n')?;
        let (row_key, tenths) = row.trim_end().split_once('\t')?;
        match key.cmp(row_key) {
            Ordering::Less => rows = &rows[..start],
            Ordering::Equal => return Some(tenths.parse::<f32>().ok()? / 10.0),
            Ordering::Greater => rows = after,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lookup_finds_every_row_and_rejects_unknown_keys() {
        assert!(ROWS.is_ascii());
        for (key, tenths) in ROWS.lines().map(|row| row.split_once('\t').unwrap()) {
            assert_eq!(find_weight(key), Some(tenths.parse::<f32>().unwrap() / 10.0), "{key}");
        }
        assert!(["", "zzzzzz", "parse_"].iter().all(|key| find_weight(key).is_none()));
    }
}
