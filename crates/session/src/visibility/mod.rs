//! Which lines of a file the model has seen, and whether Thresh withheld any of the file.
//!
//! A [`CallLog`] holds a digest of every tool call of the session, on all branches. [`ExchangeStates`] says which of
//! them are in the request. [`CallLog::inspect_file`] combines both for the current content of one file.

mod authorship;
mod fingerprint;
mod lines;
mod request;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use fingerprint::Fingerprint;
use fingerprint::{ContentMatch, FileFeatures, compute_features};
use lines::LineCounts;
pub use lines::LineHashes;
pub use request::{ExchangeState, ExchangeStates, compute_exchange_states};

/// Maximum number of former paths that are followed for one file.
const MAX_ALIAS_COUNT: usize = 64;

#[derive(Default)]
pub struct CallLog {
    /// In the order of the session file.
    pub records: Vec<CallRecord>,
    /// Ids of the entries that a fold has edited.
    pub edited_ids: FxHashSet<String>,
}

#[derive(Default)]
pub struct CallRecord {
    /// The id of the result entry.
    pub entry_id: String,
    pub time_ms: i64,
    /// The text that the model wrote in the arguments.
    pub input: Observation,
    pub output: Observation,
    /// The parts of the result that each show lines of one known file.
    pub file_outputs: Vec<Observation>,
    /// Removed and added lines of an `edit` of `input.files`.
    pub edit: Option<(LineHashes, LineHashes)>,
    /// Source and destination of each rename or copy.
    pub moves: Vec<(PathBuf, PathBuf)>,
    /// True if a pivot abandoned the branch of this call.
    pub is_abandoned: bool,
}

/// A text that may show file content.
#[derive(Default)]
pub struct Observation {
    pub files: Vec<PathBuf>,
    pub coverage: Coverage,
    /// The lines that the model gets.
    pub lines: LineHashes,
    /// Covers the lines that an excerpt omits too. `None` if there is no text.
    pub fingerprint: Option<Arc<Fingerprint>>,
    pub is_excerpt: bool,
}

/// How the text of an [`Observation`] relates to its `files`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Coverage {
    /// The complete content of one file.
    WholeFile,
    /// Content of `files` and of no other file.
    ListedFiles,
    /// Some lines of any file. `files` were searched and may have no hit.
    SearchHits,
    /// Content of `files` and of files that could not be identified.
    UnidentifiedFiles,
    /// Content of `files`, and the output of arbitrary programs.
    #[default]
    Unknown,
}

/// Why the model lacks a part of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Omission {
    Excerpt,
    Fold,
    Pivot,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathIdentity {
    SameFile,
    OtherFile,
    Missing,
}

/// A file as it is now.
pub struct FileSnapshot<'a> {
    /// Canonical.
    pub path: &'a Path,
    pub text: &'a str,
    /// Unix time of the last write, rename or link.
    pub changed_ms: i64,
    /// Compares a path with this file, following links.
    pub identify_path: &'a dyn Fn(&Path) -> PathIdentity,
}

#[derive(Debug, PartialEq, Eq)]
pub struct FileVisibility {
    /// 1-based. Blank lines neither start nor split a range.
    pub unseen_ranges: Vec<RangeInclusive<usize>>,
    /// The newest omission that affects the file. `None` if there is none, or if no line is unseen.
    pub omission: Option<Omission>,
}

impl CallLog {
    /// Finds the lines of `file` that are neither in the request nor in `retained_text`, the content that is about to
    /// replace it.
    pub fn inspect_file(&self, states: &ExchangeStates, file: &FileSnapshot, retained_text: &str) -> FileVisibility {
        let mut matcher = PathMatcher::new(file, &self.records);
        let get_state = |record: &CallRecord| states.get(&record.entry_id).copied().unwrap_or_default();
        let mut known_lines = LineCounts::default();
        // Index of the record after which an omission counts by path alone.
        let mut last_whole_index = None;
        for (index, record) in self.records.iter().enumerate() {
            if record.moves.iter().any(|(_, destination)| file.path.starts_with(destination)) {
                last_whole_index = None;
            }
            for (observation, is_visible) in record.list_observations(get_state(record)) {
                if is_visible && !matcher.is_unrelated(observation, record.time_ms) {
                    known_lines.add(&observation.lines);
                    let is_whole = observation.coverage == Coverage::WholeFile && !observation.is_excerpt;
                    if is_whole && observation.files.iter().any(|path| matcher.is_same_file(path)) {
                        last_whole_index = Some(index);
                    }
                }
            }
            // An edit of part of a line shows the new line only to a model that has seen the old one.
            if let Some((removed, added)) = &record.edit
                && get_state(record).is_call_visible
                && matcher.is_named(&record.input)
            {
                known_lines.add(if known_lines.contains_all(removed) { added } else { &record.input.lines });
            }
        }
        known_lines.add(&LineHashes::from_content(retained_text));
        let (unseen_ranges, unseen_features) = find_unseen_lines(file.text, known_lines);
        if unseen_ranges.is_empty() {
            return FileVisibility { unseen_ranges, omission: None };
        }

        let paths: Vec<String> = matcher.aliases.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        let features = FileFeatures::new(file.text, &paths);
        let omission = self.records.iter().enumerate().rev().find_map(|(index, record)| {
            let state = get_state(record);
            record.list_observations(state).find_map(|(observation, is_visible)| {
                let omission = self.find_omission(record, state, observation, is_visible)?;
                let fingerprint = observation.fingerprint.as_deref()?;
                if matcher.is_unrelated(observation, record.time_ms) {
                    return None;
                }
                let is_recent = Some(index) > last_whole_index;
                let has_unseen_line = || fingerprint.may_contain_any(&unseen_features);
                let is_affected = match (matcher.is_named(observation), observation.coverage) {
                    (true, Coverage::SearchHits) => has_unseen_line(),
                    (true, _) => is_recent,
                    (false, coverage) => match features.compare(fingerprint) {
                        ContentMatch::Majority => is_recent || has_unseen_line(),
                        ContentMatch::Partial => has_unseen_line(),
                        ContentMatch::Inconclusive => is_recent && coverage == Coverage::UnidentifiedFiles,
                        ContentMatch::Unrelated => false,
                    },
                };
                is_affected.then_some(omission)
            })
        });
        FileVisibility { unseen_ranges, omission }
    }

    /// Compaction and `/tree` also remove text, but they are Pi's own and are not omissions.
    fn find_omission(
        &self,
        record: &CallRecord,
        state: ExchangeState,
        observation: &Observation,
        is_visible: bool,
    ) -> Option<Omission> {
        if observation.is_excerpt {
            Some(Omission::Excerpt)
        } else if is_visible {
            None
        } else if state.is_fold_pending || self.edited_ids.contains(&record.entry_id) {
            Some(Omission::Fold)
        } else {
            record.is_abandoned.then_some(Omission::Pivot)
        }
    }
}

impl CallRecord {
    /// Returns the observations, each with whether it is in the request. An edit has none.
    fn list_observations(&self, state: ExchangeState) -> impl Iterator<Item = (&Observation, bool)> {
        let observations = [(&self.input, state.is_call_visible), (&self.output, state.is_result_visible)];
        let file_outputs = self.file_outputs.iter().map(move |output| (output, state.is_result_visible));
        observations.into_iter().chain(file_outputs).filter(|_| self.edit.is_none())
    }
}

/// Relates the paths of observations to one file.
struct PathMatcher<'a> {
    file: &'a FileSnapshot<'a>,
    /// The file's path, and the paths that it was renamed or copied from.
    aliases: Vec<PathBuf>,
    identities: FxHashMap<PathBuf, PathIdentity>,
}

impl<'a> PathMatcher<'a> {
    fn new(file: &'a FileSnapshot<'a>, records: &[CallRecord]) -> Self {
        let mut aliases = vec![file.path.to_owned()];
        for (source, destination) in records.iter().flat_map(|record| &record.moves).rev() {
            let suffixes = aliases.iter().filter_map(|alias| alias.strip_prefix(destination).ok());
            let former_paths = suffixes.map(|suffix| source.components().chain(suffix.components()).collect());
            let new_aliases: Vec<PathBuf> = former_paths.filter(|path| !aliases.contains(path)).collect();
            aliases.extend(new_aliases);
            aliases.truncate(MAX_ALIAS_COUNT);
        }
        Self { file, aliases, identities: FxHashMap::default() }
    }

    fn identify_path(&mut self, path: &Path) -> PathIdentity {
        *self.identities.entry(path.to_owned()).or_insert_with(|| (self.file.identify_path)(path))
    }

    fn is_same_file(&mut self, path: &Path) -> bool {
        self.identify_path(path) == PathIdentity::SameFile
    }

    fn is_named(&mut self, observation: &Observation) -> bool {
        observation.files.iter().any(|path| self.aliases.contains(path) || self.is_same_file(path))
    }

    /// Returns true if `observation` shows only other files, and this file has not been renamed or copied from one of
    /// them since `time_ms`. Equal content is then a coincidence.
    fn is_unrelated(&mut self, observation: &Observation, time_ms: i64) -> bool {
        matches!(observation.coverage, Coverage::WholeFile | Coverage::ListedFiles)
            && self.file.changed_ms <= time_ms
            && !self.is_named(observation)
            && observation.files.iter().all(|path| self.identify_path(path) == PathIdentity::OtherFile)
    }
}

/// Returns the ranges of the lines of `text` that are not in `known_lines`, and the features of those lines.
fn find_unseen_lines(text: &str, mut known_lines: LineCounts) -> (Vec<RangeInclusive<usize>>, FxHashSet<u32>) {
    let mut ranges: Vec<RangeInclusive<usize>> = Vec::new();
    let mut features = FxHashSet::default();
    let mut is_previous_unseen = false;
    for (line_number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let is_unseen = !known_lines.take(line);
        if is_unseen {
            features.extend(lines::split_lines(line).flat_map(compute_features).map(|(hash, _)| hash));
            let start = ranges.pop_if(|_| is_previous_unseen).map_or(line_number, |range| *range.start());
            ranges.push(start..=line_number);
        }
        is_previous_unseen = is_unseen;
    }
    (ranges, features)
}
