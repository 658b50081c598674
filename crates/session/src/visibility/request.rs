//! Which calls and results were in the request that produced the newest reply.

use rustc_hash::FxHashMap;

use crate::branch::Branch;
use crate::projection::Projection;

/// The state of one call and its result. The default value is that of an entry outside the projection.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ExchangeState {
    pub is_call_visible: bool,
    pub is_result_visible: bool,
    /// True if the request tries a fold of the result that is not committed yet.
    pub is_fold_pending: bool,
}

/// Keyed by the id of the result entry.
pub type ExchangeStates = FxHashMap<String, ExchangeState>;

pub fn compute_exchange_states(branch: &Branch) -> ExchangeStates {
    let mut states = ExchangeStates::default();
    for turn in Projection::new(branch).turns() {
        let is_pending = |index| branch.is_fold_pending(turn.reply.index, index);
        // The results of the newest reply have not been sent to the model.
        let is_sent = Some(turn.reply.index) != branch.last_reply;
        for result in &turn.results {
            let is_fold_pending = is_pending(result.index);
            let state = ExchangeState {
                is_call_visible: !is_pending(turn.reply.index),
                is_result_visible: is_sent && !is_fold_pending && !branch.is_folded(result.index),
                is_fold_pending,
            };
            states.insert(branch.get_entry_id(result.index), state);
        }
    }
    states
}
