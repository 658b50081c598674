//! Starts children while the model is still streaming the tool call.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use thresh_host::Call;
use thresh_host::agent_runtime::{AgentLauncher, ChildAgent, ChildOptions, DraftCalls};
use thresh_os::CancellationToken;

use crate::grant::DelegationLimits;
use crate::request::{Action, Arguments, Mode, Request, resolve_cwd};
use crate::settings::SubagentsSettings;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// Some providers send all arguments in one final chunk. Each such interval without arguments counts as one task.
const STREAMING_TIME_PER_TASK: Duration = Duration::from_millis(1050);
/// The first steps of a chain may finish before a child that starts after them is ready.
const CHAIN_LOOKAHEAD_STEPS: usize = 3;
/// How long idle children are kept after the message ends, since a guard or another tool may delay the call.
const IDLE_TIMEOUT: Duration = Duration::from_secs(5);
const STREAMING_TIMEOUT: Duration = Duration::from_secs(300);

/// A launcher with the options that all children of one call share.
pub(crate) struct ChildFactory<'a> {
    launcher: &'a dyn AgentLauncher,
    /// The options for a child in the session's directory.
    options: ChildOptions<'a>,
}

impl<'a> ChildFactory<'a> {
    pub(crate) fn new(
        launcher: &'a dyn AgentLauncher,
        session_cwd: &'a Path,
        limits: &DelegationLimits,
        settings: &SubagentsSettings,
    ) -> Self {
        let (depth, inherit_tool_limits) = (limits.depth + 1, settings.inherit_tool_limits);
        Self { launcher, options: ChildOptions { cwd: session_cwd, original_cwd: None, depth, inherit_tool_limits } }
    }

    pub(crate) fn start_child(&self, cwd: &Path, original_cwd: Option<&Path>) -> Result<ChildAgent> {
        self.launcher.start_child(&ChildOptions { cwd, original_cwd, ..self.options })
    }
}

/// All idle children are in the session's directory, because the user's guards have not yet checked a streamed `cwd`.
#[derive(Default)]
pub(crate) struct WarmProcessPool(Arc<Mutex<PoolState>>);

#[derive(Default)]
struct PoolState {
    /// Incremented for each assistant message. Only the loop of the latest generation may modify the pool.
    generation: u64,
    /// Oldest first.
    idle_children: Vec<ChildAgent>,
    /// The number of children acquired in this generation.
    acquired_count: usize,
    /// The child that is kept between calls. Dropping the token ends its timer.
    standby: Option<(ChildAgent, CancellationToken)>,
}

impl PoolState {
    fn take_standby_child(&mut self) -> Option<ChildAgent> {
        let (child, _) = self.standby.take()?;
        child.process.is_running().then_some(child)
    }
}

impl WarmProcessPool {
    /// Keeps one idle child for `idle_timeout`, for a next call whose arguments arrive in one piece.
    pub(crate) fn start_standby_child(&self, factory: &ChildFactory, idle_timeout: Duration) {
        let mut pool = self.0.lock();
        if idle_timeout.is_zero() || pool.standby.is_some() {
            return;
        }
        let Ok(child) = factory.start_child(factory.options.cwd, None) else { return };
        let (token, weak_pool) = (CancellationToken::new(), Arc::downgrade(&self.0));
        let dropped = token.signal().clone();
        pool.standby = Some((child, token));
        std::thread::spawn(move || {
            if dropped.recv_timeout(idle_timeout).is_err_and(|error| error.is_timeout()) {
                drop(weak_pool.upgrade().map(|pool| pool.lock().standby.take()));
            }
        });
    }

    /// Returns an idle child in `cwd`, or starts one.
    pub(crate) fn acquire_child(&self, factory: &ChildFactory, cwd: &Path) -> Result<ChildAgent> {
        if cwd == factory.options.cwd {
            let mut pool = self.0.lock();
            pool.acquired_count += 1;
            if !pool.idle_children.is_empty() {
                return Ok(pool.idle_children.remove(0));
            }
            if let Some(child) = pool.take_standby_child() {
                return Ok(child);
            }
        }
        factory.start_child(cwd, None)
    }

    /// Ignores errors, because they recur in the tool call, which reports them.
    pub(crate) fn prepare_children(&self, call: &Call) {
        let generation = {
            let mut pool = self.0.lock();
            (pool.generation, pool.acquired_count) = (pool.generation + 1, 0);
            pool.generation
        };
        let _ = self.poll_draft_calls(call, generation);
        self.trim_idle_children(generation, 0);
    }

    fn poll_draft_calls(&self, call: &Call, generation: u64) -> Result<()> {
        let (settings, launcher) =
            (call.read_settings::<SubagentsSettings>()?, call.host.create_launcher(call, false)?);
        let session_cwd = &call.session.cwd;
        let limits = DelegationLimits::new(&launcher.describe_parent(), &settings)?;
        let factory = ChildFactory::new(&*launcher, session_cwd, &limits, &settings);
        let start_time = Instant::now();
        let (mut call_count, mut last_call_start) = (0, start_time);
        while start_time.elapsed() < STREAMING_TIMEOUT {
            let DraftCalls { calls, complete } = call.host.read_draft_calls(call)?;
            if calls.len() != call_count {
                (call_count, last_call_start) = (calls.len(), Instant::now());
            }
            let streaming_time = (!complete).then(|| last_call_start.elapsed());
            let required_count =
                estimate_child_count(&calls, streaming_time, session_cwd).min(settings.concurrency.get());
            if complete {
                let completion_time = Instant::now();
                while self.trim_idle_children(generation, required_count) > 0
                    && completion_time.elapsed() < IDLE_TIMEOUT
                {
                    call.cancellation.sleep(POLL_INTERVAL)?;
                }
                break;
            }
            let mut pool = self.0.lock();
            while pool.generation == generation && pool.idle_children.len() + pool.acquired_count < required_count {
                let child = pool.take_standby_child().map_or_else(|| factory.start_child(session_cwd, None), Ok)?;
                pool.idle_children.push(child);
            }
            drop(pool);
            call.cancellation.sleep(POLL_INTERVAL)?;
        }
        Ok(())
    }

    /// Terminates the idle children in excess of `required_count`, and returns the remaining idle count.
    fn trim_idle_children(&self, generation: u64, required_count: usize) -> usize {
        let mut pool = self.0.lock();
        if pool.generation != generation {
            return 0;
        }
        let retained_count = required_count.saturating_sub(pool.acquired_count).min(pool.idle_children.len());
        let surplus = pool.idle_children.split_off(retained_count);
        drop(pool);
        drop(surplus);
        retained_count
    }
}

/// Estimates the concurrent children of `calls`. `streaming_time` is the age of the last call if it is incomplete.
fn estimate_child_count(calls: &[Value], streaming_time: Option<Duration>, session_cwd: &Path) -> usize {
    let estimate_for_call = |(index, arguments): (usize, &Value)| {
        let is_empty = arguments.as_object().is_none_or(|arguments| arguments.is_empty());
        if let Some(elapsed) = streaming_time.filter(|_| is_empty && index + 1 == calls.len()) {
            return 1 + elapsed.div_duration_f64(STREAMING_TIME_PER_TASK) as usize;
        }
        let needs_child =
            |arguments: &Arguments| matches!(arguments.action, None | Some(Action::Start | Action::Message));
        let request = Arguments::deserialize(arguments).ok().filter(needs_child).map(Arguments::into_partial_request);
        let Some(Ok(request @ Request { has_worktree: false, .. })) = request else { return 0 };
        let max_steps = if request.mode == Mode::Chain { CHAIN_LOOKAHEAD_STEPS } else { usize::MAX };
        let is_session_cwd =
            |cwd: Option<&str>| resolve_cwd(session_cwd, cwd).is_ok_and(|directory| directory == session_cwd);
        request.steps.iter().take(max_steps).filter(|step| is_session_cwd(step.cwd.as_deref())).count()
    };
    calls.iter().enumerate().map(estimate_for_call).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_estimate_uses_the_arguments_or_else_the_elapsed_time() {
        let cwd = std::env::temp_dir();
        let estimate_after =
            |seconds, calls: &[Value]| estimate_child_count(calls, Some(Duration::from_secs(seconds)), &cwd);
        assert_eq!([0, 1, 4].map(|seconds| estimate_after(seconds, &[json!({})])), [1, 1, 4]);
        assert_eq!(estimate_after(30, &[json!({ "agent": "scout", "task": "a long ta" })]), 1);
        assert_eq!(estimate_after(0, &[json!({ "tasks": [{ "agent": "a", "task": "t" }, {}] }), json!({})]), 3);
        assert_eq!(estimate_after(0, &[json!({ "chain": [{}, {}, {}, {}, {}] })]), CHAIN_LOOKAHEAD_STEPS);
        assert_eq!(estimate_after(0, &[json!({ "cwd": "." }), json!({ "cwd": "elsewhere" })]), 1);
        assert_eq!(estimate_child_count(&[], None, &cwd), 0);
    }
}
