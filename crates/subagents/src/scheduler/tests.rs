//! Runs the tool against a scripted `AgentRuntime`.

mod background;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use crossbeam_channel::{Receiver, Sender, unbounded};
use serde_json::{Value, json};
use thresh_host::agent_runtime::{
    AgentLauncher, AssistantMessage, ChildCommand, ChildEvent, ChildOptions, ChildProcess, ParentAgent, RunsEntry,
    SessionRuns, ToolSet,
};
use thresh_host::testing::TestHost;
use thresh_host::{AgentRuntime, Credentials, Host, Model, Models, Session, SessionStore, Ui, Usage};

use thresh_host::ToolReply;

use super::*;

/// Its children answer `done <task>`, except that they exit on the task `crash` and cancel the call on `cancel`.
/// After a task that starts with `idle`, they wait for a message.
#[derive(Clone, Default)]
struct ScriptedRuntime {
    tasks: Arc<Mutex<Vec<String>>>,
    process_count: Arc<AtomicUsize>,
    max_process_count: Arc<AtomicUsize>,
    cancellation: CancellationToken,
}

struct ScriptedProcess(Arc<AtomicUsize>);

struct ScriptedHost {
    session: Session,
    runtime: ScriptedRuntime,
    /// Stands for the session file.
    runs: Mutex<SessionRuns>,
}

impl ScriptedRuntime {
    fn run_child(&self, commands: &Receiver<ChildCommand>, events: &Sender<ChildEvent>) -> Result<()> {
        events.send(ChildEvent::Ready(ToolSet::default()))?;
        for command in commands {
            let task = match command {
                ChildCommand::Prompt(task) | ChildCommand::Steer(task) => task,
                ChildCommand::Restore(_) => {
                    events.send(ChildEvent::Ready(ToolSet::default()))?;
                    continue;
                }
                _ => {
                    events.send(ChildEvent::Configured)?;
                    continue;
                }
            };
            self.tasks.lock().push(task.clone());
            events.send(ChildEvent::TurnStarted)?;
            events.send(ChildEvent::InputMessage { role: "user".into(), text: task.clone() })?;
            events.send(ChildEvent::Entries(vec![json!({ "message": { "role": "user", "content": task } })]))?;
            match task.as_str() {
                task if task.starts_with("idle") => {}
                "crash" => break,
                "cancel" => self.cancellation.cancel(),
                _ => {
                    let (text, usage) = (format!("done {task}"), Usage { input: 10, ..Usage::default() });
                    events.send(ChildEvent::AssistantMessage(AssistantMessage {
                        text,
                        usage,
                        ..Default::default()
                    }))?;
                    events.send(ChildEvent::Settled)?;
                }
            }
        }
        Ok(())
    }

    fn create_host(&self, directory: &std::path::Path, concurrency: usize) -> Arc<ScriptedHost> {
        let session = Session {
            model: Some(Model::default()),
            active_tools: Vec::new(),
            settings: json!({ "subagents": { "concurrency": concurrency, "keepWarmSeconds": 0 } }),
            ..TestHost::new(directory).session
        };
        Arc::new(ScriptedHost { session, runtime: self.clone(), runs: Mutex::default() })
    }

    /// Calls the tool with `arguments`, and asserts that no child outlives the call.
    fn call_tool(&self, concurrency: usize, arguments: Value) -> ToolReply {
        let directory = tempfile::tempdir().unwrap();
        let call = Call::detached(self.create_host(directory.path(), concurrency));
        let arguments = serde_json::from_value(arguments).unwrap();
        let reply =
            Arc::new(Subagents::default()).run_tool(&call.with_cancellation(&self.cancellation), arguments).unwrap();
        assert_eq!(self.process_count.load(Ordering::SeqCst), 0);
        reply
    }
}

impl AgentLauncher for ScriptedRuntime {
    fn describe_parent(&self) -> ParentAgent {
        ParentAgent::default()
    }

    fn start_child(&self, _options: &ChildOptions) -> Result<ChildAgent> {
        self.max_process_count.fetch_max(self.process_count.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        let ((commands, command_receiver), (event_sender, events)) = (unbounded(), unbounded());
        let runtime = self.clone();
        std::thread::spawn(move || runtime.run_child(&command_receiver, &event_sender));
        Ok(ChildAgent { commands, events, process: Box::new(ScriptedProcess(self.process_count.clone())) })
    }
}

impl ChildProcess for ScriptedProcess {
    fn is_running(&self) -> bool {
        true
    }

    fn describe_exit(self: Box<Self>) -> String {
        "exit code 1".into()
    }
}

impl Drop for ScriptedProcess {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl AgentRuntime for ScriptedHost {
    fn record_runs(&self, _call: &Call, entry: &RunsEntry) {
        let mut runs = self.runs.lock();
        let new_ids: Vec<String> = entry.ids.iter().filter(|id| !runs.ids.contains(id)).cloned().collect();
        runs.ids.extend(new_ids);
        runs.background_keys.extend_from_slice(&entry.background_keys);
    }

    fn read_session_runs(&self, _call: &Call) -> Result<SessionRuns> {
        Ok(self.runs.lock().clone())
    }

    fn create_launcher(&self, _call: &Call, _has_other_directories: bool) -> Result<Box<dyn AgentLauncher>> {
        Ok(Box::new(self.runtime.clone()))
    }
}

impl Host for ScriptedHost {
    fn session(&self) -> Arc<Session> {
        Arc::new(self.session.clone())
    }
}

impl Models for ScriptedHost {
    fn list_models(&self, _call: &Call, _provider: Option<&str>) -> Result<Vec<Model>> {
        Ok(Vec::new())
    }
}

impl Credentials for ScriptedHost {}
impl SessionStore for ScriptedHost {}
impl Ui for ScriptedHost {}

fn create_steps(tasks: &[&str]) -> Vec<HashMap<&'static str, String>> {
    tasks.iter().map(|&task| [("agent", "worker".into()), ("task", task.into())].into()).collect()
}

fn list_states(reply: &ToolReply) -> Vec<&str> {
    reply.details["runs"].as_array().unwrap().iter().map(|run| run["state"].as_str().unwrap()).collect()
}

#[test]
fn parallel_runs_respect_the_concurrency_and_fail_independently() {
    let runtime = ScriptedRuntime::default();
    let reply = runtime.call_tool(2, json!({ "tasks": create_steps(&["a", "crash", "b", "c", "d"]) }));
    assert_eq!(list_states(&reply), ["done", "failed", "done", "done", "done"]);
    assert!(
        reply.text.starts_with("4 of 5 tasks finished.\n\n## 1. worker\ndone a\n[run id=r")
            && reply.text.contains("\n\n## 2. worker\nFailed: exit code 1\n")
    );
    assert_eq!((reply.is_error, reply.usage.unwrap().input), (false, 40));
    assert!(runtime.max_process_count.load(Ordering::SeqCst) <= 2);
}

#[test]
fn a_chain_passes_each_answer_on_and_stops_at_a_failure() {
    let runtime = ScriptedRuntime::default();
    let reply = runtime.call_tool(8, json!({ "chain": create_steps(&["a", "<{previous}>", "crash", "b"]) }));
    assert_eq!(*runtime.tasks.lock(), ["a", "<done a>", "crash"]);
    assert_eq!((reply.is_error, list_states(&reply)), (true, vec!["done", "done", "failed", "skipped"]));
}

#[test]
fn a_chain_with_an_unknown_agent_starts_no_child() {
    let runtime = ScriptedRuntime::default();
    let chain = json!([{ "agent": "worker", "task": "a" }, { "agent": "unknown", "task": "b" }]);
    assert_eq!(list_states(&runtime.call_tool(8, json!({ "chain": chain }))), ["skipped", "failed"]);
    assert_eq!(runtime.max_process_count.load(Ordering::SeqCst), 0);
}

#[test]
fn cancellation_keeps_finished_answers_and_skips_queued_runs() {
    let reply = ScriptedRuntime::default().call_tool(1, json!({ "tasks": create_steps(&["a", "cancel", "b"]) }));
    assert_eq!(list_states(&reply), ["done", "failed", "skipped"]);
}
