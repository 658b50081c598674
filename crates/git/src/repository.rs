//! Runs git on a repository with a temporary index and with the [`SnapshotStore`] as its object directory.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bstr::{BString, ByteSlice};
use tempfile::TempDir;
use thresh_os::CancellationToken;
use thresh_os::{ExitReason, RunLimits};

use crate::store::SnapshotStore;

pub(crate) const LIMITS: RunLimits = RunLimits { timeout: Duration::from_secs(120), max_output_bytes: 64 << 20 };
pub(crate) const GITLINK_MODE: &str = "160000";
pub(crate) const CONFIG: [&str; 7] = [
    "core.splitIndex=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "index.sparse=false",
];

/// An entry of an index or of a tree.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub mode: String,
    pub object_id: String,
    pub path: BString,
}

impl Entry {
    /// Returns the entry that removes this path from an index.
    pub(crate) fn to_removal(&self) -> Self {
        Self { mode: "0".into(), ..self.clone() }
    }

    pub(crate) fn with_prefix(self, directory: &[u8]) -> Self {
        Self { path: [directory, b"/", &self.path].concat().into(), ..self }
    }
}

pub(crate) struct Repository<'a> {
    store: &'a SnapshotStore,
    pub root: PathBuf,
    /// The repository's own object directory, then any other that git may read.
    pub object_directories: Vec<PathBuf>,
    user_index: PathBuf,
    temporary_directory: TempDir,
}

impl<'a> Repository<'a> {
    /// Opens the repository that contains `directory`. Its temporary index starts empty.
    pub(crate) fn discover(store: &'a SnapshotStore, directory: &Path) -> Result<Self> {
        let args = ["rev-parse", "--show-toplevel", "--git-path", "index", "--git-path", "objects"];
        let output = run_command(create_command(directory), &args, b"", &store.cancellation)?;
        let paths: Vec<PathBuf> = output.lines().map(|path| directory.join(path.to_path_lossy())).collect();
        let Ok([root, user_index, objects]) = <[_; 3]>::try_from(paths) else {
            bail!("{} is not in a git working tree", directory.display())
        };
        let temporary_directory = tempfile::tempdir()?;
        Ok(Self { store, root, object_directories: vec![objects], user_index, temporary_directory })
    }

    /// Opens the repository whose top-level directory is `root`.
    pub(crate) fn open(store: &'a SnapshotStore, root: &Path) -> Result<Self> {
        let repository = Self::discover(store, root)?;
        let is_root = repository.root.canonicalize()? == root.canonicalize()?;
        ensure!(is_root, "{} is not the top-level directory of a git repository", root.display());
        Ok(repository)
    }

    pub(crate) fn is_ignored(&self, directory: &Path) -> bool {
        directory.canonicalize().ok() != self.root.canonicalize().ok()
            && run_command(create_command(directory), &["check-ignore", "-q", "."], b"", &self.store.cancellation)
                .is_ok()
    }

    /// Copies the user's index, whose cached metadata lets git skip unchanged files.
    pub(crate) fn copy_user_index(&self) -> Result<()> {
        if self.user_index.exists() {
            let mut source = File::open(&self.user_index).context("cannot read the git index")?;
            let mut copy = File::create(self.get_index_path())?;
            std::io::copy(&mut source, &mut copy)?;
            // A later modification time would hide edits made just before the index was written.
            copy.set_modified(source.metadata()?.modified()?)?;
        }
        Ok(())
    }

    pub(crate) fn run(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = create_command(&self.root);
        command.args(CONFIG.iter().flat_map(|setting| ["-c", setting]));
        command.arg("-c").arg(format!("lfs.storage={}", self.store.directory.join("lfs").display()));
        // Quoted, because a path may contain the separator.
        let alternates = self.object_directories.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        command.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", alternates.join(if cfg!(windows) { ";" } else { ":" }));
        command.env("GIT_OBJECT_DIRECTORY", self.store.directory.join("objects"));
        command.env("GIT_INDEX_FILE", self.get_index_path());
        run_command(command, args, input, &self.store.cancellation)
    }

    pub(crate) fn run_for_text(&self, args: &[&str], input: &[u8]) -> Result<String> {
        Ok(self.run(args, input)?.to_str_lossy().trim_end_matches('\n').to_owned())
    }

    /// Returns each index entry with its `git ls-files -v` status tag.
    pub(crate) fn list_index(&self) -> Result<Vec<(char, Entry)>> {
        let parse = |record: &[u8]| {
            let ([tag, mode, object_id, _stage], path) = parse_record(record)?;
            Ok((tag.chars().next().unwrap_or_default(), Entry { mode, object_id, path }))
        };
        split_records(&self.run(&["ls-files", "-z", "-v", "--stage"], b"")?).map(parse).collect()
    }

    pub(crate) fn list_tree(&self, tree: &str) -> Result<Vec<Entry>> {
        let parse = |record: &[u8]| {
            let ([mode, _kind, object_id], path) = parse_record(record)?;
            Ok(Entry { mode, object_id, path })
        };
        split_records(&self.run(&["ls-tree", "-r", "-z", tree], b"")?).map(parse).collect()
    }

    pub(crate) fn update_index(&self, entries: &[Entry]) -> Result<()> {
        let format = |entry: &Entry| [format!("{} {}\t", entry.mode, entry.object_id).as_bytes(), &entry.path].concat();
        self.run_update_index(&["--index-info"], entries.iter().map(format))
    }

    /// Runs `git update-index` with `records` as its input, unless there are none.
    pub(crate) fn run_update_index(
        &self,
        options: &[&str],
        records: impl IntoIterator<Item: AsRef<[u8]>>,
    ) -> Result<()> {
        let input: Vec<u8> = records.into_iter().flat_map(|record| [record.as_ref(), b"\0"].concat()).collect();
        if !input.is_empty() {
            self.run(&[&["update-index", "--add", "--replace", "-z"], options].concat(), &input)?;
        }
        Ok(())
    }

    /// Writes the index as a tree. Its blobs may be in another repository, or not stored at all.
    pub(crate) fn write_tree(&self) -> Result<String> {
        self.run_for_text(&["write-tree", "--missing-ok"], b"")
    }

    /// Replaces the index with `entries` and writes it as a tree.
    pub(crate) fn build_tree(&self, entries: &[Entry]) -> Result<String> {
        self.run(&["read-tree", "--empty"], b"")?;
        self.update_index(entries)?;
        self.write_tree()
    }

    fn get_index_path(&self) -> PathBuf {
        self.temporary_directory.path().join("index")
    }
}

/// Splits the output of a git command that was given `-z`.
pub(crate) fn split_records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_str("\0").filter(|record| !record.is_empty())
}

pub(crate) fn parse_fields<const COUNT: usize>(fields: &[u8]) -> Result<[String; COUNT]> {
    let parsed: Vec<String> = fields.to_str_lossy().split(' ').map(str::to_owned).collect();
    parsed.try_into().ok().with_context(|| format!("expected {COUNT} fields from git, got {:?}", fields.as_bstr()))
}

fn parse_record<const COUNT: usize>(record: &[u8]) -> Result<([String; COUNT], BString)> {
    let (fields, path) = record.split_once_str("\t").context("expected a path in the output of git")?;
    Ok((parse_fields(fields)?, path.into()))
}

pub(crate) fn create_command(directory: &Path) -> Command {
    let mut command = thresh_os::create_command("git");
    command.current_dir(directory);
    command
}

pub(crate) fn run_command(
    mut command: Command,
    args: &[&str],
    input: &[u8],
    cancellation: &CancellationToken,
) -> Result<Vec<u8>> {
    command.args(args);
    let output = thresh_os::run_command(command, input, LIMITS, cancellation)?;
    match output.exit_reason {
        ExitReason::Exited(0) => {}
        ExitReason::Exited(code) => {
            let stderr = output.stderr.to_string_lossy();
            let cause = stderr.lines().find(|line| line.starts_with("fatal:")).or(stderr.lines().last());
            bail!("git {} exited with status {code}: {}", args[0], cause.unwrap_or_default())
        }
        ExitReason::TimedOut | ExitReason::Cancelled => {
            bail!("git {} did not finish in {} s", args[0], LIMITS.timeout.as_secs())
        }
    }
    ensure!(output.stdout.omitted_bytes == 0, "git {} printed over {} MB", args[0], LIMITS.max_output_bytes >> 20);
    Ok(output.stdout.bytes)
}
