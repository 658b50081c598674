//! Renders the quotas of the queried providers as text or JSON.

use std::fmt;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;
use thresh_text::format::{format_bar, format_usd};

use crate::quota::{Meter, Quota};

const JSON_VERSION: u32 = 1;
const BAR_WIDTH: usize = 10;

#[derive(Debug, Serialize)]
pub struct Report {
    #[serde(rename = "version")]
    version: u32,
    #[serde(rename = "providers")]
    pub providers: Vec<ProviderReport>,
}

#[derive(Debug, Serialize)]
pub struct ProviderReport {
    #[serde(rename = "provider")]
    pub provider: &'static str,
    #[serde(rename = "error")]
    pub error: Option<String>,
    #[serde(flatten)]
    pub quota: Quota,
}

impl ProviderReport {
    pub(crate) fn new(provider: &'static str, result: anyhow::Result<Quota>) -> Self {
        let error = result.as_ref().err().map(|error| format!("{error:#}"));
        Self { provider, error, quota: result.unwrap_or_default() }
    }

    fn format_lines(&self, now: Timestamp, zone: &TimeZone) -> Vec<String> {
        let Quota { plan, meters, amounts, notes } = &self.quota;
        let meters = meters.iter().map(|meter| (meter.name.as_str(), format_meter(meter, now, zone)));
        let amounts = amounts.iter().map(|entry| match entry.currency.as_str() {
            "USD" => (entry.name, format_usd(entry.amount)),
            currency => (entry.name, format!("{:.2} {currency}", entry.amount).trim_end().to_owned()),
        });
        let rows: Vec<(&str, String)> = meters.chain(amounts).collect();
        let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or_default();
        let mut lines = vec![plan.as_ref().map_or(self.provider.into(), |plan| format!("{} ({plan})", self.provider))];
        lines.extend(rows.iter().map(|(name, value)| format!("  {name:<width$}  {value}")));
        lines.extend(notes.iter().map(|note| format!("  {note}")));
        lines.extend(self.error.iter().map(|error| format!("  quota unknown: {error}")));
        lines
    }
}

impl Report {
    pub(crate) fn new(providers: Vec<ProviderReport>) -> Self {
        Self { version: JSON_VERSION, providers }
    }

    /// Renders reset times relative to `now` and in `zone`.
    fn render(&self, now: Timestamp, zone: &TimeZone) -> String {
        if self.providers.is_empty() {
            return "No provider with a quota has a credential. Name one, such as openrouter, to see what it needs."
                .into();
        }
        let blocks: Vec<String> =
            self.providers.iter().map(|report| report.format_lines(now, zone).join("\n")).collect();
        blocks.join("\n\n")
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.render(Timestamp::now(), &TimeZone::system()))
    }
}

fn format_meter(meter: &Meter, now: Timestamp, zone: &TimeZone) -> String {
    let level = match meter.used_percent {
        Some(used) => format!("{} {:>5} used", format_bar(used / 100.0, BAR_WIDTH), format_percent(used)),
        None if meter.unlimited => "unlimited".into(),
        None => "unknown".into(),
    };
    let parts =
        [Some(level), meter.detail.clone(), meter.resets_at.map(|reset_time| format_reset(reset_time, now, zone))];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// Formats `used` with one decimal. Never rounds to 0% or 100%, which mean unused and exhausted.
fn format_percent(used: f64) -> String {
    let value = if used > 0.0 && used < 100.0 { used.clamp(0.1, 99.9) } else { used };
    format!("{}%", (value * 10.0).round() / 10.0)
}

fn format_reset(reset_time: Timestamp, now: Timestamp, zone: &TimeZone) -> String {
    let minutes = (reset_time.as_second() - now.as_second() + 59) / 60;
    let (days, hours) = (minutes / 1_440, minutes / 60 % 24);
    let delay = match minutes {
        ..1 => return "reset is due".into(),
        1..60 => format!("{minutes} min"),
        60..1_440 => format!("{hours} h {} min", minutes % 60),
        _ => format!("{days} d {hours} h"),
    };
    let pattern = if days < 6 { "%a %H:%M" } else { "%b %-d" };
    format!("resets in {delay} ({})", zone.to_datetime(reset_time).strftime(pattern))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn report_renders_meters_amounts_notes_and_errors() {
        let now: Timestamp = "2027-01-04T10:00:00Z".parse().unwrap();
        let meters = vec![
            Meter::from_counts("5 hours", Some(60.0), Some(1500.0))
                .with_reset_time("2027-01-04T12:14:00Z".parse().ok()),
            Meter::from_percent("week", Some(100.0)),
            Meter { name: "month".into(), unlimited: true, ..Meter::default() },
            Meter::from_percent("tool calls", None),
        ];
        let mut quota = Quota { plan: Some("pro".into()), meters, ..Quota::default() };
        quota.add_amount("balance", Some(3.0), "USD");
        quota.add_amount("credits", Some(110.0), "CNY");
        quota.notes.push("the limit is reached".into());
        let failure = ProviderReport::new("deepseek", Err(anyhow::anyhow!("HTTP 503")));
        let report = Report::new(vec![ProviderReport::new("zai", Ok(quota)), failure]);
        insta::assert_snapshot!(report.render(now, &TimeZone::UTC), @r"
        zai (pro)
          5 hours     ░░░░░░░░░░    4% used · 60 of 1500 · resets in 2 h 14 min (Mon 12:14)
          week        ██████████  100% used
          month       unlimited
          tool calls  unknown
          balance     $3.00
          credits     110.00 CNY
          the limit is reached

        deepseek
          quota unknown: HTTP 503
        ");
    }

    #[test]
    fn percent_never_rounds_to_0_or_100() {
        assert_eq!(
            [0.0, 0.001, 5.05, 99.99, 100.0, 120.0].map(format_percent),
            ["0%", "0.1%", "5.1%", "99.9%", "100%", "120%"]
        );
    }

    #[test]
    fn reset_shows_delay_and_local_time() {
        let now: Timestamp = "2027-01-04T10:00:00Z".parse().unwrap();
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        let value = ["2027-01-04T09:00:00Z", "2027-01-04T10:00:20Z", "2027-01-04T12:14:00Z", "2027-01-20T13:00:00Z"]
            .map(|reset_time| format_reset(reset_time.parse().unwrap(), now, &zone));
        let expected = [
            "reset is due",
            "resets in 1 min (Mon 12:00)",
            "resets in 2 h 14 min (Mon 14:14)",
            "resets in 16 d 3 h (Jan 20)",
        ];
        assert_eq!(value, expected);
    }
}
