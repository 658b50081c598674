//! Providers with a prepaid balance.

use anyhow::{Context, Result};
use thresh_http::json::{get_items, get_string, parse_number};
use thresh_text::format::format_usd;

use super::Account;
use crate::quota::parse_label;
use crate::{Meter, Quota};

pub(super) fn fetch_openrouter_quota(account: &Account) -> Result<Quota> {
    let key = &account.fetch_json("/api/v1/key")?["data"];
    let mut quota = Quota { plan: (key["is_free_tier"] == true).then(|| "free tier".into()), ..Quota::default() };
    if let Some(limit) = parse_number(&key["limit"]) {
        // `usage` is the lifetime total, whereas the limit may reset daily, weekly or monthly.
        let used = parse_number(&key["limit_remaining"]).map(|remaining| limit - remaining);
        let resets = parse_label(&key["limit_reset"]).map(|period| format!(" · resets {period}")).unwrap_or_default();
        let detail = used.map(|used| format!("{} of {}{resets}", format_usd(used), format_usd(limit)));
        quota.meters.push(Meter { detail, ..Meter::from_counts("key limit", used, Some(limit)) });
    }
    // Some keys are not authorized to read the balance.
    let credits = &account.fetch_json("/api/v1/credits").unwrap_or_default()["data"];
    let balance = parse_number(&credits["total_credits"]).zip(parse_number(&credits["total_usage"]));
    quota.add_amount("balance", balance.map(|(purchased, spent)| purchased - spent), "USD");
    quota.add_amount("spent today", parse_number(&key["usage_daily"]), "USD");
    quota.add_amount("spent in all", parse_number(&key["usage"]), "USD");
    Ok(quota)
}

pub(super) fn fetch_deepseek_quota(account: &Account) -> Result<Quota> {
    let response = account.fetch_json("/user/balance")?;
    let mut quota = Quota::default();
    for balance in get_items(&response["balance_infos"]) {
        let currency = get_string(&balance["currency"]);
        quota.add_amount("balance", parse_number(&balance["total_balance"]), currency);
        quota.add_amount("of it granted", parse_number(&balance["granted_balance"]).filter(|sum| *sum > 0.0), currency);
    }
    quota.notes.extend((response["is_available"] == false).then(|| "the balance is too low for calls".into()));
    Ok(quota)
}

pub(super) fn fetch_crofai_quota(account: &Account) -> Result<Quota> {
    let response = account.fetch_json("/usage_api/").context("CrofAI is reported to have shut down")?;
    let mut quota = Quota::default();
    if let Some(request_limit) = parse_number(&response["requests_plan"]) {
        let used = parse_number(&response["usable_requests"]).map(|remaining| (request_limit - remaining).max(0.0));
        quota.meters.push(Meter::from_counts("requests, day", used, Some(request_limit)));
    }
    quota.add_amount("balance", parse_number(&response["credits"]), "USD");
    Ok(quota)
}
