//! File effects and path resolution, compared with what bash does in a temporary directory.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use thresh_shell::analyze;

const FILES: [&str; 6] = ["f", "a.py", "b.py", "src/a.py", "app/(auth)/[id].py", "my dir/c.py"];

/// Each line of each file is `name:line_number`.
fn create_directory() -> tempfile::TempDir {
    let directory = tempfile::tempdir().unwrap();
    for name in FILES {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, (1..=9).map(|line| format!("{name}:{line}\n")).collect::<String>()).unwrap();
    }
    std::os::unix::fs::symlink("src/a.py", directory.path().join("link")).unwrap();
    directory
}

fn run_bash(command: &str, cwd: &Path) -> String {
    let output = Command::new("bash").args(["-c", command]).current_dir(cwd).stdin(Stdio::null()).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn source_files_and_first_line_match_bash() {
    let directory = create_directory();
    let cwd = directory.path().canonicalize().unwrap();
    for command in [
        "cat 'app/(auth)/[id].py'",
        "cat app/*/*.py",
        "cd 'my dir' && grep -h . *",
        "cat link",
        "cat $PWD/[ab].py",
        "(cd src); cat a.py",
        "cd src; cd ..; sed -n 3,5p a.py",
        "cd src; cat a.py; cd - >/dev/null; cat b.py",
        "cd missing; cat a.py",
        "P='*.py'; cat $P",
        "for d in src .; do cat $d/a.py; done",
        "head -n 8 f | tail -n +3 | awk 'NR>2'",
        "cat \\\n  a.py",
    ] {
        let (analysis, output) = (analyze(command), run_bash(command, &cwd));
        let rows: Vec<_> = output.lines().map(|line| line.split_once(':').unwrap()).collect();
        let mut expected: Vec<_> = rows.iter().map(|(name, _)| cwd.join(name)).collect();
        expected.dedup();
        let actual: Vec<_> = analysis.source_files.iter().flat_map(|path| path.resolve(&cwd)).collect();
        assert_eq!(actual, expected, "{command}");
        assert!(analysis.first_line.is_none_or(|line| line.to_string() == rows[0].1), "{command}");
    }
}

#[test]
fn overwritten_text_matches_bash() {
    let mut mismatches = Vec::new();
    for command in [
        "cat > f <<EOF\n\n  a \\$b {c,d} * \\n é\nEOF",
        "cat <<'EOF' > f\n$a `b`\nEOF\necho done",
        "V=1; cat <<-EOF >f && echo done\n\ta $V\n\tEOF",
        "cat > f <<EOF\nEOF",
        "cat > f <<EOF; echo done\na\nEOF",
        "cat > f <<EOF\na\nEOF_2\n  EOF\nb\nEOF",
        "cat > g <<A\nb\nA\ncat > f <<B\na\nB",
        "cat <<EOF | tee f >/dev/null && echo done\na\nEOF",
        "V=1; cat > f <<EOF\n\"$V\" it's # ${V}\nEOF",
        "x=\"$(cat <<'A'\nit's \"\nA\n)\"; echo $((1<<2)) '<<'; cat > f <<B\na\nB",
        "tee f <<EOF\na\nEOF",
        "dd of=f <<EOF\na\nEOF",
        "cat <<< 'a b' > f",
        "cat > f <<< 'a b'",
        "true && echo -n a b >| f",
        "printf '%s\\n' a b 1> f",
        "echo a | tee f",
        "echo a > f; echo b >> f",
        "{ echo a; echo b; } > f",
        "sh -c 'echo a > f'",
        "cd src && echo a > ../f",
        ": > f",
        "> f",
        "cp /dev/null f",
        "echo a > tmp && mv tmp f",
        "t=$(mktemp ./XXXXXX); echo a > $t; cp $t f",
    ] {
        let directory = create_directory();
        let path = directory.path().join("f");
        let file =
            analyze(command).overwritten_files.into_iter().rfind(|file| file.path.to_path(directory.path()) == path);
        run_bash(command, directory.path());
        if file.as_ref().and_then(|file| file.text.clone()) != fs::read_to_string(path).ok() {
            mismatches.push((command, file.map(|file| file.text)));
        }
    }
    assert_eq!(mismatches, []);
}

#[test]
fn appends_transforms_and_program_output_only_modify() {
    for command in [
        "echo a >> f",
        "echo a | tee -a f",
        "sed -i.bak s/a/b/ f",
        "perl -pi -e s/a/b/ f",
        "jq . f > tmp && mv tmp f",
        "echo a > tmp; cat f >> tmp; mv tmp f",
        "echo \"$(sort f)\" > f",
        "make > f",
        "make 2> f",
        "rm -rf f",
        "touch f",
        "git rm f",
        "git mv f g",
    ] {
        let analysis = analyze(command);
        assert!(analysis.overwritten_files.iter().all(|file| file.path.as_str() != "f"), "{command}");
        assert!(analysis.modified_files.iter().any(|path| path.as_str() == "f"), "{command}");
    }
    assert_eq!(analyze("make >/dev/null 2>&1; ssh host 'rm f'").modified_files, []);
}

#[test]
fn moved_files_resolve_before_and_after_the_move() {
    for (command, from, to) in [
        ("mv f g", "f", "g"),
        ("cp f src", "f", "src/f"),
        ("mv b.* src/", "b.py", "src/b.py"),
        ("mv src lib", "src", "lib"),
    ] {
        let directory = create_directory();
        let cwd = directory.path().canonicalize().unwrap();
        let (moved, expected) = (&analyze(command).moved_files[0], [(cwd.join(from), cwd.join(to))]);
        assert_eq!(moved.resolve(&cwd), expected, "before {command}");
        run_bash(command, &cwd);
        assert_eq!(moved.resolve(&cwd), expected, "after {command}");
    }
}
