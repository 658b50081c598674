use super::*;

const VISIBLE: ExchangeState = ExchangeState { is_call_visible: true, is_result_visible: true, is_fold_pending: false };
const RECORD_TIME_MS: i64 = 1000;

/// A log whose records are all in the request, with the paths that exist besides the target `/f`.
#[derive(Default)]
struct Fixture {
    log: CallLog,
    states: ExchangeStates,
    other_paths: Vec<PathBuf>,
    changed_ms: i64,
}

impl Fixture {
    fn add_record(&mut self, record: CallRecord) -> String {
        let entry_id = self.log.records.len().to_string();
        self.states.insert(entry_id.clone(), VISIBLE);
        self.log.records.push(CallRecord { entry_id: entry_id.clone(), time_ms: RECORD_TIME_MS, ..record });
        entry_id
    }

    /// Adds a result that shows the first `shown_line_count` lines of `text`.
    fn add_output(&mut self, path: Option<&str>, coverage: Coverage, text: &str, shown_line_count: usize) -> String {
        let output = Observation {
            files: Vec::from_iter(path.map(PathBuf::from)),
            coverage,
            lines: LineHashes::from_output(&String::from_iter(text.split_inclusive('\n').take(shown_line_count))),
            fingerprint: Some(Arc::new(Fingerprint::from_output(text))),
            is_excerpt: shown_line_count < text.lines().count(),
        };
        self.add_record(CallRecord { output, ..CallRecord::default() })
    }

    fn inspect_file(&self, text: &str, retained_text: &str) -> FileVisibility {
        let identify_path = |path: &Path| match path == Path::new("/f") {
            true => PathIdentity::SameFile,
            false if self.other_paths.iter().any(|other| other == path) => PathIdentity::OtherFile,
            false => PathIdentity::Missing,
        };
        let file =
            FileSnapshot { path: Path::new("/f"), text, changed_ms: self.changed_ms, identify_path: &identify_path };
        self.log.inspect_file(&self.states, &file, retained_text)
    }

    fn find_omission(&self, text: &str) -> Option<Omission> {
        self.inspect_file(text, "").omission
    }
}

fn generate_source(name: &str, line_count: usize) -> String {
    (1..=line_count).map(|number| format!("    let {name}_value_{number} = compute({number});\n")).collect()
}

#[test]
fn an_excerpt_leaves_the_omitted_range_unseen_until_it_is_read_or_retained() {
    let (mut fixture, source) = (Fixture::default(), generate_source("a", 100));
    assert_eq!(fixture.find_omission(&source), None);
    fixture.add_output(Some("/f"), Coverage::WholeFile, &source, 10);
    let expected =
        FileVisibility { unseen_ranges: vec![RangeInclusive::new(11, 100)], omission: Some(Omission::Excerpt) };
    assert_eq!(fixture.inspect_file(&source, ""), expected);
    let rest = String::from_iter(source.split_inclusive('\n').skip(10));
    assert_eq!(fixture.inspect_file(&source, &rest).omission, None);
    fixture.add_output(Some("/f"), Coverage::ListedFiles, &rest.replace('\n', "\r\n"), usize::MAX);
    assert_eq!(fixture.find_omission(&source), None);
}

#[test]
fn a_repeated_line_counts_once_per_occurrence() {
    let (mut fixture, source) = (Fixture::default(), "}\n".repeat(50));
    fixture.add_output(Some("/f"), Coverage::WholeFile, &source, 10);
    assert_eq!(fixture.inspect_file(&source, "").unseen_ranges, [RangeInclusive::new(11, 50)]);
}

#[test]
fn a_long_line_is_seen_once_all_its_fragments_are() {
    let (mut fixture, line) = (Fixture::default(), generate_source("a", 100).replace([' ', '\n'], ""));
    fixture.add_output(Some("/f"), Coverage::WholeFile, &format!("{}\n{}", &line[..1500], &line[1500..]), 1);
    assert_eq!(fixture.find_omission(&line), Some(Omission::Excerpt));
    fixture.add_output(Some("/f"), Coverage::ListedFiles, &line[1500..], 1);
    assert_eq!(fixture.find_omission(&line), None);
}

#[test]
fn folds_and_pivots_are_omissions_but_compaction_is_not() {
    let (mut fixture, source) = (Fixture::default(), generate_source("a", 100));
    let entry_id = fixture.add_output(Some("/f"), Coverage::WholeFile, &source, usize::MAX);
    fixture.states.clear();
    assert_eq!(fixture.find_omission(&source), None);
    fixture.log.records[0].is_abandoned = true;
    assert_eq!(fixture.find_omission(&source), Some(Omission::Pivot));
    fixture.log.edited_ids.insert(entry_id);
    assert_eq!(fixture.find_omission(&source), Some(Omission::Fold));
}

#[test]
fn a_whole_read_supersedes_earlier_omissions() {
    let (mut fixture, source) = (Fixture::default(), generate_source("a", 100));
    fixture.add_output(Some("/f"), Coverage::WholeFile, &source, 10);
    fixture.add_output(Some("/f"), Coverage::WholeFile, &source, usize::MAX);
    assert_eq!(fixture.find_omission(&format!("{source}added by a formatter\n")), None);
}

#[test]
fn content_identifies_a_file_under_any_prefix_or_indentation() {
    let source = generate_source("a", 100);
    for prefix in ["", "\t", "    17\t", "17:", "src/g.rs:", "src/my-2-g.rs:17:", "src/g.rs-17-", "+"] {
        let mut fixture = Fixture::default();
        let output: String = source.lines().map(|line| format!("{prefix}{line}\n")).collect();
        fixture.add_output(None, Coverage::Unknown, &output, 10);
        assert_eq!(fixture.find_omission(&source), Some(Omission::Excerpt), "{prefix:?}");
        assert_eq!(fixture.find_omission(&generate_source("a", 5000)), Some(Omission::Excerpt), "{prefix:?}");
        assert_eq!(fixture.find_omission(&generate_source("b", 100)), None, "{prefix:?}");
    }
}

#[test]
fn pretty_printed_json_identifies_the_minified_file() {
    let members: Vec<String> = (0..100).map(|number| format!("\"key{number}\":\"value{number}\"")).collect();
    let mut fixture = Fixture::default();
    fixture.add_output(None, Coverage::Unknown, &format!("{{\n  {}\n}}", members.join(",\n  ").replace(':', ": ")), 5);
    assert_eq!(fixture.find_omission(&format!("{{{}}}", members.join(","))), Some(Omission::Excerpt));
}

#[test]
fn a_shared_licence_header_or_brace_identifies_nothing() {
    let licence = generate_source("licence", 30);
    for header in [format!("/*\n{licence}*/\n"), licence.replace("    let", "# ")] {
        let mut fixture = Fixture::default();
        fixture.add_output(None, Coverage::UnidentifiedFiles, &format!("{header}{}}}\n", generate_source("a", 100)), 1);
        assert_eq!(fixture.find_omission(&format!("{header}{}}}\n", generate_source("b", 3))), None);
    }
}

#[test]
fn a_search_protects_a_file_only_if_it_omits_a_hit_in_it() {
    let source = generate_source("a", 100);
    let hits = format!("g:1:other\nf:1:{}", generate_source("a", 1));
    for (output, expected) in [(hits.as_str(), Some(Omission::Excerpt)), ("g:1:other\ng:2:another", None)] {
        let mut fixture = Fixture::default();
        fixture.add_output(None, Coverage::SearchHits, output, 1);
        assert_eq!(fixture.find_omission(&source), expected);
    }
}

#[test]
fn equal_content_counts_only_if_the_file_may_come_from_the_source() {
    let (mut fixture, source) = (Fixture::default(), generate_source("a", 100));
    fixture.add_output(Some("/g"), Coverage::WholeFile, &source, 10);
    assert_eq!(fixture.find_omission(&source), Some(Omission::Excerpt), "/g is missing");
    fixture.other_paths.push("/g".into());
    assert_eq!(fixture.find_omission(&source), None);
    fixture.changed_ms = RECORD_TIME_MS + 1;
    assert_eq!(fixture.find_omission(&source), Some(Omission::Excerpt), "/f may be a copy");
}

#[test]
fn a_chain_of_renames_is_followed_whatever_the_content() {
    let mut fixture = Fixture::default();
    fixture.add_output(Some("/old/g"), Coverage::WholeFile, &generate_source("a", 100), 10);
    let moves = vec![("/old".into(), "/new".into()), ("/new/g".into(), "/f".into())];
    fixture.add_record(CallRecord { moves, ..CallRecord::default() });
    assert_eq!(fixture.find_omission(&generate_source("b", 100)), Some(Omission::Excerpt));
}

#[test]
fn an_encoded_sample_still_tells_files_apart() {
    let (mut fixture, source) = (Fixture::default(), generate_source("a", 2000));
    let encoded = Fingerprint::from_output(&source).encode();
    assert_eq!(encoded.len(), 8 * 129);
    fixture.add_output(None, Coverage::UnidentifiedFiles, &source, 10);
    fixture.log.records[0].output.fingerprint = Fingerprint::decode(&encoded).map(Arc::new);
    assert_eq!(fixture.find_omission(&source), Some(Omission::Excerpt));
    assert_eq!(fixture.find_omission(&generate_source("b", 500)), None);
    assert_eq!(fixture.find_omission("too small to rule out\n"), Some(Omission::Excerpt));
    assert_eq!(Fingerprint::decode("not hex"), None);
}
