//! What the analysis reports about a command's output.

use thresh_shell::OutputKind::{self, *};
use thresh_shell::analyze;

fn create_file_kind(name: &str) -> OutputKind {
    File(name.into())
}

/// Reports every command for which `get_actual` differs from the expected value.
fn assert_table<T: PartialEq + std::fmt::Debug>(get_actual: impl Fn(&str) -> T, table: &[(&str, T)]) {
    let rows = table.iter().map(|(command, expected)| (command, get_actual(command), expected));
    let mismatches: Vec<_> = rows.filter(|(_, actual, expected)| actual != *expected).collect();
    assert!(mismatches.is_empty(), "(command, actual, expected): {mismatches:?}");
}

fn assert_predicate(predicate: impl Fn(&str) -> bool, positives: &[&str], negatives: &[&str]) {
    let table: Vec<_> =
        positives.iter().map(|item| (*item, true)).chain(negatives.iter().map(|item| (*item, false))).collect();
    assert_table(predicate, &table);
}

#[test]
fn classifies_output() {
    let table = [
        ("cd src && sed -n '1,200p' a.go | head -n 50", create_file_kind("a.go")),
        ("git show HEAD~1:src/a.py", create_file_kind("src/a.py")),
        ("wc -l a.py && cat a.py; echo ---; cat b.py", create_file_kind("b.py")),
        ("D=src; cat $D/a.py", create_file_kind("src/a.py")),
        ("cat $D/a.py", create_file_kind("$D/a.py")),
        ("LC_ALL=C git -C repo grep -n 'a|b' || true", SearchHits),
        ("# find the callers\ncd src&&grep -rn f .", SearchHits),
        ("find . -name '*.rs' | xargs grep -n f", SearchHits),
        ("find . -name '*.rs' | sort | grep a", Listing),
        ("pytest --collect-only", Listing),
        ("git diff | head", Diff),
        ("cargo build --help", Help),
        ("ls; timeout 60 ./gradlew test 2>&1 | tail -n 500", Log),
        ("cat > t.py <<EOF\nprint(1)\nEOF\npytest t.py", Log),
        ("uv run pytest -x", Log),
        ("npm run build", Log),
        ("npm run seed", Unknown),
        ("cat a.py package.json", Mixed),
        ("python3 fix.py; sed -n 1,90p a.py", Mixed),
        ("sed -i s/a/b/ a.py && cat a.py", Mixed),
        ("git diff; make", Mixed),
        ("for f in *.py; do cat $f; done", Mixed),
        ("find . | xargs cat", Mixed),
    ];
    assert_table(|command| analyze(command).output_kind, &table);
    assert_predicate(|item| analyze(item).is_single_known_command, &["cd a && make"], &["tsc; make", "sh run.sh"]);
}

#[test]
fn lists_source_files() {
    let list_sources = |command: &str| {
        let analysis = analyze(command);
        assert!(!analysis.has_unidentified_source, "{command}");
        analysis.source_files.iter().map(|path| path.as_str()).collect::<Vec<_>>().join("|")
    };
    let table = [
        ("cat 'app/(auth)/f.py' a\\ b \"é $\"", "app/(auth)/f.py|a b|é $"),
        ("jq --arg a b -r .x f.json", "f.json"),
        ("python3 -m json.tool f.json", "f.json"),
        ("python3 -c \"print(open('a.py').read())\"", "a.py"),
        ("sort -k 2 a | cut -d , -f 1", "a"),
        ("tr a b < f", "f"),
        ("< f cat", "f"),
        ("strace -f cat a.py", "a.py"),
        ("cat 2>/dev/null a", "a"),
        ("grep -A 3 -e x a b", "a|b"),
        ("awk -F , '{print $1}' a", "a"),
        ("for f in a b; do head -n 5 \"$f.py\"; done", "a.py|b.py"),
        ("export F='a b'; cat $F \"$F\"", "a|b|a b"),
        ("F=a; (F=b); cat ${F}", "a"),
        ("cat src/{a,b}.py f{1..2} .{env,x}", "src/a.py|src/b.py|f1|f2|.env|.x"),
        ("echo \"$(cat a)\"", "a"),
        ("echo \"$(< a)\"", "a"),
        ("while read -r line; do echo \"$line\"; done < a", "a"),
        ("bash <<'EOF'\ncat a\nEOF", "a"),
        ("cat a && cat b > c", "a"),
        ("sed -i s/a/b/ a; wc -l b; cat c | wc -l", ""),
    ];
    assert_table(list_sources, &table.map(|(command, expected)| (command, expected.to_owned())));
    let unidentified = [
        "cat $(find . -name a)",
        "cat `ls`",
        "ls | xargs cat",
        "ls | xargs -I{} sh -c 'cat {}'",
        "find . -exec cat {} \\;",
        "cat $F",
        "cd $D && cat a",
        "grep -r '' src",
        "cat 'a",
    ];
    assert_predicate(|item| analyze(item).has_unidentified_source, &unidentified, &["make $X", "ls | xargs grep x"]);
}

#[test]
fn maps_output_lines_to_file_lines() {
    let table = [
        ("cat f", Some(1)),
        ("head -50 f", Some(1)),
        ("sed -n '301,800p' f", Some(301)),
        ("sed -ne '301,+5p;900q' f", Some(301)),
        ("sed 1,300d f", Some(301)),
        ("tail -n +301 f", Some(301)),
        ("head -n 800 f | tail -n+301", Some(301)),
        ("awk 'NR>300 && NR<=800 {print NR\": \"$0}' f", Some(301)),
        ("nl -ba f | sed -n '101,$p' | tail --lines=+201", Some(301)),
        ("tail -n 50 f", None),
        ("tail -c +50 f", None),
        ("sed -n '/a/,/b/p' f", None),
        ("sed -n '1,5p;9,12p' f", None),
        ("sed '5,9p' f", None),
        ("head a b", None),
        ("cat *.py", None),
        ("echo title; cat f", None),
        ("grep x f | head", None),
    ];
    assert_table(|command| analyze(command).first_line, &table);
    let titled = ["tail -n +1 x.py a.py", "head *.py", "head -v a"];
    assert_predicate(|item| analyze(item).has_file_titles, &titled, &["head a", "head -q a b", "cat a b"]);
    let partial = ["cat a b", "cat a | head", "cat a > b", "cat $F", "cat", "cat 'a", "git show HEAD:a", "ssh h cat a"];
    assert_predicate(|item| analyze(item).is_verbatim, &["/bin/cat -n 'my file.rs'", "cd a && cat b 2>&1"], &partial);
    assert_predicate(
        |item| analyze(item).is_transformed,
        &["jq . a", "git show HEAD:a", "ssh h head a", "cat a | cut -c 1", "sed s/a/b/ a"],
        &["tail a"],
    );
}

#[test]
fn detects_environment_listings_and_named_files() {
    let listings = [
        "env 2>&1",
        "printenv 2>/dev/null | sort",
        "/usr/bin/env -0",
        "bash -lc 'env'",
        "A=1 env",
        "{ env; }",
        "export -p",
        "set",
        "declare -x",
        "docker exec -it c env",
        "kubectl -n a exec pod -- env",
        "heroku run env",
        "tr '\\0' '\\n' < /proc/1/environ",
        "kubectl -n prod get secret/db -o json | jq .data",
        "vault kv get -format=json secret/app",
        "aws ssm get-parameters-by-path --path /app --with-decryption",
        "sops -d values.yaml",
    ];
    let others = [
        "cargo test env",
        "env A=1 make",
        "set -e; make",
        "export A=1",
        "python -m venv env",
        "ls env",
        "kubectl get pods",
    ];
    assert_predicate(|item| analyze(item).lists_environment, &listings, &others);
    let prints_dotenv = |item: &str| {
        analyze(item).named_files.iter().any(|item| item.is_printed && item.path.as_str().ends_with(".env"))
    };
    let printing =
        ["cat '.env'|sort", "git show HEAD:old.env", "ssh host 'cat /app/.env'", "unknown 'cat .env'", "sort<.env"];
    let loading = ["source .env && make", "docker run --env-file .env x", "grep -rn process.env src"];
    assert_predicate(prints_dotenv, &printing, &loading);
}

#[test]
fn summarizes_commands() {
    let table = [
        ("# Check the build\ncd /a/b && npm test 2>&1 | tail -n 30", "npm test"),
        ("ls src 2>/dev/null # optional", "ls src"),
        ("cd 'a&&b'&&make|head -5", "make"),
    ];
    assert_table(|item| analyze(item).summary, &table.map(|(command, expected)| (command, expected.to_owned())));
    let unchanged =
        [r#"git commit -m "fix \" #12""#, "grep ' # ' a#b | wc -l", "echo $# | cat > b", "a | head -1; rm b"];
    assert_predicate(|item| analyze(item).summary == item, &unchanged, &[]);
}

#[test]
fn detects_masked_exit_status() {
    let masked = [
        "out=$(sh t.sh); echo \"$out\"",
        "npm test 2>&1 | tail -n 50",
        "x || true",
        "x; echo done",
        "x &",
        "! x",
        "sh -c 'x | cat'",
        "set -e; x && y; z",
        "set -o pipefail; set +o pipefail; x | cat",
        "for f in a b; do x $f; done",
    ];
    let reliable = [
        "x",
        "a && b",
        "cd a; x",
        "echo y | x",
        "x || exit 1",
        "set -o pipefail; x | tail",
        "set -euo pipefail\nx | tail\ny",
        "bash -eo pipefail -c 'x | tail; y'",
    ];
    assert_predicate(|item| analyze(item).masks_exit_status, &masked, &reliable);
}
