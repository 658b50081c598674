use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const SCOUT: &str = "---\nname: scout\ndescription: Looks\ntools: read, grep\nthinking: off\n---\n\nLook.\nReport.\n";

fn parse_definition(text: &str) -> Result<Definition<()>, ParseError> {
    parse("file", text)
}

#[test]
fn line_endings_bom_and_letter_case_do_not_affect_parsing() {
    let clean = parse_definition(SCOUT).unwrap();
    assert_eq!(clean.tools, Some(vec!["read".into(), "grep".into()]));
    assert_eq!((clean.thinking, clean.prompt.as_str()), (Some(Thinking::Off), "Look.\nReport."));
    for variant in [
        SCOUT.replace('\n', "\r\n"),
        SCOUT.replace('\n', "\r"),
        format!("\u{feff}\n\n{SCOUT}"),
        SCOUT.replace("---\n", "---  \n"),
        SCOUT.replace("tools", "Tools").replace("off", "OFF"),
        SCOUT.replace("read, grep", "[read, grep]"),
        SCOUT.replace("read, grep", "read grep,"),
        SCOUT.replace(" read, grep", "\n  - read # first\n  - \"grep\""),
    ] {
        assert_eq!(parse_definition(&variant).as_ref(), Ok(&clean), "{variant:?}");
    }
}

#[test]
fn every_key_is_optional_and_an_empty_list_is_kept() {
    for text in ["Just do it.", "---\n---\nJust do it.", "---\n# nothing\ntools:\n---\nJust do it."] {
        let definition = parse_definition(text).unwrap();
        assert_eq!((&*definition.name, definition.tools, &*definition.prompt), ("file", None, "Just do it."));
    }
    assert_eq!(parse_definition("---\ntools: []\n---").unwrap().tools, Some(vec![]));
}

#[test]
fn a_parse_error_has_its_line_number() {
    let line = |text: &str| parse_definition(text).unwrap_err().line;
    assert_eq!(line("\n---\nname: a\n"), 2);
    assert_eq!(line("---\nname: a\ndescription: use when: never\n---"), 3);
    assert_eq!(line("---\nname: a\n\nthinking: lots\n---"), 4);
    assert_eq!(line("---\ntools: {read: true}\n---"), 2);
    assert_eq!(line("---\nName: a\nname: b\n---"), 3);
    assert_eq!(line("# Title\n---\ntools: read\n---"), 3);
    assert_eq!(line("tools: read\n---\nLook."), 1);
    assert_eq!(line("# Title\nTools: read\nLook."), 2);
    let warnings = parse_definition("---\ntool: read\n---").unwrap().warnings;
    assert_eq!(warnings[0].to_string(), "line 2: the key `tool` is not used; did you mean tools?");
}

#[test]
fn alias_expansion_and_nesting_are_bounded() {
    let levels: String =
        (1..30).map(|level| format!("k{level}: &k{level} [*k{0}, *k{0}, *k{0}]\n", level - 1)).collect();
    assert!(parse_definition(&format!("---\nk0: &k0 x\n{levels}---")).is_err());
    assert!(parse_definition(&format!("---\na: {}\n---", "[".repeat(100_000))).is_err());
}

#[test]
fn files_override_built_ins_and_an_invalid_file_affects_only_its_name() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &[u8]| std::fs::write(directory.path().join(name), text).unwrap();
    write("mine.MD", b"---\nname: Scout\n---\nMine.");
    write("twin.md", b"---\nname: scout\n---\nTwin.");
    write("worker.md", b"---\ntools: [read\n---");
    write("latin.md", b"ok\ncaf\xe9");
    write("huge.md", &vec![b'x'; MAX_FILE_BYTES as usize + 1]);
    write("blank.md", b"\n");
    write("._mine.md", b"\0");
    let built_in = [("scout", SCOUT), ("worker", "Work."), ("planner", "Plan.")];
    let catalog = load_catalog::<()>(&built_in, &[directory.path(), &directory.path().join("missing")]);
    let prompt = |name| catalog.get("agent", name).map(|found| found.prompt.clone()).unwrap_or_else(|e| e.to_string());
    assert_eq!(["scout", "planner"].map(prompt), ["Mine.", "Plan."]);
    assert!(prompt("worker").contains("worker.md: line 2: invalid YAML"), "{}", prompt("worker"));
    assert!(prompt("latin").ends_with("latin.md: line 2: this is not UTF-8 text; save the file as UTF-8"));
    assert!(prompt("huge").ends_with("it is larger than 1 MB"));
    assert!(prompt("blank").ends_with("it is empty"));
    assert!(prompt("twin").ends_with("mine.md already has the name \"scout\""));
    assert!(prompt("nobody").starts_with("there is no agent \"nobody\". Available: planner, Scout\n"));
    assert_eq!(catalog.problems.len(), 5);
}

#[test]
fn partition_tools_separates_unknown_names() {
    let names = |text: &str| text.split(' ').map(String::from).collect::<Vec<_>>();
    assert_eq!(partition_tools(&names("Read read * bsh"), &names("read bash")), (names("read"), names("* bsh")));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_front_matter_gives_a_definition_or_a_line_of_the_file(yaml in "(tools|name|[-:,#&*'\"\\[\\]{}|> \né]|: ){0,24}") {
        let text = format!("---\n{yaml}\n---\nbody");
        if let Err(error) = parse_definition(&text) {
            prop_assert!((1..=text.lines().count() as u64).contains(&error.line), "{error}");
        }
    }
}
