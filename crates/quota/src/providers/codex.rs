//! The Codex rate limits of a ChatGPT subscription.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;
use thresh_host::Call;
use thresh_host::credentials::CodexLogin;
use thresh_http::json::parse_number;
use thresh_http::{Client, Request};

use crate::quota::{format_window_name, from_epoch_seconds, parse_label};
use crate::{Meter, Quota};

pub(super) fn fetch_quota(call: &Call, client: &Client, base: Option<&str>) -> Result<Quota> {
    let login = CodexLogin::find(call)?;
    Ok(parse_quota(&login.send_request(client, Request::get(login.build_url(base, "/wham/usage")?))?.into_json()?))
}

pub(super) fn parse_quota(response: &Value) -> Quota {
    let limit = &response["rate_limit"];
    let windows = [&limit["primary_window"], &limit["secondary_window"]];
    let meters = windows.into_iter().filter(|window| window.is_object()).map(parse_meter).collect();
    let mut quota = Quota { plan: parse_label(&response["plan_type"]), meters, ..Quota::default() };
    quota.add_amount("credits", parse_number(&response["credits"]["balance"]).filter(|balance| *balance > 0.0), "");
    quota.notes.extend((response["credits"]["unlimited"] == true).then(|| "credits are unlimited".into()));
    let is_limit_reached = limit["limit_reached"] == true || limit["allowed"] == false;
    quota.notes.extend(is_limit_reached.then(|| "the limit is reached".into()));
    quota
}

fn parse_meter(window: &Value) -> Meter {
    let relative_reset =
        parse_number(&window["reset_after_seconds"]).map(|delay| Timestamp::now().as_second() as f64 + delay);
    Meter::from_percent(
        format_window_name(parse_number(&window["limit_window_seconds"])),
        parse_number(&window["used_percent"]),
    )
    .with_reset_time(parse_number(&window["reset_at"]).or(relative_reset).and_then(from_epoch_seconds))
}
