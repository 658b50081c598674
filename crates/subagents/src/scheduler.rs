//! Runs the jobs of one tool call, in parallel or in sequence.

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::thread::scope;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use thresh_host::Call;
use thresh_host::agent_runtime::{AgentLauncher, ChildAgent};
use thresh_os::CancellationToken;

use crate::grant::DelegationLimits;
use crate::handle::RunHandle;
use crate::history::HistoryWriter;
use crate::job::Job;
use crate::request::{Mode, substitute_previous};
use crate::run::{Outcome, Run};
use crate::semaphore::Permit;
use crate::settings::SubagentsSettings;
use crate::state::Subagents;
use crate::supervisor::Supervisor;
use crate::warm_pool::ChildFactory;
use crate::workspace::Workspace;

/// Delays the start of the next step's child, which would compete for CPU with the current step's first request.
const PRESTART_DELAY: Duration = Duration::from_millis(200);
/// A chain that repeats `{previous}` could otherwise multiply its text at every step.
const MAX_TASK_BYTES: usize = 16 << 20;

pub(crate) struct Scheduler<'a> {
    call: &'a Call,
    state: &'a Subagents,
    factory: ChildFactory<'a>,
    settings: &'a SubagentsSettings,
    is_top_level: bool,
}

/// Also cancels during a panic, when the scope would otherwise wait for its threads indefinitely.
struct CancelOnDrop(CancellationToken);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl<'a> Scheduler<'a> {
    pub(crate) fn new(
        call: &'a Call,
        state: &'a Subagents,
        launcher: &'a dyn AgentLauncher,
        limits: &DelegationLimits,
        settings: &'a SubagentsSettings,
    ) -> Self {
        let factory = ChildFactory::new(launcher, &call.session.cwd, limits, settings);
        Self { call, state, factory, settings, is_top_level: limits.depth == 0 }
    }

    pub(crate) fn run_jobs(&self, mode: Mode, jobs: Vec<(Arc<RunHandle>, Job)>) {
        match mode {
            Mode::Single | Mode::Parallel => self.run_parallel(&jobs),
            Mode::Chain => self.run_sequential(&jobs),
        }
        let was_stopped = jobs.iter().any(|(handle, _)| handle.stop_requested.is_cancelled());
        if self.is_top_level && !was_stopped && jobs.iter().any(|(handle, _)| handle.step.lock().has_answer()) {
            let idle_timeout = Duration::from_secs(self.settings.keep_warm_seconds.into());
            self.state.warm_pool.start_standby_child(&self.factory, idle_timeout);
        }
    }

    fn acquire_permit(&self, handle: &RunHandle) -> Option<Permit<'_>> {
        self.state.semaphore.acquire_permit(self.settings.concurrency.get(), &handle.stop_requested).ok()
    }

    fn run_parallel(&self, jobs: &[(Arc<RunHandle>, Job)]) {
        scope(|scope| {
            for (handle, job) in jobs {
                let Some(permit) = self.acquire_permit(handle).filter(|_| handle.begin_turn()) else { continue };
                let child = self.acquire_shared_child(handle, job);
                scope.spawn(move || {
                    let task = handle.step.lock().step.task.clone();
                    let (outcome, child) = self.run_job(handle, job.clone(), task, child);
                    handle.finish_turn(Some(outcome), false);
                    self.state.notify_change();
                    if let Some(child) = child {
                        child.shut_down();
                    }
                    drop(permit);
                });
            }
        });
    }

    fn run_sequential(&self, jobs: &[(Arc<RunHandle>, Job)]) {
        let Some(_permit) = jobs.first().and_then(|(handle, _)| self.acquire_permit(handle)) else { return };
        scope(|scope| {
            let (mut previous_answer, mut prestarted_child) = (String::new(), None);
            for (index, (handle, job)) in jobs.iter().enumerate().take_while(|(_, (handle, _))| handle.begin_turn()) {
                let child = prestarted_child.take().or_else(|| self.acquire_shared_child(handle, job));
                let step_ended = CancelOnDrop(CancellationToken::new());
                let cancellation = step_ended.0.clone();
                // The current step may still have to prepare a different `cwd`, so no child starts there early.
                let next = jobs.get(index + 1).filter(|(_, next)| next.cwd == job.cwd).map(|(handle, next)| {
                    let start_child = move |()| self.acquire_shared_child(handle, next);
                    scope.spawn(move || cancellation.sleep(PRESTART_DELAY).ok().and_then(start_child))
                });
                let task = substitute_previous(&handle.step.lock().step.task, &previous_answer);
                let (outcome, child) = self.run_job(handle, job.clone(), task, child);
                drop(step_ended);
                prestarted_child = next.and_then(|next| next.join().ok()?);
                scope.spawn(|| child.map(ChildAgent::shut_down));
                let has_next_step = jobs.get(index + 1).is_some_and(|(next, _)| !next.ended.is_cancelled());
                let answer = match &outcome {
                    Outcome::Answered(answer) if has_next_step && !handle.stop_requested.is_cancelled() => {
                        Some(answer.clone())
                    }
                    _ => None,
                };
                handle.finish_turn(Some(outcome), answer.is_some());
                let Some(answer) = answer else { break };
                let footer = handle.step.lock().format_omission_footer();
                previous_answer = footer.map_or_else(|| answer.clone(), |footer| format!("{answer}\n{footer}"));
            }
        });
    }

    /// Returns `None` for a run in a worktree, whose directory may not exist yet.
    fn acquire_shared_child(&self, handle: &RunHandle, job: &Job) -> Option<Result<ChildAgent>> {
        let has_worktree = handle.record.lock().worktree_id.is_some();
        (!has_worktree).then(|| self.state.warm_pool.acquire_child(&self.factory, &job.cwd))
    }

    fn run_job(
        &self,
        handle: &RunHandle,
        job: Job,
        task: String,
        child: Option<Result<ChildAgent>>,
    ) -> (Outcome, Option<ChildAgent>) {
        self.try_run_job(handle, job, task, child).unwrap_or_else(|error| (Outcome::Failed(format!("{error:#}")), None))
    }

    fn try_run_job(
        &self,
        handle: &RunHandle,
        mut job: Job,
        task: String,
        child: Option<Result<ChildAgent>>,
    ) -> Result<(Outcome, Option<ChildAgent>)> {
        ensure!(task.len() <= MAX_TASK_BYTES, "the task is larger than {} MB", MAX_TASK_BYTES >> 20);
        let call = self.call.with_cancellation(&handle.stop_requested);
        let worktree_id = handle.record.lock().worktree_id.clone();
        let workspace = match worktree_id {
            Some(id) => Workspace::enter_worktree(&call, &id, &mut job)?,
            None => Workspace::capture_shared(&call, &job),
        };
        let child = child.unwrap_or_else(|| self.factory.start_child(&job.cwd, job.original_cwd.as_deref()))?;
        let (cwd, outputs) = (job.cwd.clone(), handle.outputs.as_deref());
        let mut run = Run::new(job, task, outputs.map(|outputs| outputs.path("")));
        let mut history = None;
        if let Some(store) = &handle.store {
            let path = store.get_history_path(&handle.id);
            history = Some(HistoryWriter::open(&path, cwd.clone())?);
            run.history_path = store.has_history(&handle.id).then_some(path);
        }
        let run = Arc::new(Mutex::new(run));
        handle.step.lock().started = Some((Instant::now(), Arc::clone(&run)));
        let dialog_lock = &self.state.dialog_lock;
        let supervisor = Supervisor { call: &call, dialog_lock, settings: self.settings, handle, history };
        let (outcome, child) = supervisor.supervise_run(&run, child);
        let outcome = run.lock().publish_outcome(outcome, outputs);
        let (changes, unread_message_count) =
            (workspace.report_changes(&cwd, outputs), run.lock().unread_messages.len());
        let mut step = handle.step.lock();
        (step.changes, step.unread_message_count) = (changes, unread_message_count);
        Ok((outcome, child))
    }
}
