//! Seeded properties of generated command lines, and the limits.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use thresh_shell::limits::{MAX_COMMAND_BYTES, MAX_DEPTH};
use thresh_shell::{analyze, sanitize};

const COMMANDS: &[&str] = &[
    "cat a.py",
    "cat 'app/(auth)/f.py' b.json",
    "sed -n '301,800p' a.py",
    "tail -n 5 x.log y.log",
    "awk 'NR>=7' a.go",
    "jq . f.json",
    "grep -rn \"a b\" src",
    "git diff",
    "git show HEAD:a.rs",
    "find . -name '*.rs'",
    "cargo test env",
    "printenv",
    "tool --help",
];
const CREDENTIAL_COMMANDS: &[&str] = &[
    "mysql -pswordfish",
    "tool --password swordfish.io",
    "curl -u user:swordfish -H 'Authorization: swordfish' https://example.test/a.json?access_token=swordfish",
    "TOKEN=swordfish make",
    "T=swordfish",
    "echo swordfish",
    "swordfish",
    "cat <<EOF\nswordfish\nEOF\ntrue",
    "sed s/swordfish/x/ a.py",
    "grep swordfish a.py",
    "sshpass -p swordfish ssh host",
    "npm config set token swordfish",
];
const PREFIXES: &[&str] = &[
    "",
    "timeout -k 1 5 ",
    "env -u A B=1 ",
    "nice -n 5 ",
    "sudo -u a ",
    "time ",
    "command ",
    "stdbuf -oL ",
    "nohup ",
    "docker exec -i c ",
    "uv run ",
    "\\\n",
];

fn wrap_command(command: String, wrapper_index: usize) -> String {
    let quoted = format!("'{}'", command.replace('\'', r"'\''"));
    match wrapper_index {
        0 => format!("# it's a comment\n{command} # another"),
        1 => format!("true&&{{ {command}\n}}"),
        2 => format!("( {command}\n)"),
        3 => format!("sh -c {quoted}"),
        4 => format!("bash -lc {quoted}"),
        _ => format!("ssh -p 22 host {quoted}"),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn wrappers_preserve_the_analysis(
        command in select(COMMANDS),
        prefix in select(PREFIXES),
        wrappers in prop::collection::vec(0..6usize, 0..4),
    ) {
        let get_properties = |command: &str| {
            let item = analyze(command);
            let flags = [item.is_single_known_command, item.has_unidentified_source, item.lists_environment, item.masks_exit_status];
            (item.output_kind, item.source_files, item.first_line, item.has_file_titles, flags)
        };
        let wrapped = wrappers.into_iter().fold(format!("{prefix}{command}"), wrap_command);
        prop_assert_eq!(get_properties(&wrapped), get_properties(command), "{}", wrapped);
    }

    #[test]
    fn sanitize_removes_credentials_and_preserves_the_classification(
        parts in prop::collection::vec((select([COMMANDS, CREDENTIAL_COMMANDS].concat()), select(&[" | ", "&&", "; ", "\n", " || "][..])), 1..5),
    ) {
        let command = parts.iter().flat_map(|(command, operator)| [*operator, *command]).skip(1).collect::<String>();
        let sanitized = sanitize(&command);
        prop_assert!(!sanitized.contains("swordfish"), "{}", sanitized);
        let (actual, expected) = (analyze(&sanitized), analyze(&command));
        prop_assert_eq!((actual.output_kind, actual.first_line), (expected.output_kind, expected.first_line), "{}", sanitized);
    }
}

#[test]
fn sanitize_keeps_programs_operators_and_printed_files() {
    let command = "cd api && TOKEN=abc curl -H 'Authorization: Bearer x' https://u:p@example.test | cat src/App2.tsx";
    assert_eq!(sanitize(command), "cd && curl | cat src/App2.tsx");
    assert_eq!(sanitize("sed -n 301,800p 'a.json?token=x'"), "tail -n +301 _");
}

#[test]
fn commands_past_a_limit_have_an_unidentified_source() {
    for command in [
        format!("cat {}", "a".repeat(MAX_COMMAND_BYTES)),
        format!("{}cat a{}", "( ".repeat(MAX_DEPTH), " )".repeat(MAX_DEPTH)),
        format!("{}cat a{}", "echo $(".repeat(3000), ")".repeat(3000)),
        format!("{}cat a", "nice ".repeat(1000)),
        format!("{}cat a", "eval ".repeat(100)),
        format!("cat {}", "{a,b}".repeat(1000)),
        format!("A=a; {}cat $A", "A=$A$A; ".repeat(100)),
        "cat <<A ".repeat(1000) + "(",
        "cat {\u{10ffff}".to_owned() + &"'\"${(".repeat(5000),
    ] {
        assert!(analyze(&command).has_unidentified_source, "{command:.40}");
        assert!(sanitize(&command).len() <= command.len(), "{command:.40}");
    }
}

#[test]
fn long_commands_within_the_limits_are_analyzed() {
    let line = "let value = compute(1, 2); // comment\n";
    for (command, expected_line) in [
        (format!("{}cat a", "true && ".repeat(10_000)), 1),
        (format!("cat a{}", " | tail -n +2".repeat(500)), 501),
        (format!("cat > f <<EOF\n{}EOF\ncat a", line.repeat(5000)), 1),
    ] {
        assert_eq!(analyze(&command).first_line, Some(expected_line), "{command:.40}");
    }
}
