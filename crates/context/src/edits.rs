//! The edits that fold a selection of turns and results.
//!
//! A turn is either removed entirely or retained with all its calls and arguments. The text of removed turns, unless
//! it is old, moves into
//! the next retained reply, and their folded-call lines into the message after that reply: its result or the next user
//! message. Roles therefore still alternate, and no such line is assistant text. If no suitable reply follows, the
//! smallest of the turns is retained as the merge target.

use std::collections::{BTreeMap, BTreeSet};

use thresh_host::agent_runtime::SUBAGENT_TOOL;
use thresh_os::paths::is_instruction_file;
use thresh_session::outline::{BlockOutline, PromptAuthor};

use crate::cache_policy::CachePolicy;
use crate::folded_line::add_line;
use crate::plan::{ContentPart, MessageEdit};
use crate::user_input::has_user_input;
use thresh_session::branch::{Branch, get_string_argument};
use thresh_session::folded_block::FoldedBlock;
use thresh_session::projection::{Message, Projection, Step, Turn, is_thinking};
use thresh_session::tokens::{MESSAGE_TOKENS, estimate_block_tokens, estimate_tokens};

/// A result smaller than a one-line `<folded_calls>` block is not folded.
const MIN_RESULT_TOKENS: usize = 40;
/// The text of a removed turn that is at least this many turns old is folded with it.
const MIN_PROSE_AGE_TURNS: usize = 10;
/// Number of newest folded-call lines that stay in the request.
const KEPT_LINE_COUNT: usize = 30;

/// What to fold of each step, keyed by step index.
pub(crate) type Selection = BTreeMap<usize, FoldTarget>;

pub(crate) enum FoldTarget {
    Turn,
    /// The entry indices of results. Their calls stay.
    Results(Vec<usize>),
}

/// An anchor folds only tool calls, so the prose before it stays.
pub(crate) fn is_old_prose(branch: &Branch, turn: &Turn) -> bool {
    if branch.anchors.last().is_some_and(|(index, _)| *index > turn.reply.index) {
        return false;
    }
    let call = turn.results.first().and_then(|result| branch.activity.get_call(result.index));
    call.is_some_and(|call| branch.reply_count - call.time.reply_count >= MIN_PROSE_AGE_TURNS)
}

/// Returns the result index of the oldest of the newest [`KEPT_LINE_COUNT`] lines, or zero if there are fewer.
pub(crate) fn find_first_kept_line<'a>(blocks: impl Iterator<Item = &'a FoldedBlock>) -> usize {
    let indices: BTreeSet<usize> = blocks.flat_map(|block| block.lines.keys().copied()).collect();
    indices.into_iter().nth_back(KEPT_LINE_COUNT - 1).unwrap_or(0)
}

pub(crate) struct EditBuilder<'a> {
    projection: &'a Projection<'a>,
    changes: BTreeMap<usize, MessageChange<'a>>,
    policy: &'a CachePolicy,
    protected_index: Option<usize>,
    signed_first_reply: Option<usize>,
}

struct MessageChange<'a> {
    message: Message<'a>,
    retained_blocks: Vec<usize>,
    moved_messages: Vec<Message<'a>>,
    folded: Option<FoldedBlock>,
}

/// The output of an [`EditBuilder`].
#[derive(Default)]
pub(crate) struct Edits {
    pub list: Vec<MessageEdit>,
    /// For each edit, the index of its entry and the tokens that it removes.
    pub removed_tokens_by_index: Vec<(usize, i64)>,
}

impl<'a> EditBuilder<'a> {
    /// `protected_index` is the index of a result that must not be folded.
    pub(crate) fn new(projection: &'a Projection<'a>, policy: &'a CachePolicy, protected_index: Option<usize>) -> Self {
        let mut builder =
            Self { projection, changes: BTreeMap::new(), policy, protected_index, signed_first_reply: None };
        builder.signed_first_reply = builder.find_signed_first_reply();
        projection.orphans.iter().for_each(|orphan| builder.remove(*orphan));
        builder
    }

    /// Folds `selection`, and changes no step from `end` on unless it is an anchor.
    pub(crate) fn fold_steps(&mut self, selection: &Selection, end: usize) {
        let steps = &self.projection.steps;
        let Some((&start, _)) = selection.first_key_value() else { return };
        let mut removable_turns = vec![];
        for (index, step) in steps.iter().enumerate().take(end).skip(start) {
            match (step.as_turn(), selection.get(&index)) {
                (Some(turn), Some(FoldTarget::Turn)) => removable_turns.push(turn),
                (Some(turn), target) => {
                    self.merge_into_step(std::mem::take(&mut removable_turns), index);
                    if let Some(FoldTarget::Results(indices)) = target {
                        self.fold_results(turn.results.iter().filter(|result| indices.contains(&result.index)));
                    }
                }
                (None, _) => self.merge_into_smallest(std::mem::take(&mut removable_turns)),
            }
        }
        let is_anchor = |turn: &Turn| turn.results.iter().any(|result| self.projection.branch.is_anchor(result.index));
        match steps.get(end).and_then(Step::as_turn) {
            Some(turn) if is_anchor(turn) => self.merge_into_step(removable_turns, end),
            _ => self.merge_into_smallest(removable_turns),
        }
        self.remove_old_lines(steps[start..end].iter().flat_map(Step::messages));
    }

    /// Removes all but the newest lines from the blocks of `messages`, and refers to the list of all calls instead.
    fn remove_old_lines(&mut self, messages: impl Iterator<Item = Message<'a>>) {
        for message in messages.filter(|message| message.folded.is_some()) {
            self.get_or_insert_change(message);
        }
        let first_kept_line = find_first_kept_line(self.changes.values().filter_map(|change| change.folded.as_ref()));
        // The notices of an emptied block move to the next block.
        let mut notices = FoldedBlock::default();
        for (&container_index, change) in &mut self.changes {
            let Some(block) = &mut change.folded else { continue };
            let line_count = block.lines.len();
            // A folded result keeps its own line, and no message may become empty.
            let last_line = block.lines.keys().last().copied().filter(|_| change.retained_blocks.is_empty());
            block
                .lines
                .retain(|&index, _| index >= first_kept_line || index == container_index || Some(index) == last_line);
            block.has_index_line |= block.lines.len() < line_count;
            block.merge(&std::mem::take(&mut notices));
            notices = change.folded.take_if(|block| block.lines.is_empty()).unwrap_or_default();
        }
        self.changes.retain(|_, change| !change.is_identity());
    }

    /// Returns the index of the first reply after the last user message if it has signed thinking. Claude requires that
    /// sequence of replies to still start with thinking.
    fn find_signed_first_reply(&self) -> Option<usize> {
        let first_reply = self.projection.steps.iter().rev().map_while(Step::as_turn).last()?.reply;
        self.keeps_signature(first_reply).then_some(first_reply.index)
    }

    fn keeps_signature(&self, reply: Message) -> bool {
        reply.is_signed() && !self.policy.has_bound_thinking(self.projection.branch, reply)
    }

    pub(crate) fn is_result_foldable(&self, result: Message) -> bool {
        result.count_own_tokens() >= MIN_RESULT_TOKENS && !self.is_protected(result)
    }

    pub(crate) fn is_removable(&self, turn: &Turn) -> bool {
        let has_all_results = !turn.results.is_empty() && turn.results.len() == turn.reply.count_calls();
        has_all_results
            && Some(turn.reply.index) != self.signed_first_reply
            && !turn.results.iter().any(|result| self.is_protected(*result))
    }

    fn is_protected(&self, result: Message) -> bool {
        let Some(exchange) = self.projection.branch.get_exchange(result.index) else { return true };
        let is_instruction_path = |path: &str| is_instruction_file(path.trim_matches(['"', '\'', ';']));
        let mut commands = exchange.iter_calls().filter_map(|call| get_string_argument(call, "command"));
        let loads_instructions =
            exchange.iter_files().any(|(path, is_modified)| !is_modified && is_instruction_path(path))
                || commands.any(|command| command.split_whitespace().any(is_instruction_path));
        let has_carryover = result.find_output_blocks(self.projection.branch).end < result.blocks.len();
        // `expand` returns only text.
        let has_image = result.blocks.iter().any(|block| matches!(block, BlockOutline::Image));
        Some(result.index) == self.protected_index
            || self.projection.branch.is_anchor(result.index)
            || self.projection.branch.is_pinned(result.index)
            || exchange.iter_calls().any(|call| call.tool == SUBAGENT_TOOL)
            || has_user_input(exchange)
            || loads_instructions
            || has_carryover
            || has_image
    }

    /// Merges `removable_turns` into the step at `step_index`, or into the smallest of them if that step is no valid
    /// target.
    fn merge_into_step(&mut self, removable_turns: Vec<&'a Turn<'a>>, step_index: usize) {
        let steps = &self.projection.steps;
        let reply = steps[step_index].first_message();
        let container = match (steps[step_index].messages().nth(1), steps.get(step_index + 1)) {
            (Some(result), _) => Some(result),
            (None, Some(Step::Prompt(prompt, PromptAuthor::User | PromptAuthor::Extension))) => Some(*prompt),
            _ => None,
        };
        let is_immutable = self.keeps_signature(reply) && self.projection.branch.last_reply == Some(reply.index);
        match container {
            Some(container)
                if !is_immutable || removable_turns.iter().all(|turn| turn.reply.count_text_tokens() == 0) =>
            {
                self.merge_turns(&removable_turns, reply, container);
            }
            _ => self.merge_into_smallest(removable_turns),
        }
    }

    fn merge_into_smallest(&mut self, mut removable_turns: Vec<&'a Turn<'a>>) {
        let count_non_text_tokens = |turn: &Turn| turn.reply.count_tokens() - turn.reply.count_text_tokens();
        let Some(smallest_index) =
            (0..removable_turns.len()).rev().min_by_key(|index| count_non_text_tokens(removable_turns[*index]))
        else {
            return;
        };
        let target_turn = removable_turns.remove(smallest_index);
        self.merge_turns(&removable_turns, target_turn.reply, target_turn.results[0]);
        self.fold_results(target_turn.results.iter());
    }

    fn merge_turns(&mut self, removable_turns: &[&'a Turn<'a>], reply: Message<'a>, container: Message<'a>) {
        let branch = self.projection.branch;
        for turn in removable_turns {
            match turn.reply.count_text_tokens() {
                0 => {}
                _ if is_old_prose(branch, turn) => self.get_or_insert_folded_block(container).has_prose_line = true,
                _ => self.get_or_insert_change(reply).moved_messages.push(turn.reply),
            }
            self.remove(turn.reply);
            for result in &turn.results {
                let folded = self.get_or_insert_folded_block(container);
                add_line(folded, branch, result.index);
                result.folded.inspect(|earlier| folded.merge(earlier));
                self.remove(*result);
            }
        }
    }

    fn fold_results(&mut self, results: impl Iterator<Item = &'a Message<'a>>) {
        let branch = self.projection.branch;
        for &result in results {
            if self.is_result_foldable(result) {
                add_line(self.get_or_insert_folded_block(result), branch, result.index);
                self.get_or_insert_change(result).retained_blocks.clear();
            }
        }
    }

    /// Returns the `<folded_calls>` block of `container`, creating it if absent.
    pub(crate) fn get_or_insert_folded_block(&mut self, container: Message<'a>) -> &mut FoldedBlock {
        self.get_or_insert_change(container).folded.get_or_insert_default()
    }

    /// Moves the text of `moved` to the end of `container`.
    pub(crate) fn append(&mut self, moved: Message<'a>, container: Message<'a>) {
        self.get_or_insert_change(container).moved_messages.push(moved);
        self.remove(moved);
    }

    pub(crate) fn is_removed(&self, index: usize) -> bool {
        self.changes.get(&index).is_some_and(|change| change.retained_blocks.is_empty() && change.folded.is_none())
    }

    fn remove(&mut self, message: Message<'a>) {
        self.changes.insert(
            message.index,
            MessageChange { message, retained_blocks: vec![], moved_messages: vec![], folded: None },
        );
    }

    fn get_or_insert_change(&mut self, message: Message<'a>) -> &mut MessageChange<'a> {
        let unchanged = || MessageChange {
            message,
            retained_blocks: message.own_block_range().collect(),
            moved_messages: vec![],
            folded: message.folded.cloned(),
        };
        self.changes.entry(message.index).or_insert_with(unchanged)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub(crate) fn finish(mut self) -> Edits {
        let (projection, policy) = (self.projection, self.policy);
        for reply in projection
            .turns()
            .map(|turn| turn.reply)
            .filter(|reply| policy.has_bound_thinking(projection.branch, *reply))
        {
            self.get_or_insert_change(reply).retained_blocks.retain(|index| !is_thinking(&reply.blocks[*index]));
        }
        let (list, removed_tokens_by_index) = self.changes.values().map(|change| self.build_edit(change)).unzip();
        Edits { list, removed_tokens_by_index }
    }

    fn build_edit(&self, change: &MessageChange) -> (MessageEdit, (usize, i64)) {
        let MessageChange { message, retained_blocks, moved_messages, folded } = change;
        let branch = self.projection.branch;
        let first_block_text = folded.as_ref().map(FoldedBlock::render);
        let content_tokens =
            retained_blocks.iter().map(|index| estimate_block_tokens(&message.blocks[*index])).sum::<usize>()
                + moved_messages.iter().map(|moved| moved.count_text_tokens()).sum::<usize>()
                + first_block_text.as_ref().map_or(0, |text| estimate_tokens(text.len()));
        let remaining_tokens = if content_tokens == 0 { 0 } else { MESSAGE_TOKENS + content_tokens };
        let edit = MessageEdit {
            target: branch.get_entry_id(message.index),
            first_block_text,
            parts: change.build_parts(branch),
        };
        (edit, (message.index, message.count_tokens() as i64 - remaining_tokens as i64))
    }
}

impl MessageChange<'_> {
    /// Returns true if the change leaves a message with a `<folded_calls>` block as it is.
    fn is_identity(&self) -> bool {
        self.folded.is_some()
            && self.folded.as_ref() == self.message.folded
            && self.moved_messages.is_empty()
            && self.retained_blocks.len() == self.message.own_block_range().len()
    }

    /// Returns the retained blocks, with the moved text before and after their text in chronological order.
    fn build_parts(&self, branch: &Branch) -> Vec<ContentPart> {
        let iter_retained = || self.retained_blocks.iter().map(|index| &self.message.blocks[*index]);
        let start = match branch.get_reply(self.message.index) {
            // OpenAI requires a reasoning item directly before the item that it produced. Other providers require
            // thinking first.
            Some(reply) if reply.api.contains("responses") => 0,
            _ => iter_retained().take_while(|block| is_thinking(block)).count(),
        };
        let mut parts: Vec<_> = self.retained_blocks.iter().copied().map(ContentPart::Existing).collect();
        let mut insert = |index, moved: &[Message], prefix, suffix| {
            if !moved.is_empty() {
                parts.insert(
                    index,
                    ContentPart::Moved {
                        entries: moved.iter().map(|message| branch.get_entry_id(message.index)).collect(),
                        prefix,
                        suffix,
                    },
                );
            }
        };
        match iter_retained().rposition(|block| matches!(block, BlockOutline::Text { .. })) {
            Some(last_text) => {
                let (earlier, later) = self
                    .moved_messages
                    .split_at(self.moved_messages.partition_point(|moved| moved.index < self.message.index));
                // Pi joins a reply's text blocks without a separator for some providers.
                insert(last_text + 1, later, "\n\n", "");
                insert(start, earlier, "", "\n\n");
            }
            None => insert(start, &self.moved_messages, "", ""),
        }
        parts
    }
}

impl Edits {
    /// Orders the edits so that every prefix is valid, because Pi writes them individually and a crash or `/tree` can
    /// end a branch at any of them. Text is copied before its source is removed, and a result is removed before its
    /// call: Pi synthesizes a missing result, but not a missing call.
    pub(crate) fn into_write_order(self) -> Vec<MessageEdit> {
        let (removals, changes): (Vec<_>, Vec<_>) =
            self.list.into_iter().partition(|edit| edit.first_block_text.is_none() && edit.parts.is_empty());
        changes.into_iter().chain(removals.into_iter().rev()).collect()
    }

    pub(crate) fn count_removed_tokens(&self) -> i64 {
        self.removed_tokens_by_index.iter().map(|(_, tokens)| tokens).sum()
    }
}
