//! Reduces the assistant messages of one phase turn to a response or a halt.

use crate::acp_turn::TOOL_LINE_PREFIX;
use crate::machine::{Halt, Outcome, Phase};
use crate::messages::{ACP_PROVIDER, AssistantReply};
use crate::verdict::{self, PhaseResponse, Verdict, VerdictError};

const MAX_CLOSING_MESSAGE_BYTES: usize = 200;

pub(crate) fn create_interrupt_halt() -> Halt {
    Halt::new(Outcome::Paused, "You interrupted it.")
}

/// Parses `replies`. An abort after the final message, such as during compaction, does not discard them.
pub(crate) fn parse_replies(replies: &[AssistantReply], aborted: bool, phase: Phase) -> Result<PhaseResponse, Halt> {
    let is_review = phase.is_review();
    if aborted && replies.last().is_none_or(|last| last.stop_reason != "stop") {
        return Err(create_interrupt_halt());
    }
    let last = replies.last().ok_or(Halt::new(Outcome::Paused, "The model gave no answer."))?;
    let error = last.error.as_deref().unwrap_or("no cause given");
    match last.stop_reason.as_str() {
        "aborted" => return Err(create_interrupt_halt()),
        "error" => return Err(Halt::new(Outcome::Paused, format!("{} gave an error: {error}", last.provider))),
        _ => {}
    }
    let mut newest_first =
        replies.iter().flat_map(split_messages).rev().map(|message| verdict::parse_response(&message, is_review));
    let mut response = newest_first.next().unwrap_or_else(|| verdict::parse_response("", is_review));
    // A model may emit its plan or findings, call another tool, and end with a short message holding the verdict.
    let is_closing = (is_review || phase == Phase::Planning) && response.text.len() < MAX_CLOSING_MESSAGE_BYTES;
    if response.text.is_empty() || is_closing && response.verdict != Ok(Verdict::Blocked) {
        let earlier = newest_first.map(|earlier| earlier.text).find(|text| !text.is_empty()).unwrap_or_default();
        response.text = format!("{earlier}\n\n{}", response.text).trim().to_owned();
    }
    // A queued user message makes the model continue after a final message, whose text must be preserved.
    for earlier in replies.iter().rev().skip(1).filter(|earlier| earlier.stop_reason == "stop") {
        let PhaseResponse { verdict, text } = verdict::parse_response(&earlier.texts.join("\n"), is_review);
        if !response.text.contains(&text) {
            response.text = format!("{text}\n\n{}", response.text);
        }
        response.verdict = match (verdict, response.verdict) {
            (Ok(earlier), Ok(later)) if earlier != later => Err(VerdictError::Conflicting),
            // The user's message may invalidate an approval, so only a non-approving verdict carries over.
            (Ok(objection), Err(VerdictError::Missing)) if objection != Verdict::Complete => Ok(objection),
            (_, later) => later,
        };
    }
    if last.stop_reason != "stop" {
        response.verdict = Err(VerdictError::Missing);
    }
    Ok(response)
}

/// Splits `response` into messages. An ACP reply has one text block for each message between tool calls.
fn split_messages(response: &AssistantReply) -> Vec<String> {
    match response.provider.as_str() {
        ACP_PROVIDER => response.texts.iter().filter(|text| !text.starts_with(TOOL_LINE_PREFIX)).cloned().collect(),
        _ => vec![response.texts.join("\n")],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_reply(provider: &str, texts: &[&str], stop_reason: &str) -> AssistantReply {
        let texts = texts.iter().map(|text| text.to_string()).collect();
        AssistantReply { provider: provider.into(), texts, stop_reason: stop_reason.into(), error: None }
    }

    #[test]
    fn verdict_requires_a_final_message_with_stop_reason_stop() {
        let done = "PHASE_STATUS: complete";
        for replies in [
            vec![create_reply("p", &[done], "toolUse"), create_reply("p", &[], "stop")],
            vec![create_reply("p", &[done], "length")],
            vec![create_reply(ACP_PROVIDER, &[done, "Wait, a test fails."], "stop")],
        ] {
            assert_eq!(
                parse_replies(&replies, false, Phase::CodeReviewing).unwrap().verdict,
                Err(VerdictError::Missing)
            );
        }
        let replies = [create_reply("p", &["The plan."], "toolUse"), create_reply("p", &[done], "stop")];
        assert_eq!(
            parse_replies(&replies, true, Phase::Planning),
            Ok(PhaseResponse { verdict: Ok(Verdict::Complete), text: "The plan.".into() })
        );
    }
}
