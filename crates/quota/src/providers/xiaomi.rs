//! Xiaomi's token plans, through the plan's API key or the console's session cookie.

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde_json::Value;
use thresh_host::Call;
use thresh_host::credentials::MissingCredential;
use thresh_http::json::{extract_error_message, get_items, get_string, parse_number};
use thresh_http::{Client, Request, build_endpoint_url};
use thresh_os::environment::read_variable;

use super::Account;
use crate::quota::parse_label;
use crate::{Meter, Quota};

const COOKIE_VARIABLE: &str = "XIAOMI_MIMO_SESSION_COOKIE";
const CONSOLE_URL: &str = "https://mimo.mi.com";
const PREVIOUS_CONSOLE_URL: &str = "https://platform.xiaomimimo.com";

pub(super) fn fetch_plan_quota(account: &Account) -> Result<Quota> {
    let response = account.fetch_json("/v1/platform/token_plan")?;
    let [used, total] = ["used_credits", "total_credits"].map(|key| parse_number(&response["quota"][key]));
    let mut quota = Quota { plan: parse_label(&response["plan_code"]), ..Quota::default() };
    if total == Some(0.0) {
        quota.notes.push("the plan has no credits".into());
    } else {
        let period_end = parse_utc_time(&response["period"]["end_at"]);
        quota.meters.push(Meter::from_counts("plan", used, total).with_reset_time(period_end));
    }
    Ok(quota)
}

/// Xiaomi's times are UTC, without a zone.
fn parse_utc_time(value: &Value) -> Option<Timestamp> {
    format!("{}Z", get_string(value)).parse().ok()
}

/// Returns the console that issued `cookie`. Each console has its own cookie names.
fn select_console_url(cookie: &str) -> &'static str {
    if cookie.contains("mimo-mi-st_serviceToken=") { CONSOLE_URL } else { PREVIOUS_CONSOLE_URL }
}

pub(super) fn fetch_console_quota(_: &Call, client: &Client, base: Option<&str>) -> Result<Quota> {
    let hint = format!(
        "use /login in Pi with a token plan's key, or sign in at {CONSOLE_URL}, copy a request's Cookie header from the \
         browser's developer tools, and set {COOKIE_VARIABLE} to it"
    );
    let cookie = read_variable(COOKIE_VARIABLE).ok_or(MissingCredential(hint.clone()))?;
    let cookie = cookie.trim_start_matches("Cookie:").trim_start_matches("cookie:").trim();
    let fetch_data = |path: &str| -> Result<Value> {
        let url = build_endpoint_url(base.unwrap_or(select_console_url(cookie)), &format!("/api/v1/{path}"))?;
        let response = client.send(&Request::get(url).secret_header("cookie", cookie))?;
        let is_unauthorized = response.is_redirect() || matches!(response.status, 401 | 403);
        let mut response = if is_unauthorized { Value::Null } else { response.into_json()? };
        match parse_number(&response["code"]) {
            code if is_unauthorized || matches!(code, Some(401.0 | 403.0)) => bail!("the login has expired: {hint}"),
            Some(code) if code != 0.0 => {
                bail!("error {code}: {}", extract_error_message(&response).unwrap_or_default())
            }
            _ => Ok(response.get_mut("data").map(Value::take).unwrap_or_default()),
        }
    };
    let usage = fetch_data("tokenPlan/usage")?;
    Ok(parse_quota(
        &usage,
        &fetch_data("tokenPlan/detail").unwrap_or_default(),
        &fetch_data("balance").unwrap_or_default(),
    ))
}

fn parse_quota(usage: &Value, plan: &Value, balance: &Value) -> Quota {
    let period_end = parse_utc_time(&plan["currentPeriodEnd"]);
    let rows = get_items(&usage["usage"]["items"]).iter().chain(get_items(&usage["monthUsage"]["items"]));
    let parse_meter = |row: &Value| {
        let (name, resets_at) = match get_string(&row["name"]) {
            "plan_total_token" => ("plan".into(), period_end),
            "month_total_token" => ("month".into(), None),
            "compensation_total_token" => ("compensation".into(), None),
            _ => (parse_label(&row["name"]).unwrap_or("tokens".into()), None),
        };
        match Meter::from_counts(name, parse_number(&row["used"]), parse_number(&row["limit"])) {
            // `percent` is a fraction.
            Meter { name, used_percent: None, .. } => {
                Meter::from_percent(name, parse_number(&row["percent"]).map(|p| p * 100.0))
            }
            meter => meter,
        }
        .with_reset_time(resets_at)
    };
    let meters = rows.filter(|row| parse_number(&row["limit"]) != Some(0.0)).map(parse_meter).collect();
    let mut quota = Quota { plan: parse_label(&plan["planCode"]), meters, ..Quota::default() };
    quota.add_amount("balance", parse_number(&balance["balance"]), get_string(&balance["currency"]));
    quota.notes.extend((plan["expired"] == true).then(|| "the plan has expired".into()));
    quota
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_is_sent_to_the_console_that_issued_it() {
        assert_eq!(select_console_url("userId=1; mimo-mi-st_serviceToken=t"), "https://mimo.mi.com");
        assert_eq!(select_console_url("api-platform_serviceToken=t; userId=1"), "https://platform.xiaomimimo.com");
    }
}
