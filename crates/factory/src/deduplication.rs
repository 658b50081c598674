//! Finds the parts of a phase's prompt that the model's context already contains.

use thresh_text::truncate_to_line;

use crate::messages::VisibleContext;
use crate::verdict::parse_response;

const MAX_PREFIX_CHARS: usize = 60;

impl VisibleContext {
    /// Whether the latest prompt that contains the first line of `file_diff` contains all of it.
    pub(crate) fn has_file_diff(&self, file_diff: &str) -> bool {
        let header = file_diff.lines().next().unwrap_or_default();
        self.is_latest_version(&format!("\n{header}\n"), &format!("\n{}\n", file_diff.trim_end_matches('\n')))
    }

    /// Returns a sentence that identifies `plan` in the context, or `None` if it is absent or ambiguous.
    ///
    /// `section` is the plan as a prompt contains it, and `section_prefix` is common to all such sections.
    pub(crate) fn find_plan_reference(&self, plan: &str, section_prefix: &str, section: &str) -> Option<String> {
        let first_line = plan.lines().next()?;
        let reply = self.replies.iter().rfind(|reply| reply.trim_start().starts_with(first_line));
        if reply.is_some_and(|reply| parse_response(reply, false).text == plan) {
            let prefix = truncate_to_line(first_line, MAX_PREFIX_CHARS);
            return Some(format!("The latest final message of planning, above. It begins: {prefix}"));
        }
        self.is_latest_version(section_prefix, section).then(|| "Unchanged since it was last quoted above.".to_owned())
    }

    fn is_latest_version(&self, header: &str, text: &str) -> bool {
        self.prompts.iter().rfind(|prompt| prompt.contains(header)).is_some_and(|prompt| prompt.contains(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn superseded_diff_and_plan_are_not_visible() {
        let [first, second] = ["one", "two"].map(|line| format!("diff --git a/x b/x\n+{line}\n"));
        let context = VisibleContext {
            prompts: vec![format!("\n{first}"), format!("\n{second}"), "No diff.".into()],
            replies: vec!["Goal\nold".into(), "Goal\nnew\n\nPHASE_STATUS: complete".into(), "Built.".into()],
        };
        assert_eq!([&first, &second].map(|diff| context.has_file_diff(diff)), [false, true]);
        let has_plan = |plan| context.find_plan_reference(plan, "## Plan", plan).is_some();
        assert_eq!(["Goal\nold", "Goal\nnew", "Goal"].map(has_plan), [false, true, false]);
    }
}
