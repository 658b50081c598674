use proptest::prelude::*;

use super::Phase::*;
use super::*;

const POLICY: WorkflowPolicy =
    WorkflowPolicy { max_turn_count: 25, approve_plan: false, has_check: false, skipped: Vec::new() };

fn create_response(verdict: Result<Verdict, VerdictError>, text: &str) -> Event {
    Event::Responded(PhaseResponse { verdict, text: text.into() })
}

fn create_approval() -> Event {
    create_response(Ok(Verdict::Complete), "fine")
}

fn run_workflow(policy: &WorkflowPolicy, events: impl IntoIterator<Item = Event>) -> (Workflow, NextAction) {
    let mut workflow = Workflow::new("request");
    let first = workflow.apply(Event::Start, policy);
    let last = events.into_iter().map(|event| workflow.apply(event, policy)).last();
    (workflow, last.unwrap_or(first))
}

fn create_prompt_action(kind: PromptKind, new_follow_ups: &[&str]) -> NextAction {
    NextAction::Send(PromptRequest {
        kind,
        new_follow_ups: new_follow_ups.iter().map(|text| text.to_string()).collect(),
    })
}

#[test]
fn findings_stay_open_until_their_own_review_approves() {
    let mut events = vec![create_approval(); 4];
    events.extend([
        create_response(Ok(Verdict::ChangesRequested), "1. wrong"),
        create_approval(),
        create_approval(),
        create_approval(),
    ]);
    let (mut workflow, _) = run_workflow(&POLICY, events);
    assert_eq!((workflow.phase, workflow.rework_count), (FullReviewing, 1));
    assert_eq!(workflow.findings, BTreeMap::from([(FullReviewing, "1. wrong".into())]));
    workflow.apply(create_approval(), &POLICY);
    assert_eq!((workflow.outcome(), workflow.findings.len()), (Some(Outcome::Done), 0));
}

#[test]
fn plan_without_verdict_survives_the_retry() {
    let (workflow, _) = run_workflow(
        &POLICY,
        [create_response(Err(VerdictError::Missing), "the plan"), create_response(Ok(Verdict::Complete), "")],
    );
    assert_eq!((workflow.plan.as_deref(), workflow.phase), (Some("the plan"), Building));
}

#[test]
fn missing_verdict_is_retried_once_and_then_pauses() {
    let no_verdict = create_response(Err(VerdictError::Missing), "");
    assert_eq!(
        run_workflow(&POLICY, [no_verdict.clone()]).1,
        create_prompt_action(PromptKind::RetryVerdict(VerdictError::Missing), &[])
    );
    let (workflow, _) = run_workflow(&POLICY, [no_verdict.clone(), no_verdict]);
    assert_eq!((workflow.outcome(), workflow.phase), (Some(Outcome::Paused), Planning));
}

#[test]
fn pending_follow_up_precedes_final_approval() {
    let mut events = vec![create_approval(); 4];
    events.extend([Event::FollowUp("also this".into()), create_approval()]);
    let (workflow, next) = run_workflow(&POLICY, events);
    assert_eq!((workflow.phase, next), (FullReviewing, create_prompt_action(PromptKind::FollowUp, &["also this"])));
}

#[test]
fn only_resuming_approves_a_plan() {
    let policy = WorkflowPolicy { approve_plan: true, ..POLICY };
    let (mut workflow, _) =
        run_workflow(&policy, [create_approval(), Event::FollowUp("smaller".into()), create_approval()]);
    assert_eq!((workflow.outcome(), workflow.phase), (Some(Outcome::AwaitingApproval), Planning));
    assert_eq!(
        (workflow.apply(Event::Resume, &policy), workflow.phase),
        (create_prompt_action(PromptKind::Begin, &[]), Building)
    );
}

#[test]
fn last_allowed_turn_can_finish_and_resume_resets_the_limit() {
    assert_eq!(
        run_workflow(&WorkflowPolicy { max_turn_count: 5, ..POLICY }, vec![create_approval(); 5]).0.outcome(),
        Some(Outcome::Done)
    );
    let policy = WorkflowPolicy { max_turn_count: 4, ..POLICY };
    let (mut workflow, _) = run_workflow(&policy, vec![create_approval(); 4]);
    assert_eq!(workflow.outcome(), Some(Outcome::Capped));
    assert_eq!(
        (workflow.apply(Event::Resume, &policy), workflow.phase),
        (create_prompt_action(PromptKind::Resume, &[]), FullReviewing)
    );
}

fn generate_policy() -> impl Strategy<Value = WorkflowPolicy> {
    let skipped = prop::sample::subsequence(vec![Planning, CodeReviewing, Documenting, FullReviewing], 0..3);
    (1..40u32, any::<bool>(), any::<bool>(), skipped).prop_map(|(max_turn_count, approve_plan, has_check, skipped)| {
        WorkflowPolicy { max_turn_count, approve_plan, has_check, skipped }
    })
}

/// Generates the result of one task: the verdict for a prompt, whether a check fails, and
/// whether a follow-up arrives during the task.
fn generate_task_result() -> impl Strategy<Value = (Result<Verdict, VerdictError>, bool, bool)> {
    let verdict = prop_oneof![
        20 => Just(Ok(Verdict::Complete)),
        6 => Just(Ok(Verdict::ChangesRequested)),
        1 => Just(Ok(Verdict::Blocked)),
        2 => Just(Err(VerdictError::Missing)),
        1 => Just(Err(VerdictError::Conflicting)),
    ];
    (verdict, prop::bool::weighted(0.3), prop::bool::weighted(0.1))
}

proptest! {
    #![proptest_config(crate::testing::create_proptest_config())]

    #[test]
    fn every_run_halts_within_the_turn_limit(policy in generate_policy(), script in prop::collection::vec(generate_task_result(), 1..60)) {
        let (mut workflow, mut next) = run_workflow(&policy, []);
        let mut script = script.iter().cycle();
        for _resumed in 0..4 {
            let (mut turn_count, mut check_count, mut check_passed) = (0, 0, false);
            let mut last_verdict = None;
            while next != NextAction::Nothing {
                let &(verdict, check_fails, follow_up) = script.next().unwrap();
                if follow_up {
                    prop_assert_eq!(workflow.apply(Event::FollowUp("more".into()), &policy), NextAction::Nothing);
                }
                prop_assert!(!policy.skipped.contains(&workflow.phase));
                let event = if next == NextAction::Check {
                    (check_count, check_passed) = (check_count + 1, !check_fails);
                    Event::Checked(check_fails.then(|| "failed".into()))
                } else {
                    prop_assert!(check_passed || !policy.has_check || !workflow.phase.is_review());
                    (turn_count, last_verdict) = (turn_count + 1, Some(verdict));
                    check_passed &= workflow.phase.is_review();
                    create_response(verdict, "text")
                };
                prop_assert!(turn_count <= policy.max_turn_count && check_count <= policy.max_turn_count);
                // A serialization round trip simulates an engine restart.
                workflow = serde_json::from_value(serde_json::to_value(&workflow).unwrap()).unwrap();
                next = workflow.apply(event, &policy);
            }
            prop_assert!(!workflow.is_running());
            if workflow.is_terminated() {
                prop_assert_eq!(last_verdict, Some(Ok(Verdict::Complete)));
                prop_assert_eq!(workflow.sent_follow_up_count, workflow.follow_ups.len());
                prop_assert!(Phase::ALL.iter().all(|phase| workflow.history.contains(phase) != policy.skipped.contains(phase)));
                break;
            }
            let halted = workflow.clone();
            prop_assert_eq!(workflow.apply(create_approval(), &policy), NextAction::Nothing);
            prop_assert_eq!(&workflow, &halted, "only a user command resumes a halted workflow");
            next = workflow.apply(Event::Resume, &policy);
        }
    }
}
