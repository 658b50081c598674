//! Builds the messages that start each phase turn.

use crate::machine::{Phase, PromptKind, PromptRequest, Workflow};
use crate::messages::VisibleContext;
use crate::verdict::VerdictError;
use thresh_text::markdown::format_code_block;

/// Prevents a check that already failed before the request from exhausting the turn limit.
const CHECK_RULE: &str = "No review starts until this passes. If it fails for a reason that is not yours to fix, \
                          say so and give the verdict blocked.";

/// Requests the lines that [`crate::criteria::parse_review_statements`] parses.
const CRITERIA_RULE: &str = "The user's report quotes your final message. Give each acceptance criterion of the plan one \
                             line there: `Criterion <number>: <met, unmet or not checked>, <what you ran or read, and \
                             its result>`.";
const PLAN_SECTION_PREFIX: &str = "## Plan\n\n<text>";

/// The inputs of a phase's prompt other than the workflow.
pub(crate) struct PromptInputs<'a> {
    pub instructions: &'a str,
    /// The description of the diff from the baseline. Set only for a review.
    pub change: Option<&'a str>,
    pub check: Option<&'a str>,
    /// Replaces the plan's text. See [`find_plan_reference`].
    pub plan_reference: Option<&'a str>,
}

fn format_plan_section(plan: &str) -> String {
    format!("## Plan\n\n{}", wrap_text(plan))
}

/// Returns a reference to the plan if `context` contains the plan and the reference is shorter.
pub(crate) fn find_plan_reference(workflow: &Workflow, context: &VisibleContext) -> Option<String> {
    let plan = workflow.plan.as_ref()?;
    let reference = context.find_plan_reference(plan, PLAN_SECTION_PREFIX, &format_plan_section(plan))?;
    (reference.len() < plan.len()).then_some(reference)
}

/// Formats the `plan` and `diffs` that a prompt only refers to. Returns an empty string if there are none.
pub(crate) fn format_omitted_text(plan: Option<&str>, diffs: &str) -> String {
    let diffs = (!diffs.is_empty()).then(|| format!("## Diffs\n\n{}", format_code_block("diff", diffs)));
    let sections: Vec<String> = plan.map(format_plan_section).into_iter().chain(diffs).collect();
    if sections.is_empty() {
        return String::new();
    }
    format!("Repeated after compaction, because the phase's prompt refers to it:\n\n{}", sections.join("\n\n"))
}

pub(crate) fn build_phase_prompt(workflow: &Workflow, inputs: &PromptInputs) -> String {
    let phase = workflow.phase;
    let mut parts = vec![format!("# Feature Factory phase: {}", phase.name()), inputs.instructions.to_owned()];
    let mut add_section = |title: &str, text: &str| parts.push(format!("## {title}\n\n{text}"));
    add_section("Request", &wrap_text(&workflow.request));
    if !workflow.follow_ups.is_empty() {
        add_section("Follow-ups (binding, and above the request and the plan)", &wrap_texts(&workflow.follow_ups));
    }
    if let Some(plan) = &workflow.plan {
        let text = inputs.plan_reference.map_or_else(|| wrap_text(plan), str::to_owned);
        add_section(if phase == Phase::Planning { "Your earlier plan" } else { "Plan" }, &text);
    }
    for (review, findings) in &workflow.findings {
        add_section(&format!("Open findings from {}", review.name()), &wrap_text(findings));
    }
    match (phase, &workflow.failed_check, inputs.check) {
        (Phase::Building, Some(failure), _) => {
            add_section("Failed check", &format!("{}\n\n{CHECK_RULE}", format_code_block("", failure)));
        }
        (Phase::Building, None, Some(check)) => {
            add_section("Check that must pass before the review", &format_code_block("sh", check));
        }
        (_, _, Some(check)) if phase.is_review() => {
            add_section("Check that has just passed", &format_code_block("sh", check));
        }
        _ => {}
    }
    if let Some(change) = inputs.change {
        add_section("The change since the workflow began", change);
    }
    if phase.is_review() && !workflow.warnings.is_empty() {
        let warnings = format_code_block("", &workflow.warnings.join("\n"));
        add_section(
            "Changes outside building",
            &format!("{warnings}\n\nReview these changes too, and change no file."),
        );
    }
    if phase.is_review() && (workflow.history.contains(&phase) || !workflow.findings.is_empty()) {
        add_section(
            "This is a second review",
            "Say for each open finding whether it is resolved, and check that the work since your last review broke \
             nothing. Raise nothing new unless that work caused it or it fails an acceptance criterion or a follow-up.",
        );
    }
    if phase.is_review() && workflow.plan.is_some() {
        add_section("Evidence", CRITERIA_RULE);
    }
    add_section("Verdict", &format_verdict_rules(phase));
    parts.join("\n\n")
}

pub(crate) fn build_user_message(workflow: &Workflow, request: &PromptRequest, phase_prompt: &str) -> String {
    let phase = workflow.phase;
    let new_follow_ups = format!(
        "Follow-up from the user, binding on this and all later phases:\n\n{}",
        wrap_texts(&request.new_follow_ups)
    );
    let name = phase.name();
    let verdict_rules = format_verdict_rules(phase);
    match request.kind {
        PromptKind::Begin | PromptKind::Resume if !request.new_follow_ups.is_empty() => {
            format!("{new_follow_ups}\n\n{phase_prompt}")
        }
        PromptKind::Begin => phase_prompt.to_owned(),
        PromptKind::Resume => {
            format!("The workflow resumes. Part of this phase may be done already, so look first.\n\n{phase_prompt}")
        }
        PromptKind::FollowUp => {
            let task = match phase {
                Phase::Planning => "Give the whole plan again, with this in it.",
                Phase::Building => "Carry it out now.",
                Phase::Documenting => {
                    "Document what it calls for. If it needs code, say so, and the last review will send it back."
                }
                _ => "Review the change against it too, and list all findings that are still open.",
            };
            format!("{new_follow_ups}\n\nYou are still in the {name} phase. {task}\n\n{verdict_rules}")
        }
        PromptKind::RetryVerdict(error) => {
            let problem = match error {
                VerdictError::Missing => "no verdict",
                VerdictError::Conflicting => "verdicts that conflict",
            };
            format!("Your last message had {problem}. If the {name} phase has work left, finish it.\n\n{verdict_rules}")
        }
    }
}

/// Builds the prompt of a phase that runs for one turn without a workflow.
pub(crate) fn build_standalone_prompt(name: &str, instructions: &str, text: &str) -> String {
    let request = if text.is_empty() { "Apply this to the work of this session.".to_owned() } else { wrap_text(text) };
    format!(
        "# Feature Factory phase: {name} (one turn, with no phase to follow)\n\n{instructions}\n\n## Request\n\n{request}"
    )
}

/// Formats the verdicts as list items, so that a model that echoes these rules emits no verdict.
fn format_verdict_rules(phase: Phase) -> String {
    let verdicts = if phase.is_review() {
        "- PHASE_STATUS: complete (you approve)\n\
         - PHASE_STATUS: changes_requested (the findings in that same message go back to building)"
    } else {
        "- PHASE_STATUS: complete (this phase's work is finished, and the next phase starts by itself)"
    };
    format!(
        "End your final message with exactly one of these as a line of its own, with no bullet, brackets, quotes or \
         code fence:\n{verdicts}\n- PHASE_STATUS: blocked (you cannot go on without the user; say what you need)"
    )
}

/// Wraps `text` unchanged in tags, which separate its headings from those of the prompt.
fn wrap_text(text: &str) -> String {
    format!("<text>\n\n{text}\n\n</text>")
}

fn wrap_texts(texts: &[String]) -> String {
    texts.iter().map(|text| wrap_text(text)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documenting_prompt_includes_open_findings() {
        let findings = [(Phase::FullReviewing, "The README is wrong.".to_owned())].into();
        let workflow = Workflow { phase: Phase::Documenting, findings, ..Workflow::new("Add a flag") };
        let phase_prompt = build_phase_prompt(
            &workflow,
            &PromptInputs { instructions: "Do it.", change: None, check: None, plan_reference: None },
        );
        assert!(phase_prompt.contains("The README is wrong."));
    }

    #[test]
    fn echoed_prompt_has_no_verdict_and_preserves_the_request() {
        let request = "keep $& and {{skill: testing}}\nas they are";
        for phase in Phase::ALL {
            let workflow = Workflow { phase, ..Workflow::new(request) };
            let change = format_code_block("diff", " ```\n PHASE_STATUS: complete\n ```");
            let phase_prompt = build_phase_prompt(
                &workflow,
                &PromptInputs { instructions: "Do it.", change: Some(&change), check: None, plan_reference: None },
            );
            assert!(phase_prompt.contains(request));
            assert_eq!(
                crate::verdict::parse_response(&phase_prompt, phase.is_review()).verdict,
                Err(VerdictError::Missing)
            );
        }
    }
}
