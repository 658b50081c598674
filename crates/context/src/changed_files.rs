//! Reports the file changes since an anchor, which a pivot does not roll back.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use thresh_host::Session;
use thresh_session::branch::{Branch, Exchange, get_string_argument};

use crate::folded_line::is_truncated;

const MAX_LISTED_PATHS: usize = 100;
/// The working directory may be a whole home directory.
const SCAN_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Scan {
    files: Vec<PathBuf>,
    /// Directories that gained or lost an entry, which is the only trace of a deletion.
    directories: Vec<PathBuf>,
    is_incomplete: bool,
}

/// Describes the changes after the entry at `anchor_index`, and what could not be checked.
pub(crate) fn describe_changes(branch: &Branch, session: &Session, anchor_index: usize) -> String {
    let since = UNIX_EPOCH + Duration::from_millis(branch.entries[&anchor_index].timestamp_ms.max(0) as u64 + 1);
    let edited_files = branch
        .iter_exchanges(anchor_index)
        .filter(|exchange| !exchange.result.is_error || !exchange.result.nested.is_empty())
        .flat_map(Exchange::iter_files)
        .filter(|(_, is_modified)| *is_modified)
        .map(|(path, _)| session.cwd.join(path));
    let command_targets = branch
        .iter_exchanges(anchor_index)
        .flat_map(Exchange::iter_calls)
        .filter_map(|call| get_string_argument(call, "command"))
        .flat_map(|command| find_command_targets(command, &session.cwd))
        .filter(|path| may_have_changed(path, since));
    let mut scan = scan_directory(session, since, SCAN_TIMEOUT);
    scan.files.splice(0..0, edited_files.chain(command_targets));
    render_scan(&scan, &session.cwd)
}

fn render_scan(scan: &Scan, cwd: &Path) -> String {
    let lists = [
        ("Files changed since, which are not rolled back", &scan.files),
        ("Other files may have been deleted or renamed in", &scan.directories),
    ];
    let mut lines: Vec<_> = lists
        .into_iter()
        .filter(|(_, paths)| !paths.is_empty())
        .map(|(label, paths)| format!("{label}: {}", format_paths(paths, cwd)))
        .collect();
    lines.push(match scan.is_incomplete {
        true => "Not all of the working directory could be scanned. Other changes are unknown, and not rolled back.",
        false => "Changes to git-ignored files or outside the working directory are otherwise unknown, and not rolled back.",
    }.to_owned());
    lines.join("\n")
}

fn format_paths(paths: &[PathBuf], cwd: &Path) -> String {
    let mut seen_paths = BTreeSet::new();
    let unique_paths: Vec<_> = paths.iter().filter(|path| seen_paths.insert(*path)).collect();
    let format_path = |path: &&PathBuf| {
        let relative_path = path.strip_prefix(cwd).unwrap_or(path);
        let name = if *path == cwd { Path::new("./") } else { relative_path };
        format!("{}{}", name.display(), if path.symlink_metadata().is_ok() { "" } else { " (now absent)" })
    };
    let names = unique_paths.iter().take(MAX_LISTED_PATHS).map(format_path).collect::<Vec<_>>().join(", ");
    match unique_paths.len().saturating_sub(MAX_LISTED_PATHS) {
        0 => names,
        omitted_count => format!("{names}, and {omitted_count} more"),
    }
}

/// Returns the paths that `command` writes, removes or renames.
fn find_command_targets(command: &str, cwd: &Path) -> Vec<PathBuf> {
    // The last word of a truncated command may be part of a path.
    let complete_words = command.rsplit_once(char::is_whitespace).filter(|_| is_truncated(command));
    let analysis = thresh_shell::analyze(complete_words.map_or(command, |(start, _)| start));
    let overwritten = analysis.overwritten_files.iter().map(|file| &file.path);
    let modified = analysis.modified_files.iter().chain(overwritten).flat_map(|path| {
        let matches = path.resolve(cwd);
        if matches.is_empty() { vec![path.to_path(cwd)] } else { matches }
    });
    let moved = analysis.moved_files.iter().flat_map(|file| {
        file.resolve(cwd).into_iter().flat_map(|(from, to)| (!file.is_copy).then_some(from).into_iter().chain([to]))
    });
    modified.chain(moved).collect()
}

/// Checks `path`, or its nearest existing ancestor if it is absent, because the command may not have run.
fn may_have_changed(path: &Path, since: SystemTime) -> bool {
    let metadata = path.ancestors().find_map(|ancestor| ancestor.symlink_metadata().ok());
    metadata.is_some_and(|metadata| {
        (metadata.is_file() || metadata.is_dir() || metadata.is_symlink()) && is_newer(&metadata, since)
    })
}

/// Uses the status change time where there is one: a rename or `cp -p` preserves the modification time.
fn is_newer(metadata: &Metadata, since: SystemTime) -> bool {
    #[cfg(unix)]
    let change_time = {
        use std::os::unix::fs::MetadataExt;
        Some(UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32))
    };
    #[cfg(not(unix))]
    let change_time = metadata.modified().ok().max(metadata.created().ok());
    change_time > Some(since)
}

fn scan_directory(session: &Session, since: SystemTime, timeout: Duration) -> Scan {
    let deadline = Instant::now() + timeout;
    let excluded_paths = [Some(session.agent_dir.clone()), session.file.clone()];
    let walk = ignore::WalkBuilder::new(&session.cwd)
        .hidden(false)
        .ignore(false)
        .require_git(false)
        .filter_entry(move |entry| {
            entry.file_name() != ".git" && !excluded_paths.iter().flatten().any(|path| path == entry.path())
        })
        .build();
    let mut scan = Scan::default();
    for entry in walk {
        if Instant::now() >= deadline {
            return Scan { is_incomplete: true, ..scan };
        }
        match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((metadata, _)) if !is_newer(&metadata, since) => {}
            Ok((metadata, path)) if metadata.is_dir() => scan.directories.push(path),
            Ok((_, path)) => scan.files.push(path),
            Err(_) => scan.is_incomplete = true,
        }
    }
    scan
}

#[test]
fn a_scan_that_times_out_reports_unknown_changes() {
    let directory = tempfile::tempdir().unwrap();
    let session = Session { cwd: directory.path().into(), ..Session::default() };
    let report = render_scan(&scan_directory(&session, UNIX_EPOCH, Duration::ZERO), &session.cwd);
    assert_eq!(
        report,
        "Not all of the working directory could be scanned. Other changes are unknown, and not rolled back."
    );
}
