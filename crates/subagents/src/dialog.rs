//! Forwards a child's dialogs to the user.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use crossbeam_channel::Sender;
use parking_lot::Mutex;
use thresh_host::Call;
use thresh_host::agent_runtime::{ChildCommand, Dialog, DialogKind, DialogResponse};
use thresh_os::CancellationToken;

/// Forwards the dialogs of one run. Dropping it closes those that are still open.
pub(crate) struct DialogForwarder<'a> {
    pub call: &'a Call,
    pub dialog_lock: &'a Arc<Mutex<()>>,
    pub agent_name: String,
    pub commands: Sender<ChildCommand>,
    pub run_ended: CancellationToken,
}

impl DialogForwarder<'_> {
    /// Does not block, so that the run's timeout and cancellation still apply while the dialog is open.
    pub(crate) fn open_dialog(&self, Dialog { id, title, kind, timeout }: Dialog) {
        let title = format!("{}: {title}", self.agent_name);
        let (run_ended, cancellation) = (self.run_ended.clone(), CancellationToken::new());
        let call = self.call.with_cancellation(&cancellation);
        let (dialog_lock, commands) = (Arc::clone(self.dialog_lock), self.commands.clone());
        std::thread::spawn(move || {
            let _ = run_ended.sleep(timeout.unwrap_or(Duration::MAX));
            cancellation.cancel();
        });
        std::thread::spawn(move || {
            let _guard = dialog_lock.lock();
            let response = show_dialog(&call, &title, kind).ok().flatten().unwrap_or(DialogResponse::Dismissed);
            let _ = commands.send(ChildCommand::RespondToDialog { id, response });
        });
    }
}

impl Drop for DialogForwarder<'_> {
    fn drop(&mut self) {
        self.run_ended.cancel();
    }
}

/// Returns `None` if the dialog is dismissed or cannot be shown.
fn show_dialog(call: &Call, title: &str, kind: DialogKind) -> Result<Option<DialogResponse>> {
    if !call.session.has_ui || call.cancellation.is_cancelled() {
        return Ok(None);
    }
    Ok(match kind {
        DialogKind::Confirm { message } => Some(DialogResponse::Confirmed(call.host.confirm(call, title, &message)?)),
        DialogKind::Select { options } => call.host.select_option(call, title, &options)?.map(DialogResponse::Text),
        DialogKind::Input { placeholder } => call.host.read_input(call, title, &placeholder)?.map(DialogResponse::Text),
        // Pi's editor dialog cannot be cancelled when the run ends, so an input dialog replaces it.
        DialogKind::Editor { initial_text } => {
            let title = format!("{title}\n{initial_text}\n\nType a replacement, or nothing to keep this.");
            let input = call.host.read_input(call, &title, "")?;
            input.map(|text| DialogResponse::Text(if text.is_empty() { initial_text } else { text }))
        }
        DialogKind::Unsupported => None,
    })
}
