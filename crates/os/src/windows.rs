//! On Windows a job object contains the tree, and the system terminates it when the job's handle closes.

use std::ffi::OsStr;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, ExitStatus};

use win32job::{ExtendedLimitInfo, Job};

const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// The tree terminates when the returned `Job` is dropped.
pub(crate) fn spawn(command: &mut Command) -> io::Result<(Child, Job)> {
    let job =
        Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close()).map_err(io::Error::other)?;
    let mut child = command.creation_flags(CREATE_NO_WINDOW).spawn()?;
    if let Err(error) = job.assign_process(child.as_raw_handle() as isize)
        && child.try_wait()?.is_none()
    {
        child.kill()?;
        return Err(io::Error::other(error));
    }
    Ok((child, job))
}

/// Like [`Command::new`], but it also finds the `.cmd` files that npm installs.
pub fn create_command(program: impl AsRef<OsStr>) -> Command {
    which::which(&program).map_or_else(|_| Command::new(&program), Command::new)
}

pub(crate) fn to_exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}
