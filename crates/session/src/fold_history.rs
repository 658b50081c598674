//! The fold batches that were applied on a branch, and those that a provider rejected.

use std::collections::BTreeSet;

use crate::fold_record::{FoldFailureAction, FoldMetadata, FoldRecord, FoldState, RequestFailure};
use crate::outline::ReplyOutline;

const RECORD_VERSION: u32 = 1;
/// Number of replies before a rejected batch is retried. It doubles with each rejection.
const BACKOFF_REPLY_COUNT: usize = 20;

#[derive(Default)]
pub struct FoldHistory {
    pub batches: Vec<RecordedBatch>,
    /// The batch that the current request tries.
    pending: Option<RecordedBatch>,
    /// True if `pending` follows an attempt that got no reply.
    is_retry: bool,
    rejections: Vec<Rejection>,
    /// Models whose provider discarded reasoning items after a change of the request prefix.
    reasoning_bound_models: BTreeSet<String>,
}

pub struct RecordedBatch {
    /// Index of its `attempted_record` entry.
    pub index: usize,
    pub metadata: FoldMetadata,
    /// False if Pi exited, or the branch changed, between the reply and the end of its turn.
    pub is_committed: bool,
}

struct Rejection {
    model: String,
    is_thinking_error: bool,
    prior_reply_count: usize,
}

impl FoldHistory {
    pub fn record_batch(&mut self, index: usize, record: &mut FoldRecord, prior_reply_count: usize) {
        match &mut record.state {
            FoldState::Attempted(metadata) => {
                let metadata =
                    FoldMetadata { target_ids: vec![], retained_target_ids: vec![], ..std::mem::take(metadata) };
                self.is_retry = self.pending.replace(RecordedBatch { index, metadata, is_committed: false }).is_some();
            }
            FoldState::Committed => {
                self.batches.extend(self.pending.take());
                self.batches.last_mut().into_iter().for_each(|batch| batch.is_committed = true);
            }
            FoldState::Rejected { model, is_thinking_error } => {
                self.pending = None;
                self.rejections.push(Rejection {
                    model: model.clone(),
                    is_thinking_error: *is_thinking_error,
                    prior_reply_count,
                });
            }
        }
    }

    pub fn record_reply(&mut self, reply: &ReplyOutline, prior_reply_count: usize) {
        if reply.has_dropped_reasoning {
            self.reasoning_bound_models.insert(reply.model.clone());
        }
        if reply.has_failed {
            // The request also failed without the batch, so the batch was not the cause.
            self.rejections.pop_if(|rejection| rejection.prior_reply_count == prior_reply_count);
        } else {
            self.batches.extend(self.pending.take());
        }
    }

    /// Decides what to do with the pending batch after `failure`. Providers report a rejection in many forms, some as
    /// a server error, so only a transient error is retried, and only once.
    pub fn decide_failure_action(&self, model: String, failure: &RequestFailure) -> FoldFailureAction {
        let error = match &failure.error {
            None if failure.has_partial_reply => return FoldFailureAction::Commit,
            None => return FoldFailureAction::Discard,
            Some(_) if failure.is_overflow => return FoldFailureAction::Commit,
            Some(error) => error.to_lowercase(),
        };
        let is_thinking_error =
            error.contains("thinking") && (error.contains("signature") || error.contains("conversation"));
        // Pi classifies a gateway's "400 Provider returned error" as transient.
        let is_bad_request = error.starts_with("400");
        match is_thinking_error || is_bad_request || !failure.is_retryable || self.is_retry {
            true => {
                FoldFailureAction::Rollback { record: create_record(FoldState::Rejected { model, is_thinking_error }) }
            }
            false => FoldFailureAction::Discard,
        }
    }

    pub fn find_last_committed(&self) -> Option<&RecordedBatch> {
        self.batches.iter().rfind(|batch| batch.is_committed)
    }

    /// Evicts the batches before the last committed one.
    pub fn evict_old_batches(&mut self) {
        self.batches.drain(..self.batches.iter().rposition(|batch| batch.is_committed).unwrap_or(0));
    }

    /// Ids of the entries at which the batches end.
    pub fn iter_referenced_entry_ids(&self) -> impl Iterator<Item = &String> {
        let metadata = self.batches.iter().chain(&self.pending).map(|batch| &batch.metadata);
        metadata.flat_map(|metadata| {
            metadata.breakpoints.iter().map(|breakpoint| &breakpoint.entry).chain(&metadata.last_entry_id)
        })
    }

    /// Returns true if `model` rejected a batch because its thinking is bound to the request prefix.
    pub fn has_thinking_rejection(&self, model: &str) -> bool {
        self.rejections.iter().any(|rejection| rejection.model == model && rejection.is_thinking_error)
    }

    pub fn has_dropped_reasoning(&self, model: &str) -> bool {
        self.reasoning_bound_models.contains(model)
    }

    pub fn is_backing_off(&self, model: &str, reply_count: usize) -> bool {
        let rejections: Vec<_> = self.rejections.iter().filter(|rejection| rejection.model == model).collect();
        match rejections[..] {
            [] => false,
            // Later batches remove the bound thinking, so only the request that undoes this batch is skipped.
            [only] if only.is_thinking_error => reply_count == only.prior_reply_count,
            [.., last] => reply_count - last.prior_reply_count < BACKOFF_REPLY_COUNT << (rejections.len() - 1).min(16),
        }
    }
}

pub fn create_record(state: FoldState) -> FoldRecord {
    FoldRecord { version: RECORD_VERSION, state }
}
