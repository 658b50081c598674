//! Detection of source files that changed after an output was produced.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use thresh_document::parse_hit_path;
use thresh_text::terminal::strip_control_sequences;
use xxhash_rust::xxh3::xxh3_64;

/// The fingerprint of a larger file is its size and modification time, so that `tail` of a huge log stays fast.
const MAX_HASHED_BYTES: u64 = 16 << 20;
const MAX_LISTED_FILES: usize = 5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FileStatus {
    Unchanged,
    Changed,
    Missing,
    Unknown,
}

pub(super) fn compute_fingerprint(path: &Path) -> io::Result<String> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(ErrorKind::InvalidInput.into());
    }
    if metadata.len() > MAX_HASHED_BYTES {
        let modified = metadata.modified()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        return Ok(format!("{}@{}", metadata.len(), modified.as_nanos()));
    }
    Ok(format!("{:016x}", xxh3_64(&fs::read(path)?)))
}

/// Returns the status of `path`, using the first available evidence: `fingerprint`, content, then `created_at`.
///
/// `is_identical` returns whether the output equals the file, or `None` if the two are not comparable.
pub(super) fn get_file_status(
    path: &Path,
    fingerprint: Option<&str>,
    created_at: Option<SystemTime>,
    is_identical: impl FnOnce() -> Option<bool>,
) -> FileStatus {
    let metadata = match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => metadata,
        Err(error) if error.kind() == ErrorKind::PermissionDenied => return FileStatus::Unknown,
        _ => return FileStatus::Missing,
    };
    let is_unchanged = match fingerprint {
        Some(expected) => compute_fingerprint(path).ok().map(|actual| actual == expected),
        None => is_identical().or_else(|| Some(get_change_time(&metadata)? <= created_at?)),
    };
    is_unchanged.map_or(FileStatus::Unknown, |same| if same { FileStatus::Unchanged } else { FileStatus::Changed })
}

/// Returns the status of each file that a search hit in `text` names. The paths are relative to `root`.
pub(super) fn list_hit_statuses(text: &str, root: &Path, created_at: Option<SystemTime>) -> Vec<(PathBuf, FileStatus)> {
    let hits = text.lines().filter(|line| !line.starts_with("@@ ")).filter_map(|line| {
        let path = parse_hit_path(line)?;
        // Other text before a colon may be no path, so its absence is not reported.
        let is_certain =
            !path.contains(' ') && (path.contains('/') || line[path.len() + 1..].starts_with(char::is_numeric));
        Some((path, is_certain))
    });
    let statuses = hits.collect::<BTreeMap<_, _>>().into_iter().filter_map(|(path, is_certain)| {
        let file: PathBuf = root.join(path).components().collect();
        let status = get_file_status(&file, None, created_at, || None);
        (is_certain || status != FileStatus::Missing).then_some((file, status))
    });
    statuses.collect()
}

/// Compares `output` with the file at `path` from line `first_line` on.
///
/// Returns `None` if the file continues after the last line of `output`, because the rest may have changed.
pub(super) fn compare_lines(output: impl Read, path: &Path, first_line: u64) -> Option<bool> {
    let mut file = BufReader::new(File::open(path).ok()?);
    for _ in 1..first_line {
        if file.skip_until(b'\n').ok()? == 0 {
            return Some(false);
        }
    }
    let mut file_lines = file.split(b'\n');
    let normalize = |line: &[u8]| String::from_utf8_lossy(line).trim_start_matches('\u{feff}').to_owned();
    let mut output_lines = BufReader::new(output).split(b'\n').map_while(Result::ok).peekable();
    while let Some(line) = output_lines.next() {
        if file_lines.next().and_then(Result::ok).is_none_or(|current| normalize(&current) != normalize(&line)) {
            // Pi appends a blank line and a bracketed notice to a partial read.
            let rest: Vec<Vec<u8>> = std::iter::once(line).chain(output_lines.take(3)).collect();
            let is_notice = |line: &[u8]| line.starts_with(b"[") && line.ends_with(b"to continue.]");
            let is_trailer =
                rest.split_last().is_some_and(|(last, blank)| is_notice(last) && blank.concat().is_empty());
            return (!is_trailer).then_some(false);
        }
    }
    (first_line == 1 && file_lines.next().is_none()).then_some(true)
}

/// Returns one line that names the files that are not unchanged, or `None` if there are none.
pub(super) fn format_staleness_notice(statuses: &[(PathBuf, FileStatus)]) -> Option<String> {
    let format_clause = |(status, description): (FileStatus, &str)| {
        let paths: Vec<&PathBuf> = statuses.iter().filter(|entry| entry.1 == status).map(|entry| &entry.0).collect();
        let mut names: Vec<String> = paths
            .iter()
            .take(MAX_LISTED_FILES)
            .map(|path| strip_control_sequences(&path.to_string_lossy()).replace('\n', " "))
            .collect();
        names.extend((paths.len() > MAX_LISTED_FILES).then(|| format!("{} more", paths.len() - MAX_LISTED_FILES)));
        (!paths.is_empty()).then(|| format!("{description}: {}", names.join(", ")))
    };
    let descriptions = [
        (FileStatus::Changed, "changed since"),
        (FileStatus::Missing, "deleted or moved since"),
        (FileStatus::Unknown, "may have changed since"),
    ];
    let clauses: Vec<String> = descriptions.into_iter().filter_map(format_clause).collect();
    (!clauses.is_empty()).then(|| format!("[This is the text of the earlier call; {}]", clauses.join("; ")))
}

/// The inode change time also covers a replacement that preserves the modification time, such as `mv` or `cp -p`.
#[cfg(unix)]
fn get_change_time(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch =
        std::time::Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since_epoch)
}

#[cfg(not(unix))]
fn get_change_time(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok()
}
