//! Registers the runs of a request, starts their scheduler, and waits for them unless they are in the background.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use crossbeam_channel::{after, never, select_biased};
use thresh_host::agent_runtime::RunsEntry;
use thresh_host::{Call, ToolReply};
use thresh_os::CancellationToken;
use thresh_output::OutputStore;

use crate::grant::DelegationLimits;
use crate::handle::RunHandle;
use crate::history::HistoryWriter;
use crate::job::Job;
use crate::plan::plan_jobs;
use crate::reply::{build_background_reply, build_progress, build_result};
use crate::report::StepState;
use crate::request::{Mode, Request, resolve_cwd};
use crate::run::Outcome;
use crate::scheduler::Scheduler;
use crate::settings::SubagentsSettings;
use crate::state::Subagents;
use crate::store::{RunLock, RunRecord, RunStore, TurnRecord, VERSION};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

impl Subagents {
    /// Starts the runs of `request`. With `continued`, its only step is the next turn of that run.
    pub(crate) fn launch_runs(
        self: &Arc<Self>,
        call: &Call,
        request: Request,
        mut continued: Option<(RunRecord, RunLock)>,
    ) -> Result<ToolReply> {
        let (settings, session_cwd) = (call.read_settings::<SubagentsSettings>()?, &call.session.cwd);
        let mut directories = request.steps.iter().flat_map(|step| resolve_cwd(session_cwd, step.cwd.as_deref()));
        let has_other_directories = request.has_worktree || directories.any(|cwd| cwd != *session_cwd);
        let launcher = call.host.create_launcher(call, has_other_directories)?;
        let parent = launcher.describe_parent();
        let limits = DelegationLimits::new(&parent, &settings)?;
        let jobs = plan_jobs(call, self, &parent, &limits, &request)?;
        let conversation = request.inherits_conversation.then(|| call.host.read_conversation(call)).transpose()?;
        let outputs = call.open_output_store().ok().filter(OutputStore::can_expand).map(Arc::new);
        // A child ends with its answer, so its own runs cannot outlast its call.
        let can_detach = limits.depth == 0;
        let is_background = request.is_background && can_detach;
        let requires_storage = is_background || conversation.is_some() || continued.is_some();
        let (store, detached) = (RunStore::open(call), CancellationToken::new());
        let (mut handles, mut valid_jobs) = (Vec::<Arc<RunHandle>>::new(), Vec::new());
        for (step, job) in request.steps.iter().zip(jobs) {
            let (mut record, lock) = continued.take().unzip();
            let id = record.as_ref().map_or_else(|| RunStore::generate_id(store.as_ref().ok()), |run| run.id.clone());
            let state = StepState::new(id.clone(), step.clone());
            let shared_id = handles.first().filter(|_| request.mode == Mode::Chain).map(|first| &first.id);
            let mut record = record.take().unwrap_or_else(|| RunRecord {
                version: VERSION,
                id: id.clone(),
                agent: step.agent.clone(),
                task_summary: state.task_summary.clone(),
                cwd: job.as_ref().map_or(session_cwd, |job| &job.cwd).clone(),
                requested_model: step.model.clone(),
                scope: request.scope,
                worktree_id: request.has_worktree.then(|| shared_id.unwrap_or(&id).clone()),
                turns: Vec::new(),
            });
            record.turns.push(TurnRecord::default());
            let open_storage = || {
                let store = store.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))?;
                let lock = lock.map_or_else(|| store.try_lock(&id)?.context("the run is locked"), Ok)?;
                store.save_record(&record)?;
                if let Some(entries) = &conversation {
                    HistoryWriter::open(&store.get_history_path(&id), session_cwd.clone())?
                        .append_conversation(entries.clone())?;
                }
                anyhow::Ok((store.clone(), lock))
            };
            let storage = match open_storage() {
                Err(error) if requires_storage => return Err(error.context("cannot store the run")),
                storage => storage.ok(),
            };
            let handle = Arc::new(RunHandle::new(state, record, storage, outputs.clone(), detached.clone()));
            match job {
                Ok(job) => valid_jobs.push((Arc::clone(&handle), job)),
                Err(error) => handle.finish_turn(Some(Outcome::Failed(format!("{error:#}"))), false),
            }
            handles.push(handle);
        }
        // A chain with an invalid step cannot finish, so none of its steps starts.
        if request.mode == Mode::Chain && valid_jobs.len() < handles.len() {
            valid_jobs.drain(..).for_each(|(handle, _): (_, Job)| handle.finish_turn(None, false));
        }
        let is_background = is_background && !valid_jobs.is_empty();
        self.register_handles(&handles);
        if is_background {
            detached.cancel();
        }
        record_runs(call, &handles, is_background);
        let (state, call_ended) = (Arc::clone(self), CancellationToken::new());
        let scheduler_call = Call { id: None, cancellation: CancellationToken::new(), ..call.clone() };
        let guard = BatchGuard { state: Arc::clone(self), handles: handles.clone(), ended: call_ended.clone() };
        std::thread::Builder::new().spawn(move || {
            Scheduler::new(&scheduler_call, &state, &*launcher, &limits, &settings).run_jobs(request.mode, valid_jobs);
            drop(guard);
        })?;
        if !is_background {
            let detach_signal = if can_detach { detached.signal().clone() } else { never() };
            if wait_in_foreground(call, &handles, &call_ended, &detach_signal) {
                return Ok(build_result(outputs.as_deref(), request.mode, &handles));
            }
            record_runs(call, &handles, true);
        }
        Ok(build_background_reply(&handles, is_background))
    }
}

/// Ends the turns that the scheduler has left open, also if it panicked.
struct BatchGuard {
    state: Arc<Subagents>,
    handles: Vec<Arc<RunHandle>>,
    ended: CancellationToken,
}

impl Drop for BatchGuard {
    fn drop(&mut self) {
        let outcome = std::thread::panicking().then(|| Outcome::Failed("the engine panicked".into()));
        self.handles.iter().for_each(|handle| handle.finish_turn(outcome.clone(), false));
        self.state.unregister_handles(&self.handles);
        self.ended.cancel();
    }
}

fn record_runs(call: &Call, handles: &[Arc<RunHandle>], is_background: bool) {
    let ids = handles.iter().map(|handle| handle.id.clone()).collect();
    let keys = handles.iter().filter(|_| is_background).map(|handle| handle.record.lock().format_latest_key());
    call.host.record_runs(call, &RunsEntry { version: VERSION, ids, background_keys: keys.collect() });
}

/// Shows progress until the runs have ended. Returns false if they moved to the background first.
fn wait_in_foreground(
    call: &Call,
    handles: &[Arc<RunHandle>],
    call_ended: &CancellationToken,
    detach_signal: &crossbeam_channel::Receiver<()>,
) -> bool {
    let mut last_progress = None;
    loop {
        select_biased! {
            recv(detach_signal) -> _ => return false,
            recv(call_ended.signal()) -> _ => return true,
            recv(call.cancellation.signal()) -> _ => {
                // In reverse, so that no queued run takes the permit of a stopped one.
                handles.iter().rev().for_each(|handle| handle.stop_turn(false));
                let _ = call_ended.sleep(Duration::MAX);
                return true;
            }
            recv(after(PROGRESS_INTERVAL)) -> _ => {}
        }
        let progress = build_progress(handles);
        if last_progress.as_ref() != Some(&progress) {
            call.host.update_tool(call, progress.clone());
            last_progress = Some(progress);
        }
    }
}
