//! The session's active branch. Entries are identified by their index on it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;

use crate::outline::{
    Anchor, BlockOutline, CallOutline, EntryOutline, EntryShape, PromptAuthor, ReplyOutline, ResultOutline,
};
use compact_str::CompactString;

use crate::activity::{Activity, CallActivity};
use crate::cache_observations::CacheObservations;
use crate::fold_history::FoldHistory;
use crate::fold_record::FoldState;
use crate::folded_block::FoldedBlock;
use crate::tokens::{estimate_block_tokens, estimate_call_tokens};

const SHORT_ID_CHARS: usize = 4;
/// Maximum number of folded-call lines that are repeated after a compaction summary.
const MAX_REPEATED_LINES: usize = 20;

#[derive(Default)]
pub struct Branch {
    pub cwd: PathBuf,
    /// Every entry, unless [`crate::cache::evict_hidden_entries`] has been called.
    pub entries: BTreeMap<usize, EntryOutline>,
    /// The id of the newest entry.
    pub leaf: Option<String>,
    pub history: FoldHistory,
    pub anchors: Vec<(usize, Anchor)>,
    pub summary: Summary,
    pub activity: Activity,
    /// Number of replies that did not fail. `last_reply` is the index of the newest one.
    pub reply_count: usize,
    pub last_reply: Option<usize>,
    pub last_failure: Option<usize>,
    pub last_compaction: Option<usize>,
    pub cache_observations: CacheObservations,
    /// Tokens of all tool calls and results before folding.
    pub tool_token_count: usize,
    /// True if an edit or compaction refers to an evicted entry.
    pub needs_full_reload: bool,
    entry_count: usize,
    /// Unix time of the newest entry.
    leaf_timestamp_ms: i64,
    index_by_id: HashMap<String, usize>,
    /// Keyed by result index.
    call_locations: BTreeMap<usize, CallLocation>,
    /// Never evicted, because short ids must stay unique.
    results_by_short_id: BTreeMap<CompactString, usize>,
    edits: BTreeMap<usize, Edit>,
    pending_fold: Option<PendingFold>,
    pinned_entry_ids: BTreeSet<String>,
}

/// A fold that is applied to one request. Its edits become entries only when that turn ends.
struct PendingFold {
    target_indices: BTreeSet<usize>,
    /// The targets whose content stays in the request.
    retained_indices: BTreeSet<usize>,
    /// Index of the last step that it folds. Later targets only receive text or lose thinking blocks.
    last_step_index: Option<usize>,
    has_reply: bool,
}

/// State of the last compaction.
#[derive(Default)]
pub struct Summary {
    /// Index of the first entry that the summary does not replace.
    pub first_kept_index: usize,
    pub char_count: usize,
    /// The last lines of folded calls that it replaced.
    pub replaced_calls: FoldedBlock,
}

/// The reply and block indices of a result's call, and the id of the folded pair.
struct CallLocation {
    reply: usize,
    block: usize,
    short_id: CompactString,
}

/// The latest edit of a message.
pub struct Edit {
    /// `None` if the message is omitted from requests.
    pub blocks: Option<Vec<BlockOutline>>,
    /// The folded calls that its first block lists.
    pub folded: Option<FoldedBlock>,
}

/// A tool call and its result before any edit.
#[derive(Clone, Copy)]
pub struct Exchange<'a> {
    /// Index of the result entry.
    pub index: usize,
    pub short_id: &'a str,
    pub call: &'a CallOutline,
    pub result: &'a ResultOutline,
}

impl Branch {
    pub fn push(&mut self, mut entry: EntryOutline) {
        let index = self.entry_count;
        match &mut entry.shape {
            EntryShape::Reply(reply) => {
                self.history.record_reply(reply, self.reply_count);
                self.pending_fold.take_if(|fold| std::mem::replace(&mut fold.has_reply, true) || reply.has_failed);
                if !reply.has_failed {
                    (self.reply_count, self.last_reply) = (self.reply_count + 1, Some(index));
                    self.cache_observations.record_reply(index, reply, self.leaf_timestamp_ms, entry.timestamp_ms);
                }
            }
            EntryShape::Result(result) => {
                if let Some(location) = self.locate_call(&entry.id, &result.call_id) {
                    self.results_by_short_id.insert(location.short_id.clone(), index);
                    self.call_locations.insert(index, location);
                    self.last_failure = result.is_error.then_some(index).or(self.last_failure);
                }
                self.anchors.extend(result.anchor.take().map(|anchor| (index, anchor)));
            }
            EntryShape::Edit { target, blocks, first_block_text } => match self.find_entry_index(target) {
                Some(target) => {
                    let folded = FoldedBlock::parse(first_block_text, |short_id| self.find_result_index(short_id))
                        .filter(|_| self.get_reply(target).is_none());
                    self.edits.insert(target, Edit { blocks: blocks.take(), folded });
                }
                None => self.needs_full_reload |= blocks.is_some(),
            },
            EntryShape::Anchor { anchor } => self.anchors.push((index, anchor.clone())),
            EntryShape::Fold { record } => {
                self.pending_fold = match &record.state {
                    FoldState::Attempted(metadata) => Some(PendingFold {
                        retained_indices: metadata
                            .retained_target_ids
                            .iter()
                            .filter_map(|id| self.find_entry_index(id))
                            .collect(),
                        target_indices: metadata.target_ids.iter().filter_map(|id| self.find_entry_index(id)).collect(),
                        last_step_index: metadata.last_entry_id.as_ref().and_then(|id| self.find_entry_index(id)),
                        has_reply: false,
                    }),
                    _ => None,
                };
                self.cache_observations.record_fold(&record.state);
                self.history.record_batch(index, record, self.reply_count);
            }
            EntryShape::Compaction { first_kept_id, char_count } => {
                let first_kept_index =
                    if *first_kept_id == entry.id { Some(index) } else { self.find_entry_index(first_kept_id) };
                self.needs_full_reload |= first_kept_index.is_none_or(|first| first < self.summary.first_kept_index);
                self.apply_compaction(first_kept_index.unwrap_or(index), *char_count);
                self.last_compaction = Some(index);
                self.cache_observations.record_compaction(index);
            }
            EntryShape::ConfigChange { change } => self.cache_observations.record_config_change(index, *change),
            EntryShape::Pin { target, is_pinned: true } => _ = self.pinned_entry_ids.insert(target.clone()),
            EntryShape::Pin { target, is_pinned: false } => _ = self.pinned_entry_ids.remove(target),
            EntryShape::CacheWarmed => self.cache_observations.record_refresh(entry.timestamp_ms),
            EntryShape::Prompt { author: PromptAuthor::User, .. } => self.activity.now.prompt_count += 1,
            EntryShape::Prompt { .. } | EntryShape::Other => {}
        }
        (self.entry_count, self.leaf) = (index + 1, Some(entry.id.clone()));
        self.leaf_timestamp_ms = entry.timestamp_ms;
        self.index_by_id.insert(entry.id.clone(), index);
        self.entries.insert(index, entry);
        self.activity.now.reply_count = self.reply_count;
        if let Some(exchange) = self.get_exchange(index) {
            let call = CallActivity::new(exchange.call, &self.cwd, self.activity.now);
            let is_complete = !exchange.result.is_error && !exchange.result.is_partial();
            self.tool_token_count += exchange.count_tokens();
            self.activity.record_call(index, call, is_complete);
        }
    }

    fn apply_compaction(&mut self, first_kept_index: usize, char_count: usize) {
        let mut replaced_calls = std::mem::take(&mut self.summary.replaced_calls);
        let replaced = self.edits.range(self.summary.first_kept_index.min(first_kept_index)..first_kept_index);
        replaced.filter_map(|(_, edit)| edit.folded.as_ref()).for_each(|folded| replaced_calls.merge(folded));
        let lines = replaced_calls.lines.into_iter().rev().take(MAX_REPEATED_LINES).collect();
        self.summary = Summary {
            first_kept_index,
            char_count,
            replaced_calls: FoldedBlock { lines, has_index_line: true, has_prose_line: false },
        };
    }

    /// Evicts all but `retained` and the entries that those or the fold history refer to.
    pub(crate) fn retain_entries(&mut self, mut retained: BTreeSet<usize>) {
        self.history.evict_old_batches();
        let callers: Vec<usize> =
            retained.iter().filter_map(|index| Some(self.call_locations.get(index)?.reply)).collect();
        retained.extend(callers.into_iter().chain(self.last_reply));
        retained.extend(self.history.iter_referenced_entry_ids().filter_map(|id| self.find_entry_index(id)));
        self.entries.retain(|index, _| retained.contains(index));
        self.activity.retain_calls(&retained);
        self.edits.retain(|index, _| retained.contains(index));
        self.call_locations.retain(|index, location| retained.contains(index) && retained.contains(&location.reply));
        self.index_by_id.retain(|_, index| retained.contains(index));
        self.index_by_id.shrink_to_fit();
    }

    fn locate_call(&self, entry_id: &str, call_id: &str) -> Option<CallLocation> {
        // Some providers reuse call ids, so only the last reply counts.
        let reply = self.last_reply?;
        let is_matching_call = |block: &BlockOutline| matches!(block, BlockOutline::Call(call) if call.id == call_id);
        let block = self.get_reply(reply)?.blocks.iter().position(is_matching_call)?;
        // The short id depends only on earlier entries, so it is stable across a compaction, a resume or a fork.
        let mut prefixes = (SHORT_ID_CHARS..entry_id.len()).filter_map(|length| entry_id.get(..length));
        let short_id = prefixes.find(|prefix| !self.results_by_short_id.contains_key(*prefix)).unwrap_or(entry_id);
        Some(CallLocation { reply, block, short_id: short_id.into() })
    }

    pub fn find_result_index(&self, short_id: &str) -> Option<usize> {
        self.results_by_short_id.get(short_id).copied()
    }

    pub fn find_entry_index(&self, id: &str) -> Option<usize> {
        self.index_by_id.get(id).copied()
    }

    pub fn get_entry_id(&self, index: usize) -> String {
        self.entries[&index].id.clone()
    }

    pub fn get_edit(&self, index: usize) -> Option<&Edit> {
        self.edits.get(&index)
    }

    pub fn get_reply(&self, index: usize) -> Option<&ReplyOutline> {
        match &self.entries[&index].shape {
            EntryShape::Reply(reply) => Some(reply),
            _ => None,
        }
    }

    pub fn get_exchange(&self, index: usize) -> Option<Exchange<'_>> {
        let CallLocation { reply, block, short_id } = self.call_locations.get(&index)?;
        match (&self.get_reply(*reply)?.blocks[*block], &self.entries[&index].shape) {
            (BlockOutline::Call(call), EntryShape::Result(result)) => Some(Exchange { index, short_id, call, result }),
            _ => None,
        }
    }

    pub fn iter_exchanges(&self, start_index: usize) -> impl DoubleEndedIterator<Item = Exchange<'_>> {
        self.call_locations.range(start_index..).filter_map(|(index, _)| self.get_exchange(*index))
    }

    /// Returns true if the result at `index` is omitted or replaced by a folded-call line.
    pub fn is_folded(&self, index: usize) -> bool {
        let lists_itself = |edit: &Edit| edit.folded.as_ref().is_some_and(|folded| folded.lines.contains_key(&index));
        self.get_edit(index).is_some_and(|edit| edit.blocks.is_none() || lists_itself(edit))
    }

    /// Returns true if the newest request tried a fold of entry `index`, which belongs to the turn at `reply_index`.
    pub fn is_fold_pending(&self, reply_index: usize, index: usize) -> bool {
        let fold = self.pending_fold.as_ref();
        fold.is_some_and(|fold| {
            Some(reply_index) <= fold.last_step_index
                && fold.target_indices.contains(&index)
                && !fold.retained_indices.contains(&index)
        })
    }

    pub fn is_orphaned(&self, result: usize) -> bool {
        self.call_locations
            .get(&result)
            .and_then(|location| self.get_edit(location.reply))
            .is_some_and(|edit| edit.blocks.is_none())
    }

    pub fn is_pinned(&self, index: usize) -> bool {
        self.pinned_entry_ids.contains(&self.entries[&index].id)
    }

    pub fn is_anchor(&self, index: usize) -> bool {
        self.anchors.binary_search_by_key(&index, |(index, _)| *index).is_ok()
    }
}

impl<'a> Exchange<'a> {
    pub fn count_tokens(self) -> usize {
        estimate_call_tokens(self.call) + self.count_result_tokens()
    }

    pub fn count_result_tokens(self) -> usize {
        self.result.blocks.iter().map(estimate_block_tokens).sum()
    }

    /// The call, followed by the nested calls of a script.
    pub fn iter_calls(self) -> impl Iterator<Item = &'a CallOutline> {
        [self.call].into_iter().chain(&self.result.nested)
    }

    /// Paths that the calls read or modified, each with `true` if modified.
    pub fn iter_files(self) -> impl Iterator<Item = (&'a str, bool)> {
        self.iter_calls().filter_map(|call| {
            let path = get_string_argument(call, "path")?;
            match call.tool.as_str() {
                "read" => Some((path, false)),
                "edit" | "write" => Some((path, true)),
                _ => None,
            }
        })
    }
}

pub fn get_string_argument<'a>(call: &'a CallOutline, name: &str) -> Option<&'a str> {
    call.args.get(name)?.as_str()
}
