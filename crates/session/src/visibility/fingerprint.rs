//! Identifies the file that an output shows from its content, where no path does.
//!
//! A feature is the hash of a line's letters and digits, so it is independent of whitespace and punctuation.

use std::collections::BTreeSet;
use std::iter::once;

use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::lines::{split_lines, split_prefix};

/// A fingerprint with more features keeps the lowest hashes, which is a uniform sample.
const MAX_FEATURE_COUNT: usize = 32_768;
/// The sample size of [`Fingerprint::encode`].
const ENCODED_FEATURE_COUNT: usize = 128;
/// A feature's weight is its length in bytes, up to this limit.
const MAX_WEIGHT: usize = 40;
const MIN_MATCHED_WEIGHT: usize = 24;
/// A partial match needs this many features of at least `MIN_DISTINCTIVE_WEIGHT`.
const MIN_DISTINCTIVE_COUNT: usize = 12;
const MIN_DISTINCTIVE_WEIGHT: usize = 12;
/// The minimum number of sampled features of a file that is required to exclude a match.
const MIN_SAMPLED_COUNT: usize = 3;
/// Leading lines with these prefixes are licence text or imports, which unrelated files share.
const HEADER_PREFIXES: [&str; 12] =
    ["//", "#", "--", ";", "%", "*", "import ", "from ", "use ", "using ", "package ", "<?"];
const BLOCK_COMMENTS: [(&str, &str); 4] = [("/*", "*/"), ("<!--", "-->"), ("\"\"\"", "\"\"\""), ("(*", "*)")];

/// The features of an output. The default value stands for an output of unknown content.
#[derive(Debug, Default, PartialEq)]
pub struct Fingerprint {
    /// Sorted.
    hashes: Vec<u32>,
    /// `hashes` contains every feature hash of the output up to `max_hash`.
    max_hash: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ContentMatch {
    /// The output has at least half of the file.
    Majority,
    /// The output has some distinctive lines of the file, or a search hit that names it.
    Partial,
    /// The file is too small, or the sample too sparse, for a decision.
    Inconclusive,
    Unrelated,
}

impl Fingerprint {
    pub fn from_output(text: &str) -> Self {
        let mut hashes = BTreeSet::new();
        let mut max_hash = u32::MAX;
        // `rg --heading` prints the path on a line of its own.
        let mut heading = "";
        for line in split_lines(text) {
            let prefix = split_prefix(line);
            let named_hit = prefix.and_then(|(path, rest)| {
                let path = if path.is_empty() { heading } else { path };
                compute_feature(rest, hash_file_name(path)).filter(|_| !path.is_empty())
            });
            heading = if prefix.is_none() && !line.contains(' ') && line.contains('.') { line } else { heading };
            let features = once(line).chain(prefix.map(|(_, rest)| rest)).flat_map(compute_features);
            for (hash, _) in features.chain(named_hit) {
                if hash <= max_hash && hashes.insert(hash) && hashes.len() > MAX_FEATURE_COUNT {
                    max_hash = hashes.pop_last().map_or(0, |evicted| evicted - 1);
                }
            }
        }
        Self { hashes: hashes.into_iter().collect(), max_hash }
    }

    /// Encodes a sample as groups of eight hex digits: `max_hash`, then the hashes.
    pub fn encode(&self) -> String {
        let max_hash = self.hashes.get(ENCODED_FEATURE_COUNT).map_or(self.max_hash, |omitted| omitted - 1);
        let sample = self.hashes.iter().take(ENCODED_FEATURE_COUNT);
        once(&max_hash).chain(sample).map(|hash| format!("{hash:08x}")).collect()
    }

    pub fn decode(encoded: &str) -> Option<Self> {
        let parse_group = |group| u32::from_str_radix(str::from_utf8(group).ok()?, 16).ok();
        let mut values = encoded.as_bytes().chunks(8).map(parse_group);
        Some(Self { max_hash: values.next()??, hashes: values.collect::<Option<_>>()? })
    }

    /// Returns false if the output certainly has none of the features in `hashes`.
    pub(super) fn may_contain_any(&self, hashes: &FxHashSet<u32>) -> bool {
        self.max_hash < u32::MAX || self.hashes.iter().any(|hash| hashes.contains(hash))
    }
}

/// The features of a file, indexed so that a comparison is linear in the size of the fingerprint.
pub(super) struct FileFeatures {
    weights: FxHashMap<u32, usize>,
    /// In hash order: each hash, and the total weight up to and including it.
    cumulative_weights: Vec<(u32, usize)>,
    /// The features that search hits in this file would have.
    named_hits: FxHashSet<u32>,
}

impl FileFeatures {
    /// `paths` are the current and former paths of the file.
    pub(super) fn new(text: &str, paths: &[String]) -> Self {
        let lines: Vec<&str> = split_lines(text).collect();
        let weights: FxHashMap<_, _> = skip_header(&lines).iter().copied().flat_map(compute_features).collect();
        let mut cumulative_weights: Vec<_> = weights.iter().map(|(hash, weight)| (*hash, *weight)).collect();
        cumulative_weights.sort_unstable();
        let mut total_weight = 0;
        for (_, weight) in &mut cumulative_weights {
            total_weight += *weight;
            *weight = total_weight;
        }
        let seeds: BTreeSet<u64> = paths.iter().map(|path| hash_file_name(path)).collect();
        let named_hits = seeds.iter().flat_map(|seed| lines.iter().filter_map(|line| compute_feature(line, *seed)));
        Self { weights, cumulative_weights, named_hits: named_hits.map(|(hash, _)| hash).collect() }
    }

    pub(super) fn compare(&self, output: &Fingerprint) -> ContentMatch {
        let sampled_count = self.cumulative_weights.partition_point(|(hash, _)| *hash <= output.max_hash);
        let sampled_weight = self.cumulative_weights[..sampled_count].last().map_or(0, |(_, weight)| *weight);
        let matched: Vec<usize> = output.hashes.iter().filter_map(|hash| self.weights.get(hash).copied()).collect();
        let matched_weight: usize = matched.iter().sum();
        let distinctive_count = matched.iter().filter(|weight| **weight >= MIN_DISTINCTIVE_WEIGHT).count();
        let is_sparse = output.max_hash < u32::MAX && sampled_count < MIN_SAMPLED_COUNT;
        if matched_weight >= MIN_MATCHED_WEIGHT && 2 * matched_weight >= sampled_weight {
            ContentMatch::Majority
        } else if distinctive_count >= MIN_DISTINCTIVE_COUNT
            || output.hashes.iter().any(|hash| self.named_hits.contains(hash))
        {
            ContentMatch::Partial
        } else if is_sparse || sampled_weight > 0 && matched_weight == sampled_weight {
            ContentMatch::Inconclusive
        } else {
            ContentMatch::Unrelated
        }
    }
}

/// Returns the hash and weight of each feature of `line`. A line with several JSON members has one feature per member,
/// so that minified and pretty-printed JSON match.
pub(super) fn compute_features(line: &str) -> impl Iterator<Item = (u32, usize)> {
    let is_compact_json = line.matches("\":").nth(1).is_some();
    line.split(move |c| is_compact_json && matches!(c, ',' | '{' | '[')).filter_map(|part| compute_feature(part, 0))
}

fn compute_feature(text: &str, seed: u64) -> Option<(u32, usize)> {
    let key: Vec<u8> = text.bytes().filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii()).collect();
    (!key.is_empty()).then(|| (xxh3_64_with_seed(&key, seed) as u32, key.len().min(MAX_WEIGHT)))
}

fn hash_file_name(path: &str) -> u64 {
    xxh3_64_with_seed(path.rsplit(['/', '\\']).next().unwrap_or(path).as_bytes(), 0)
}

/// Skips leading comments and imports, unless the file has nothing else.
fn skip_header<'a, 'b>(lines: &'a [&'b str]) -> &'a [&'b str] {
    let mut terminator = None;
    let is_body = |line: &&str| {
        let opened = || BLOCK_COMMENTS.iter().find_map(|(open, close)| Some((line.strip_prefix(open)?, *close)));
        let Some((rest, close)) = terminator.map(|close| (*line, close)).or_else(opened) else {
            return !HEADER_PREFIXES.iter().any(|prefix| line.starts_with(prefix));
        };
        terminator = Some(close).filter(|close| !rest.contains(close));
        false
    };
    &lines[lines.iter().position(is_body).unwrap_or(0)..]
}
