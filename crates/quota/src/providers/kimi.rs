//! Kimi's coding plan.

use anyhow::Result;
use serde_json::Value;
use thresh_http::json::{get_items, get_string, parse_number};

use super::Account;
use crate::quota::{format_window_name, parse_label};
use crate::{Meter, Quota};

const RATIO_WINDOWS: [(&str, &str); 4] = [
    ("limit_5h", "5 hours"),
    ("limit_7d", "week"),
    ("limit_month_total", "month"),
    ("limit_month_code", "month, code"),
];

pub(super) fn fetch_quota(account: &Account) -> Result<Quota> {
    Ok(parse_quota(&account.fetch_json("/coding/v1/usages")?))
}

/// `response` can contain both counts and ratios, and they can disagree. The higher usage is the one that is enforced.
pub(super) fn parse_quota(response: &Value) -> Quota {
    let windows = get_items(&response["limits"])
        .iter()
        .map(|limit| (format_window_name(parse_window_seconds(&limit["window"])), &limit["detail"]));
    let count_windows =
        windows.chain([("week".to_owned(), &response["usage"])]).filter(|(_, detail)| detail.is_object());
    let mut meters: Vec<Meter> = count_windows.map(|(name, detail)| parse_count_meter(name, detail)).collect();
    for (key, name) in RATIO_WINDOWS {
        let Some(usage) = response["usages"].get(key).filter(|usage| usage.is_object()) else { continue };
        let ratio = Meter::from_percent(name, parse_number(&usage["used_ratio"]).map(|ratio| ratio * 100.0))
            .with_reset_time(get_string(&usage["reset_time"]).parse().ok());
        match meters.iter_mut().find(|meter| meter.name == name) {
            Some(meter) if ratio.used_percent > meter.used_percent => {
                *meter = Meter { resets_at: ratio.resets_at.or(meter.resets_at), ..ratio };
            }
            Some(meter) => meter.resets_at = meter.resets_at.or(ratio.resets_at),
            None => meters.push(ratio),
        }
    }
    let plan = parse_label(&response["user"]["membership"]["level"])
        .map(|level| level.trim_start_matches("LEVEL_").to_lowercase());
    Quota { plan, meters, ..Quota::default() }
}

/// Kimi omits `used` or `remaining` when it is zero.
fn parse_count_meter(name: String, detail: &Value) -> Meter {
    let limit = parse_number(&detail["limit"]);
    let used = parse_number(&detail["used"]).or_else(|| Some(limit? - parse_number(&detail["remaining"])?));
    Meter { detail: None, ..Meter::from_counts(name, used, limit) }
        .with_reset_time(get_string(&detail["resetTime"]).parse().ok())
}

fn parse_window_seconds(window: &Value) -> Option<f64> {
    let unit = match get_string(&window["timeUnit"]).trim_start_matches("TIME_UNIT_") {
        "SECOND" => 1.0,
        "MINUTE" => 60.0,
        "HOUR" => 3_600.0,
        "DAY" => 86_400.0,
        _ => return None,
    };
    Some(parse_number(&window["duration"])? * unit)
}
