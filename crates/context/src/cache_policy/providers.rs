//! The documented prompt cache rules of each provider. `docs/caching.md` summarizes them.

use super::versions::{parse_claude_version, parse_gpt_version};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct CacheRules {
    /// Idle time after which an entry expires, by default and with `PI_CACHE_RETENTION=long`. `None` if unknown.
    pub lifetime_seconds: Option<[f64; 2]>,
    /// A shorter prefix is not cached.
    pub min_tokens: usize,
    pub lookup: CacheLookup,
}

/// Where a request finds an entry that an earlier request wrote.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CacheLookup {
    /// At short intervals, so nearly all of an unchanged prefix is read.
    AnyPrefix,
    /// At a marker, and within this many blocks before one. Consecutive calls or results count as one block.
    Blocks(usize),
    /// At a marker, and at this many of the last user messages and groups of tool results.
    Messages(usize),
}

const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;

/// Sources: <https://platform.claude.com/docs/en/build-with-claude/prompt-caching> (lookback, read as quoted by others)
/// and `skills/claude-api/shared/prompt-caching.md` in <https://github.com/anthropics/skills>. The minimum is 512
/// tokens on the newest models and 1,024 to 4,096 on earlier ones, for which the largest value is assumed.
const CLAUDE: CacheRules =
    CacheRules { lifetime_seconds: Some([5.0 * MINUTE, HOUR]), min_tokens: 512, lookup: CacheLookup::Blocks(20) };
const EARLIER_CLAUDE: CacheRules = CacheRules { min_tokens: 4096, ..CLAUDE };
const FIRST_CLAUDE_VERSION: (u32, u32) = (5, 1);

/// Sources: <https://developers.openai.com/api/docs/guides/prompt-caching> and `PromptCacheOptions` in the `openai`
/// package. Pi requests 30 minutes for long retention too.
const GPT: CacheRules =
    CacheRules { lifetime_seconds: Some([30.0 * MINUTE; 2]), min_tokens: 1024, lookup: CacheLookup::Messages(20) };
/// The same guide: the default retention keeps an entry for up to 24 hours.
const EARLIER_GPT: CacheRules =
    CacheRules { lifetime_seconds: Some([24.0 * HOUR; 2]), min_tokens: 1024, lookup: CacheLookup::AnyPrefix };
const FIRST_GPT_VERSION: (u32, u32) = (5, 6);

/// Source: <https://api-docs.deepseek.com/guides/kv_cache>. An unused entry is cleared after hours or days, so the
/// upper end is assumed. Entries are written at fixed token intervals.
const DEEPSEEK: CacheRules = CacheRules { lifetime_seconds: Some([72.0 * HOUR; 2]), ..UNKNOWN };

const UNKNOWN: CacheRules = CacheRules { lifetime_seconds: None, min_tokens: 0, lookup: CacheLookup::AnyPrefix };

/// Selects the rules by model name, because gateways and cloud providers forward to the same caches.
pub(crate) fn find_cache_rules(model: &thresh_host::Model) -> CacheRules {
    let id = model.id.to_lowercase();
    match parse_gpt_version(&id) {
        _ if parse_claude_version(&id) >= Some(FIRST_CLAUDE_VERSION) => CLAUDE,
        _ if id.contains("claude") => EARLIER_CLAUDE,
        Some(version) if version >= FIRST_GPT_VERSION => GPT,
        Some(_) => EARLIER_GPT,
        // Other hosts of DeepSeek's open models have their own caches.
        None if model.provider == "deepseek" => DEEPSEEK,
        None if model.api == "anthropic-messages" => CacheRules { lookup: CLAUDE.lookup, ..UNKNOWN },
        None => UNKNOWN,
    }
}
