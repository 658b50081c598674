//! Refuses a `write` or a shell command that would delete lines that Thresh withheld from the model, and shows such
//! lines when an `edit` fails.

mod closest_lines;
mod current_lines;
mod overwrites;
mod records;

use std::fs::{File, Metadata};
use std::io::Read;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use serde::Deserialize;
use thresh_host::expand::{self, ExcerptDetails};
use thresh_host::tool_results::ToolCall;
use thresh_host::{Call, Session};
use thresh_os::paths::resolve_path;
use thresh_output::{Origin, Request};
use thresh_session::BranchCache;
use thresh_session::visibility::{CallLog, CallRecord, Coverage, FileSnapshot, PathIdentity, compute_exchange_states};
use ts_rs::TS;

use crate::events::PendingToolCall;
use closest_lines::find_closest_ranges;
pub use current_lines::ATTACHMENT_HEADER;
use current_lines::{RedactedFile, render_unseen_lines};
use overwrites::{Overwrite, find_overwrites};
use records::{LogReader, collect_edit_texts, describe_output, load_fingerprint};

const MAX_LISTED_RANGE_COUNT: usize = 5;
/// Limit for a target file or a saved output. No context window holds this much text.
const MAX_TEXT_BYTES: u64 = 16 << 20;

/// An `edit` call whose result is an error.
#[derive(Debug, Deserialize, TS)]
pub struct FailedEdit {
    pub call: ToolCall,
}

#[derive(Default)]
pub(crate) struct WriteGuard {
    log_reader: Mutex<LogReader>,
}

impl WriteGuard {
    /// Returns the reason to refuse `input.call`, if any.
    pub(crate) fn check_call(
        &self,
        call: &Call,
        input: &PendingToolCall,
        branch_cache: &BranchCache,
    ) -> Result<Option<String>> {
        let cwd = &call.session.cwd;
        let mut sync_result = Ok(());
        let overwrites = find_overwrites(&input.call, &input.concurrent_calls, cwd, |path| {
            let log = self.sync_log(call).map_err(|error| sync_result = Err(error)).ok()?;
            with_snapshot(path, |file| log.is_model_authored(file).then(|| file.text.to_owned()))
        });
        sync_result?;
        if overwrites.is_empty() {
            return Ok(None);
        }
        let states = compute_exchange_states(&*branch_cache.sync(call, None)?);
        let mut log = self.sync_log(call)?;
        Ok(overwrites.iter().find_map(|Overwrite { display_path, path, new_text }| {
            with_snapshot(path, |file| {
                let record_count = log.records.len();
                let concurrent_calls =
                    input.concurrent_calls.iter().filter(|_| call.session.is_tool_active(expand::TOOL));
                log.records
                    .extend(concurrent_calls.filter_map(|concurrent| predict_excerpt(concurrent, file, &call.session)));
                let visibility = log.inspect_file(&states, file, new_text);
                log.records.truncate(record_count);
                visibility.omission?;
                let attachment = render_unseen_lines(file, &visibility.unseen_ranges, cwd);
                let refusal = format_refusal(&input.call.tool, display_path, &visibility.unseen_ranges);
                Some(
                    refusal
                        + &attachment
                            .map(|lines| format!(" Those lines follow, so no read is needed.{lines}"))
                            .unwrap_or_default(),
                )
            })
        }))
    }

    /// Returns the lines that are closest to each failing `oldText`, if Thresh withheld a part of the file.
    pub(crate) fn explain_failed_edit(
        &self,
        call: &Call,
        edit: &FailedEdit,
        branch_cache: &BranchCache,
    ) -> Result<Option<String>> {
        let (args, cwd) = (&edit.call.args, &call.session.cwd);
        let states = compute_exchange_states(&*branch_cache.sync(call, None)?);
        let log = self.sync_log(call)?;
        Ok(with_snapshot(&resolve_path(args["path"].as_str().unwrap_or_default(), cwd), |file| {
            log.inspect_file(&states, file, "").omission?;
            let redacted = RedactedFile::new(file, cwd)?;
            redacted.render_ranges(&find_closest_ranges(&redacted.text, &collect_edit_texts(args, "oldText")))
        }))
    }

    fn sync_log(&self, call: &Call) -> Result<MappedMutexGuard<'_, CallLog>> {
        let mut reader = self.log_reader.lock();
        reader.sync(&call.session.id, &call.session.cwd, |start| call.host.read_log(call, start))?;
        Ok(MutexGuard::map(reader, |reader| &mut reader.log))
    }
}

/// Calls `inspect` with the current state of `path`. Returns `None` for an unreadable file, which no tool has shown.
fn with_snapshot<T>(path: &Path, inspect: impl FnOnce(&FileSnapshot) -> Option<T>) -> Option<T> {
    let text = read_text(path)?;
    let identify_path = |other: &Path| match other.is_file().then(|| same_file::is_same_file(other, path)) {
        Some(Ok(true)) => PathIdentity::SameFile,
        Some(Ok(false)) => PathIdentity::OtherFile,
        _ => PathIdentity::Missing,
    };
    let changed_ms = get_change_time_ms(&path.metadata().ok()?);
    inspect(&FileSnapshot { path, text: &text, changed_ms, identify_path: &identify_path })
}

/// Returns the value of `details.thresh.fingerprint` for a new excerpt.
pub(crate) fn encode_fingerprint(excerpt: &ExcerptDetails) -> Option<String> {
    Some(load_fingerprint(excerpt)?.encode())
}

/// Returns the record that `call` will have if it is going to show an excerpt of `file`.
fn predict_excerpt(call: &ToolCall, file: &FileSnapshot, session: &Session) -> Option<CallRecord> {
    let intent = call.args["intent"].as_str().filter(|intent| !intent.trim().is_empty())?;
    let mut output = describe_output(call, &session.cwd);
    let is_named = output.files.iter().any(|path| (file.identify_path)(path) == PathIdentity::SameFile);
    let may_excerpt_file = match output.coverage {
        Coverage::SearchHits => false,
        // A ranged read is never curated.
        Coverage::ListedFiles if call.tool == "read" => false,
        coverage => is_named || coverage == Coverage::UnidentifiedFiles,
    };
    let request = Request { intent, path: file.path.to_str(), origin: Origin::File, ..Request::default() };
    let mut source = std::io::Cursor::new(may_excerpt_file.then_some(file.text)?.as_bytes());
    thresh_output::curate(&mut source, &request, session.size_limits()).ok()?.excerpt()?;
    (output.files, output.is_excerpt, output.fingerprint) =
        (vec![file.path.to_owned()], true, Some(Default::default()));
    Some(CallRecord { output, ..CallRecord::default() })
}

fn format_refusal(tool: &str, path: &str, unseen_ranges: &[RangeInclusive<usize>]) -> String {
    let listed = unseen_ranges.iter().take(MAX_LISTED_RANGE_COUNT);
    let ranges: Vec<String> = listed.map(|range| format!("{}-{}", range.start(), range.end())).collect();
    format!(
        "Refused: you have not seen all of {path} as it is now, or it has left your context (lines {}{}), and {} would \
         delete that. Use edit, or first read the rest: intent \"all\", or offset and limit.",
        ranges.join(", "),
        if unseen_ranges.len() > ranges.len() { ", and more" } else { "" },
        if tool == "write" { tool } else { "this command" },
    )
}

/// Reads up to [`MAX_TEXT_BYTES`] of a regular file.
fn read_text(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(path.is_file().then_some(path)?).ok()?.take(MAX_TEXT_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(unix)]
fn get_change_time_ms(metadata: &Metadata) -> i64 {
    use std::os::unix::fs::MetadataExt;
    metadata.ctime() * 1000 + metadata.ctime_nsec() / 1_000_000
}

/// A copy keeps the modification time of its source, but has a new creation time.
#[cfg(not(unix))]
fn get_change_time_ms(metadata: &Metadata) -> i64 {
    let time = metadata.modified().ok().max(metadata.created().ok());
    time.and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok()).map_or(i64::MAX, |age| age.as_millis() as i64)
}
