//! Converts HTML and PDF in a child process, so that a crash or an infinite loop fails only one call.

use std::io::{BufRead, Write};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use thresh_host::Call;
use thresh_os::CancellationToken;
use thresh_os::{ExitReason, RunLimits};
use thresh_page::{OmittedContent, Page, PageError};
use thresh_text::terminal::strip_control_sequences;

use super::content::{Content, FullPage};
use crate::settings::WebSettings;

/// The hidden subcommand that calls [`serve`].
pub const SUBCOMMAND: &str = "convert-page";
const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_MEMORY_BYTES: usize = 1 << 30;
const MEMORY_POLL_INTERVAL: Duration = Duration::from_millis(20);
/// The child's exit code when it exceeds [`MAX_MEMORY_BYTES`].
const OUT_OF_MEMORY_EXIT_CODE: i32 = 3;

/// Resolved at engine start: on Linux, `current_exe` returns an invalid path after an update replaces the file.
pub static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| std::env::current_exe().ok());

/// The first line of the child's stdin. The file content follows it.
#[derive(Serialize, Deserialize)]
pub(super) enum ConversionRequest {
    Html { url: String, charset: Option<String>, linked_sheets: Vec<String> },
    Pdf,
}

#[derive(Serialize, Deserialize)]
pub(super) enum ConversionResult {
    Converted(Content),
    BotWall,
    Failed(String),
}

/// Extracts the text of the local PDF `file`, with the timeout and memory limit of a fetched one.
pub fn read_pdf(call: &Call, file: &[u8]) -> Result<String> {
    let timeout = Duration::from_secs(call.read_settings::<WebSettings>()?.fetch_seconds);
    Ok(convert_in_child(&ConversionRequest::Pdf, file, timeout, &call.cancellation)?.into_content()?.text)
}

impl ConversionResult {
    pub(super) fn into_content(self) -> Result<Content> {
        match self {
            Self::Converted(content) => Ok(content),
            Self::BotWall => bail!(PageError::BotChallenge),
            Self::Failed(reason) => bail!(reason),
        }
    }
}

pub(super) fn convert_in_child(
    request: &ConversionRequest,
    file: &[u8],
    timeout: Duration,
    cancellation: &CancellationToken,
) -> Result<ConversionResult> {
    let mut command = thresh_os::create_command(PROGRAM.as_ref().context("cannot find the thresh program")?);
    command.arg(SUBCOMMAND);
    let input = [&serde_json::to_vec(request)?, &b"\n"[..], file].concat();
    let output =
        thresh_os::run_command(command, &input, RunLimits { timeout, max_output_bytes: MAX_TEXT_BYTES }, cancellation)?;
    cancellation.check()?;
    let kind = if matches!(request, ConversionRequest::Pdf) { "PDF" } else { "page" };
    ensure!(
        output.stdout.omitted_bytes == 0,
        "the {kind}'s text is larger than the limit of {} MB",
        MAX_TEXT_BYTES >> 20
    );
    // The result is the last line, because a PDF library prints warnings to stdout.
    let last_line = output.stdout.bytes.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    match (serde_json::from_slice(last_line), output.exit_reason) {
        (Ok(conversion), _) => Ok(conversion),
        (_, ExitReason::TimedOut) => bail!(format_timeout_error(kind, timeout)),
        (_, ExitReason::Exited(OUT_OF_MEMORY_EXIT_CODE)) => bail!(format_memory_error(kind)),
        _ => bail!("the {kind} cannot be read: it crashed the reader"),
    }
}

/// Runs in the child: reads one conversion request from `input` and writes the result to `output`.
pub fn serve(mut input: impl BufRead, mut output: impl Write) -> Result<()> {
    std::thread::spawn(|| {
        thresh_page::preload_models();
        wait_for_limit(Duration::MAX);
        std::process::exit(OUT_OF_MEMORY_EXIT_CODE);
    });
    let (mut request, mut file) = (String::new(), Vec::new());
    input.read_line(&mut request)?;
    input.read_to_end(&mut file)?;
    let content = match serde_json::from_str(&request)? {
        ConversionRequest::Html { url, charset, linked_sheets } => {
            thresh_page::extract_all(&file, charset.as_deref(), Some(&url), &linked_sheets).map(build_html_content)
        }
        ConversionRequest::Pdf => thresh_page::pdf::extract(&file).map(|text| Content::new(&text, "md")),
    };
    let conversion = match content {
        Ok(content) => ConversionResult::Converted(content),
        Err(PageError::BotChallenge) => ConversionResult::BotWall,
        Err(error) => ConversionResult::Failed(error.to_string()),
    };
    Ok(write!(output, "\n{}", serde_json::to_string(&conversion)?)?)
}

fn build_html_content((page, omitted): (Page, OmittedContent)) -> Content {
    let Page { title, markdown, mut callouts, has_scripted_content } = page;
    let OmittedContent { headline, full_markdown, line_kinds, byte_count: extra_bytes } = omitted;
    let heading = headline.map(|headline| format!("# {headline}\n\n")).unwrap_or_default();
    let line_offset = heading.lines().count();
    for lines in callouts.iter_mut().flat_map(|callout| [&mut callout.lines, &mut callout.scope]) {
        *lines = lines.start + line_offset..lines.end + line_offset;
    }
    let full_page =
        full_markdown.map(|text| FullPage { text: strip_control_sequences(&text), line_kinds, extra_bytes });
    Content { title, full_page, callouts, has_scripted_content, ..Content::new(&(heading + &markdown), "md") }
}

/// Blocks until resident memory reaches `MAX_MEMORY_BYTES` or `timeout` elapses, as a small PDF can decompress without
/// bound. Returns true in the first case. Polls because macOS does not enforce memory rlimits.
fn wait_for_limit(timeout: Duration) -> bool {
    let start = Instant::now();
    while memory_stats::memory_stats().is_none_or(|stats| stats.physical_mem < MAX_MEMORY_BYTES) {
        if start.elapsed() >= timeout {
            return false;
        }
        std::thread::sleep(MEMORY_POLL_INTERVAL);
    }
    true
}

/// Blocks until this process exceeds the timeout or memory limit of a fetched page, and returns that error.
/// The default timeout applies if the settings of `call` cannot be read.
pub fn wait_for_page_limit(call: Option<&Call>) -> String {
    let settings: WebSettings = call.and_then(|call| call.read_settings().ok()).unwrap_or_default();
    let timeout = Duration::from_secs(settings.fetch_seconds);
    if wait_for_limit(timeout) { format_memory_error("page") } else { format_timeout_error("page", timeout) }
}

fn format_timeout_error(kind: &str, timeout: Duration) -> String {
    format!("reading the {kind} took longer than the limit of {} s", timeout.as_secs())
}

fn format_memory_error(kind: &str) -> String {
    format!("reading the {kind} takes more than the limit of {} GB of memory", MAX_MEMORY_BYTES >> 30)
}
