//! Exact line matching. Lines are compared by text, not by number, so a match survives edits elsewhere in the file.

use std::iter::once;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

/// A line above Pi's size limit arrives in fragments. A shorter text is never taken for a leading fragment.
const MIN_FRAGMENT_BYTES: usize = 1024;

/// The hashed lines of one text.
#[derive(Debug, Default)]
pub struct LineHashes {
    hashes: Vec<u64>,
    /// For each long line: the hash of its first [`MIN_FRAGMENT_BYTES`], and its length.
    fragments: Vec<(u64, usize)>,
}

impl LineHashes {
    /// Hashes the lines of file content.
    pub fn from_content(text: &str) -> Self {
        Self::from_lines(split_lines(text))
    }

    /// Hashes the lines of a command's output, with and without line-number, grep and diff prefixes.
    pub fn from_output(text: &str) -> Self {
        Self::from_lines(
            split_lines(text).flat_map(|line| {
                once(line).chain(split_prefix(line).map(|(_, rest)| rest)).chain(line.strip_prefix('+'))
            }),
        )
    }

    fn from_lines<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut result = Self::default();
        for line in lines.map(trim_line).filter(|line| !line.is_empty()) {
            result.hashes.push(xxh3_64(line.as_bytes()));
            result.fragments.extend(hash_head(line).map(|head| (head, line.len())));
        }
        result.hashes.shrink_to_fit();
        result
    }
}

/// A multiset of lines: a line that was shown once accounts for one occurrence in a file.
#[derive(Default)]
pub(super) struct LineCounts {
    counts: FxHashMap<u64, usize>,
    fragment_lengths: FxHashMap<u64, Vec<usize>>,
}

impl LineCounts {
    pub(super) fn add(&mut self, lines: &LineHashes) {
        lines.hashes.iter().for_each(|hash| *self.counts.entry(*hash).or_default() += 1);
        lines.fragments.iter().for_each(|(head, length)| self.fragment_lengths.entry(*head).or_default().push(*length));
    }

    pub(super) fn contains_all(&self, lines: &LineHashes) -> bool {
        lines.hashes.iter().all(|hash| self.counts.contains_key(hash))
    }

    /// Removes one occurrence of each CR-separated part of `line`. Returns false if a part has none left.
    pub(super) fn take(&mut self, line: &str) -> bool {
        split_lines(line).all(|part| match self.counts.get_mut(&xxh3_64(part.as_bytes())) {
            Some(0) => false,
            Some(count) => {
                *count -= 1;
                true
            }
            None => self.contains_as_fragments(part),
        })
    }

    fn contains_as_fragments(&self, mut line: &str) -> bool {
        let contains = |text: &str| self.counts.contains_key(&xxh3_64(text.as_bytes()));
        while !contains(line) {
            let lengths = hash_head(line).and_then(|head| self.fragment_lengths.get(&head)).into_iter().flatten();
            let Some(length) = lengths.filter(|length| line.get(..**length).is_some_and(contains)).max() else {
                return false;
            };
            line = trim_line(&line[*length..]);
        }
        true
    }
}

/// Splits `text` at LF and CR into trimmed, non-blank lines.
pub(super) fn split_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).map(trim_line).filter(|line| !line.is_empty())
}

fn trim_line(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}

fn hash_head(line: &str) -> Option<u64> {
    line.as_bytes().get(..MIN_FRAGMENT_BYTES).map(xxh3_64)
}

/// Splits off a prefix such as `12<TAB>`, `12:`, `path:12:`, `path-12-` or `path:`. Returns its path, which may be
/// empty, and the rest of `line`.
pub(super) fn split_prefix(line: &str) -> Option<(&str, &str)> {
    let strip_number = |text, separators: &[char]| {
        let rest = str::trim_start_matches(text, |c: char| c.is_ascii_digit());
        rest.strip_prefix(separators).filter(|_| rest.len() < text.len())
    };
    if let Some(rest) = strip_number(line, &['\t', ':', '-', ' ']) {
        return Some(("", rest));
    }
    let split_at_number = |separator: char, text_end: usize| {
        let mut offsets = line[..text_end].match_indices(separator);
        offsets.find_map(|(offset, _)| Some((&line[..offset], strip_number(&line[offset + 1..], &[separator])?)))
    };
    let colon_offset = line.find(':');
    split_at_number(':', colon_offset.map_or(0, |offset| offset + 1))
        .or_else(|| split_at_number('-', colon_offset.unwrap_or(line.len())))
        .or_else(|| line.split_once(':').filter(|(path, _)| path.contains(['.', '/'])))
}
