//! The messages of the next request: the branch after its last compaction, with edits applied.

use std::ops::{Range, RangeBounds};

use crate::outline::{BlockOutline, EntryShape, PromptAuthor};

use crate::branch::Branch;
use crate::folded_block::FoldedBlock;
use crate::tokens::{MESSAGE_TOKENS, estimate_block_tokens, estimate_tokens};

pub struct Projection<'a> {
    pub branch: &'a Branch,
    pub steps: Vec<Step<'a>>,
    pub summary_tokens: usize,
    /// Results that another extension restored after their call was folded. Providers reject them.
    pub orphans: Vec<Message<'a>>,
}

pub enum Step<'a> {
    Prompt(Message<'a>, PromptAuthor),
    Turn(Turn<'a>),
}

pub struct Turn<'a> {
    pub reply: Message<'a>,
    pub results: Vec<Message<'a>>,
}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub index: usize,
    pub blocks: &'a [BlockOutline],
    /// The folded calls listed in its first block.
    pub folded: Option<&'a FoldedBlock>,
}

impl<'a> Projection<'a> {
    pub fn new(branch: &'a Branch) -> Self {
        let (mut steps, mut orphans) = (vec![], vec![]);
        for (&index, entry) in branch.entries.range(branch.summary.first_kept_index..) {
            let visible = |blocks: &'a [BlockOutline]| match branch.get_edit(index) {
                Some(edit) => Some(Message { index, blocks: edit.blocks.as_ref()?, folded: edit.folded.as_ref() }),
                None => Some(Message { index, blocks, folded: None }),
            };
            match &entry.shape {
                EntryShape::Prompt { blocks, author } => {
                    steps.extend(visible(blocks).map(|message| Step::Prompt(message, *author)));
                }
                EntryShape::Reply(reply) if !reply.has_failed => {
                    steps.extend(visible(&reply.blocks).map(|reply| Step::Turn(Turn { reply, results: vec![] })));
                }
                EntryShape::Result(result) if branch.is_orphaned(index) => orphans.extend(visible(&result.blocks)),
                EntryShape::Result(result) => {
                    if let Some(Step::Turn(turn)) = steps.last_mut() {
                        turn.results.extend(visible(&result.blocks));
                    }
                }
                _ => {}
            }
        }
        Self { branch, steps, orphans, summary_tokens: estimate_tokens(branch.summary.char_count) }
    }

    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Turn<'a>> {
        self.steps.iter().filter_map(Step::as_turn)
    }

    pub fn messages(&self) -> impl DoubleEndedIterator<Item = Message<'a>> {
        self.steps.iter().flat_map(Step::messages)
    }

    /// Returns the position of the first step that starts after entry `index`.
    pub fn find_step_after(&self, index: usize) -> usize {
        self.steps.partition_point(|step| step.first_message().index <= index)
    }

    pub fn count_tokens_in(&self, indices: impl RangeBounds<usize>) -> usize {
        self.messages().filter(|message| indices.contains(&message.index)).map(Message::count_tokens).sum()
    }

    /// Estimates the next request: the provider's last count plus later messages, unless a compaction invalidated it.
    pub fn count_tokens(&self) -> usize {
        let counted = self.branch.last_reply.filter(|index| Some(*index) > self.branch.last_compaction);
        match counted.and_then(|index| Some((index, self.branch.get_reply(index)?.token_count))) {
            Some((index, tokens)) if tokens > 0 => tokens + self.count_tokens_in(index + 1..),
            _ => self.summary_tokens + self.count_tokens_in(..),
        }
    }
}

impl<'a> Step<'a> {
    pub fn as_turn(&self) -> Option<&Turn<'a>> {
        match self {
            Self::Turn(turn) => Some(turn),
            Self::Prompt(..) => None,
        }
    }

    pub fn first_message(&self) -> Message<'a> {
        match self {
            Self::Prompt(message, _) | Self::Turn(Turn { reply: message, .. }) => *message,
        }
    }

    pub fn messages(&self) -> impl DoubleEndedIterator<Item = Message<'a>> {
        [self.first_message()]
            .into_iter()
            .chain(self.as_turn().into_iter().flat_map(|turn| turn.results.iter().copied()))
    }

    pub fn count_tokens(&self) -> usize {
        self.messages().map(Message::count_tokens).sum()
    }
}

impl Turn<'_> {
    /// Counts the tokens of the turn's calls, results and thinking.
    pub fn count_tool_tokens(&self) -> usize {
        self.reply.count_tokens() - self.reply.count_text_tokens()
            + self.results.iter().map(|message| message.count_own_tokens()).sum::<usize>()
    }
}

impl Message<'_> {
    pub fn count_tokens(self) -> usize {
        MESSAGE_TOKENS + self.blocks.iter().map(estimate_block_tokens).sum::<usize>()
    }

    /// Indices of the blocks after the folded-calls block.
    pub fn own_block_range(self) -> Range<usize> {
        usize::from(self.folded.is_some())..self.blocks.len()
    }

    /// Indices of the blocks that hold the tool output. A carry-over may follow them.
    pub fn find_output_blocks(self, branch: &Branch) -> Range<usize> {
        let visible = branch.get_exchange(self.index).filter(|_| !branch.is_folded(self.index));
        let own = self.own_block_range();
        own.start..own.end.min(own.start + visible.map_or(0, |exchange| exchange.result.blocks.len()))
    }

    pub fn count_own_tokens(self) -> usize {
        self.blocks[self.own_block_range()].iter().map(estimate_block_tokens).sum()
    }

    pub fn count_text_tokens(self) -> usize {
        self.blocks.iter().filter(|block| matches!(block, BlockOutline::Text { .. })).map(estimate_block_tokens).sum()
    }

    pub fn count_calls(self) -> usize {
        self.blocks.iter().filter(|block| matches!(block, BlockOutline::Call(_))).count()
    }

    pub fn is_signed(self) -> bool {
        self.blocks.iter().any(|block| matches!(block, BlockOutline::Thinking { is_signed: true, .. }))
    }
}

pub fn is_thinking(block: &BlockOutline) -> bool {
    matches!(block, BlockOutline::Thinking { .. })
}
