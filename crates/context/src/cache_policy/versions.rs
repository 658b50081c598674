//! Model versions, parsed from names because gateways and cloud providers list models without their capabilities.

/// Claude models from this version on bind each thinking block to everything before it.
const FIRST_BINDING_VERSION: (u32, u32) = (5, 1);
/// From this version on, OpenAI discards the reasoning items that follow a change of the input.
const FIRST_BINDING_GPT_VERSION: (u32, u32) = (6, 2);

/// The version of an alias such as `claude-fable-latest`.
const LATEST_VERSION: (u32, u32) = (u32::MAX, 0);

pub(super) fn is_binding_claude(id: &str) -> bool {
    parse_claude_version(id) >= Some(FIRST_BINDING_VERSION)
}

pub(crate) fn is_binding_gpt(model_name: &str) -> bool {
    parse_gpt_version(&model_name.to_lowercase()) >= Some(FIRST_BINDING_GPT_VERSION)
}

pub(super) fn parse_claude_version(lowercase_id: &str) -> Option<(u32, u32)> {
    let (_, name) = lowercase_id.split_once("claude")?;
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    // Longer numbers are dates.
    let mut numbers = words.filter(|word| word.len() <= 2).filter_map(|word| word.parse().ok());
    match numbers.next() {
        Some(major) => Some((major, numbers.next().unwrap_or(0))),
        None => name.contains("latest").then_some(LATEST_VERSION),
    }
}

/// Matches `lowercase_name` under any provider's prefix and suffix, such as `us.openai.gpt-6.2-sol`.
pub(super) fn parse_gpt_version(lowercase_name: &str) -> Option<(u32, u32)> {
    let (_, suffix) = lowercase_name.rsplit_once("gpt")?;
    let mut words = suffix.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    // Larger numbers are dates, or versions without a dot as in Azure's `gpt-35-turbo`.
    let parse_number = |word: &str| word.parse::<u32>().ok().filter(|number| *number < 30);
    match words.next() {
        Some(word) if word.starts_with(|c: char| c.is_ascii_digit()) => {
            Some((parse_number(word)?, words.next().and_then(parse_number).unwrap_or(0)))
        }
        _ => suffix.contains("latest").then_some(LATEST_VERSION),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn binding_gpt_versions_are_detected_under_any_provider() {
        for name in ["gpt-6.2-sol", "us.openai.gpt-6.3-astra", "x/GPT-6-2:batch", "gpt-7", "~openai/gpt-sol-latest"] {
            assert!(super::is_binding_gpt(name), "{name}");
        }
        for name in ["gpt-6.1-sol", "gpt-6-2026-09-01", "gpt-35-turbo", "chatgpt-4o-latest", "gpt-oss-20b", "glm-7"] {
            assert!(!super::is_binding_gpt(name), "{name}");
        }
    }

    #[test]
    fn binding_claude_versions_are_detected_under_any_provider() {
        let binding =
            ["us.anthropic.claude-fable-5-1", "anthropic/claude-opus-5.5:batch", "claude-6", "claude-fable-latest"];
        let others =
            ["claude-fable-5", "claude-sonnet-5-20260101", "claude-haiku-4-5", "claude-3-7-sonnet-latest", "gpt-5.6"];
        assert_eq!(binding.map(super::is_binding_claude), [true; 4]);
        assert_eq!(others.map(super::is_binding_claude), [false; 5]);
    }
}
