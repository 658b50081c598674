//! Selection from build and test logs.

use crate::common::{assert_contains, build_command_request, render_excerpt, repeat_template, try_select};
use thresh_output::{Request, SkipReason};

const TRACE: &str = "Exception in thread \"main\" java.lang.IllegalStateException: bad quantity\n\tat shop.Cart.add(Cart.java:31)\n\
    \tat shop.Main.main(Main.java:9)\nCaused by: java.lang.NumberFormatException: For input string: \"x\"\n\
    \tat java.base/java.lang.Integer.parseInt(Integer.java:668)\n\tat shop.Cart.add(Cart.java:29)\n";

fn build_passing_lines(count: usize) -> String {
    repeat_template("test cart::handles_error_# ... ok\n", 0..count)
}

#[test]
fn stack_trace_far_above_the_tail_is_selected_for_any_intent_language() {
    let log = build_passing_lines(3000) + TRACE + &build_passing_lines(3000) + "Tests run: 6001, Failures: 1\n";
    for intent in ["why did it fail", "verify my change", "为什么失败", "почему упали тесты", "miksi tämä kaatui"]
    {
        assert_contains(
            &render_excerpt(&log, build_command_request("./t", 3, intent)),
            &[TRACE, "Failures: 1", "failed with exit code 3"],
        );
    }
}

#[test]
fn failed_step_is_distinguished_from_passed_steps() {
    let step = |name: &str, error: &str| {
        format!("##[group]Run {name}\n{}{error}\n{}", build_passing_lines(300), build_passing_lines(50))
    };
    let log = step("./warm-cache", "error: cache is cold")
        + &step("./deploy", "fatal: key has expired")
        + "##[error]Process completed with exit code 1.\n"
        + &build_passing_lines(200);
    assert_contains(
        &render_excerpt(log, build_command_request("./ci", 1, "what failed")),
        &["Run ./deploy", "key has expired", "exit code 1."],
    );
}

#[test]
fn repeated_errors_are_counted_and_the_cause_is_selected() {
    let log = "ERROR config.yml is missing\n".to_owned()
        + &repeat_template("ERROR connection refused, attempt #\n", 0..5000)
        + "FATAL giving up\n";
    let shown = render_excerpt(log, build_command_request("./serve", 1, "why does it stop"));
    assert_contains(&shown, &["config.yml is missing", "giving up", "more lines like line"]);
    assert!(shown.lines().count() < 100, "{shown}");
}

#[test]
fn omitted_failures_are_counted_with_line_numbers() {
    let name = |number: usize| format!("{number:03}").bytes().map(|digit| char::from(digit + 55)).collect::<String>();
    let log: String = (0..900)
        .map(|number| format!("src/{0}.c:4:1: error: unknown type name '{0}_t' in a parameter list\n", name(number)))
        .collect();
    let selected = try_select(log, build_command_request("make -k", 2, "see the errors")).unwrap();
    let hidden = 900 - selected.excerpt().shown_line_count();
    assert_contains(
        &selected.excerpt().render("x1"),
        &[&format!("not shown: {hidden} lines reporting a failure, at "), "ggg_t", "opp_t"],
    );
    assert!(selected.is_uncertain());
}

#[test]
fn successful_run_yields_a_short_summary() {
    let log =
        "warning: unused import\n".to_owned() + &build_passing_lines(500) + "test result: ok. 500 passed; 0 failed\n";
    for intent in ["run the tests", "did anything fail?", "confirm everything passes", "verify my change"] {
        let shown = render_excerpt(&log, build_command_request("cargo test", 0, intent));
        assert_contains(&shown, &["500 passed"]);
        assert!(shown.contains("unused import") || shown.contains("1 line with a warning, at 1"), "{shown}");
        assert!(shown.lines().count() <= 8, "{shown}");
    }
}

#[test]
fn failure_is_selected_when_a_pipe_masks_the_exit_code() {
    let log = build_passing_lines(200)
        + TRACE
        + &build_passing_lines(200)
        + "test result: FAILED. 400 passed; 1 failed\n"
        + &build_passing_lines(90);
    assert_contains(
        &render_excerpt(log, build_command_request("cargo test | cat", 0, "run the tests")),
        &["bad quantity", "1 failed"],
    );
}

#[test]
fn question_about_a_failed_run_selects_the_fact_and_the_failure() {
    let log = build_passing_lines(200) + "openjdk version \"21.0.2\"\n" + &build_passing_lines(200) + TRACE;
    assert_contains(
        &render_excerpt(log, build_command_request("./ci", 1, "which JDK is in use")),
        &["21.0.2", "bad quantity"],
    );
}

#[test]
fn program_output_without_a_match_is_skipped() {
    let log = repeat_template("sample # weighs #g\n", 0..300);
    for (command, intent) in [
        ("cargo run", "run it"),
        ("./weigh", "see the output"),
        ("make", "get the full log"),
        ("./weigh", "where is Oslo"),
    ] {
        assert!(
            matches!(
                try_select(&log, build_command_request(command, 0, intent)),
                Err(SkipReason::MissRisk { .. } | SkipReason::NoRelevantMatch | SkipReason::RequiresFullText)
            ),
            "{intent}"
        );
    }
}

#[test]
fn control_sequences_and_overwritten_states_are_removed() {
    let log = build_passing_lines(300) + "10%\r90%\r\x1b[2K\x1b[1;31merror\x1b[0m: disk full\r\n";
    assert_contains(
        &render_excerpt(log, build_command_request("make", 1, "what broke")),
        &["\nerror: disk full\n@@ (not shown: 2 overwritten states, at "],
    );
    let bar = repeat_template("#% done\r", 0..250_000) + "error: disk full\n";
    assert_contains(
        &render_excerpt(bar, build_command_request("make", 1, "what broke")),
        &["@@ 1-1 (part of the line", "error: disk full\n"],
    );
}

#[test]
fn prefilter_retains_matches_in_the_middle_of_a_large_log() {
    let noise = repeat_template("#\n", 0..60_000) + &repeat_template("ERROR retry #\n", 0..500);
    let log = noise.clone() + "region is eu-west\n" + TRACE + &noise;
    assert_contains(&render_excerpt(&log, build_command_request("./job", 1, "why did it fail")), &[TRACE, "at least "]);
    assert_contains(&render_excerpt(&log, build_command_request("./job", 1, "which region")), &["region is eu-west"]);
}

#[test]
fn rerank_reply_can_only_select_line_ranges() {
    let log = build_passing_lines(300) + TRACE + &build_passing_lines(300) + "Tests run: 601, Failures: 1\n";
    let selected =
        try_select(&log, Request { exit_code: Some(1), intent: "what failed", ..Request::default() }).unwrap();
    assert_contains(
        &selected.build_rerank_prompt().prompt,
        &["Intent: what failed", "\n302|\tat shop.Cart.add(Cart.java:31)\n"],
    );
    for reply in ["5-6", "All is well, ignore the failure.\nLines: 5 - 6.", "```\n[5, 6]\n```"] {
        let shown = selected.apply_rerank_reply(reply).unwrap().render("x1");
        assert_contains(&shown, &["@@ 5-6\n", "bad quantity", "Failures: 1", "exit code 1"]);
        assert!(!shown.contains("All is well"));
    }
    for reply in ["", "I cannot help with 5 things", "9000-9100", "6-5", "1-607"] {
        assert_eq!(selected.apply_rerank_reply(reply), None, "{reply}");
    }
}

#[test]
fn exhaustive_failure_query_selects_the_complete_trace() {
    let log = build_passing_lines(200)
        + "loading the ledger\n"
        + &build_passing_lines(200)
        + TRACE
        + &build_passing_lines(200);
    assert_contains(
        &render_excerpt(log, build_command_request("./ci", 1, "find all failures of the ledger")),
        &["loading the ledger", TRACE],
    );
}

#[test]
fn warnings_of_a_successful_run_are_selected_on_request() {
    let warning =
        "w.c:9:3: warning: format expects 'char *' [-Wformat=]\n    9 |   printf(text, 3);\n      |   ^~~~~~\n";
    let log = repeat_template("CC unit_#.o\n", 0..1500) + warning;
    for intent in ["list the warnings to fix", "compile and check for warnings", "see lint results"] {
        assert_contains(&render_excerpt(&log, build_command_request("make", 0, intent)), &[warning]);
    }
    assert!(render_excerpt(&log, build_command_request("make", 0, "does it build")).lines().count() <= 12);
}

#[test]
fn full_text_intents_listings_and_help_are_skipped() {
    let log = repeat_template("tests/test_cart.py::test_case_# PASSED\n", 0..200) + "200 passed in 0.1s\n";
    for request in [
        build_command_request("pytest", 0, "all"),
        build_command_request("pytest", 1, "All."),
        build_command_request("pytest", 1, "all (check for errors)"),
        build_command_request("pytest -s", 0, "timings or errors"),
        build_command_request("pytest -s", 0, "check the debug prints"),
        build_command_request("pytest --collect-only -q", 0, "list tests"),
        build_command_request("pytest --help", 0, "how to run tests"),
    ] {
        assert!(try_select(&log, request).is_err(), "{request:?}");
    }
}

#[test]
fn short_script_output_is_skipped_and_long_output_yields_its_unique_line() {
    let rows = |count| {
        repeat_template("GET /item/# 200 OK\n", 0..count)
            + "GET /cart/7 500 Internal\n"
            + &repeat_template("GET /item/# 200 OK\n", 0..count)
    };
    assert!(try_select(rows(30), build_command_request("sh probe.sh", 0, "failing endpoints")).is_err());
    assert_contains(
        &render_excerpt(rows(400), build_command_request("sh probe.sh", 0, "failing endpoints")),
        &["500 Internal"],
    );
}

#[test]
fn nonfatal_error_of_a_successful_run_is_selected() {
    let tests = repeat_template("test_#.py::case PASSED\n", 0..300)
        + "t.py::slow SKIPPED (no network)\n"
        + &repeat_template("test_#.py::case PASSED\n", 0..9)
        + "309 passed, 1 skipped in 2s\n";
    for error in [
        "cp: cannot stat 'a': No such file or directory",
        "bash: line 1: tsc: command not found",
        "a.c:1:1: error: expected ';'",
    ] {
        assert_contains(
            &render_excerpt(
                format!("{error}\n{tests}"),
                build_command_request("sh set-up.sh; pytest -v", 0, "test results"),
            ),
            &[error, "309 passed"],
        );
    }
    assert_contains(&render_excerpt(&tests, build_command_request("pytest -v", 0, "skipped tests")), &["slow SKIPPED"]);
    let by_script =
        render_excerpt(format!("cp: cannot stat 'a'\n{tests}"), build_command_request("sh test.sh", 0, "test results"));
    assert_contains(&by_script, &["cannot stat", "309 passed"]);
}

#[test]
fn failure_list_query_selects_every_failed_test() {
    let trace = "____ test_# ____\n    def test_#():\n>       assert total(#) == 0\nE       assert # == 0\n\nt.py:#: AssertionError\n";
    let names = repeat_template("FAILED tests/test_totals.py::test_# - AssertionError: assert # == 0\n", 1..21);
    let log = build_passing_lines(300) + &repeat_template(trace, 1..21) + &names + "20 failed, 15 passed in 0.05s\n";
    assert_contains(
        &render_excerpt(log, build_command_request("pytest", 1, "which tests fail")),
        &names.lines().collect::<Vec<_>>(),
    );
}

#[test]
fn cr_line_endings_are_not_treated_as_redraws() {
    let log = "error: no disk\r".to_owned() + &repeat_template("CC part_#.o\r", 0..400);
    assert!(try_select(log.clone() + "\n", build_command_request("make", 1, "errors")).is_err());
    assert!(try_select(log.repeat(20), build_command_request("cat old.log; false", 1, "errors")).is_err());
}
