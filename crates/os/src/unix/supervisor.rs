//! The supervisor: a fork of this process that is the program's parent and outlives this process to terminate the tree.
//!
//! It does not re-execute the current executable, which may have been replaced or be a test binary.
//! A fork of a threaded process must not allocate, lock or panic, so this file and `tree` make only system calls.
#![allow(unsafe_code)]

use std::io::{self, PipeReader};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use libc::{c_int, pid_t, sigset_t};

use super::to_exit_code;
use super::tree::{self, Descendants};

/// The time after SIGTERM for the program to remove its lock files and terminate its children.
const TERMINATION_GRACE_PERIOD: Duration = Duration::from_millis(500);
/// The time for descendants to clean up and exit after the program.
const DESCENDANT_EXIT_TIMEOUT: Duration = Duration::from_millis(100);
/// Bounds the kill loop, because a descendant that runs as another user cannot be killed.
const KILL_TIMEOUT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// Makes the process that `command` spawns the supervisor, with the program as its child.
pub(super) fn install_supervisor(command: &mut Command, guard_reader: PipeReader) {
    // SAFETY: everything that `fork_supervisor` reaches is async-signal-safe.
    unsafe { command.pre_exec(move || fork_supervisor(guard_reader.as_raw_fd())) };
}

/// Returns only in the forked child, which then executes the program.
fn fork_supervisor(guard_reader: RawFd) -> io::Result<()> {
    // SAFETY: system calls on this process alone, with valid signal sets.
    unsafe {
        libc::setsid();
        tree::adopt_orphans();
        let (mut all_signals, mut previous_mask): (sigset_t, sigset_t) = std::mem::zeroed();
        libc::sigfillset(&mut all_signals);
        libc::sigprocmask(libc::SIG_SETMASK, &all_signals, &mut previous_mask);
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                libc::setpgid(0, 0);
                tree::set_parent_death_signal();
                libc::sigprocmask(libc::SIG_SETMASK, &previous_mask, null_mut());
                Ok(())
            }
            program => {
                // An inherited pipe would keep its reader, or another supervisor, from reaching EOF.
                libc::dup2(guard_reader, 0);
                tree::close_descriptors_except_stdin();
                libc::_exit(ProcessSupervisor { program, code: None }.supervise(all_signals))
            }
        }
    }
}

struct ProcessSupervisor {
    program: pid_t,
    code: Option<c_int>,
}

impl ProcessSupervisor {
    fn supervise(mut self, blocked: sigset_t) -> c_int {
        self.wait_for_exit_or_hangup(blocked);
        let descendants = Descendants::capture();
        if self.code.is_none() {
            send_signal(-self.program, libc::SIGTERM);
            self.poll_while(TERMINATION_GRACE_PERIOD, |supervisor| {
                supervisor.reap_children() && supervisor.code.is_none()
            });
        }
        send_signal(-self.program, libc::SIGKILL);
        self.poll_while(DESCENDANT_EXIT_TIMEOUT, Self::reap_children);
        self.poll_while(KILL_TIMEOUT, |supervisor| {
            descendants.for_each_pid(|pid| send_signal(pid, libc::SIGKILL));
            supervisor.reap_children()
        });
        self.code.unwrap_or(1)
    }

    fn wait_for_exit_or_hangup(&mut self, mut blocked: sigset_t) {
        extern "C" fn ignore_signal(_: c_int) {}
        // SAFETY: the sets are valid, and the handler does nothing.
        unsafe {
            libc::signal(libc::SIGCHLD, ignore_signal as *const () as libc::sighandler_t);
            libc::sigdelset(&mut blocked, libc::SIGCHLD);
            while self.reap_children() && self.code.is_none() {
                let mut readable = std::mem::zeroed();
                libc::FD_SET(0, &mut readable);
                // SIGCHLD is unblocked only inside `pselect`, so none is lost between two waits.
                if libc::pselect(1, &mut readable, null_mut(), null_mut(), null(), &blocked) > 0 {
                    return;
                }
            }
        }
    }

    /// Reaps exited children. Returns true if any child remains.
    fn reap_children(&mut self) -> bool {
        loop {
            let mut status = 0;
            // SAFETY: `status` is valid for writes.
            match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
                -1 => return false,
                0 => return true,
                pid if pid == self.program => self.code = Some(to_exit_code(ExitStatus::from_raw(status))),
                _ => {}
            }
        }
    }

    fn poll_while(&mut self, timeout: Duration, mut is_pending: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while is_pending(self) && started.elapsed() < timeout {
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

fn send_signal(target: pid_t, signal: c_int) {
    // SAFETY: it takes no pointers.
    unsafe { libc::kill(target, signal) };
}
