//! The state that all calls share.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};
use thresh_host::Call;

use crate::grant::ReservedRuns;
use crate::handle::RunHandle;
use crate::semaphore::Semaphore;
use crate::store::{RunRecord, RunStore};
use crate::warm_pool::WarmProcessPool;

#[derive(Default)]
pub struct Subagents {
    pub(crate) warm_pool: WarmProcessPool,
    pub(crate) semaphore: Semaphore,
    pub(crate) reserved_runs: ReservedRuns,
    /// Serializes dialogs, so that a key press intended for one dialog cannot answer the next.
    pub(crate) dialog_lock: Arc<Mutex<()>>,
    /// Serializes merges into the user's files.
    pub(crate) apply_lock: Mutex<()>,
    /// The runs of the active calls, and those whose final state could not be stored.
    handles: Mutex<HashMap<String, Arc<RunHandle>>>,
    /// Incremented when a run starts or ends.
    revision: Mutex<u32>,
    revision_changed: Condvar,
}

impl Subagents {
    /// Starts children for the tool calls that the model is streaming. Returns once all are acquired or terminated.
    pub fn prepare_children(&self, call: &Call) {
        self.warm_pool.prepare_children(call);
    }

    pub(crate) fn register_handles(&self, handles: &[Arc<RunHandle>]) {
        self.handles.lock().extend(handles.iter().map(|handle| (handle.id.clone(), Arc::clone(handle))));
        self.notify_change();
    }

    pub(crate) fn unregister_handles(&self, handles: &[Arc<RunHandle>]) {
        let is_listed = |handle: &Arc<RunHandle>| handles.iter().any(|other| Arc::ptr_eq(handle, other));
        self.handles.lock().retain(|_, handle| !is_listed(handle) || !handle.is_saved.load(Ordering::SeqCst));
        self.notify_change();
    }

    pub(crate) fn get_handle(&self, id: &str) -> Option<Arc<RunHandle>> {
        self.handles.lock().get(id).cloned()
    }

    pub(crate) fn load_record(&self, call: &Call, id: &str) -> Result<Option<RunRecord>> {
        match self.get_handle(id) {
            Some(handle) => Ok(Some(handle.record.lock().clone())),
            None => RunStore::open(call)?.load_record(id),
        }
    }

    pub(crate) fn notify_change(&self) {
        *self.revision.lock() += 1;
        self.revision_changed.notify_all();
    }

    /// Returns the revision once it differs from `known_revision`, or after `timeout`.
    pub(crate) fn wait_for_change(&self, known_revision: Option<u32>, timeout: Duration) -> u32 {
        let mut revision = self.revision.lock();
        if Some(*revision) == known_revision {
            self.revision_changed.wait_for(&mut revision, timeout);
        }
        *revision
    }
}
