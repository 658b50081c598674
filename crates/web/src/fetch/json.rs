//! Splits minified JSON into lines, which are the selector's unit.

use serde::de::IgnoredAny;

/// A document whose lines are all shorter is left unchanged.
const MAX_LINE_BYTES: usize = 2_000;
/// Deeper values stay on one line, which bounds the growth from indentation.
const MAX_INDENT_DEPTH: usize = 6;

/// Returns `None` unless `text` is a JSON object or array. Changes only whitespace, because reserializing would round
/// large numbers.
pub(super) fn format_json(text: &str) -> Option<String> {
    if !text.trim_start().starts_with(['{', '[']) || serde_json::from_str::<IgnoredAny>(text).is_err() {
        return None;
    }
    Some(if text.lines().all(|line| line.len() < MAX_LINE_BYTES) { text.to_owned() } else { insert_line_breaks(text) })
}

fn insert_line_breaks(mut json: &str) -> String {
    let mut output = String::with_capacity(json.len() * 2);
    let (mut depth, mut previous) = (0, b' ');
    while let Some(&first) = json.as_bytes().first() {
        let (token, rest) = json.split_at(if first == b'"' { measure_string_literal(json.as_bytes()) } else { 1 });
        json = rest;
        if first.is_ascii_whitespace() {
            continue;
        }
        let (follows_open, is_close) = (matches!(previous, b'{' | b'['), matches!(first, b'}' | b']'));
        let starts_line = depth <= MAX_INDENT_DEPTH && (follows_open != is_close || previous == b',');
        depth -= usize::from(is_close);
        if starts_line {
            output.push('\n');
            output.extend(std::iter::repeat_n(' ', depth));
        }
        depth += usize::from(matches!(first, b'{' | b'['));
        previous = first;
        output.push_str(token);
    }
    output
}

/// Returns the length in bytes, including quotes, of the valid string literal at the start of `json`.
fn measure_string_literal(json: &[u8]) -> usize {
    let mut offset = 1;
    while json[offset] != b'"' {
        offset += if json[offset] == b'\\' { 2 } else { 1 };
    }
    offset + 1
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::Value;

    use super::*;

    #[test]
    fn preserves_number_and_string_literals() {
        let json = r#"{"id":12345678901234567890123,"a":[1.10,{}],"s":"x, [\"y\\"}"#;
        let expected = "{\n \"id\":12345678901234567890123,\n \"a\":[\n  1.10,\n  {}\n ],\n \"s\":\"x, [\\\"y\\\\\"\n}";
        assert_eq!(insert_line_breaks(json), expected);
    }

    #[test]
    fn deep_nesting_needs_no_recursion_and_adds_few_bytes() {
        let json = "[".repeat(200_000) + &"]".repeat(200_000);
        assert!(format_json(&json).unwrap().len() < json.len() + 100);
    }

    fn generate_json_value() -> impl Strategy<Value = Value> {
        let generate_string = || {
            proptest::collection::vec(proptest::sample::select(vec!['"', '\\', ',', '[', '}', ' ', 'é']), 0..5)
                .prop_map(String::from_iter)
        };
        prop_oneof![any::<i64>().prop_map(Value::from), generate_string().prop_map(Value::from)].prop_recursive(
            9,
            60,
            4,
            move |inner| {
                prop_oneof![
                    proptest::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                    proptest::collection::vec((generate_string(), inner), 0..4).prop_map(Value::from_iter),
                ]
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn formatting_preserves_the_value(value in generate_json_value()) {
            prop_assert_eq!(serde_json::from_str::<Value>(&insert_line_breaks(&value.to_string())).unwrap(), value);
        }
    }
}
