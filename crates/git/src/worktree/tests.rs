use tempfile::TempDir;

use super::*;

const LINES: &str = "1\r\n2\r\n3\r\n4\r\n5\r\n6\r\n7\r\n";

struct Fixture {
    directory: TempDir,
    origin: PathBuf,
}

fn run_git(directory: &Path, args: &[&str]) -> String {
    let mut command = create_command(directory);
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
    run_command(command, args, b"", &CancellationToken::new()).unwrap().to_str_lossy().into_owned()
}

fn write_files(root: &Path, files: &[(&str, &str)]) {
    for (name, content) in files {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), content).unwrap();
    }
}

fn read_file(root: &Path, name: &str) -> String {
    fs::read_to_string(root.join(name)).unwrap()
}

impl Fixture {
    /// Creates a repository with a commit, a staged change, an unstaged change and an untracked file.
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let origin = directory.path().join("origin");
        let attributes = (".gitattributes", "* text=auto\n");
        write_files(&origin, &[("a", LINES), ("b", "b"), ("c", "c"), (".gitignore", "*.log\n"), attributes]);
        for args in [&["init"][..], &["add", "."], &["commit", "-m", "initial"]] {
            run_git(&origin, args);
        }
        write_files(&origin, &[("b", "staged")]);
        run_git(&origin, &["add", "b"]);
        write_files(&origin, &[("b", "unstaged"), ("new", "untracked"), ("x.log", "x"), (".pi/y.log", "y")]);
        Self { directory, origin }
    }

    fn create_worktree(&self, name: &str) -> Worktree {
        let directory = self.directory.path().join("worktrees").join(name);
        Worktree::create(directory, &self.origin, &self.origin.join(".pi"), &CancellationToken::new()).unwrap()
    }

    fn read_git_state(&self) -> (Vec<u8>, String) {
        (fs::read(self.origin.join(".git/index")).unwrap(), run_git(&self.origin, &["for-each-ref"]))
    }
}

fn create_applied(changed_paths: &[&str], ignored_paths: &[&str]) -> ApplyOutcome {
    let convert = |paths: &[&str]| paths.iter().map(ToString::to_string).collect();
    ApplyOutcome::Applied { changed_paths: convert(changed_paths), ignored_paths: convert(ignored_paths) }
}

#[test]
fn changes_on_both_sides_merge_without_changing_the_index_or_refs() {
    let fixture = Fixture::new();
    let git_state = fixture.read_git_state();
    let mut worktree = fixture.create_worktree("one");
    let root = worktree.root();
    assert_eq!(["b", "new", ".pi/y.log"].map(|name| read_file(&root, name)), ["unstaged", "untracked", "y"]);
    assert!(!root.join("x.log").exists());

    fs::remove_file(root.join("c")).unwrap();
    write_files(&root, &[("a", &LINES.replace('1', "one")), ("c/d", "TOKEN=ghp_value"), ("out.log", "ignored")]);
    run_git(&root, &["commit", "-am", "by the run"]);
    write_files(&fixture.origin, &[("a", &LINES.replace('7', "seven"))]);
    assert_eq!(Vec::from_iter(worktree.compute_diff().unwrap().changed_paths), ["a", "c", "c/d"]);

    assert_eq!(worktree.apply().unwrap(), create_applied(&["a", "c", "c/d"], &["out.log"]));
    assert_eq!(read_file(&fixture.origin, "a"), LINES.replace('1', "one").replace('7', "seven"));
    assert_eq!(read_file(&fixture.origin, "c/d"), "TOKEN=ghp_value");
    assert_eq!(worktree.apply().unwrap(), create_applied(&[], &["out.log"]));
    assert_eq!(fixture.read_git_state(), git_state);
}

#[test]
fn a_conflict_applies_nothing_until_it_is_resolved_in_the_copy() {
    let fixture = Fixture::new();
    let mut worktree = fixture.create_worktree("one");
    write_files(&worktree.root(), &[("a", &LINES.replace('4', "run")), ("added", "added")]);
    write_files(&fixture.origin, &[("a", &LINES.replace('4', "user"))]);
    for _ in 0..2 {
        let expected = ApplyOutcome::Conflicted { marked_paths: vec!["a".into()], unmergeable_paths: Vec::new() };
        assert_eq!(worktree.apply().unwrap(), expected);
    }
    assert_eq!(read_file(&fixture.origin, "a"), LINES.replace('4', "user"));
    assert!(!fixture.origin.join("added").exists());
    assert!(read_file(&worktree.root(), "a").contains("user\r\n=======\r\nrun"));

    write_files(&worktree.root(), &[("a", &LINES.replace('4', "both"))]);
    assert_eq!(worktree.apply().unwrap(), create_applied(&["a", "added"], &[]));
    assert_eq!(read_file(&fixture.origin, "a"), LINES.replace('4', "both"));
}

#[test]
fn a_deleted_file_that_the_user_edited_is_unmergeable() {
    let fixture = Fixture::new();
    let mut worktree = fixture.create_worktree("one");
    fs::remove_file(worktree.root().join("b")).unwrap();
    write_files(&fixture.origin, &[("b", "edited")]);
    let expected = ApplyOutcome::Conflicted { marked_paths: Vec::new(), unmergeable_paths: vec!["b".into()] };
    assert_eq!((worktree.apply().unwrap(), read_file(&fixture.origin, "b")), (expected, "edited".into()));
}

#[test]
fn a_partial_apply_is_completed_by_the_next() {
    let fixture = Fixture::new();
    let mut worktree = fixture.create_worktree("one");
    write_files(&worktree.root(), &[("a", &LINES.replace('1', "one")), ("b", "by the run")]);
    write_files(&fixture.origin, &[("a", &LINES.replace('1', "one").replace('7', "seven"))]);
    assert_eq!(worktree.apply().unwrap(), create_applied(&["b"], &[]));
}
