//! Formats a workflow's session name, anchors, widget and report.

use thresh_text::format::{format_usd, pluralize};
use thresh_text::terminal::strip_control_sequences;
use thresh_text::truncate_to_line;

use crate::criteria::{Criteria, parse_plan_criteria};
use crate::machine::{Outcome, Phase, PromptKind, Workflow};
use crate::messages::PhaseAnchor;
use crate::record::WorkflowRun;

const MAX_NAME_CHARS: usize = 25;
const MAX_PREVIEW_LINES: usize = 12;
const MAX_LINE_CHARS: usize = 240;
const MAX_STATEMENT_CHARS: usize = 1000;

pub(crate) fn format_session_name(request: &str) -> String {
    let line = truncate_to_line(request, MAX_LINE_CHARS);
    line.char_indices().nth(MAX_NAME_CHARS).map_or(line.clone(), |(end, _)| format!("{}...", &line[..end]))
}

/// Creates the anchor for the end of `phase`, whose final message was `final_text`.
pub(crate) fn create_anchor(workflow: &Workflow, phase: Phase, final_text: &str) -> PhaseAnchor {
    let name = match workflow.history.iter().filter(|ended| **ended == phase).count() {
        1 => phase.name().to_owned(),
        occurrence => format!("{}-{occurrence}", phase.name()),
    };
    let (request, final_text) =
        (truncate_to_line(&workflow.request, MAX_LINE_CHARS / 3), truncate_to_line(final_text, MAX_LINE_CHARS));
    PhaseAnchor { name, summary: format!("Feature Factory {} of \"{request}\": {final_text}", phase.name()) }
}

fn format_status(workflow: &Workflow) -> &'static str {
    match workflow.outcome() {
        None => "running",
        Some(Outcome::Done) => "done",
        Some(Outcome::Capped) => "capped",
        Some(Outcome::Blocked) => "blocked",
        Some(Outcome::Paused | Outcome::AwaitingApproval) => "paused",
        Some(Outcome::Failed) => "failed",
        Some(Outcome::Stopped) => "stopped",
    }
}

pub(crate) fn render_widget(workflow: &Workflow, is_checking: bool) -> Vec<String> {
    if workflow.is_terminated() {
        return Vec::new();
    }
    let get_symbol = |phase: Phase| match phase {
        _ if phase == workflow.phase => {
            if workflow.is_running() {
                '●'
            } else {
                '‖'
            }
        }
        _ if phase > workflow.phase => '○',
        _ if workflow.history.contains(&phase) => '✓',
        _ => '-',
    };
    let phases = Phase::ALL.map(|phase| format!("{} {}", get_symbol(phase), phase.name())).join("  ");
    let state = if is_checking { "running the check" } else { format_status(workflow) };
    let hint = match workflow.is_running() {
        true => format!("{} · Esc pauses", format_progress(workflow)),
        false => "/feature-factory resume or stop".to_owned(),
    };
    vec![format!("Feature Factory {state} · {hint}"), phases]
}

fn format_progress(workflow: &Workflow) -> String {
    let turns = pluralize(workflow.turn_count.into(), "turn");
    match workflow.rework_count {
        0 => turns,
        count => format!("{turns} · {}", pluralize(count.into(), "rework round")),
    }
}

/// Returns the line that stands for a phase's prompt. It says why building runs again, and that the check has passed.
pub(crate) fn format_prompt_title(workflow: &Workflow, kind: PromptKind, has_check: bool) -> String {
    let review = workflow.history.last().filter(|phase| workflow.findings.contains_key(phase));
    let reason = match (kind, workflow.phase) {
        (PromptKind::Resume, _) => ", resumed".to_owned(),
        (PromptKind::FollowUp, _) => ", follow-up".to_owned(),
        (PromptKind::RetryVerdict(_), _) => ", verdict requested".to_owned(),
        (_, Phase::Building) if workflow.failed_check.is_some() => " again, the check failed".to_owned(),
        (_, Phase::Building) if let Some(review) = review => format!(" again, after {}", review.name()),
        (_, phase) if phase.is_review() && has_check => ", the check passed".to_owned(),
        _ => String::new(),
    };
    format_title(workflow.phase.name()) + &reason
}

pub(crate) fn format_title(phase_name: &str) -> String {
    format!("Feature Factory: {phase_name}")
}

/// Lists each acceptance criterion with the last review's statement about it.
fn format_criteria(workflow: &Workflow) -> Vec<String> {
    let mut criteria = parse_plan_criteria(workflow.plan.as_deref().unwrap_or_default());
    let statements: Criteria = workflow.review_statements.iter().cloned().collect();
    for number in statements.keys() {
        criteria.entry(*number).or_insert_with(|| "(see the plan)".into());
    }
    if criteria.is_empty() {
        return vec!["Verification of acceptance criteria: not stated".into()];
    }
    let mut lines = vec!["Acceptance criteria:".to_owned()];
    for (number, criterion) in criteria {
        let statement = statements.get(&number).map_or("not stated", String::as_str);
        lines.push(format!("  {number}. {}", truncate_to_line(&criterion, MAX_LINE_CHARS)));
        lines.push(format!("     Last review: {}", truncate_to_line(statement, MAX_STATEMENT_CHARS)));
    }
    lines
}

pub(crate) fn format_report(run: &WorkflowRun, cost: f64) -> String {
    let workflow = &run.workflow;
    let location = match workflow.outcome() {
        Some(Outcome::Done) => String::new(),
        _ if workflow.turn_count == 0 => " before the first phase".to_owned(),
        _ if workflow.failed_check.is_some() && workflow.phase.is_review() => " at the check".to_owned(),
        _ => format!(" in {}", workflow.phase.name()),
    };
    let mut lines = vec![format!(
        "Feature Factory {}{location}: {}",
        format_status(workflow),
        format_session_name(&workflow.request)
    )];
    if let Some(halt) = &workflow.halt {
        lines.extend(format_preview(&halt.reason));
    }
    if let Some(summary) = &run.change_summary {
        lines.push(strip_control_sequences(summary));
        lines.extend(format_criteria(workflow));
        let check = run.passed_check.iter().map(|command| truncate_to_line(command, MAX_LINE_CHARS));
        lines.extend(check.map(|command| format!("Check before the last review: `{command}` passed")));
    }
    let phases: Vec<&str> = workflow.history.iter().map(|phase| phase.name()).collect();
    lines.extend((!phases.is_empty()).then(|| format!("Phases: {}", phases.join(" → "))));
    lines.extend((workflow.turn_count > 0).then(|| format!("Used: {}", format_progress(workflow))));
    let findings = workflow.findings.iter().map(|(review, text)| (review.name(), text));
    let open_findings: Vec<_> = findings.chain(workflow.failed_check.iter().map(|text| ("the check", text))).collect();
    if open_findings.is_empty() && workflow.history.iter().any(|phase| phase.is_review()) {
        lines.push("Open findings: none".to_owned());
    }
    for (source, text) in open_findings {
        lines.push(format!("Open findings from {source}:"));
        lines.extend(format_preview(text));
    }
    lines.extend(workflow.warnings.iter().map(|warning| format!("Warning: {}", strip_control_sequences(warning))));
    lines.extend((cost > 0.0).then(|| format!("Cost: {}", format_usd(cost))));
    lines.extend(get_resume_hint(workflow).map(str::to_owned));
    lines.join("\n")
}

/// Returns the first `MAX_PREVIEW_LINES` lines of `text` other than blank ones and excerpt headers, indented,
/// and the count of omitted lines.
fn format_preview(text: &str) -> Vec<String> {
    let mut rest = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("@@ "));
    let mut lines: Vec<_> = rest
        .by_ref()
        .take(MAX_PREVIEW_LINES)
        .map(|line| format!("  {}", truncate_to_line(line, MAX_LINE_CHARS)))
        .collect();
    match rest.count() {
        0 => {}
        omitted_count => lines.push(format!("  ({})", pluralize(omitted_count as u64, "more line"))),
    }
    lines
}

fn get_resume_hint(workflow: &Workflow) -> Option<&'static str> {
    Some(match workflow.outcome()? {
        Outcome::Done | Outcome::Stopped => return None,
        Outcome::AwaitingApproval => "Approve with /feature-factory resume, or change it with /ff-follow-up <text>.",
        Outcome::Blocked => "Answer with /ff-follow-up <text>, or try again with /feature-factory resume.",
        Outcome::Capped => "/feature-factory resume allows as many turns again.",
        Outcome::Paused => "Continue with /feature-factory resume.",
        Outcome::Failed => "Once that is fixed, continue with /feature-factory resume.",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn session_name_is_normalized_and_limited_to_25_characters() {
        assert_eq!(format_session_name("  Add\r\n\ta   flag "), "Add a flag");
        assert_eq!(format_session_name(&"é".repeat(25)), "é".repeat(25));
        assert_eq!(format_session_name("I need to change\nX, Y and Z today"), "I need to change X, Y and...");
    }
}
