//! Caches the shell analysis of folded commands, because one plan renders the same lines for many candidate batches.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// An outline's command has at most 500 characters, so this bounds the cache to a few megabytes.
const MAX_CACHE_ENTRIES: usize = 4096;

static CACHE: Mutex<BTreeMap<String, CommandSummary>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub(crate) struct CommandSummary {
    pub text: String,
    pub masks_exit_status: bool,
}

pub(crate) fn summarize_command(command: &str) -> CommandSummary {
    let mut cache = CACHE.lock();
    if let Some(summary) = cache.get(command) {
        return summary.clone();
    }
    if cache.len() >= MAX_CACHE_ENTRIES {
        cache.clear();
    }
    let analysis = thresh_shell::analyze(command);
    let summary = CommandSummary { text: analysis.summary, masks_exit_status: analysis.masks_exit_status };
    cache.insert(command.to_owned(), summary.clone());
    summary
}
