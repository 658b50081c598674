//! MiniMax's token plan, or the balance of a pay-as-you-go key.

use anyhow::{Result, bail};
use serde_json::Value;
use thresh_http::json::{get_items, parse_number};

use super::Account;
use crate::quota::{format_window_name, parse_epoch_ms, parse_label};
use crate::{Meter, Quota};

const AUTH_FAILED_CODE: f64 = 1004.0;
const UNLIMITED_STATUS: f64 = 3.0;

pub(super) fn fetch_quota(account: &Account) -> Result<Quota> {
    let is_pay_as_you_go = account.token.starts_with("sk-api-");
    let response =
        account.fetch_json(if is_pay_as_you_go { "/account/query_balance" } else { "/v1/token_plan/remains" })?;
    let reason = thresh_http::json::extract_error_message(&response["base_resp"]).unwrap_or_default();
    match parse_number(&response["base_resp"]["status_code"]) {
        None | Some(0.0) => Ok(parse_quota(&response)),
        Some(AUTH_FAILED_CODE) => account.reject_credential(reason),
        Some(code) => bail!("error {code}: {reason}"),
    }
}

pub(super) fn parse_quota(response: &Value) -> Quota {
    let mut quota = Quota::default();
    // The response has no currency field.
    quota.add_amount("balance", parse_number(&response["available_amount"]), "");
    let (excluded_rows, rows): (Vec<&Value>, Vec<&Value>) =
        get_items(&response["model_remains"]).iter().partition(|row| {
            ["interval", "weekly"].iter().all(|window| {
                parse_window_field(row, window, "status") == Some(UNLIMITED_STATUS)
                    && parse_window_field(row, window, "total_count").unwrap_or(0.0) == 0.0
            })
        });
    let get_model_name = |row: &Value| parse_label(&row["model_name"]).unwrap_or("model".into());
    for row in rows {
        let window_seconds = parse_number(&row["end_time"])
            .zip(parse_number(&row["start_time"]))
            .map(|(end, start)| (end - start) / 1e3);
        let name = format!("{}, {}", get_model_name(row), format_window_name(window_seconds));
        quota.meters.push(parse_meter(name, row, "interval").with_reset_time(parse_epoch_ms(&row["end_time"])));
        quota.meters.extend(parse_weekly_meter(format!("{}, week", get_model_name(row)), row));
    }
    if !excluded_rows.is_empty() {
        quota.notes.push(format!(
            "not in this plan: {}",
            excluded_rows.into_iter().map(get_model_name).collect::<Vec<_>>().join(", ")
        ));
    }
    quota
}

fn parse_window_field(row: &Value, window: &str, name: &str) -> Option<f64> {
    parse_number(&row[format!("current_{window}_{name}")])
}

/// Treats `usage_count` as the remaining count, unless `remaining_percent` better matches it as the used count.
fn parse_meter(name: String, row: &Value, window: &str) -> Meter {
    let (total, count) =
        (parse_window_field(row, window, "total_count"), parse_window_field(row, window, "usage_count"));
    let from_remaining = Meter::from_counts(&name, total.zip(count).map(|(total, remaining)| total - remaining), total);
    let Some(used) = parse_window_field(row, window, "remaining_percent").map(|remaining| (100.0 - remaining).max(0.0))
    else {
        return from_remaining;
    };
    let measure_error = |meter: &Meter| meter.used_percent.map_or(f64::MAX, |percent| (percent - used).abs());
    let candidates = [from_remaining, Meter::from_counts(&name, count, total)]
        .into_iter()
        .filter(|meter| measure_error(meter) <= 1.0);
    candidates
        .min_by(|a, b| measure_error(a).total_cmp(&measure_error(b)))
        .unwrap_or_else(|| Meter::from_percent(name, Some(used)))
}

/// Returns `None` for a plan without a weekly limit, which reports zeros or omits the fields.
fn parse_weekly_meter(name: String, row: &Value) -> Option<Meter> {
    if parse_window_field(row, "weekly", "status") == Some(UNLIMITED_STATUS) {
        return Some(Meter { name, unlimited: true, ..Meter::default() });
    }
    let mut meter = parse_meter(name, row, "weekly").with_reset_time(parse_epoch_ms(&row["weekly_end_time"]));
    let remaining = (100.0 - meter.used_percent?).max(0.0);
    let boost = parse_number(&row["weekly_boost_permille"]).map(|permille| permille / 1e3);
    if let Some(boost) = boost.filter(|boost| *boost != 1.0 && (0.001..1e3).contains(boost)) {
        let boosted = format!("boosted ×{boost}: {:.0}% of a plain week left", remaining * boost);
        meter.detail = Some(meter.detail.map_or(boosted.clone(), |counts| format!("{counts} · {boosted}")));
    }
    Some(meter)
}
