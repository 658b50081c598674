//! Runs a program to completion and captures a bounded part of its output.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::process::Command;
use std::time::Duration;

use crate::CancellationToken;
use anyhow::Result;

use crate::{Child, ExitReason, Pipes};

#[derive(Debug, Clone, Copy)]
pub struct RunLimits {
    pub timeout: Duration,
    /// Applies to stdout and stderr separately.
    pub max_output_bytes: usize,
}

#[derive(Debug)]
pub struct ProcessOutput {
    pub exit_reason: ExitReason,
    pub stdout: CapturedStream,
    pub stderr: CapturedStream,
}

/// The content of a stream, without its middle if it exceeded the limit.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct CapturedStream {
    /// Includes a marker line at the position of omitted bytes.
    pub bytes: Vec<u8>,
    pub omitted_bytes: u64,
}

impl ProcessOutput {
    pub fn is_success(&self) -> bool {
        self.exit_reason == ExitReason::Exited(0)
    }
}

impl CapturedStream {
    pub fn to_string_lossy(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// Fails only if the program cannot start. On timeout or cancellation, returns the partial output.
pub fn run_command(
    command: Command,
    input: &[u8],
    limits: RunLimits,
    cancellation: &CancellationToken,
) -> Result<ProcessOutput> {
    let (child, Pipes { mut stdin, stdout, stderr }) = Child::spawn(command, Some(limits.timeout), cancellation)?;
    let (stdout, stderr) = std::thread::scope(|scope| {
        // A program may exit without reading its input.
        scope.spawn(move || stdin.write_all(input).ok());
        let stderr = scope.spawn(|| capture_stream(stderr, limits.max_output_bytes));
        (capture_stream(stdout, limits.max_output_bytes), stderr.join().unwrap_or_default())
    });
    Ok(ProcessOutput { exit_reason: child.wait(), stdout, stderr })
}

/// Reads `pipe` to EOF. Beyond `max_bytes`, keeps only the head and the tail.
pub fn capture_stream(mut pipe: impl Read, max_bytes: usize) -> CapturedStream {
    let mut bytes = Vec::new();
    let _ = pipe.by_ref().take(max_bytes as u64 / 2).read_to_end(&mut bytes);
    let mut tail = TailBuffer { buffer: VecDeque::new(), max_bytes: max_bytes - bytes.len(), omitted_bytes: 0 };
    let _ = std::io::copy(&mut pipe, &mut tail);
    if tail.omitted_bytes > 0 {
        bytes.extend(format!("\n[{} bytes left out]\n", tail.omitted_bytes).bytes());
    }
    bytes.extend(tail.buffer);
    CapturedStream { bytes, omitted_bytes: tail.omitted_bytes }
}

struct TailBuffer {
    buffer: VecDeque<u8>,
    max_bytes: usize,
    omitted_bytes: u64,
}

impl Write for TailBuffer {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.buffer.extend(bytes);
        let excess = self.buffer.len().saturating_sub(self.max_bytes);
        self.buffer.drain(..excess);
        self.omitted_bytes += excess as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
