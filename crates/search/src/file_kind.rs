//! Classifies files by their paths and first lines.

use std::ffi::OsStr;

use thresh_document::ContentType;
use thresh_document::words::split_words;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FileKind {
    Source,
    /// Examples, benchmarks, scripts, type declarations, and vendored or obsolete code.
    Auxiliary,
    Test,
    Documentation,
    /// Also data, and text of an unknown type.
    Configuration,
}

const TEST_DIRECTORIES: &str = "test tests testing spec specs testdata fixture fixtures e2e mocks snapshots testsuite";
const AUXILIARY_DIRECTORIES: &str = "example examples sample samples demo demos bench benches benchmark benchmarks \
    fuzz vendor vendored third thirdparty deps dist doc docs website playground scripts legacy deprecated";
const GENERATED_DIRECTORIES: &str = ".git .hg .svn .jj node_modules __pycache__ .venv .tox .mypy_cache .pytest_cache \
    .ruff_cache .next .gradle .terraform __generated__";
const GENERATED_SUFFIXES: &str = ".lock -lock.json -lock.yaml -shrinkwrap.json go.sum .min.js .min.css .js.map .css.map \
    .ts.map .pb.go .pb.cc .pb.h _pb2.py .g.dart .designer.cs .svg .pdf";
/// A higher mean line length indicates minified code.
const MAX_MEAN_LINE_BYTES: usize = 1000;

pub(crate) fn is_listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry.eq_ignore_ascii_case(word))
}

/// Returns the directory of `path`, and its file name without the last extension.
pub(crate) fn split_path(path: &str) -> (&str, &str) {
    let (directory, name) = path.rsplit_once('/').unwrap_or(("", path));
    (directory, name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(name))
}

/// Returns the name by which other files import `path`: its stem, or its directory for an index file.
pub(crate) fn get_module_name(path: &str) -> &str {
    match split_path(path) {
        (directory, "mod" | "index" | "__init__" | "init") if !directory.is_empty() => split_path(directory).1,
        (_, stem) => stem,
    }
}

impl FileKind {
    pub(crate) fn from_path(path: &str) -> Self {
        let (directory, stem) = split_path(path);
        let has_directory = |list| directory.split(['/', '-', '_', '.']).any(|word| is_listed(list, word));
        let last_word = split_words(stem).last().map_or("", |word| &stem[word.start..word.end]);
        let has_test_name = stem.starts_with("test_")
            || is_listed("test tests conftest unittest", last_word)
            || [".spec", "_spec", "-spec"].iter().any(|suffix| stem.ends_with(suffix));
        let is_text = path.ends_with(".txt") && !stem.starts_with("requirements") && stem != "CMakeLists";
        let is_build_file = is_listed("makefile dockerfile rakefile gemfile jenkinsfile", stem)
            || stem.ends_with(".config")
            || stem.ends_with(".conf")
            || stem.starts_with('.')
            || [".gradle", ".gradle.kts", ".cmake", ".mk"].iter().any(|suffix| path.ends_with(suffix));
        match ContentType::from_path(path) {
            _ if has_directory(TEST_DIRECTORIES) => Self::Test,
            Some(ContentType::Prose) => Self::Documentation,
            Some(ContentType::Source(_)) if is_build_file => Self::Configuration,
            Some(ContentType::Source(_)) if has_test_name => Self::Test,
            Some(ContentType::Source(_)) if has_directory(AUXILIARY_DIRECTORIES) || stem.ends_with(".d") => {
                Self::Auxiliary
            }
            Some(ContentType::Source(_)) => Self::Source,
            _ if is_text || path.ends_with(".rdoc") || has_directory("doc docs documentation") => Self::Documentation,
            _ => Self::Configuration,
        }
    }
}

pub(crate) fn is_generated_directory(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| name.starts_with(['.', '_', 'n']) && is_listed(GENERATED_DIRECTORIES, name))
}

pub(crate) fn has_generated_name(path: &str) -> bool {
    GENERATED_SUFFIXES.split(' ').any(|suffix| path.ends_with(suffix))
}

/// Returns true if `head`, the start of a file, is minified or has a generator's comment in its first lines.
pub(crate) fn has_generated_content(head: &[u8], kind: FileKind) -> bool {
    let line_count = memchr::memchr_iter(b'\n', head).count() + 1;
    if kind != FileKind::Documentation && head.len() > 4096 && head.len() > line_count * MAX_MEAN_LINE_BYTES {
        return true;
    }
    let start = head[..head.len().min(1024)].to_ascii_lowercase();
    if memchr::memmem::find(&start, b"generated").is_none() {
        return false;
    }
    let start = String::from_utf8_lossy(&start);
    let is_comment = |line: &&str| line.trim_start().starts_with(['/', '#', '*', '<', '-', ';']);
    let comments = start.lines().take_while(|line| line.trim().is_empty() || is_comment(line));
    let comments = comments.collect::<Vec<_>>().join(" ");
    let contains_any = |markers: &[&str]| markers.iter().any(|marker| comments.contains(marker));
    contains_any(&["@generated", "<auto-generated", "file is auto", "file was auto", "generated file"])
        || comments.contains("generated") && contains_any(&["do not edit", "do not modify", "don't edit"])
}
