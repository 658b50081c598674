//! One turn of a run in this engine, from its registration to its only final state.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use crossbeam_channel::{Receiver, Sender, unbounded};
use parking_lot::Mutex;
use thresh_os::CancellationToken;
use thresh_output::OutputStore;

use crate::details::RunState;
use crate::report::{StepState, format_step};
use crate::run::Outcome;
use crate::store::{RunLock, RunRecord, RunStore};

/// Lock order: `step`, then `record`.
pub(crate) struct RunHandle {
    pub id: String,
    pub step: Mutex<StepState>,
    pub record: Mutex<RunRecord>,
    /// `None` if the run could not be stored.
    pub store: Option<RunStore>,
    pub outputs: Option<Arc<OutputStore>>,
    pub inbox: Inbox,
    pub stop_requested: CancellationToken,
    pub ended: CancellationToken,
    /// Shared by the runs of one tool call. Cancelled when they move to the background.
    pub detached: CancellationToken,
    /// False while the stored record is behind `record`.
    pub is_saved: AtomicBool,
    lock: Mutex<Option<RunLock>>,
}

/// The messages that wait for the child.
pub(crate) struct Inbox {
    sender: Mutex<Option<Sender<String>>>,
    pub receiver: Receiver<String>,
}

impl Inbox {
    /// Returns false if the turn no longer accepts messages.
    pub(crate) fn send_message(&self, text: &str) -> bool {
        self.sender.lock().as_ref().is_some_and(|sender| sender.send(text.into()).is_ok())
    }

    /// Returns false, and stays open, if a message is waiting.
    pub(crate) fn close_if_empty(&self) -> bool {
        let mut sender = self.sender.lock();
        sender.take_if(|_| self.receiver.is_empty());
        sender.is_none()
    }
}

impl RunHandle {
    pub(crate) fn new(
        step: StepState,
        record: RunRecord,
        storage: Option<(RunStore, RunLock)>,
        outputs: Option<Arc<OutputStore>>,
        detached: CancellationToken,
    ) -> Self {
        let ((sender, receiver), (store, lock)) = (unbounded(), storage.unzip());
        Self {
            id: record.id.clone(),
            step: Mutex::new(step),
            record: Mutex::new(record),
            store,
            outputs,
            inbox: Inbox { sender: Mutex::new(Some(sender)), receiver },
            stop_requested: CancellationToken::new(),
            ended: CancellationToken::new(),
            detached,
            is_saved: AtomicBool::new(false),
            lock: Mutex::new(lock),
        }
    }

    /// Marks the turn as running. Returns false if it has already ended.
    pub(crate) fn begin_turn(&self) -> bool {
        let mut step = self.step.lock();
        step.has_begun = !self.ended.is_cancelled();
        step.has_begun
    }

    /// Requests the end of the turn. Without `is_explicit`, as on Esc, a turn that has not begun is skipped.
    pub(crate) fn stop_turn(&self, is_explicit: bool) {
        let mut step = self.step.lock();
        if self.ended.is_cancelled() {
            return;
        }
        step.is_stopped |= is_explicit;
        self.stop_requested.cancel();
        if !step.has_begun {
            self.finish_step(&mut step, is_explicit.then(|| Outcome::Failed("the run had not started".into())), false);
        }
    }

    /// Sets the final state, unless there is one. `outcome` is `None` for a skipped step.
    pub(crate) fn finish_turn(&self, outcome: Option<Outcome>, is_consumed: bool) {
        self.finish_step(&mut self.step.lock(), outcome, is_consumed);
    }

    fn finish_step(&self, step: &mut StepState, outcome: Option<Outcome>, is_consumed: bool) {
        if self.ended.is_cancelled() {
            return;
        }
        self.inbox.sender.lock().take();
        step.unread_message_count += self.inbox.receiver.len();
        let is_silent = is_consumed || outcome.is_none();
        if let Some(outcome) = outcome {
            step.set_outcome(outcome);
        }
        let text = format_step(self.outputs.as_deref(), step);
        let _ = self.update_record(step, RunState::Skipped, text, is_silent);
        self.lock.lock().take();
        self.ended.cancel();
    }

    /// Stores the usage and the activity so far, which is all that remains if the engine dies.
    pub(crate) fn save_checkpoint(&self) -> Result<()> {
        let step = self.step.lock();
        self.update_record(&step, RunState::Waiting, step.format_checkpoint(), false)
    }

    fn update_record(&self, step: &StepState, unstarted_state: RunState, text: String, is_silent: bool) -> Result<()> {
        let (view, mut record) = (step.build_view(unstarted_state), self.record.lock());
        let turn = record.latest_turn_mut();
        (turn.state, turn.statistics, turn.text, turn.is_silent) = (view.state, view.statistics, text, is_silent);
        (turn.preview_lines, turn.diff_id) = (view.lines, step.changes.diff_id.clone());
        if let Some((_, run)) = &step.started {
            let run = run.lock();
            (turn.provider, turn.model) = (run.job.model.provider.clone(), run.job.model.id.clone());
            (turn.usage, turn.savings) = (run.total_usage(), run.compute_savings(step.has_answer()));
        }
        let result = self.store.as_ref().map_or(Ok(()), |store| store.save_record(&record));
        self.is_saved.store(self.store.is_some() && result.is_ok(), Ordering::SeqCst);
        result
    }
}
