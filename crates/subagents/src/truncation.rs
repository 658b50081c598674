//! Truncates a long answer to its head and its tail, which usually contains the conclusion.

use thresh_output::{Origin, OutputStore, truncate_to_tokens};

/// The granularity at which the start of the tail is chosen.
const CHUNK_TOKENS: usize = 50;

/// Returns about `max_tokens` of `text`, with a marker for the omitted range. Returns all of `text` if it cannot be saved.
pub(crate) fn truncate_middle(text: &str, max_tokens: usize, store: &OutputStore) -> String {
    let Some((head, tail)) = split_ends(text, max_tokens) else { return text.into() };
    let Ok(id) = store.save(text.as_bytes(), Origin::File) else { return text.into() };
    let first_line = head.matches('\n').count() + 1;
    let before_tail = &text[..text.len() - tail.len()];
    let (last_line, line_count) = (before_tail.lines().count(), text.lines().count());
    let byte_offset = head.rsplit('\n').next().unwrap_or_default().len();
    let start = if byte_offset == 0 { first_line.to_string() } else { format!("{first_line}:{byte_offset}") };
    let extent = if byte_offset == 0 && before_tail.ends_with('\n') { "" } else { "part of " };
    format!(
        "{}\n[{extent}lines {first_line}-{last_line} of {line_count} omitted; expand lines=\"{start}-{last_line}\" id={id}]\n{tail}",
        head.strip_suffix('\n').unwrap_or(head)
    )
}

/// Returns the head and the tail to keep, or `None` if `text` fits in `max_tokens`.
fn split_ends(text: &str, max_tokens: usize) -> Option<(&str, &str)> {
    let is_within_limit = |part: &str, token_limit| truncate_to_tokens(part, token_limit).len() == part.len();
    if is_within_limit(text, max_tokens) {
        return None;
    }
    let head = truncate_to_tokens(text, max_tokens / 2);
    let mut suffixes = Vec::new();
    let mut suffix = &text[head.len()..];
    while !suffix.is_empty() {
        suffixes.push(suffix);
        suffix = &suffix[truncate_to_tokens(suffix, CHUNK_TOKENS).len()..];
    }
    let index =
        suffixes.partition_point(|suffix| !is_within_limit(suffix, max_tokens / 2)).min(suffixes.len().checked_sub(1)?);
    (index > 0).then(|| (head, suffixes[index]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn both_ends_are_kept_within_the_budget(unit in "[a-zé語 ]{1,30}\n?", count in 1..3000usize) {
            let text = format!("START {}VERDICT", unit.repeat(count));
            match split_ends(&text, 1000) {
                Some((head, tail)) => {
                    prop_assert!(head.starts_with("START") && text.starts_with(head) && text.ends_with(tail));
                    prop_assert!(!tail.is_empty() && head.len() + tail.len() < text.len().min(10_000));
                }
                None => prop_assert!(text.len() < 10_000),
            }
        }
    }
}
