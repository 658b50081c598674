//! Classifies the output of a program.

pub use thresh_text::output_kind::OutputKind;

use crate::expand::Field;
use crate::options::{Arguments, is_listed};
use crate::path::file_name;
use crate::printers::SEARCH_PROGRAMS;
use crate::wrappers::GIT_OPTIONS;

pub(crate) const BUILD_TOOLS: &str = "make gmake cmake ctest ninja meson bazel cargo rustc go gcc g++ cc c++ clang clang++ javac mvn \
    mvnw gradle gradlew sbt ant dotnet msbuild swift xcodebuild npm npx pnpm yarn bun deno tsc jest vitest mocha eslint \
    biome pytest tox nox mypy ruff pylint flake8 pip pip3 uv poetry rake rspec bundle mix stack cabal composer phpunit \
    prove zig";
/// With these subcommands a build tool prints data, or the output of another program.
pub(crate) const DATA_SUBCOMMANDS: &str =
    "run exec start list ls show view info tree metadata freeze outdated help doc env expand";
pub(crate) const BUILD_TARGETS: [&str; 4] = ["build", "test", "lint", "check"];
pub(crate) const LISTING_FLAGS: &str = "--list --collect-only --list-tests --listTests --dry-run --oneline";
pub(crate) const LISTING_PROGRAMS: &str = "find fd fdfind ls tree locate";

/// The kind that a flag implies for any program.
pub(crate) fn classify_flags(fields: &[Field]) -> Option<OutputKind> {
    let has_flag = |flags| fields.iter().any(|field| is_listed(flags, &field.text));
    if has_flag("--help") {
        return Some(OutputKind::Help);
    }
    (has_flag(LISTING_FLAGS) && !has_flag("-p --patch")).then_some(OutputKind::Listing)
}

pub(crate) fn classify_program(program: &str, fields: &[Field]) -> OutputKind {
    let arguments = Arguments::parse(fields, if program == "git" { GIT_OPTIONS } else { "" });
    let subcommand = arguments.get_operand(0);
    match program {
        "diff" => OutputKind::Diff,
        "git" => match subcommand {
            "grep" => OutputKind::SearchHits,
            "diff" => OutputKind::Diff,
            "ls-files" | "ls-tree" | "status" => OutputKind::Listing,
            _ => OutputKind::Unknown,
        },
        _ if is_listed(SEARCH_PROGRAMS, program) => OutputKind::SearchHits,
        _ if is_listed(LISTING_PROGRAMS, program) => OutputKind::Listing,
        _ if is_listed(BUILD_TOOLS, program) => {
            let is_build = BUILD_TARGETS.iter().any(|target| arguments.get_operand(1).contains(target));
            if is_build || !is_listed(DATA_SUBCOMMANDS, subcommand) { OutputKind::Log } else { OutputKind::Unknown }
        }
        _ => OutputKind::Unknown,
    }
}

/// The kind of the concatenated outputs of several commands, each of which prints the kinds in one item of `commands`.
pub(crate) fn combine_kinds<K: PartialEq>(
    commands: &[Vec<OutputKind>],
    classify_path: impl Fn(&str) -> Option<K>,
    log_kind: K,
) -> OutputKind {
    let mut kinds = Vec::new();
    for command in commands {
        let mut file_kinds = command.iter().filter_map(|kind| classify_path(kind.get_file()?));
        let first_kind = file_kinds.next();
        let is_mixed = file_kinds.any(|kind| Some(kind) != first_kind) || command.contains(&OutputKind::Mixed);
        kinds.extend(if is_mixed { Some(&OutputKind::Mixed) } else { command.last() });
    }
    let is_content = |kind: &&OutputKind| match kind {
        OutputKind::File(path) => classify_path(path).is_some_and(|kind| kind != log_kind),
        kind => matches!(kind, OutputKind::Diff | OutputKind::Mixed),
    };
    let is_same_kind = |[first, second]: &[&OutputKind; 2]| match (first.get_file(), second.get_file()) {
        (Some(first), Some(second)) => classify_path(first) == classify_path(second),
        _ => first == second,
    };
    if kinds.iter().any(is_content) && !kinds.array_windows().all(is_same_kind) {
        return OutputKind::Mixed;
    }
    kinds.pop().cloned().unwrap_or(OutputKind::Unknown)
}

/// The lowercase extension of `path`, unless it is that of plain text or of a rotated log.
pub(crate) fn classify_extension(path: &str) -> Option<String> {
    let extension = file_name(path).rsplit_once('.')?.1.to_lowercase();
    let is_format = extension.starts_with(char::is_alphabetic) && extension != "txt";
    is_format.then(|| if extension == "out" { "log".into() } else { extension })
}
