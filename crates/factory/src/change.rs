//! The session's working tree: its snapshots, and the description of a change for a review.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use thresh_git::{Diff, Snapshot, SnapshotStore};
use thresh_host::{Call, Level};
use thresh_output::Origin;
use thresh_text::markdown::format_code_block;

use crate::messages::VisibleContext;

const MAX_PATCH_BYTES: usize = 40_000;
const MAX_PATH_COUNT: usize = 50;
const SCOPE_NOTE: &str = "Files that git ignores and files outside the project were not compared, so it is unknown \
                          whether they changed.";

fn open_store(call: &Call) -> Result<SnapshotStore> {
    let agent_directory = &call.session.agent_dir;
    // Pi and Thresh write these during every turn, and they may be inside the working tree.
    let mut excluded_paths = vec![agent_directory.join("sessions"), agent_directory.join("thresh")];
    excluded_paths.extend(call.session.file.clone());
    SnapshotStore::open(agent_directory.join("thresh").join("snapshots-v1"), &excluded_paths, &call.cancellation)
}

/// Returns `None` if the snapshot store cannot be written. Fails only if `call` is cancelled.
pub(crate) fn capture_snapshot(call: &Call) -> Result<Option<Snapshot>> {
    let snapshot = open_store(call).and_then(|store| store.capture(&call.session.cwd));
    call.cancellation.check()?;
    Ok(snapshot
        .inspect_err(|error| call.host.notify(Level::Warning, &format!("Cannot record the working tree: {error:#}")))
        .ok())
}

pub(crate) fn delete_expired_snapshots(call: &Call) {
    if let Ok(store) = open_store(call) {
        store.delete_expired();
    }
}

pub(crate) fn compute_diff(call: &Call, baseline: Option<&Snapshot>) -> Result<Diff> {
    let baseline = baseline.context("the earlier state of the working tree was not recorded")?;
    open_store(call)?.compute_diff(baseline, &call.session.cwd)
}

/// Lists the files that changed since `baseline`, for the final report.
pub(crate) fn summarize_change(call: &Call, baseline: Option<&Snapshot>) -> String {
    let diff = match compute_diff(call, baseline) {
        Ok(diff) => diff,
        Err(error) => return format!("Changed files: unknown ({error:#})"),
    };
    let mut summary = match diff.changed_paths.is_empty() {
        true => "Changed files: none found".to_owned(),
        false => format!("Changed files:\n  {}", format_paths(&diff.changed_paths, "\n  ")),
    };
    if !diff.errors.is_empty() {
        summary += &format!("\nNot compared:\n  {}", format_paths(&diff.errors, "\n  "));
    }
    summary
}

pub(crate) struct ChangeDescription {
    pub text: String,
    /// The diffs that `text` only names, because the model's context contains them.
    pub omitted_diffs: String,
}

/// Describes the change since `baseline`. `max_prompt_chars` is set for an ACP agent, which cannot call `expand`.
pub(crate) fn describe_change(
    call: &Call,
    baseline: Option<&Snapshot>,
    max_prompt_chars: Option<usize>,
    context: &VisibleContext,
) -> Result<ChangeDescription> {
    let diff = compute_diff(call, baseline);
    call.cancellation.check()?;
    Ok(match diff {
        Ok(diff) => format_diff(call, &diff, max_prompt_chars, context),
        Err(error) => ChangeDescription {
            text: format!(
                "The change is unknown, because the diff failed: {error:#}. Find the change yourself, and report this \
             failure in the review."
            ),
            omitted_diffs: String::new(),
        },
    })
}

/// Joins the first [`MAX_PATH_COUNT`] of `paths`, and states how many are omitted.
pub(crate) fn format_paths(paths: &BTreeSet<String>, separator: &str) -> String {
    let mut names: Vec<String> = paths.iter().take(MAX_PATH_COUNT).map(|path| path.replace('\n', "\\n")).collect();
    names.extend((paths.len() > MAX_PATH_COUNT).then(|| format!("and {} more", paths.len() - MAX_PATH_COUNT)));
    names.join(separator)
}

fn format_diff(
    call: &Call,
    diff: &Diff,
    max_prompt_chars: Option<usize>,
    context: &VisibleContext,
) -> ChangeDescription {
    let mut paragraphs = Vec::new();
    let mut omitted_diffs = String::new();
    if let Some(error) = &diff.git_error {
        paragraphs.push(format!(
            "The content of the change is unknown, because git could not be used ({error}). Only file sizes and \
             modification times were compared. Read the files yourself."
        ));
    } else if diff.changed_paths.is_empty() && diff.errors.is_empty() {
        paragraphs.push("No difference was found in the files that were compared.".into());
    }
    if !diff.patch.is_empty() {
        paragraphs.push(match diff.may_include_earlier_work {
            true => "It may include the user's earlier work in nested repositories.".into(),
            false => "The user's earlier work is not in it.".into(),
        });
        let patch = format_patch(call, &diff.patch, max_prompt_chars, context);
        paragraphs.push(patch.text);
        omitted_diffs = patch.omitted_diffs;
    }
    let lists = [
        (
            "Touched, but not shown as they are secret files, binary, very large or not readable by git",
            &diff.withheld_paths,
        ),
        ("Deleted, with their content not shown", &diff.withheld_deletions),
        ("Touched, with secret values redacted, so it is unknown whether those values changed", &diff.redacted_paths),
        ("Not compared, so changes in them are unknown", &diff.errors),
    ];
    for (title, paths) in lists.into_iter().filter(|(_, paths)| !paths.is_empty()) {
        paragraphs.push(format!("{title}:\n\n{}", format_code_block("", &format_paths(paths, "\n"))));
    }
    paragraphs.push(SCOPE_NOTE.into());
    ChangeDescription { text: paragraphs.join("\n\n"), omitted_diffs }
}

/// Returns the files of `patch` that fit the size limit, and says where the others are.
fn format_patch(
    call: &Call,
    patch: &str,
    max_prompt_chars: Option<usize>,
    context: &VisibleContext,
) -> ChangeDescription {
    let mut parts = patch.split("\ndiff --git ");
    let diffstat = parts.next().unwrap_or_default();
    let files: Vec<String> = parts.map(|file| format!("diff --git {file}\n")).collect();
    let mut remaining_bytes =
        max_prompt_chars.map_or(MAX_PATCH_BYTES, |max_prompt_chars| MAX_PATCH_BYTES.min(max_prompt_chars / 3));
    let reserve_bytes = |file: &&String| remaining_bytes.checked_sub(file.len()).map(|n| remaining_bytes = n).is_some();
    let shown: Vec<&str> = files.iter().filter(reserve_bytes).map(String::as_str).collect();
    let (visible, new): (Vec<&str>, Vec<&str>) = shown.iter().partition(|file| context.has_file_diff(file));
    let mut text = format_code_block("diff", &format!("{diffstat}\n{}", new.concat()));
    if !visible.is_empty() {
        let paths: Vec<&str> =
            visible.iter().filter_map(|file| file.lines().next()?.strip_prefix("diff --git ")).collect();
        text += "\n\nAlso part of the change, and identical to their latest diffs above:\n\n";
        text += &format_code_block("", &paths.join("\n"));
    }
    let omitted_diffs = visible.concat();
    if shown.len() == files.len() {
        return ChangeDescription { text, omitted_diffs };
    }
    let all_files = files.concat();
    let save_output = || call.open_output_store()?.save(all_files.as_bytes(), Origin::File);
    let hint = match max_prompt_chars.is_none().then(save_output) {
        Some(Ok(id)) => format!("For the whole diff, expand id={id}"),
        _ => match open_store(call).and_then(|store| store.save_file("change-", ".diff", all_files.as_bytes())) {
            Ok(path) => format!("The whole diff is in {}", path.display()),
            Err(_) => "Read them.".into(),
        },
    };
    text += &format!("\n\nFor size, {} of {} files are not shown. {hint}", files.len() - shown.len(), files.len());
    ChangeDescription { text, omitted_diffs }
}
