//! Properties of every answer, on generated trees.

use std::collections::BTreeSet;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thresh_os::{CancellationToken, Cancelled};
use thresh_search::{Progress, Scope, search};
use thresh_text::file_blocks::parse_file_blocks;
use thresh_text::tokens::estimate_tokens;

const EXTENSIONS: [&str; 6] = ["py", "rs", "rb", "md", "json", "txt"];
const LINES: [&str; 14] = [
    "def evict_entry(cache):",
    "    return evict_entry(cache.größe)",
    "fn load_cache() {",
    "    evict_entry_later();\r",
    "}",
    "",
    "class Cache:",
    "### evict_entry",
    "@@ 1-9",
    "# Кэш удаляет записи",
    "/* the cache evicts",
    "\tcache\rentry",
    "{\"cache\": [1,",
    "\u{1b}[31mcache",
];

fn generate_files() -> impl Strategy<Value = Vec<(String, String)>> {
    let lines = prop::collection::vec(prop::sample::select(&LINES[..]), 0..150);
    prop::collection::vec((prop::sample::select(&EXTENSIONS[..]), lines), 1..6).prop_map(|files| {
        let files = files.into_iter().enumerate();
        files.map(|(index, (extension, lines))| (format!("file{index}.{extension}"), lines.join("\n"))).collect()
    })
}

/// Returns the path and number of every line that the pages show, after checking that each is verbatim.
fn collect_shown_lines(files: &[(String, String)], intent: &str) -> Vec<(String, usize)> {
    let directory = tempfile::tempdir().unwrap();
    files.iter().for_each(|(path, text)| std::fs::write(directory.path().join(path), text).unwrap());
    let scope = Scope::resolve(".", directory.path()).unwrap();
    let (mut progress, mut shown) = (Progress::default(), Vec::new());
    for _ in 0..50 {
        let answer = search(&scope, intent, progress, &CancellationToken::new()).unwrap();
        assert!(estimate_tokens(&answer.body) < 4500);
        let parsed: Vec<_> =
            parse_file_blocks(&answer.body).into_iter().filter(|file| !file.blocks.is_empty()).collect();
        assert_eq!(answer.files, parsed.iter().map(|file| scope.base.join(file.path)).collect::<Vec<_>>());
        for file in parsed {
            let text = &files.iter().find(|(path, _)| path == file.path).unwrap().1;
            for (first, lines) in file.blocks {
                assert_eq!(lines, text.lines().skip(first - 1).take(lines.len()).collect::<Vec<_>>());
                shown.extend((first..first + lines.len()).map(|number| (file.path.to_owned(), number)));
            }
        }
        if !answer.has_more {
            return shown;
        }
        progress = answer.progress;
    }
    panic!("the pages do not end");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_pages_show_every_reference_once(files in generate_files()) {
        let shown = collect_shown_lines(&files, "callers of evict_entry");
        prop_assert_eq!(BTreeSet::from_iter(&shown).len(), shown.len());
        for (path, text) in &files {
            for (number, line) in (1..).zip(text.lines()) {
                let is_reference = line.contains("evict_entry") && !line.contains("evict_entry_later");
                prop_assert!(!is_reference || shown.contains(&(path.clone(), number)), "{path}:{number}");
            }
        }
    }

    #[test]
    fn blocks_are_verbatim_and_the_pages_end(
        files in generate_files(),
        intent in prop::sample::select(&["evict_entry", "how the cache evicts", "кэш", "", "`(", "größe"][..]),
    ) {
        collect_shown_lines(&files, intent);
    }
}

#[test]
fn a_cancelled_search_fails() {
    let cancellation = CancellationToken::new();
    cancellation.cancel();
    let scope = Scope::resolve(".", Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert!(search(&scope, "cache", Progress::default(), &cancellation).unwrap_err().is::<Cancelled>());
}

/// The files are sparse. Other systems may allocate them.
#[cfg(target_os = "linux")]
#[test]
fn a_tree_past_the_size_limit_is_refused_and_a_glob_narrows_it() {
    let directory = tempfile::tempdir().unwrap();
    for index in 0..513 {
        std::fs::File::create(directory.path().join(format!("{index}.dat"))).unwrap().set_len(8 << 20).unwrap();
    }
    let read = |path| {
        search(&Scope::resolve(path, directory.path()).unwrap(), "x", Progress::default(), &CancellationToken::new())
    };
    assert!(read(".").unwrap_err().to_string().contains("or 4 GiB. Read one project or subdirectory"));
    assert_eq!(read("1.*").unwrap().clauses[0], "Nothing matches in 1 file");
}
