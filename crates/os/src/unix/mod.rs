//! On Unix a supervisor process is the program's parent, and terminates the tree when this process closes a pipe.

mod descriptors;
mod supervisor;
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(target_os = "macos"), path = "linux.rs")]
mod tree;

use std::ffi::OsStr;
use std::io::{self, PipeWriter};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};

/// The tree terminates when the returned `PipeWriter` is closed, by a drop or by the death of this process.
pub(crate) fn spawn(command: &mut Command) -> io::Result<(Child, PipeWriter)> {
    let (guard_reader, guard_writer) = io::pipe()?;
    supervisor::install_supervisor(command, guard_reader);
    Ok((command.spawn()?, guard_writer))
}

/// Like [`Command::new`], but on Windows it also finds the `.cmd` files that npm installs.
pub fn create_command(program: impl AsRef<OsStr>) -> Command {
    Command::new(program)
}

/// Returns the exit code, or 128 plus the signal number, as a shell does.
pub(crate) fn to_exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}
