//! Cancellation, process trees, paths and private files. All platform-specific and `unsafe` code is here.
//!
//! A [`Child`] owns a program and its descendants. The tree is terminated when the program exits, the timeout
//! expires, the [`CancellationToken`] is cancelled, the `Child` is dropped, or this process dies.
//! [`run_command`] runs a program to completion and captures its output.
//!
//! ```no_run
//! use std::time::Duration;
//! use thresh_os::{CancellationToken, ExitReason, RunLimits, create_command, run_command};
//!
//! let limits = RunLimits { timeout: Duration::from_secs(60), max_output_bytes: 1 << 20 };
//! let mut shell = create_command("sh");
//! shell.args(["-c", "exit 3"]);
//! let output = run_command(shell, b"", limits, &CancellationToken::new())?;
//! assert_eq!(output.exit_reason, ExitReason::Exited(3));
//! # anyhow::Ok(())
//! ```

mod cancellation;
mod child;
pub mod environment;
pub mod files;
mod foreground;
pub mod memory;
mod output;
pub mod paths;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
pub mod private;

pub use cancellation::{CancellationToken, Cancelled};
pub use child::{Child, ExitReason, Pipes};
pub use foreground::run_in_foreground;
pub use output::{CapturedStream, ProcessOutput, RunLimits, capture_stream, run_command};
pub use platform::create_command;
