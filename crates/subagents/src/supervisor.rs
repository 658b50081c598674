//! Feeds a child's events to a [`Run`] until it has an outcome, and enforces the timeouts.

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{after, never, select_biased};
use parking_lot::Mutex;
use thresh_host::Call;
use thresh_host::agent_runtime::{ChildAgent, ChildEvent};
use thresh_os::CancellationToken;

use crate::dialog::DialogForwarder;
use crate::handle::RunHandle;
use crate::history::HistoryWriter;
use crate::run::{Action, Outcome, Run};
use crate::settings::SubagentsSettings;

pub(crate) struct Supervisor<'a> {
    pub call: &'a Call,
    pub dialog_lock: &'a Arc<Mutex<()>>,
    pub settings: &'a SubagentsSettings,
    pub handle: &'a RunHandle,
    pub history: Option<HistoryWriter>,
}

enum EndReason {
    Finished(Outcome),
    Interrupted(String),
    ChildExited,
}

impl Supervisor<'_> {
    /// Returns `child` for shutdown if it finished normally. Otherwise its process tree has been terminated.
    pub(crate) fn supervise_run(mut self, run: &Mutex<Run>, child: ChildAgent) -> (Outcome, Option<ChildAgent>) {
        let cause = match self.process_events(run, &child) {
            EndReason::Finished(outcome) => return (outcome, Some(child)),
            EndReason::ChildExited => child.process.describe_exit(),
            EndReason::Interrupted(cause) => {
                drop(child);
                cause
            }
        };
        (run.lock().get_interrupted_outcome(cause), None)
    }

    fn process_events(&mut self, run: &Mutex<Run>, child: &ChildAgent) -> EndReason {
        let Self { call, dialog_lock, settings, handle, .. } = *self;
        let [timeout, start_timeout] =
            [settings.timeout_seconds, settings.start_seconds].map(|seconds| Duration::from_secs(seconds.get().into()));
        let no_messages = never();
        let agent_name = run.lock().job.agent.name.clone();
        let dialogs = DialogForwarder {
            call,
            dialog_lock,
            agent_name,
            commands: child.commands.clone(),
            run_ended: CancellationToken::new(),
        };
        let (deadline, start_deadline, no_deadline) = (after(timeout), after(start_timeout), never());
        loop {
            let idle_deadline = run.lock().idle_timeout().map_or_else(never, after);
            let active_start_deadline = if run.lock().is_starting() { &start_deadline } else { &no_deadline };
            let messages = if run.lock().accepts_messages { &handle.inbox.receiver } else { &no_messages };
            let event = select_biased! {
                recv(call.cancellation.signal()) -> _ => return EndReason::Interrupted("the run was aborted".into()),
                recv(deadline) -> _ => return EndReason::Interrupted(format!(
                    "the run timed out after {} s (thresh.subagents.timeoutSeconds)", timeout.as_secs()
                )),
                recv(active_start_deadline) -> _ => return EndReason::Interrupted(format!(
                    "its Pi did not start within {} s (thresh.subagents.startSeconds); an extension may be waiting \
                     for something at start-up", start_timeout.as_secs()
                )),
                recv(messages) -> text => {
                    let _ = text.map(|text| child.commands.send(run.lock().send_message(&text)));
                    continue;
                }
                recv(child.events) -> event => event,
                recv(idle_deadline) -> _ => return EndReason::Finished(run.lock().get_final_outcome()),
            };
            let Ok(event) = event else { return EndReason::ChildExited };
            // A message that arrives before the inbox closes belongs to this turn.
            if event == ChildEvent::Settled && run.lock().would_finish_on_settle() && !handle.inbox.close_if_empty() {
                for text in handle.inbox.receiver.try_iter() {
                    let _ = child.commands.send(run.lock().send_message(&text));
                }
            }
            let action = run.lock().handle_event(event);
            match action {
                Some(Action::Send(command)) => drop(child.commands.send(command)),
                Some(Action::OpenDialog(dialog)) => dialogs.open_dialog(dialog),
                Some(Action::SaveEntries(entries)) => {
                    if let Some(Err(error)) = self.history.as_mut().map(|history| history.append_entries(entries)) {
                        self.history = None;
                        run.lock().notes.push(format!("its context was stored only in part: {error:#}"));
                    }
                    let _ = handle.save_checkpoint();
                }
                Some(Action::Finish(outcome)) => return EndReason::Finished(outcome),
                None => {}
            }
        }
    }
}
