//! A provider-independent model of a quota.

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::Value;
use thresh_http::json::parse_number;
use thresh_text::truncate_to_line;

const MAX_LABEL_CHARS: usize = 40;
/// The maximum accepted percentage. Usage can exceed 100, but a higher value indicates a misinterpreted field.
const MAX_PERCENT: f64 = 100_000.0;

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Quota {
    #[serde(rename = "plan")]
    pub plan: Option<String>,
    #[serde(rename = "meters")]
    pub meters: Vec<Meter>,
    #[serde(rename = "amounts")]
    pub amounts: Vec<Amount>,
    #[serde(rename = "notes")]
    pub notes: Vec<String>,
}

/// The usage of one limit that resets periodically.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Meter {
    #[serde(rename = "name")]
    pub name: String,
    /// `None` if the response omits it or there is no limit.
    #[serde(rename = "usedPercent")]
    pub used_percent: Option<f64>,
    #[serde(rename = "unlimited")]
    pub unlimited: bool,
    #[serde(rename = "detail")]
    pub detail: Option<String>,
    #[serde(rename = "resetsAt", serialize_with = "serialize_timestamp")]
    pub resets_at: Option<Timestamp>,
}

/// A monetary amount.
#[derive(Debug, PartialEq, Serialize)]
pub struct Amount {
    #[serde(rename = "name")]
    pub name: &'static str,
    #[serde(rename = "amount")]
    pub amount: f64,
    #[serde(rename = "currency")]
    pub currency: String,
}

impl Quota {
    /// Returns true if no field of the response was recognized.
    pub(crate) fn is_unknown(&self) -> bool {
        let has_measurement = self.meters.iter().any(|meter| meter.used_percent.is_some() || meter.unlimited);
        !has_measurement && self.amounts.is_empty() && self.notes.is_empty()
    }

    /// Appends `amount` unless it is `None`.
    pub(crate) fn add_amount(&mut self, name: &'static str, amount: Option<f64>, currency: &str) {
        let currency = truncate_to_line(currency, MAX_LABEL_CHARS);
        self.amounts.extend(amount.map(|amount| Amount { name, amount, currency }));
    }
}

impl Meter {
    pub(crate) fn from_percent(name: impl Into<String>, used_percent: Option<f64>) -> Self {
        let used_percent = used_percent.filter(|percent| (0.0..MAX_PERCENT).contains(percent));
        Self { name: name.into(), used_percent: used_percent.map(|p| (p * 1e4).round() / 1e4), ..Self::default() }
    }

    /// Creates a meter at `used` / `limit`, with both counts in `detail`.
    pub(crate) fn from_counts(name: impl Into<String>, used: Option<f64>, limit: Option<f64>) -> Self {
        let counts = used.zip(limit).filter(|(used, limit)| *used >= 0.0 && *limit > 0.0);
        let format_number = |count: f64| {
            if count < 1e5 { format!("{count:.0}") } else { thresh_text::format::format_count(count as i64) }
        };
        Self {
            detail: counts.map(|(used, limit)| format!("{} of {}", format_number(used), format_number(limit))),
            ..Self::from_percent(name, counts.map(|(used, limit)| 100.0 * used / limit))
        }
    }

    pub(crate) fn with_reset_time(self, resets_at: Option<Timestamp>) -> Self {
        Self { resets_at, ..self }
    }
}

fn serialize_timestamp<S: Serializer>(time: &Option<Timestamp>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(|time| format!("{time:.0}")).serialize(serializer)
}

/// Returns a provider-supplied string as one line of at most `MAX_LABEL_CHARS`, or `None` if it is empty.
pub(crate) fn parse_label(value: &Value) -> Option<String> {
    value.as_str().map(|text| truncate_to_line(text, MAX_LABEL_CHARS)).filter(|text| !text.is_empty())
}

pub(crate) fn parse_epoch_ms(value: &Value) -> Option<Timestamp> {
    from_epoch_seconds(parse_number(value)? / 1e3)
}

pub(crate) fn from_epoch_seconds(seconds: f64) -> Option<Timestamp> {
    Timestamp::from_second(seconds as i64).ok().filter(|_| seconds > 0.0)
}

/// Names a window by its length in `seconds`, because the order of windows in a response is not stable.
pub(crate) fn format_window_name(seconds: Option<f64>) -> String {
    let Some(minutes) = seconds.map(|seconds| (seconds / 60.0).round() as u64).filter(|minutes| *minutes > 0) else {
        return "current window".into();
    };
    let units = [("month", 43_200), ("week", 10_080), ("day", 1_440), ("hour", 60)];
    let (unit, unit_minutes) =
        units.into_iter().find(|(_, unit_minutes)| minutes % unit_minutes == 0).unwrap_or(("minute", 1));
    if minutes == unit_minutes { unit.into() } else { format!("{} {unit}s", minutes / unit_minutes) }
}
