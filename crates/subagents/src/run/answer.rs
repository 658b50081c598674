//! Selects the messages of a child that make up its answer.
//!
//! Models often write the report, call one more tool and close with a sentence that refers to the report. The selection
//! uses only size and structure, so it does not depend on wording or language.

use thresh_text::tokens;

/// A message below both of these sizes is a remark, such as the announcement of a tool call.
const MIN_REPORT_TOKENS: usize = 60;
const MIN_REPORT_LINES: usize = 3;
/// A message of this size is selected even if another message is much larger.
const LARGE_REPORT_TOKENS: usize = 250;
/// A smaller message is selected only if the largest message is at most this many times its size.
const MAX_SIZE_RATIO: usize = 4;

/// The non-empty texts of a child's completed assistant messages, oldest first.
#[derive(Default)]
pub(super) struct AssistantTexts(Vec<AssistantText>);

struct AssistantText {
    text: String,
    token_count: usize,
    is_remark: bool,
    /// True if the message had no tool call, so the model considered the task complete.
    is_closing: bool,
}

impl AssistantTexts {
    pub(super) fn push(&mut self, text: &str, is_closing: bool) {
        let line_count = text.lines().filter(|line| !line.trim().is_empty()).count();
        if line_count > 0 {
            let token_count = tokens::estimate_tokens(text);
            let is_remark = token_count < MIN_REPORT_TOKENS && line_count < MIN_REPORT_LINES;
            self.0.push(AssistantText { text: text.into(), token_count, is_remark, is_closing });
        }
    }

    pub(super) fn ends_with_report(&self) -> bool {
        self.0.last().is_some_and(|message| !message.is_remark)
    }

    /// Returns the selected texts joined in order, and the number of omitted texts.
    pub(super) fn select_answer(&self) -> (String, usize) {
        let Some((last, earlier)) = self.0.split_last() else { return (String::new(), 0) };
        let max_tokens = self.0.iter().map(|message| message.token_count).max().unwrap_or_default();
        let mut selection: Vec<bool> = earlier
            .iter()
            .map(|message| {
                let is_comparable = !message.is_remark && message.token_count * MAX_SIZE_RATIO >= max_tokens;
                message.is_closing || is_comparable || message.token_count >= LARGE_REPORT_TOKENS
            })
            .collect();
        // A closing remark may refer to a report that is itself as short as a remark.
        if last.is_remark
            && let Some(preceding) = earlier.last()
        {
            selection[earlier.len() - 1] |= !selection.contains(&true) || preceding.token_count > last.token_count;
            if let Some(index) = earlier.iter().rposition(|message| message.token_count == max_tokens) {
                selection[index] = true;
            }
        }
        let selected =
            earlier.iter().zip(selection).filter_map(|(message, is_selected)| is_selected.then_some(message));
        let texts: Vec<&str> = selected.chain([last]).map(|message| message.text.as_str()).collect();
        (texts.join("\n\n"), self.0.len() - texts.len())
    }

    pub(super) fn latest_text(&self) -> &str {
        self.0.last().map_or("", |message| &message.text)
    }

    pub(super) fn join_all(&self) -> String {
        self.0.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select_answer(texts: &[&str]) -> (String, usize) {
        let mut messages = AssistantTexts::default();
        for (index, text) in texts.iter().enumerate() {
            messages.push(text, index + 1 == texts.len());
        }
        messages.select_answer()
    }

    #[test]
    fn reports_are_selected_and_remarks_are_omitted() {
        let report = "The parser drops the last token of each line.\n".repeat(40);
        let addendum = "The same defect is in the lexer.\n".repeat(400);
        assert_eq!(select_answer(&["Let me look.", "Next file.", &report]), (report.clone(), 2));
        assert_eq!(
            select_answer(&["Let me look.", &report, "Checking.", "Siehe oben."]),
            (format!("{report}\n\nSiehe oben."), 2)
        );
        assert_eq!(select_answer(&[&report, &addendum]), (format!("{report}\n\n{addendum}"), 0));
    }

    #[test]
    fn a_one_line_report_is_selected_before_a_closing_remark() {
        assert_eq!(
            select_answer(&["Looking.", "No bugs.", "See my report above."]),
            ("No bugs.\n\nSee my report above.".into(), 1)
        );
        let finding = "The loop in a.rs:3 is off by one.";
        assert_eq!(
            select_answer(&["Looking.", finding, "Checking.", "Done."]).0,
            format!("{finding}\n\nChecking.\n\nDone.")
        );
    }
}
