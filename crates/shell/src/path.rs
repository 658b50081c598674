//! Paths as a command writes them, and their resolution against the file system.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::expand::Field;
use crate::limits::{MAX_DIRECTORY_CHANGES, MAX_GLOB_ENTRIES, MAX_GLOB_MATCHES};
use crate::syntax::decode_pattern;

/// The last component of `path`.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The `cd` commands that have run, as a linked list from the last.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub(crate) struct WorkingDirectory {
    last_change: Option<Arc<DirectoryChange>>,
    change_count: usize,
    pub is_unknown: bool,
}

#[derive(PartialEq, Eq, Debug)]
struct DirectoryChange {
    previous: WorkingDirectory,
    target: Field,
    /// An earlier command may create the target, so its absence does not imply that `cd` fails.
    may_be_created: bool,
}

impl WorkingDirectory {
    pub(crate) fn change_to(&mut self, target: &Field, may_be_created: bool) {
        if is_absolute(target) {
            *self = WorkingDirectory::default();
        }
        if !target.is_known || self.change_count >= MAX_DIRECTORY_CHANGES || target.text.len() > 4096 {
            self.is_unknown = true;
            return;
        }
        let change = DirectoryChange { previous: self.clone(), target: target.clone(), may_be_created };
        self.last_change = Some(Arc::new(change));
        self.change_count += 1;
    }

    pub(crate) fn create_path(&self, field: &Field) -> PathExpression {
        let directory = if is_absolute(field) { WorkingDirectory::default() } else { self.clone() };
        PathExpression { field: field.clone(), directory }
    }

    fn to_path(&self, cwd: &Path) -> PathBuf {
        self.last_change.as_ref().map_or(cwd.to_owned(), |item| join_field(&item.previous.to_path(cwd), &item.target))
    }

    fn resolve(&self, cwd: &Path) -> Vec<PathBuf> {
        let Some(change) = &self.last_change else { return vec![cwd.to_owned()] };
        let previous = change.previous.resolve(cwd);
        let targets = match change.target.is_glob() {
            true => expand_glob(previous.clone(), &change.target),
            false => previous.iter().map(|directory| normalize_path(&join_field(directory, &change.target))).collect(),
        };
        if change.may_be_created || targets.iter().any(|target| target.is_dir()) { targets } else { previous }
    }
}

/// A path operand, with the working directory that applies to it. It may contain a glob.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct PathExpression {
    field: Field,
    directory: WorkingDirectory,
}

impl std::hash::Hash for PathExpression {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (&self.field.text, self.directory.change_count).hash(hasher);
    }
}

impl PathExpression {
    /// The operand without quotes, with braces and known variables expanded.
    pub fn as_str(&self) -> &str {
        &self.field.text
    }

    /// False if the operand or its working directory depends on a value that is only known at run time.
    pub fn is_known(&self) -> bool {
        self.field.is_known && !self.directory.is_unknown
    }

    pub fn is_glob(&self) -> bool {
        self.field.is_glob()
    }

    /// The path from `cwd`, without file-system access. A glob stays unexpanded.
    pub fn to_path(&self, cwd: &Path) -> PathBuf {
        normalize_path(&join_field(&self.directory.to_path(cwd), &self.field))
    }

    /// The canonical paths of the existing regular files that this denotes, at most `MAX_GLOB_MATCHES`.
    pub fn resolve(&self, cwd: &Path) -> Vec<PathBuf> {
        let paths = self.expand(cwd).into_iter();
        paths.filter(|path| path.is_file()).filter_map(|path| path.canonicalize().ok()).collect()
    }

    fn expand(&self, cwd: &Path) -> Vec<PathBuf> {
        // An unknown `$ROOT/` is most often the working directory.
        let has_unknown_root = !self.field.is_known && self.field.text.starts_with('$');
        let relative = self.field.strip_through('/').filter(|_| has_unknown_root);
        let field = relative.as_ref().unwrap_or(&self.field);
        let directories = self.directory.resolve(cwd);
        let matches = if field.is_glob() { expand_glob(directories.clone(), field) } else { Vec::new() };
        // Bash passes a pattern without matches literally.
        if matches.is_empty() { directories.iter().map(|item| join_field(item, field)).collect() } else { matches }
    }

    /// The entry of the directory `self` that has the file name of `source`.
    pub(crate) fn join_file_name(&self, source: &PathExpression) -> PathExpression {
        let name = source.field.pattern.rsplit('/').next().unwrap_or_default();
        let pattern = format!("{}/{name}", self.field.pattern.trim_end_matches('/'));
        self.directory.create_path(&Field::from_pattern(pattern, self.field.is_known && source.field.is_known))
    }
}

/// One source and the destination of `mv`, `cp` or `git mv`.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct MovedFile {
    pub from: PathExpression,
    /// A file, or the directory that receives `from`.
    pub to: PathExpression,
    pub is_copy: bool,
}

impl MovedFile {
    /// Pairs of source and destination, before or after the command has run. Either may be a directory, and
    /// neither has to exist.
    pub fn resolve(&self, cwd: &Path) -> Vec<(PathBuf, PathBuf)> {
        let Some(target) = self.to.expand(cwd).pop() else { return Vec::new() };
        let mut sources = self.from.expand(cwd);
        if self.from.is_glob() && !sources.iter().any(|source| source.exists()) {
            // After the move, the pattern matches in the destination.
            let moved = self.to.join_file_name(&self.from).expand(cwd);
            let pattern = sources.pop().unwrap_or_default();
            sources = moved.iter().filter_map(|path| Some(pattern.with_file_name(path.file_name()?))).collect();
        }
        let create_pair = |source: PathBuf| {
            let entry = target.join(source.file_name().unwrap_or_default());
            // A directory that has been renamed is itself the target.
            let is_entry = target.is_dir() && (source.exists() || entry.exists());
            (canonicalize_missing(&source), canonicalize_missing(if is_entry { &entry } else { &target }))
        };
        sources.into_iter().map(create_pair).collect()
    }
}

/// Canonicalizes the longest prefix of `path` that exists.
fn canonicalize_missing(path: &Path) -> PathBuf {
    let canonicalize_from = |prefix: &Path| Some(prefix.canonicalize().ok()?.join(path.strip_prefix(prefix).ok()?));
    normalize_path(&path.ancestors().find_map(canonicalize_from).unwrap_or_else(|| path.to_owned()))
}

fn has_home_prefix(field: &Field) -> bool {
    field.pattern == "~" || field.pattern.starts_with("~/")
}

fn is_absolute(field: &Field) -> bool {
    field.text.starts_with('/') || has_home_prefix(field)
}

fn join_field(directory: &Path, field: &Field) -> PathBuf {
    match std::env::home_dir().filter(|_| has_home_prefix(field)) {
        Some(home) => home.join(field.text[1..].trim_start_matches('/')),
        None => directory.join(&field.text),
    }
}

/// Removes `.` and `..` lexically, as `cd` does.
fn normalize_path(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir if normalized.file_name().is_some() => drop(normalized.pop()),
            Component::CurDir => {}
            _ => normalized.push(component),
        }
    }
    normalized
}

/// Expands one component at a time, to bound the directory entries read. `**` is `*`, as without `globstar`.
/// A wildcard also matches a leading dot, which errs toward more files.
fn expand_glob(mut paths: Vec<PathBuf>, field: &Field) -> Vec<PathBuf> {
    let mut remaining_entries = MAX_GLOB_ENTRIES;
    for (index, component) in field.pattern.split('/').enumerate() {
        let is_root = index == 0 && component.is_empty();
        let component = Field::from_pattern(if is_root { "/" } else { component }.to_owned(), true);
        let Some(pattern) = component.is_glob().then(|| compile_glob(&component.pattern)).flatten() else {
            paths = paths.iter().map(|path| join_field(path, &component)).collect();
            continue;
        };
        let entries = paths.iter().filter_map(|path| path.read_dir().ok()).flatten().flatten().take(remaining_entries);
        paths = entries
            .inspect(|_| remaining_entries -= 1)
            .filter(|entry| pattern.matches(&entry.file_name().to_string_lossy()))
            .map(|entry| entry.path())
            .collect();
        paths.sort();
    }
    paths.into_iter().filter(|path| path.exists()).take(MAX_GLOB_MATCHES).collect()
}

fn compile_glob(component: &str) -> Option<glob::Pattern> {
    let mut pattern = String::new();
    for (character, is_escaped) in decode_pattern(component) {
        match character {
            _ if is_escaped => pattern += &glob::Pattern::escape(&character.to_string()),
            '*' if pattern.ends_with('*') => {}
            '^' if pattern.ends_with('[') => pattern.push('!'),
            _ => pattern.push(character),
        }
    }
    // Matching recurses once for each wildcard, and a file name has at most 255 bytes.
    glob::Pattern::new(&pattern).ok().filter(|_| pattern.len() <= 1024)
}
