//! When each file was last read or modified, from which the fold policy predicts whether a call is used again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use thresh_shell::OutputKind;

use crate::outline::CallOutline;

/// Maximum number of files that are recorded for one call.
const MAX_FILES_PER_CALL: usize = 8;

/// A position on the branch, as the numbers of replies and user prompts up to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogicalTime {
    pub reply_count: usize,
    pub prompt_count: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccessKind {
    /// A `read`, or a command that prints files.
    Read,
    Edit,
    Write,
    /// Search hits or a diff.
    Search,
    Other,
}

#[derive(Debug, Clone)]
pub struct CallActivity {
    pub time: LogicalTime,
    pub kind: AccessKind,
    /// True if the call requested or wrote a whole file.
    pub is_whole_file: bool,
    pub paths: Vec<PathBuf>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct FileActivity {
    pub last_access: LogicalTime,
    /// The last call that showed all of the file.
    pub last_snapshot: LogicalTime,
    pub is_modified: bool,
}

#[derive(Default)]
pub struct Activity {
    pub now: LogicalTime,
    /// The last `edit` or `write` of any file.
    pub last_modification: LogicalTime,
    /// Keyed by result index.
    calls: BTreeMap<usize, CallActivity>,
    files: FxHashMap<PathBuf, FileActivity>,
}

impl Activity {
    /// Records `call`. `is_complete` is false if its result is an error, an excerpt or truncated.
    pub(crate) fn record_call(&mut self, index: usize, call: CallActivity, is_complete: bool) {
        let is_modification = matches!(call.kind, AccessKind::Edit | AccessKind::Write);
        for path in &call.paths {
            let file = self.files.entry(path.clone()).or_default();
            file.last_access = call.time;
            file.is_modified |= is_modification;
            if call.is_whole_file && is_complete {
                file.last_snapshot = call.time;
            }
        }
        if is_modification {
            self.last_modification = call.time;
        }
        self.calls.insert(index, call);
    }

    /// Evicts the calls outside `retained`.
    pub(crate) fn retain_calls(&mut self, retained: &BTreeSet<usize>) {
        self.calls.retain(|index, _| retained.contains(index));
    }

    pub fn get_call(&self, result_index: usize) -> Option<&CallActivity> {
        self.calls.get(&result_index)
    }

    /// Returns the most recently accessed file of `call`.
    pub fn find_newest_file(&self, call: &CallActivity) -> Option<FileActivity> {
        call.paths.iter().filter_map(|path| self.files.get(path)).max_by_key(|file| file.last_access).copied()
    }
}

impl CallActivity {
    pub(crate) fn new(call: &CallOutline, cwd: &Path, time: LogicalTime) -> Self {
        let get_string = |name| call.args.get(name)?.as_str();
        let list_path = || get_string("path").map(|path| cwd.join(path)).into_iter().collect();
        let has_argument = |name| call.args.get(name).is_some_and(|value| !value.is_null());
        let (kind, is_whole_file, paths) = match (call.tool.as_str(), get_string("command")) {
            ("read", _) => (AccessKind::Read, !has_argument("offset") && !has_argument("limit"), list_path()),
            ("edit", _) => (AccessKind::Edit, false, list_path()),
            ("write", _) => (AccessKind::Write, true, list_path()),
            ("grep", _) => (AccessKind::Search, false, vec![]),
            ("bash", Some(command)) => classify_command(command, cwd),
            _ => (AccessKind::Other, false, vec![]),
        };
        Self { time, kind, is_whole_file, paths }
    }
}

fn classify_command(command: &str, cwd: &Path) -> (AccessKind, bool, Vec<PathBuf>) {
    let analysis = thresh_shell::analyze(command);
    match analysis.output_kind {
        OutputKind::File(_) | OutputKind::Mixed if !analysis.source_files.is_empty() => {
            let paths = analysis.source_files.iter().take(MAX_FILES_PER_CALL).map(|file| file.to_path(cwd));
            (AccessKind::Read, analysis.is_verbatim, paths.collect())
        }
        OutputKind::SearchHits | OutputKind::Diff => (AccessKind::Search, false, vec![]),
        _ => (AccessKind::Other, false, vec![]),
    }
}
