//! Connects the standard streams of a child Pi to the channels of a [`ChildAgent`].

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;
use std::thread::JoinHandle;

use anyhow::Result;
use crossbeam_channel::{Sender, bounded, unbounded};
use thresh_host::agent_runtime::{ChildAgent, ChildEvent, ChildProcess, SHUTDOWN_TIMEOUT};
use thresh_os::{CancellationToken, CapturedStream, Child, ExitReason, Pipes, capture_stream};
use thresh_text::terminal::strip_control_sequences;

use super::commands::{create_handshake, serialize_command};
use super::events::parse_child_event;
use super::messages::CommandLineKey;

const MAX_EVENT_BYTES: u64 = 64 << 20;
const MAX_QUEUED_EVENTS: usize = 64;
const MAX_STDERR_BYTES: usize = 2000;

struct PiProcess {
    child: Child,
    stderr: JoinHandle<CapturedStream>,
}

pub(super) fn spawn_child(command: Command, key: Option<CommandLineKey>) -> Result<ChildAgent> {
    // A child in the warm pool outlives the call that starts it, so it has no timeout and its own token.
    let (child, Pipes { mut stdin, stdout, stderr }) = Child::spawn(command, None, &CancellationToken::new())?;
    let (commands, command_receiver) = unbounded();
    let (event_sender, events) = bounded(MAX_QUEUED_EVENTS);
    // A separate thread writes, because an unresponsive child blocks the writer.
    std::thread::spawn(move || {
        let requests = command_receiver.iter().map(|command| serialize_command(command, key.as_ref()));
        let mut requests = std::iter::once(create_handshake()).chain(requests);
        requests.try_for_each(|request| stdin.write_all(format!("{request}\n").as_bytes()))
    });
    std::thread::spawn(move || read_events(BufReader::new(stdout), &event_sender));
    let stderr = std::thread::spawn(move || capture_stream(stderr, MAX_STDERR_BYTES));
    Ok(ChildAgent { commands, events, process: Box::new(PiProcess { child, stderr }) })
}

impl ChildProcess for PiProcess {
    fn is_running(&self) -> bool {
        !self.child.has_exited()
    }

    fn describe_exit(self: Box<Self>) -> String {
        let reason = match self.child.terminate_after(SHUTDOWN_TIMEOUT) {
            ExitReason::Exited(code) => format!("its Pi exited with code {code}"),
            ExitReason::Cancelled | ExitReason::TimedOut => "its Pi closed its output".into(),
        };
        match strip_control_sequences(&self.stderr.join().unwrap_or_default().to_string_lossy()).trim() {
            "" => reason,
            stderr => format!("{reason}: {stderr}"),
        }
    }
}

/// Forwards events until either side closes. Skips lines longer than `MAX_EVENT_BYTES`.
fn read_events(mut stdout: impl BufRead, sender: &Sender<ChildEvent>) -> Option<()> {
    loop {
        let mut line = Vec::new();
        stdout.by_ref().take(MAX_EVENT_BYTES).read_until(b'\n', &mut line).ok().filter(|&byte_count| byte_count > 0)?;
        if !line.ends_with(b"\n") {
            stdout.skip_until(b'\n').ok()?;
        } else if let Some(event) = parse_child_event(&line) {
            sender.send(event).ok()?;
        }
    }
}
