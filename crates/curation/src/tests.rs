//! The handlers, on an in-memory host.

use std::sync::Arc;

use serde_json::json;
use thresh_host::expand::FoldedCall;
use thresh_host::testing::TestHost;

use crate::events::ToolArgs;
use crate::{BaselineResult, CurationManager, ExpandArguments, Stats, select_curator_model};

const ERROR_LINE: &str = "src/parse.c:88:5: error: unknown type name 'tokn_t'\n";

fn create_build_result() -> BaselineResult {
    let format_line = |number| if number == 300 { ERROR_LINE.to_owned() } else { format!("CC obj/unit_{number}.o\n") };
    let (intent, command) = (Some("why does the build fail".into()), Some("make".into()));
    BaselineResult {
        tool: "bash".into(),
        args: ToolArgs { intent, command, ..ToolArgs::default() },
        text: (1..=600).map(format_line).collect(),
        ..BaselineResult::default()
    }
}

#[test]
fn an_excerpt_can_be_expanded_and_both_are_recorded() {
    let directory = tempfile::tempdir().unwrap();
    let (call, manager) = (Arc::new(TestHost::new(directory.path())).create_call(), CurationManager::default());
    let excerpt = manager.curate_result(&call, &create_build_result()).replacement.unwrap();
    assert!(excerpt.text.contains(ERROR_LINE) && !excerpt.text.contains("unit_77.o"));
    let arguments = ExpandArguments { id: excerpt.details.id, lines: Some("77".into()), ..ExpandArguments::default() };
    let reply = manager.expand_output(&call, &arguments, |_| Ok(None)).unwrap();
    assert!(reply.text.starts_with("@@ 77-77\nCC obj/unit_77.o\n"));
    let totals = Stats::read(directory.path(), None).unwrap().lifetime.all;
    assert_eq!((totals.call_count, totals.excerpt_count, totals.expansion_count), (1, 1, 1));
}

#[test]
fn a_failure_to_save_keeps_the_baseline_and_warns() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("thresh"), "not a directory").unwrap();
    let call = Arc::new(TestHost::new(directory.path())).create_call();
    let result = CurationManager::default().curate_result(&call, &create_build_result());
    assert!(result.replacement.is_none());
    assert!(result.warning.unwrap().contains("cannot save the output"));
}

#[test]
fn pages_of_a_folded_call_advance_past_a_line_request_and_wrap_around() {
    let directory = tempfile::tempdir().unwrap();
    let (call, manager) = (Arc::new(TestHost::new(directory.path())).create_call(), CurationManager::default());
    let read_header = |lines: Option<&str>| {
        let arguments =
            ExpandArguments { id: "f-1".into(), lines: lines.map(String::from), ..ExpandArguments::default() };
        let folded = FoldedCall { text: "line\n".repeat(3000), ..FoldedCall::default() };
        let reply = manager.expand_output(&call, &arguments, |_| Ok(Some(folded))).unwrap();
        reply.text.lines().next().unwrap().to_owned()
    };
    assert_eq!([None, Some("5"), None, None].map(read_header), ["@@ 1-1996", "@@ 5-5", "@@ 1997-3000", "@@ 1-1996"]);
}

#[test]
fn the_selected_curator_model_is_stored() {
    let directory = tempfile::tempdir().unwrap();
    let mut host = TestHost::new(directory.path());
    host.session.has_ui = true;
    host.selections.lock().push_back("local".into());
    let host = Arc::new(host);
    select_curator_model(&host.create_call(), "").unwrap();
    assert_eq!(*host.user_settings.lock(), json!({ "thresh": { "curator": { "model": "local" } } }));
}

#[test]
fn powershell_output_is_curated_and_keeps_its_exit_status() {
    let directory = tempfile::tempdir().unwrap();
    let call = Arc::new(TestHost::new(directory.path())).create_call();
    let curate = |command: &str| {
        let mut result = BaselineResult { is_error: true, exit_code: Some(2), ..create_build_result() };
        (result.tool, result.args.command) = ("powershell".into(), Some(command.into()));
        result.text += "\n\nCommand exited with code 2";
        CurationManager::default().curate_result(&call, &result).replacement
    };
    let text = curate(r"& .\build.ps1 2>&1 | Out-String").unwrap().text;
    assert!(text.contains(ERROR_LINE) && text.contains("\nCommand exited with code 2\n") && text.len() < 2000);
    assert!(curate("Get-ChildItem env:").is_none());
}
