//! Runs a program with this process's terminal and process group, as `time` does.

use std::io::{self, Read, Write};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::platform;

/// The maximum wait for output after the command exits: a server that it started may hold the pipe open.
const IDLE_TIMEOUT: Duration = Duration::from_millis(100);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);
/// The time that the command gets to exit after SIGINT or SIGTERM, before it is killed.
const SIGNAL_GRACE_PERIOD: Duration = Duration::from_secs(1);

/// Runs `command`, writes its interleaved stdout and stderr to `output`, and returns its exit code.
/// After SIGINT or SIGTERM, `output` has the partial output.
pub fn run_in_foreground(mut command: Command, output: &mut impl Write) -> io::Result<i32> {
    let signal = Arc::new(AtomicUsize::new(0));
    for signal_number in [SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal_number, Arc::clone(&signal), signal_number as usize)?;
    }
    let (mut reader, writer) = io::pipe()?;
    let mut child = command.stdout(writer.try_clone()?).stderr(writer).spawn()?;
    // `command` holds the pipe's write ends, which would prevent EOF.
    drop(command);
    let (sender, chunks) = sync_channel(16);
    let channel_guard = sender.clone();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = reader.read(&mut buffer) {
            let _ = sender.send(buffer[..length].to_vec());
        }
        let _ = sender.send(Vec::new());
    });

    let (mut exit_time, mut signal_time, mut poll_timeout) = (None::<Instant>, None::<Instant>, IDLE_TIMEOUT);
    while exit_time.is_none_or(|instant| instant.elapsed() < DRAIN_TIMEOUT) {
        match chunks.recv_timeout(poll_timeout) {
            // EOF: the command is about to exit, so poll quickly.
            Ok(chunk) if chunk.is_empty() => poll_timeout = Duration::from_micros(200),
            Ok(chunk) => output.write_all(&chunk)?,
            Err(RecvTimeoutError::Timeout) if exit_time.is_none() => poll_timeout = IDLE_TIMEOUT.min(2 * poll_timeout),
            Err(_) => break,
        }
        if signal.load(Ordering::Relaxed) != 0
            && signal_time.get_or_insert_with(Instant::now).elapsed() > SIGNAL_GRACE_PERIOD
        {
            child.kill()?;
        }
        if exit_time.is_none() && child.try_wait()?.is_some() {
            exit_time = Some(Instant::now());
        }
    }
    drop(channel_guard);
    let code = platform::to_exit_code(child.wait()?);
    Ok(signal_time.map_or(code, |_| 128 + signal.load(Ordering::Relaxed) as i32))
}
