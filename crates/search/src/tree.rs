//! Lists and reads the files of a scope.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use globset::GlobBuilder;
use ignore::{DirEntry, WalkBuilder, WalkState};
use parking_lot::Mutex;
use thresh_os::CancellationToken;
use thresh_secrets::is_secret_file;
use thresh_text::format::pluralize;

use crate::file_kind::{FileKind, has_generated_content, has_generated_name, is_generated_directory};
use crate::parallel::count_threads;
use crate::scope::Scope;

const MAX_ENTRY_COUNT: u64 = 150_000;
const MAX_TOTAL_BYTES: u64 = 4 << 30;
const MAX_FILE_BYTES: u64 = 8 << 20;
/// The prefix that decides whether a file is binary or generated.
const HEAD_BYTES: u64 = 8 << 10;

pub(crate) struct TreeFile {
    /// Relative to the scope's base, with `/` as the separator.
    pub path: String,
    pub byte_count: u64,
    pub kind: FileKind,
}

pub(crate) struct Tree<'a> {
    scope: &'a Scope,
    /// Sorted by path.
    pub files: Vec<TreeFile>,
    pub cancellation: &'a CancellationToken,
    /// The number of files and directories that are not ignored, including the root.
    entry_count: u64,
    oversized_count: u64,
    unreadable_count: AtomicU64,
}

impl<'a> Tree<'a> {
    pub(crate) fn list_files(scope: &'a Scope, cancellation: &'a CancellationToken) -> Result<Self> {
        std::fs::read_dir(&scope.root).with_context(|| format!("cannot read {}", scope.root.display()))?;
        let is_in_repository = scope.root.ancestors().any(|directory| directory.join(".git").exists());
        let mut tree = Self::walk_scope(scope, cancellation, is_in_repository)?;
        // A `.gitignore` outside a repository may exclude everything, as that of a Debian source package does.
        if tree.entry_count == 1 && !is_in_repository {
            tree = Self::walk_scope(scope, cancellation, true)?;
        }
        if let Some(glob) = &scope.glob {
            let root = scope.root.display();
            ensure!(!tree.files.is_empty(), "no file in {root} matches {glob}, apart from ignored and secret files");
        }
        Ok(tree)
    }

    /// If `requires_git`, a `.gitignore` applies only inside its repository.
    fn walk_scope(scope: &'a Scope, cancellation: &'a CancellationToken, requires_git: bool) -> Result<Self> {
        let glob = scope.glob.as_deref();
        let matcher = glob.map(|glob| GlobBuilder::new(glob).literal_separator(true).build()).transpose()?;
        let matcher = matcher.map(|glob| glob.compile_matcher());
        let is_selected = |path: &Path| {
            let relative_path = path.strip_prefix(&scope.root).unwrap_or(path);
            matcher.as_ref().is_none_or(|matcher| matcher.is_match(relative_path))
        };
        let [entry_count, total_bytes, oversized_count, unreadable_count] = [0; 4].map(AtomicU64::new);
        let is_within_limits =
            || entry_count.load(Relaxed) <= MAX_ENTRY_COUNT && total_bytes.load(Relaxed) <= MAX_TOTAL_BYTES;
        let files = Mutex::new(Vec::new());
        let visit_entry = |entry: Result<DirEntry, ignore::Error>| {
            entry_count.fetch_add(1, Relaxed);
            match entry.map(|entry| is_selected(entry.path()).then(|| describe_file(&entry, scope)).flatten()) {
                Ok(Some(file)) if file.byte_count > MAX_FILE_BYTES => _ = oversized_count.fetch_add(1, Relaxed),
                Ok(Some(file)) => {
                    total_bytes.fetch_add(file.byte_count, Relaxed);
                    files.lock().push(file);
                }
                Ok(None) => {}
                Err(error) => _ = unreadable_count.fetch_add(error.is_io().into(), Relaxed),
            }
            if is_within_limits() && !cancellation.is_cancelled() { WalkState::Continue } else { WalkState::Quit }
        };
        WalkBuilder::new(&scope.root)
            .hidden(false)
            .require_git(requires_git)
            .max_depth(glob.filter(|glob| !glob.contains("**")).map(|glob| glob.split('/').count()))
            .filter_entry(|entry| entry.depth() == 0 || !is_generated_directory(entry.file_name()))
            .threads(count_threads())
            .build_parallel()
            .run(|| Box::new(&visit_entry));
        cancellation.check()?;
        ensure!(
            is_within_limits(),
            "{} exceeds the limit of {MAX_ENTRY_COUNT} files and directories or {} GiB. Read one project or \
             subdirectory in it, or a glob such as src/**/*.c",
            scope.root.display(),
            MAX_TOTAL_BYTES >> 30
        );
        let mut files = files.into_inner();
        files.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        let (entry_count, oversized_count) = (entry_count.into_inner(), oversized_count.into_inner());
        Ok(Self { scope, files, cancellation, entry_count, oversized_count, unreadable_count })
    }

    pub(crate) fn resolve_path(&self, file: &TreeFile) -> PathBuf {
        self.scope.base.join(&file.path)
    }

    /// Reads `file` into `buffer`, without a byte order mark. Returns `None` if it is binary, generated or unreadable.
    pub(crate) fn read_file<'b>(&self, file: &TreeFile, buffer: &'b mut Vec<u8>) -> Option<&'b [u8]> {
        buffer.clear();
        let mut read_text = || {
            let handle = File::open(self.resolve_path(file))?;
            buffer.reserve(file.byte_count as usize + 1);
            (&handle).take(HEAD_BYTES).read_to_end(buffer)?;
            let is_text = memchr::memchr(0, buffer).is_none() && !has_generated_content(buffer, file.kind);
            if is_text && buffer.len() as u64 == HEAD_BYTES {
                handle.take(MAX_FILE_BYTES).read_to_end(buffer)?;
            }
            std::io::Result::Ok(is_text)
        };
        let is_text = read_text().inspect_err(|_| _ = self.unreadable_count.fetch_add(1, Relaxed)).ok()?;
        is_text.then(|| buffer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(buffer))
    }

    /// Returns footer clauses about the files that a reader would expect to be searched.
    pub(crate) fn describe_unsearched_files(&self) -> impl Iterator<Item = String> {
        let size_reason = format!("over {} MiB", MAX_FILE_BYTES >> 20);
        [(self.oversized_count, size_reason), (self.unreadable_count.load(Relaxed), "that cannot be read".to_owned())]
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, reason)| format!("not searched: {} {reason}", pluralize(count, "file")))
    }
}

/// Returns `None` for a link, a special file, a secret file, and a name that is generated or does not fit on one line.
fn describe_file(entry: &DirEntry, scope: &Scope) -> Option<TreeFile> {
    let absolute_path = entry.path().to_str().filter(|_| entry.file_type().is_some_and(|kind| kind.is_file()))?;
    let path = entry.path().strip_prefix(&scope.base).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    if path.contains(char::is_control) || has_generated_name(&path) || is_secret_file(absolute_path) {
        return None;
    }
    Some(TreeFile { byte_count: entry.metadata().ok()?.len(), kind: FileKind::from_path(&path), path })
}
