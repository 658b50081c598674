//! Token estimates from the character counts of an outline.

use crate::outline::{BlockOutline, CallOutline};

/// Pi's own ratio, so that sizes agree with its decision to compact.
const CHARS_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: usize = 1200;
/// Provider framing overhead per message and per call.
pub const MESSAGE_TOKENS: usize = 8;
const CALL_TOKENS: usize = 16;

pub fn estimate_tokens(char_count: usize) -> usize {
    char_count.div_ceil(CHARS_PER_TOKEN)
}

pub fn estimate_block_tokens(block: &BlockOutline) -> usize {
    match block {
        BlockOutline::Text { char_count } | BlockOutline::Thinking { char_count, .. } => estimate_tokens(*char_count),
        BlockOutline::Image => IMAGE_TOKENS,
        BlockOutline::Call(call) => estimate_call_tokens(call),
    }
}

pub fn estimate_call_tokens(call: &CallOutline) -> usize {
    CALL_TOKENS + estimate_tokens(call.char_count)
}
