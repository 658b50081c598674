use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;
use thresh_host::Model;
use thresh_host::testing::TestHost;

use super::*;
use crate::messages::AssistantReply;

/// A session that stores each record and adds 0.25 USD per step.
struct TestSession {
    call: Call,
    record: Value,
    is_busy: bool,
    branch_cost: f64,
    _directory: TempDir,
}

impl TestSession {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let mut host = TestHost::new(directory.path());
        host.session.model = Some(Model { has_credentials: true, ..Model::default() });
        let call = Arc::new(host).create_call();
        Self { call, record: Value::Null, is_busy: false, branch_cost: 0.0, _directory: directory }
    }

    fn send_event(&mut self, event: WorkflowEvent) -> WorkflowActions {
        self.branch_cost += 0.25;
        let request = StepRequest {
            event,
            record: self.record.clone(),
            is_busy: self.is_busy,
            thinking: "off".into(),
            all_tools: Vec::new(),
            branch_cost: self.branch_cost,
            visible_context: VisibleContext::default(),
        };
        let actions = run_step(&self.call, request).unwrap();
        if let Some(record) = &actions.record {
            self.record = json!(record);
        }
        self.is_busy = actions.task.is_some();
        actions
    }

    fn send_command(&mut self, name: &str, args: &str) -> WorkflowActions {
        self.send_event(WorkflowEvent::Command { name: name.into(), args: args.into() })
    }

    fn send_reply(&mut self, text: &str, acp_error: Option<&str>) -> WorkflowActions {
        let reply = AssistantReply {
            provider: "test".into(),
            texts: vec![text.into()],
            stop_reason: "stop".into(),
            error: None,
        };
        self.send_event(WorkflowEvent::Settled {
            replies: vec![reply],
            aborted: false,
            overrides: UserOverrides::default(),
            acp_error: acp_error.map(str::to_owned),
        })
    }
}

const APPROVAL: &str = "PHASE_STATUS: complete";

#[test]
fn reports_a_blocked_and_then_a_finished_workflow() {
    let mut session = TestSession::new();
    session.send_command("feature-factory", "Add a --dry-run flag to the importer");
    for text in [APPROVAL, APPROVAL, "1. The flag is ignored.\nPHASE_STATUS: changes_requested"] {
        assert_eq!(session.send_reply(text, None).report, None);
    }
    let blocked = session.send_reply("Which database?\nPHASE_STATUS: blocked", None);
    assert_eq!(blocked.exit_code, Some(1));
    insta::assert_snapshot!(blocked.report.unwrap(), @"
    Feature Factory blocked in building: Add a --dry-run flag to t...
      Which database?
    Phases: planning → building → code-reviewing
    Used: 4 turns · 1 rework round
    Open findings from code-reviewing:
      1. The flag is ignored.
    Cost: $1.00
    Answer with /ff-follow-up <text>, or try again with /feature-factory resume.
    ");

    session.send_command("ff-follow-up", "Postgres");
    let [.., done] = [APPROVAL; 4].map(|text| session.send_reply(text, None));
    assert_eq!((done.exit_code, done.restore.is_some()), (Some(0), true));
    insta::assert_snapshot!(done.report.unwrap(), @"
    Feature Factory done: Add a --dry-run flag to t...
    Changed files: none found
    Verification of acceptance criteria: not stated
    Phases: planning → building → code-reviewing → building → code-reviewing → documenting → full-reviewing
    Used: 8 turns · 1 rework round
    Open findings: none
    Cost: $2.00
    ");
}

#[test]
fn acp_error_overrides_the_verdict() {
    let mut session = TestSession::new();
    session.send_command("documenting", "");
    assert_eq!(session.send_reply(APPROVAL, Some("crashed")).report.unwrap(), "The phase failed: crashed");
    session.send_command("feature-factory", "Add a flag");
    let report = session.send_reply(APPROVAL, Some("crashed")).report.unwrap();
    assert!(report.starts_with("Feature Factory failed in planning: Add a flag\n  crashed\n"), "{report}");
}
