//! The command that must pass before each review.

pub(crate) mod triage;

use std::time::Duration;

use anyhow::{Context, Result};
use thresh_host::Call;
use thresh_os::{ExitReason, RunLimits, capture_stream};
use thresh_output::{Request, is_exempt_source};
use thresh_secrets::redact;
use thresh_text::terminal::strip_control_sequences;

use crate::messages::{CheckFailure, CheckRequest, WorkflowEvent};
use crate::policy::get_check_command;
use crate::settings::FactorySettings;

const MAX_CAPTURED_BYTES: usize = 64 << 20;
/// The limit for an output that could not be curated.
const MAX_SENT_BYTES: usize = 52 << 10;

/// Runs `thresh.factory.check` and returns the event that reports its result.
pub fn run_check(call: &Call, CheckRequest { shell, prefix }: CheckRequest) -> Result<WorkflowEvent> {
    let settings: FactorySettings = call.read_settings()?;
    let Some(command_line) = get_check_command(&settings) else { return Ok(WorkflowEvent::Checked { failure: None }) };
    let timeout_seconds = settings.check_timeout_seconds;
    let limits =
        RunLimits { timeout: Duration::from_secs(timeout_seconds.get().into()), max_output_bytes: MAX_CAPTURED_BYTES };
    // Merging stderr into stdout preserves the order of their lines.
    let script = format!("exec 2>&1\n{}\n{command_line}", prefix.unwrap_or_default());
    let run_shell = |options: &[&str]| {
        let mut command = thresh_os::create_command(&shell);
        command.args(options).arg(&script).current_dir(&call.session.cwd);
        thresh_os::run_command(command, b"", limits, &call.cancellation).context("cannot run thresh.factory.check")
    };
    let output = run_shell(&["-c"])?;
    let (status, exit_code) = match output.exit_reason {
        ExitReason::Exited(0) => return Ok(WorkflowEvent::Checked { failure: None }),
        ExitReason::Cancelled => return Ok(WorkflowEvent::Aborted),
        ExitReason::Exited(code) => (format!("exited with status {code}"), Some(code)),
        ExitReason::TimedOut => (format!("was ended, unfinished, after {timeout_seconds} s"), None),
    };
    let summary = format!("`{}` {status}.", redact(command_line));
    let raw_text = output.stdout.to_string_lossy() + &output.stderr.to_string_lossy();
    if matches!(exit_code, Some(1 | 2)) {
        // `-n` parses without executing, so it rejects syntax that the script enables. The real run must agree.
        let parse_error = run_shell(&["-n", "-c"])?.stderr.to_string_lossy();
        if parse_error.lines().next().is_some_and(|line| !line.contains("warning") && raw_text.contains(line)) {
            let cause = strip_control_sequences(&redact(&parse_error));
            return Ok(WorkflowEvent::Failed {
                cause: format!("thresh.factory.check has a syntax error. {summary}\n{cause}"),
            });
        }
    }
    let request =
        Request { intent: "what failed, where and why", command: Some(command_line), exit_code, ..Request::default() };
    let text = match is_exempt_source(&request, &call.session.cwd) {
        true => "Its output is omitted, because the command may print secrets. Run it to see the output.".into(),
        false => redact(&raw_text),
    };
    let excerpt = call.open_output_store()?.render_excerpt(text.as_bytes(), &request);
    let failure = CheckFailure {
        text: format!(
            "{summary}\n{}",
            strip_control_sequences(&capture_stream(excerpt.as_bytes(), MAX_SENT_BYTES).to_string_lossy())
        ),
        fingerprint: compute_fingerprint(&summary, &raw_text),
        launch_error: matches!(exit_code, Some(126 | 127))
            .then(|| format!("{summary}\n{}", triage::find_launch_error(&strip_control_sequences(&redact(&raw_text))))),
    };
    Ok(WorkflowEvent::Checked { failure: Some(failure) })
}

/// Ignores the digits of `output`, because durations, timestamps and process ids differ between identical failures.
fn compute_fingerprint(summary: &str, output: &str) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(summary.as_bytes());
    output.split(|character: char| character.is_ascii_digit()).for_each(|part| hasher.update(part.as_bytes()));
    hasher.finalize()
}
