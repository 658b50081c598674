//! An isolated copy of a working tree.
//!
//! The copy is a separate repository that borrows the objects of the original. Unlike `git worktree add`, it shares
//! no refs, stash or configuration, so no git command in it changes the user's repository.

mod apply;
mod files;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use apply::ApplyOutcome;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use thresh_os::{CancellationToken, files::replace_atomically, private};

use crate::repository::{CONFIG, create_command, run_command};
use crate::{Diff, Snapshot, SnapshotStore};

const VERSION: u32 = 1;
const MANIFEST_FILE: &str = "worktree.json";
/// Makes the baseline repository store the exact bytes of each file.
const RAW_ATTRIBUTES: &str = "* -text -filter -ident -working-tree-encoding\n";

pub struct Worktree {
    directory: PathBuf,
    manifest: Manifest,
    cancellation: CancellationToken,
}

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    #[serde(rename = "version")]
    version: u32,
    /// The top-level directory of the original.
    #[serde(rename = "origin")]
    origin: PathBuf,
    /// The merge base: a tree in the baseline repository.
    #[serde(rename = "base")]
    base_tree: String,
    /// The redacted initial state, for [`Worktree::compute_diff`].
    #[serde(rename = "snapshot")]
    snapshot: Snapshot,
}

impl Worktree {
    /// Copies the working tree that contains `source` into `directory`, with its uncommitted changes.
    /// Ignored files are copied only below `extra_directory`.
    pub fn create(
        directory: PathBuf,
        source: &Path,
        extra_directory: &Path,
        cancellation: &CancellationToken,
    ) -> Result<Self> {
        let args = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"];
        let output = run_command(create_command(source), &args, b"", cancellation)
            .with_context(|| format!("a worktree requires a git repository at {}", source.display()))?;
        let paths: Vec<PathBuf> = output.lines().map(|path| path.to_path_lossy().into_owned()).collect();
        let [origin, git_directory] = &paths[..] else { anyhow::bail!("expected 2 paths from git rev-parse") };
        ensure!(!Self::exists(&directory), "the worktree {} already exists", directory.display());
        // A directory without a manifest is an incomplete copy, in which no run has worked.
        let _ = fs::remove_dir_all(&directory);
        private::create_dir_all(&directory)?;
        let manifest = Manifest { version: VERSION, origin: origin.canonicalize()?, ..Manifest::default() };
        let directory = directory.canonicalize()?;
        let mut worktree = Self { directory, manifest, cancellation: cancellation.clone() };
        match worktree.populate(git_directory, extra_directory) {
            Ok(()) => Ok(worktree),
            Err(error) => {
                let _ = fs::remove_dir_all(&worktree.directory);
                Err(error.context("cannot create the worktree"))
            }
        }
    }

    pub fn exists(directory: &Path) -> bool {
        directory.join(MANIFEST_FILE).exists()
    }

    pub fn open(directory: PathBuf, cancellation: &CancellationToken) -> Result<Self> {
        let path = directory.join(MANIFEST_FILE);
        let read_manifest = || anyhow::Ok(serde_json::from_slice::<Manifest>(&fs::read(&path)?)?);
        let manifest = read_manifest().with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(manifest.version == VERSION, "{} has the unsupported version {}", path.display(), manifest.version);
        Ok(Self { directory: directory.canonicalize()?, manifest, cancellation: cancellation.clone() })
    }

    /// Returns the top-level directory of the copy.
    pub fn root(&self) -> PathBuf {
        self.directory.join("tree")
    }

    /// Returns the top-level directory of the original.
    pub fn origin(&self) -> &Path {
        &self.manifest.origin
    }

    /// Returns the directory of the copy that corresponds to `original_directory`, and creates it if it is absent.
    pub fn map_directory(&self, original_directory: &Path) -> Result<PathBuf> {
        let original_directory = original_directory.canonicalize()?;
        let relative_path = (original_directory.strip_prefix(self.origin()))
            .with_context(|| format!("{} is outside {}", original_directory.display(), self.origin().display()))?;
        let directory: PathBuf = self.root().join(relative_path).components().collect();
        fs::create_dir_all(&directory)?;
        Ok(directory)
    }

    /// Opens the file that users of the worktree lock: shared while working in it, exclusive to apply or remove it.
    pub fn open_lock_file(&self) -> Result<File> {
        Ok(private::create_open_options().create(true).append(true).read(true).open(self.directory.join("lock"))?)
    }

    pub fn compute_diff(&self) -> Result<Diff> {
        self.open_snapshot_store()?.compute_diff(&self.manifest.snapshot, &self.root())
    }

    pub fn remove(self) -> Result<()> {
        // The manifest goes first: otherwise the files of a partly removed copy could be applied as deletions.
        fs::remove_file(self.directory.join(MANIFEST_FILE))?;
        fs::remove_dir_all(&self.directory).with_context(|| format!("cannot remove {}", self.directory.display()))
    }

    fn populate(&mut self, git_directory: &Path, extra_directory: &Path) -> Result<()> {
        let (origin, root) = (self.origin().to_owned(), self.root());
        let run_git = |directory: &Path, args: &[&str]| {
            let mut command = create_command(directory);
            command.args(CONFIG.iter().flat_map(|setting| ["-c", setting]));
            run_command(command, args, b"", &self.cancellation)
                .map(|output| output.trim_ascii().to_str_lossy().into_owned())
        };
        let object_format = format!("--object-format={}", run_git(&origin, &["rev-parse", "--show-object-format"])?);
        run_git(&self.directory, &["init", "--template=", &object_format, "tree"])?;
        run_git(&self.directory, &["init", "--template=", &object_format, "--bare", "baseline"])?;
        for repository in [root.join(".git"), self.directory.join("baseline")] {
            fs::create_dir_all(repository.join("info"))?;
            fs::write(
                repository.join("objects/info/alternates"),
                git_directory.join("objects").to_string_lossy().as_bytes(),
            )?;
            for name in ["info/exclude", "shallow"].into_iter().filter(|name| git_directory.join(name).exists()) {
                fs::copy(git_directory.join(name), repository.join(name))?;
            }
        }
        fs::write(self.directory.join("baseline/info/attributes"), RAW_ATTRIBUTES)?;
        // A repository without a commit has no HEAD.
        if let Ok(head) = run_git(&origin, &["rev-parse", "--verify", "HEAD"]) {
            run_git(&root, &["update-ref", "HEAD", &head])?;
            run_git(&root, &["read-tree", "HEAD"])?;
        }
        let copier = files::TreeCopier {
            origin: &origin,
            destination: &root,
            excluded_directory: self.directory.parent().unwrap_or(&self.directory),
            cancellation: &self.cancellation,
        };
        let copied_paths = copier.copy_repository(b"")?;
        copier.copy_missing_files(extra_directory)?;
        let input: Vec<u8> = copied_paths.iter().flat_map(|path| [path.as_slice(), b"\0"].concat()).collect();
        self.run_baseline_git(&["update-index", "--add", "-z", "--stdin"], &input)?;
        let _ = run_git(&root, &["update-index", "-q", "--refresh"]);
        self.reset_baseline()
    }

    /// Makes the present state of the copy the base of later diffs and merges.
    fn reset_baseline(&mut self) -> Result<()> {
        self.manifest.base_tree = self.write_current_tree()?;
        self.manifest.snapshot = self.open_snapshot_store()?.capture(&self.root())?;
        self.save_manifest()
    }

    fn save_manifest(&self) -> Result<()> {
        Ok(replace_atomically(&self.directory.join(MANIFEST_FILE), &serde_json::to_string(&self.manifest)?)?)
    }

    fn write_current_tree(&self) -> Result<String> {
        self.run_baseline_git(&["add", "--all"], b"")?;
        self.run_for_object_id(&["write-tree"], b"")
    }

    fn open_snapshot_store(&self) -> Result<SnapshotStore> {
        SnapshotStore::open(self.directory.join("snapshots"), &[], &self.cancellation)
    }

    /// Runs git on the copy's files with the baseline repository, which the commands of a run do not affect.
    fn run_baseline_git(&self, args: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        let mut command = create_command(&self.root());
        command.args(CONFIG.iter().flat_map(|setting| ["-c", setting]));
        command.env("GIT_DIR", self.directory.join("baseline")).env("GIT_WORK_TREE", self.root());
        command.env("GIT_INDEX_FILE", self.directory.join("baseline/index"));
        run_command(command, args, input, &self.cancellation)
    }

    fn run_for_object_id(&self, args: &[&str], input: &[u8]) -> Result<String> {
        Ok(self.run_baseline_git(args, input)?.trim_ascii().to_str_lossy().into_owned())
    }
}
