//! Z.AI's coding plan.

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde_json::Value;
use thresh_http::json::{UNKNOWN_FORMAT, extract_error_message, get_items, get_string, parse_number};

use super::Account;
use crate::quota::{format_window_name, parse_epoch_ms, parse_label};
use crate::{Meter, Quota};

const MAX_CLOCK_SKEW_SECONDS: f64 = 300.0;

pub(super) fn fetch_quota(account: &Account) -> Result<Quota> {
    let response = account.fetch_json("/api/monitor/usage/quota/limit")?;
    let reason = extract_error_message(&response).unwrap_or(UNKNOWN_FORMAT.into());
    match parse_number(&response["code"]) {
        Some(200.0) if response["success"] == true => Ok(parse_quota(&response)),
        Some(401.0 | 1000.0..=1004.0) => account.reject_credential(reason),
        _ => bail!(reason),
    }
}

pub(super) fn parse_quota(response: &Value) -> Quota {
    let meters = get_items(&response["data"]["limits"]).iter().map(parse_meter).collect();
    Quota { plan: parse_label(&response["data"]["level"]), meters, ..Quota::default() }
}

fn parse_meter(limit: &Value) -> Meter {
    let is_tool_calls = get_string(&limit["type"]) == "TIME_LIMIT";
    let count = parse_number(&limit["number"]);
    let unit_seconds = match parse_number(&limit["unit"]) {
        Some(5.0) if is_tool_calls && count == Some(1.0) => Some(30.0 * 86_400.0),
        Some(1.0) => Some(86_400.0),
        Some(3.0) => Some(3_600.0),
        Some(5.0) => Some(60.0),
        Some(6.0) => Some(7.0 * 86_400.0),
        _ => None,
    };
    let window_seconds = unit_seconds.zip(count).map(|(unit_seconds, count)| unit_seconds * count);
    let window = format_window_name(window_seconds);
    let name = if is_tool_calls { format!("tool calls, {window}") } else { window };
    // Despite its name, `usage` is the limit.
    let max_count = parse_number(&limit["usage"]);
    let used = parse_number(&limit["currentValue"]).or_else(|| Some(max_count? - parse_number(&limit["remaining"])?));
    let (from_counts, from_percent) =
        (Meter::from_counts(&name, used, max_count), Meter::from_percent(name, parse_number(&limit["percentage"])));
    let used_percent = if from_counts.used_percent > from_percent.used_percent {
        from_counts.used_percent
    } else {
        from_percent.used_percent
    };
    // Z.AI has reported reset times that are further away than the window is long. A month's length varies.
    let is_plausible = |time: &Timestamp| {
        let delay_seconds = time.duration_since(Timestamp::now()).as_secs_f64();
        is_tool_calls || window_seconds.is_none_or(|seconds| delay_seconds <= seconds + MAX_CLOCK_SKEW_SECONDS)
    };
    Meter { used_percent, ..from_counts }.with_reset_time(parse_epoch_ms(&limit["nextResetTime"]).filter(is_plausible))
}
