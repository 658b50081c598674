//! Source files, data and documents.

use crate::common::{
    assert_contains, build_command_request, build_file_request, render_excerpt, repeat_template, try_select,
};
use thresh_output::SkipReason;

/// A path, the enclosing header, a filler template, the expected definition, and the end of the file.
#[rustfmt::skip]
const SOURCES: [[&str; 5]; 10] = [
    ["a.rs", "impl Shop {\n", "    fn part_#(&self) -> u32 {\n        #\n    }\n\n",
        "    /// Oldest first.\n    #[inline]\n    fn evict(&self) {\n        let text = \"\nmargin\";\n\n        trim();\n    }\n", "}\n"],
    ["a.py", "class Shop:\n", "    def part_#(self):\n        return #\n\n",
        "    # Oldest first.\n    @locked\n    def evict(self):\n        text = \"\"\"\nmargin\"\"\"\n\n        trim()\n", ""],
    ["a.js", "(function () {\n", "  shop.part_# = function () {\n    return #;\n  };\n\n",
        "  /** Oldest first. */\n  shop.evict = () => {\n    const text = `\nmargin`;\n\n    trim();\n  };\n", "})();\n"],
    ["a.ts", "export class Shop<T> {\n", "  part_#(): number {\n    return #;\n  }\n\n",
        "  // Oldest first.\n  private async evict(): Promise<void> {\n    lock();\n\n    trim();\n  }\n", "}\n"],
    ["a.go", "", "func part_#() int {\n\treturn #\n}\n\n", "// Oldest first.\nfunc (s *Shop) evict() {\nagain:\n\tlock()\n\n\ttrim()\n}\n", ""],
    ["A.java", "public class Shop {\n", "  int part_#() {\n    return #;\n  }\n\n",
        "  /**\n   * Oldest first.\n   */\n  @Override\n  void evict() {\n    lock();\n\n    trim();\n  }\n", "}\n"],
    ["a.c", "", "int part_#(void)\n{\n  return #;\n}\n\n", "/* Oldest\n   first. */\nstatic char *\nevict(void)\n{\n#if A\n  lock();\n#endif\n\n  trim();\n}\n", ""],
    ["a.cpp", "namespace shop {\n", "int part_#() {\n  return #;\n}\n\n",
        "// Oldest first.\ntemplate <class T>\nvoid Shop<T>::evict() {\n  lock();\n\n  trim();\n}\n", "}\n"],
    ["a.rb", "class Shop\n", "  def part_#\n    1#\n  end\n\n", "  # Oldest first.\n  def evict\n    lock\n\n    trim\n  end\n", "end\n"],
    ["a.cs", "class Shop\n{\n", "    int part_#()\n    {\n        return #;\n    }\n\n",
        "    // Oldest first.\n    void evict()\n    {\n        Lock();\n\n        Trim();\n    }\n", "}\n"],
];

fn build_source([_, header, filler, expected, end]: [&str; 5]) -> String {
    format!("{header}{}{expected}\n{}{end}", repeat_template(filler, 0..60), repeat_template(filler, 60..120))
}

#[test]
fn definition_is_selected_with_its_comment_and_enclosing_header() {
    for parts @ [path, header, _, expected, _] in SOURCES {
        let header = if path == "a.js" { "" } else { header.lines().next().unwrap_or_default() };
        let shown = render_excerpt(build_source(parts), build_file_request(path, "look at evict()"));
        assert_contains(&shown, &[header, expected, "other definitions"]);
        let named: usize =
            shown.lines().filter(|line| line.starts_with("@@ (")).map(|line| line.matches("part_").count()).sum();
        assert_eq!(named, 20, "{shown}");
        assert!(shown.lines().count() < 60, "{shown}");
    }
}

#[test]
fn related_words_and_translations_match_a_definition() {
    for intent in ["how are entries thrown away", "where does it purge", "哪里淘汰条目", "где вытесняются записи"]
    {
        assert_contains(
            &render_excerpt(
                build_source(SOURCES[0]) + &repeat_template("fn extra_#() {}\n", 0..200),
                build_file_request("a.rs", intent),
            ),
            &[SOURCES[0][3]],
        );
    }
}

#[test]
fn callee_of_the_best_match_is_selected() {
    let helper = "def crumble(n):\n    return n // 7\n";
    let text = format!(
        "{helper}{}def refund(order):\n    return crumble(order)\n",
        repeat_template("def part_#():\n    return #\n", 0..200)
    );
    assert_contains(&render_excerpt(text, build_file_request("a.py", "how is a refund made")), &[helper]);
}

#[test]
fn bom_crlf_and_printed_files_select_the_same_lines() {
    let text = build_source(SOURCES[1]);
    let shown = |text: &str, request| try_select(text, request).unwrap().excerpt().shown_ranges().to_vec();
    let clean = shown(&text, build_file_request("a.py", "look at evict()"));
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(shown(&windows, build_file_request("C:\\A.PY", "look at evict()")), clean);
    assert_contains(
        &render_excerpt(&windows, build_file_request("a.py", "look at evict()")),
        &["    def evict(self):\r\n"],
    );
    assert_eq!(shown(&text, build_command_request("cd src && sed -n '1,900p' a.py", 0, "look at evict()")), clean);
    let numbered: String = (1..).zip(text.lines()).map(|(number, line)| format!("{number:6}\t{line}\n")).collect();
    assert_contains(
        &render_excerpt(numbered, build_command_request("cat -n a.py", 0, "look at evict()")),
        &["class Shop:", "Oldest first", "trim()"],
    );
}

#[test]
fn broad_and_unmatched_intents_are_skipped() {
    let text = build_source(SOURCES[0]);
    let intents = [
        "audit for security problems",
        "port to Go",
        "learn the file",
        "need all of it",
        "look for bugs",
        "通读整个文件",
    ];
    for intent in intents.into_iter().chain(["rewrite this file around evict()", "where is the weather forecast"]) {
        assert!(
            matches!(
                try_select(&text, build_file_request("a.rs", intent)),
                Err(SkipReason::RequiresFullText | SkipReason::MissRisk { .. } | SkipReason::NoRelevantMatch)
            ),
            "{intent}"
        );
    }
    for intent in ["review evict()", "where is the whole file evicted", "show all lines that mention evict"] {
        assert_contains(&render_excerpt(&text, build_file_request("a.rs", intent)), &["fn evict"]);
    }
}

#[test]
fn small_texts_and_listings_are_skipped() {
    let reason = |text: &str, request| try_select(text, request).err();
    assert_eq!(reason(&build_source(SOURCES[0]), build_file_request("a.rs", " ")), Some(SkipReason::NoIntent));
    assert_eq!(reason(&"é\n".repeat(124), build_file_request("a.rs", "where is é")), Some(SkipReason::TooShort));
    assert_eq!(
        reason(
            &format!("fn evict() {{\n{}}}\n", repeat_template("    step(#);\n", 0..40)),
            build_file_request("a.rs", "evict()")
        ),
        Some(SkipReason::InsufficientSavings)
    );
    assert_eq!(
        reason(&repeat_template("src/a#.rs:3:evict()\n", 0..300), build_command_request("rg evict", 0, "where is a7")),
        Some(SkipReason::Listing)
    );
    assert_eq!(
        reason(&repeat_template("./src/a#.rs\n", 0..300), build_command_request("find . -type f", 0, "where is a7")),
        Some(SkipReason::Listing)
    );
}

#[test]
fn missing_identifier_yields_a_note_and_the_outline() {
    let shown = render_excerpt(build_source(SOURCES[0]), build_file_request("a.rs", "find load_invoice"));
    assert_contains(&shown, &["load_invoice does not occur", "part_0 2-4", "[0 of "]);
    let utf16: Vec<u8> = build_source(SOURCES[0]).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(try_select(utf16, build_file_request("a.rs", "find part_7")).is_err());
}

#[test]
fn a_diff_keeps_file_and_hunk_headers_and_names_the_other_files() {
    let change = "diff --git a/f#.c b/f#.c\n--- a/f#.c\n+++ b/f#.c\n@@ -1,2 +1,2 @@ int main()\n int count;\n-int size = 1;\n+int size = #;\n";
    let diff = repeat_template(change, 0..30)
        + "@@ -90 +90 @@ void sleep()\n-timeout = 5;\n+timeout = 9;\n"
        + &repeat_template(change, 30..60);
    let expected = [
        "diff --git a/f29.c b/f29.c\n",
        "@@ -90 +90 @@ void sleep()\n-timeout = 5;\n+timeout = 9;\n",
        "f0.c 1-7",
        "f59.c ",
    ];
    assert_contains(
        &render_excerpt(diff, build_command_request("git diff --exit-code", 1, "did the timeout change")),
        &expected,
    );
}

#[test]
fn long_search_results_name_the_likeliest_files_and_count_the_rest() {
    let hits = repeat_template(&"src/part_#.rs:3:    let total = price(order, customer, region);\n".repeat(8), 0..150)
        + "src/tax.rs:9:    let vat = price(exempt);\n";
    let shown = render_excerpt(hits, build_command_request("grep -rn price src", 0, "which call is exempt"));
    assert_contains(&shown, &["src/tax.rs:9:"]);
    let named_count = shown.matches("src/part_").count();
    assert!((20..60).contains(&named_count), "{shown}");
    assert_contains(&shown, &[&format!("{} other files", 150 - named_count)]);
}

#[test]
fn data_keeps_its_enclosing_keys() {
    let intent = "what is the mailer timeout";
    let fields = |template: &str| repeat_template(template, 0..1000);
    let json = format!(
        "{{\n \"services\": {{\n{} \"mailer\": {{\n{}  \"timeout\": 77\n }}\n }}\n}}\n",
        fields(" \"s#\": {\"timeout\": #},\n"),
        fields("  \"k#\": #,\n")
    );
    assert_contains(
        &render_excerpt(&json, build_file_request("a.json", intent)),
        &["\"services\": {", "\"mailer\": {", "\"timeout\": 77"],
    );
    assert_contains(
        &render_excerpt(json.replace(['\n', ' '], ""), build_command_request("curl api", 0, intent)),
        &["{\"services\":", "\"mailer\":{", "\"timeout\":77"],
    );
    let yaml = format!(
        "services:\n{}  mailer:\n{}    timeout: 77\n",
        fields("  s#:\n    timeout: #\n"),
        fields("    k#: #\n")
    );
    assert_contains(
        &render_excerpt(yaml, build_command_request("kubectl get cm -o yaml", 0, intent)),
        &["services:\n", "  mailer:\n", "timeout: 77"],
    );
    let toml = format!("{}[mailer]\n{}timeout = 7e7\n", fields("[s#]\ntimeout = #\n"), fields("k# = #\n"));
    assert_contains(&render_excerpt(toml, build_file_request("a.toml", intent)), &["[mailer]\n", "timeout = 7e7"]);
}

#[test]
fn value_is_selected_from_a_long_line() {
    let half = repeat_template("{\"id\":#,\"name\":\"plain\"},", 0..90_000);
    let shown = render_excerpt(
        format!("{{\"rows\":[{half}{{\"name\":\"zebra\"}},{half}0]}}"),
        build_file_request("a.json", "find the zebra"),
    );
    assert_contains(&shown, &["{\"name\":\"zebra\"}", "{\"rows\":[", "(part of the line, from 1:"]);
    assert!(shown.len() < 5000);
    assert_contains(
        &render_excerpt(
            format!("[{}{{\"zebra\":1}}]", repeat_template("{\"id\":#},\n", 0..900)),
            build_file_request("a.json", "the zebra entry"),
        ),
        &["zebra"],
    );
}

#[test]
fn documents_keep_their_headings_in_any_script() {
    let filler = repeat_template("Part #\n----\n\nNothing of note is said here.\n\n", 0..300);
    let text = format!(
        "# Guide\n\n{filler}## 运维\n\n```\n# no heading\n```\n\n缓存在十分钟后失效。\n\n## Сеть\n\nСертификаты лежат в хранилище.\n"
    );
    assert_contains(
        &render_excerpt(&text, build_file_request("a.md", "缓存多久失效")),
        &["# Guide\n", "## 运维\n", "十分钟"],
    );
    assert_contains(&render_excerpt(&text, build_file_request("a.md", "how long is the cache kept")), &["十分钟"]);
    assert_contains(
        &render_excerpt(&text, build_file_request("a.md", "где лежит сертификат")),
        &["## Сеть\n", "хранилище"],
    );
}

#[test]
fn table_retains_its_header_and_is_skipped_for_an_aggregate() {
    let table = format!("sku,name,price\n{}900,lantern,12\n", repeat_template("#,widget,5\n", 0..400));
    assert_contains(
        &render_excerpt(&table, build_file_request("a.csv", "price of the lantern")),
        &["@@ 1-1\nsku,name,price\n", "900,lantern,12"],
    );
    assert_eq!(
        try_select(&table, build_file_request("a.csv", "what is the highest price")).err(),
        Some(SkipReason::RequiresAllRows)
    );
    let pods = format!("NAME     STATUS\n{}mailer   Pending\n", repeat_template("web-#    Running\n", 0..300));
    assert_contains(
        &render_excerpt(pods, build_command_request("kubectl get pods", 0, "is the mailer up")),
        &["NAME     STATUS\n", "mailer   Pending"],
    );
}

#[test]
fn broad_intent_is_skipped_despite_accidental_matches() {
    let text = build_source(SOURCES[0]) + "// Second pair of edge cases: the original is in front.\nfn spare() {}\n";
    for intent in ["second pair of eyes on the edge cases", "redoing it in Zig, need the original in front of me"] {
        assert!(try_select(&text, build_file_request("a.rs", intent)).is_err(), "{intent}");
    }
}

#[test]
fn review_selects_a_specific_definition_but_skips_the_file_topic() {
    let expected = "fn gzip_decoder() {\n    inflate();\n}\n";
    let text =
        "struct SendStream;\n".to_owned() + &repeat_template("fn part_#(stream: SendStream) {}\n", 0..300) + expected;
    for intent in ["port the gzip decoder to Go", "read gzip_decoder in full"] {
        assert_contains(&render_excerpt(&text, build_file_request("a.rs", intent)), &[expected]);
    }
    for intent in ["review SendStream", "review the send stream", "understand SendStream"] {
        assert!(try_select(&text, build_file_request("a.rs", intent)).is_err(), "{intent}");
    }
}

#[test]
fn listing_entries_are_selected_with_their_group_heading() {
    let text =
        format!("Changes:\n{}\nUntracked files:\n\tnotes.txt\n", repeat_template("\tmodified: src/a#.ts\n", 0..900));
    assert_contains(
        &render_excerpt(&text, build_command_request("git status", 0, "which files are untracked")),
        &["Untracked files:\n\tnotes.txt"],
    );
    assert_contains(
        &render_excerpt(&text, build_command_request("git status", 0, "where is notes")),
        &["Untracked files:\n\tnotes.txt"],
    );
}

#[test]
fn negated_question_on_a_table_is_skipped() {
    let text =
        format!("name,state,age\n{}odd,crashed,1\n", repeat_template("a#,running,1\nb#,done,1\nc#,done,1\n", 0..200));
    assert!(try_select(&text, build_file_request("pods.csv", "which pods are not running")).is_err());
}

/// Two hundred functions, of which every fiftieth calls `is_stale`, and two that have names of one word.
fn build_program() -> String {
    let body = |n: usize| if n % 50 == 7 { format!("is_stale(\n        {n},\n    )") } else { n.to_string() };
    let parts: String = (0..200).map(|n| format!("def part_{n}(x):\n    y = x\n    return {}\n\n", body(n))).collect();
    format!(
        "import os\nimport sys\n\ndef prune(x):\n    return 1\n\n{parts}def is_stale(x):\n    return x\n\ndef error(x):\n    return 2\n"
    )
}

#[test]
fn references_are_selected_on_request_and_counted_otherwise() {
    for intent in ["callers of is_stale", "where is is_stale called", "rename is_stale"] {
        assert_contains(
            &render_excerpt(build_program(), build_file_request("a.py", intent)),
            &["(\n        7,\n    )", " 57,", " 107,", " 157,", "def part_57"],
        );
    }
    let everywhere = build_program().replace("y = x", "y = is_stale(x)");
    assert_contains(
        &render_excerpt(everywhere, build_file_request("a.py", "is_stale")),
        &["def is_stale", "lines matching as well, at "],
    );
}

#[test]
fn every_listed_item_is_selected() {
    let shown = render_excerpt(
        build_program(),
        build_file_request("a.py", "the imports, prune, error and the is_stale function"),
    );
    assert_contains(
        &shown,
        &["import os\nimport sys", "def prune(x):\n    return 1", "def error(x):\n    return 2", "def is_stale"],
    );
    assert!(shown.lines().count() < 200, "{shown}");
}

#[test]
fn lock_file_query_selects_the_package_table() {
    let table = |name: &str| {
        format!(
            "[[package]]\nname = \"{name}\"\nversion = \"1.{}\"\ndependencies = [\n{}]\n\n",
            name.len(),
            " \"libc\",\n \"anvil\",\n".repeat(30)
        )
    };
    let lock: String = (0..50).map(|n| table(&if n == 30 { "anvil".into() } else { format!("p{n}") })).collect();
    for intent in ["which version of anvil is used", "anvil version"] {
        assert_contains(
            &render_excerpt(&lock, build_file_request("Cargo.lock", intent)),
            &["name = \"anvil\"\nversion = \"1.5\""],
        );
    }
}

#[test]
fn source_is_detected_under_unusual_file_names() {
    for path in ["a.py.orig", "BUILD", "a.pyx"] {
        assert_contains(
            &render_excerpt(build_program(), build_file_request(path, "the part_90 function")),
            &["def part_90(x):\n    y = x\n    return 90"],
        );
    }
    let function = "task_#() {\n  cat <<EOF\nusage\n\nmore\nEOF\n  return #\n}\n\n";
    assert_contains(
        &render_excerpt(repeat_template(function, 0..90), build_file_request("a.sh", "task_40")),
        &[function.replace('#', "40").trim_end()],
    );
}

#[test]
fn method_query_selects_its_manual_section() {
    let section = |name: &str| {
        format!("#### pub fn {name}(&mut self, key: K)\n\nA Shelf can insert and remove keys, and {name} does.\n\n")
    };
    let manual: String = (0..90).map(|n| section(&if n == 70 { "insert".into() } else { format!("m{n}") })).collect();
    assert_contains(
        &render_excerpt(&manual, build_file_request("a.md", "Shelf::insert")),
        &[section("insert").trim_end()],
    );
    let loose = build_file_request("a.md", "remove keys");
    assert!(try_select(&manual, loose).is_err());
    assert!(try_select(&manual, thresh_output::Request { force_selection: true, ..loose }).is_ok());
}

#[test]
fn referenced_line_number_is_selected() {
    for intent in ["is_stale and the TypeError at line 612", "is_stale, called from a.py:612:5"] {
        let line = build_program().lines().nth(610).unwrap().to_owned();
        assert_contains(&render_excerpt(build_program(), build_file_request("a.py", intent)), &[&line, "def is_stale"]);
    }
}

#[test]
fn diff_selects_the_named_file_and_skips_accidental_matches() {
    let change = "diff --git a/src/m#.rs b/src/m#.rs\n--- a/src/m#.rs\n+++ b/src/m#.rs\n@@ -1,2 +1,2 @@\n-let a = old_#();\n+let a = new_#();\n";
    let diff = repeat_template(change, 0..60) + "+// a fix of the formatter\n";
    for intent in ["changes in m41.rs", "verify my edit to src/m41.rs"] {
        assert_contains(
            &render_excerpt(&diff, build_command_request("git diff", 0, intent)),
            &["-let a = old_41();\n+let a = new_41();"],
        );
    }
    for intent in ["verify the fix", "see what the formatter changed", "write the commit message"] {
        assert!(try_select(&diff, build_command_request("git diff", 0, intent)).is_err(), "{intent}");
    }
}

#[test]
fn paraphrases_of_an_import_request_select_the_same_lines() {
    for intent in ["the imports", "what does it import", "what is imported"] {
        let selected = try_select(build_program(), build_file_request("a.py", intent)).unwrap();
        assert_eq!(selected.excerpt().shown_ranges(), [std::ops::RangeInclusive::new(1, 2)], "{intent}");
    }
}

#[test]
fn unmatched_question_on_a_truncated_file_yields_the_searched_terms() {
    let shown = render_excerpt(build_program().repeat(5), build_file_request("a.py", "where is the weather forecast"));
    assert_contains(&shown, &["weather or forecast does not occur"]);
}
