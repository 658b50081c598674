//! A running program and its descendants.

use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::CancellationToken;
use anyhow::{Context, Result};
use crossbeam_channel::{after, bounded, never, select_biased};

use crate::platform;

/// Dropping a `Child` terminates its process tree and blocks until that is done, for at most about one second.
pub struct Child {
    stop_requested: CancellationToken,
    /// Cancelled after `exit_reason` is set.
    finished: CancellationToken,
    exit_reason: Arc<OnceLock<ExitReason>>,
}

/// `stdout` and `stderr` reach EOF when the tree terminates, so a reader needs no timeout.
pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    /// A program blocks once this pipe is full, so read it while reading `stdout`.
    pub stderr: ChildStderr,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExitReason {
    /// The exit code, or 128 plus the number of the terminating signal.
    Exited(i32),
    TimedOut,
    Cancelled,
}

impl Child {
    /// Spawns `command` without a controlling terminal. On failure, the error wraps the [`std::io::Error`].
    pub fn spawn(
        mut command: Command,
        timeout: Option<Duration>,
        cancellation: &CancellationToken,
    ) -> Result<(Self, Pipes)> {
        cancellation.check()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (mut process, tree_guard) = platform::spawn(&mut command)
            .with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let pipes = Pipes {
            stdin: process.stdin.take().expect("piped above"),
            stdout: process.stdout.take().expect("piped above"),
            stderr: process.stderr.take().expect("piped above"),
        };
        let (stop_requested, finished, exit_reason) =
            (CancellationToken::new(), CancellationToken::new(), Arc::new(OnceLock::new()));
        let (stop_signal, finished_signal, exit_reason_slot, cancellation) =
            (stop_requested.clone(), finished.clone(), Arc::clone(&exit_reason), cancellation.clone());
        let (exit_sender, exit_receiver) = bounded(1);
        std::thread::Builder::new()
            .spawn(move || exit_sender.send(process.wait().map_or(1, platform::to_exit_code)))?;
        std::thread::Builder::new().spawn(move || {
            let exit_reason = select_biased! {
                recv(exit_receiver) -> code => ExitReason::Exited(code.unwrap_or(1)),
                recv(cancellation.signal()) -> _ => ExitReason::Cancelled,
                recv(stop_signal.signal()) -> _ => ExitReason::Cancelled,
                recv(timeout.map_or_else(never, after)) -> _ => ExitReason::TimedOut,
            };
            drop(tree_guard);
            let _ = exit_receiver.recv();
            let _ = exit_reason_slot.set(exit_reason);
            finished_signal.cancel();
        })?;
        Ok((Self { stop_requested, finished, exit_reason }, pipes))
    }

    /// Blocks until the whole tree has terminated.
    pub fn wait(&self) -> ExitReason {
        *self.exit_reason.wait()
    }

    /// Terminates the tree. If the program has already exited, returns its exit code.
    pub fn terminate(&self) -> ExitReason {
        self.stop_requested.cancel();
        self.wait()
    }

    /// Waits up to `grace_period` for the program to exit, then terminates the tree.
    pub fn terminate_after(&self, grace_period: Duration) -> ExitReason {
        let _ = self.finished.sleep(grace_period);
        self.terminate()
    }

    pub fn has_exited(&self) -> bool {
        self.exit_reason.get().is_some()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.terminate();
    }
}
