//! Lenient accessors for JSON responses whose schema changes without notice.

use jiff::Timestamp;
use serde_json::Value;
use thresh_text::truncate_to_line;

/// The error for an unrecognized response, which must never be reported as an empty result.
pub const UNKNOWN_FORMAT: &str = "the response has an unknown format";
pub const MAX_ERROR_MESSAGE_CHARS: usize = 300;

/// Parses a finite number from a JSON number or a numeric string.
pub fn parse_number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|parse_number: &f64| parse_number.is_finite())
}

/// Returns the string in `value`, or `""` for any other type.
pub fn get_string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns the array in `value`, or an empty slice for any other type.
pub fn get_items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the first non-empty string among the common error fields of `body`, as one line.
pub fn extract_error_message(body: &Value) -> Option<String> {
    const POINTERS: [&str; 10] = [
        "/error/message",
        "/error/detail",
        "/error/code",
        "/error/type",
        "/error",
        "/detail/error",
        "/detail",
        "/message",
        "/msg",
        "/status_msg",
    ];
    let message =
        POINTERS.iter().filter_map(|pointer| body.pointer(pointer)?.as_str()).find(|text| !text.is_empty())?;
    // An exhausted subscription reports its reset time in `error.resets_at`, in Unix seconds.
    let reset_time =
        parse_number(&body["error"]["resets_at"]).and_then(|seconds| Timestamp::from_second(seconds as i64).ok());
    Some(
        truncate_to_line(message, MAX_ERROR_MESSAGE_CHARS)
            + &reset_time.map(|time| format!(" (resets at {time})")).unwrap_or_default(),
    )
}

/// Parses the `data` field of each server-sent event in `stream`. Skips events that are not JSON.
pub fn parse_sse_events(stream: &str) -> Vec<Value> {
    let lines: Vec<&str> = stream.lines().collect();
    let join_data = |event: &[&str]| event.iter().filter_map(|line| line.strip_prefix("data:")).collect::<String>();
    lines.split(|line| line.is_empty()).filter_map(|event| serde_json::from_str(&join_data(event)).ok()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sse_events_may_span_lines_and_end_in_crlf() {
        let stream = ": ping\r\n\r\nid:1\r\ndata:{\"a\":\r\ndata: 1}\r\n\r\ndata: [DONE]\n\ndata: {\"b\":2}";
        assert_eq!(parse_sse_events(stream), [json!({ "a": 1 }), json!({ "b": 2 })]);
    }

    #[test]
    fn error_message_is_one_printable_line_with_reset_time() {
        let body = json!({ "error": { "message": "Limit\n\u{1b}[2Jreached", "resets_at": 1_800_000_000 } });
        assert_eq!(extract_error_message(&body).unwrap(), "Limit reached (resets at 2027-01-15T08:00:00Z)");
    }

    #[test]
    fn parse_number_accepts_only_finite_numbers() {
        let actual = [json!(4), json!(" 4.5"), json!("NaN"), json!(""), json!(null)].map(|value| parse_number(&value));
        assert_eq!(actual, [Some(4.0), Some(4.5), None, None, None]);
    }
}
