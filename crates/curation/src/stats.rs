//! Totals of the usage log, as a text report and as JSON.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use thresh_text::format::{format_count, format_table, format_usd, pluralize};

use crate::usage_log::{JsonLinesFile, Outcome, UsageRecord, open_usage_log};

#[derive(Debug, Serialize)]
pub struct Stats {
    #[serde(rename = "session")]
    pub session: Option<ScopeTotals>,
    #[serde(rename = "lifetime")]
    pub lifetime: ScopeTotals,
    /// Lines that are incomplete, from another program or of another format version.
    #[serde(rename = "unreadLines")]
    pub unreadable_line_count: u64,
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct ScopeTotals {
    #[serde(flatten)]
    pub all: Totals,
    #[serde(rename = "tools")]
    pub tools: BTreeMap<String, Totals>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize)]
pub struct Totals {
    #[serde(rename = "calls")]
    pub call_count: u64,
    #[serde(rename = "cutCalls")]
    pub excerpt_count: u64,
    #[serde(rename = "expansions")]
    pub expansion_count: u64,
    #[serde(rename = "stockTokens")]
    pub baseline_tokens: i64,
    /// Tokens of results and expansions.
    #[serde(rename = "injectedTokens")]
    pub injected_tokens: i64,
    #[serde(rename = "savedTokens")]
    pub saved_tokens: i64,
    #[serde(rename = "curatorCalls")]
    pub curator_call_count: u64,
    #[serde(rename = "curatorInputTokens")]
    pub curator_input_tokens: i64,
    #[serde(rename = "curatorOutputTokens")]
    pub curator_output_tokens: i64,
    #[serde(rename = "curatorCachedTokens")]
    pub curator_cached_tokens: i64,
    #[serde(rename = "curatorCost")]
    pub curator_cost: f64,
    /// The ratio of main-model to curator model token price at which the savings of one request cover the curator model's cost.
    #[serde(rename = "breakEvenRatio")]
    pub break_even_ratio: Option<f64>,
}

impl Totals {
    pub fn add_record(&mut self, record: &UsageRecord) {
        self.call_count += u64::from(record.outcome != Outcome::Expansion);
        self.excerpt_count += u64::from(record.outcome == Outcome::Excerpt);
        self.expansion_count += u64::from(record.outcome == Outcome::Expansion);
        self.baseline_tokens += i64::from(record.baseline_tokens);
        self.injected_tokens += i64::from(record.sent_tokens);
        self.saved_tokens = self.baseline_tokens - self.injected_tokens;
        if let Some(usage) = &record.curator {
            self.curator_call_count += 1;
            self.curator_input_tokens += i64::from(usage.input_tokens);
            self.curator_output_tokens += i64::from(usage.output_tokens);
            self.curator_cached_tokens += i64::from(usage.cached_tokens);
            self.curator_cost += usage.cost_usd;
        }
        self.break_even_ratio = (self.curator_call_count > 0 && self.saved_tokens > 0)
            .then(|| self.curator_tokens() as f64 / self.saved_tokens as f64);
    }

    pub fn curator_tokens(&self) -> i64 {
        self.curator_input_tokens + self.curator_output_tokens + self.curator_cached_tokens
    }

    pub fn saved_percent(&self) -> i64 {
        compute_percent(self.saved_tokens, self.baseline_tokens)
    }
}

fn compute_percent(part: i64, total: i64) -> i64 {
    (100.0 * part as f64 / total.max(1) as f64).round() as i64
}

impl ScopeTotals {
    fn add_record(&mut self, record: &UsageRecord) {
        self.all.add_record(record);
        match self.tools.get_mut(record.tool.as_ref()) {
            Some(totals) => totals.add_record(record),
            None => self.tools.entry(record.tool.to_string()).or_default().add_record(record),
        }
    }
}

impl Stats {
    /// Reads the lifetime totals, and those of `session_id` if it is given.
    pub fn read(agent_dir: &Path, session_id: Option<&str>) -> Result<Self> {
        Self::from_log(&open_usage_log(agent_dir), session_id)
    }

    fn from_log(usage_log: &JsonLinesFile, session_id: Option<&str>) -> Result<Self> {
        let mut stats = Self {
            session: session_id.map(|_| ScopeTotals::default()),
            lifetime: ScopeTotals::default(),
            unreadable_line_count: 0,
        };
        let add_line = |line: &[u8]| match UsageRecord::parse(line) {
            Some(record) => {
                stats.lifetime.add_record(&record);
                if let Some(session) = stats.session.as_mut().filter(|_| session_id == Some(&record.session_id)) {
                    session.add_record(&record);
                }
            }
            None => stats.unreadable_line_count += 1,
        };
        usage_log.for_each_line(add_line).with_context(|| format!("cannot read {}", usage_log.path().display()))?;
        Ok(stats)
    }
}

type Row = (&'static str, fn(&Totals) -> String);

const ROWS: [Row; 7] = [
    ("Calls", |totals| totals.call_count.to_string()),
    ("  cut", |totals| totals.excerpt_count.to_string()),
    ("  expanded (share of cuts)", |totals| {
        format!(
            "{} ({}%)",
            totals.expansion_count,
            compute_percent(totals.expansion_count as i64, totals.excerpt_count as i64)
        )
    }),
    ("Tokens in stock Pi", |totals| format_count(totals.baseline_tokens)),
    ("  sent to the model", |totals| format_count(totals.injected_tokens)),
    ("  saved", |totals| format!("{} ({}%)", format_count(totals.saved_tokens), totals.saved_percent())),
    ("Curator model calls", |totals| totals.curator_call_count.to_string()),
];

const CURATOR_ROWS: [Row; 5] = [
    ("  input tokens", |totals| format_count(totals.curator_input_tokens)),
    ("  output tokens", |totals| format_count(totals.curator_output_tokens)),
    ("  cached tokens", |totals| format_count(totals.curator_cached_tokens)),
    ("  cost", |totals| format_usd(totals.curator_cost)),
    ("  break-even price ratio", |totals| {
        totals.break_even_ratio.map_or("-".to_owned(), |ratio| format!("{ratio:.2}x"))
    }),
];

impl ScopeTotals {
    fn format_rows(&self, title: &str) -> Vec<Vec<String>> {
        let list_columns = || std::iter::once(&self.all).chain(self.tools.values());
        let header_row =
            [title, "all"].into_iter().chain(self.tools.keys().map(String::as_str)).map(str::to_owned).collect();
        let format_row = |(name, format_cell): &Row| {
            std::iter::once(name.to_string()).chain(list_columns().map(format_cell)).collect()
        };
        let has_value = |(_, format_cell): &&Row| {
            list_columns().any(|totals| format_cell(totals) != format_cell(&Totals::default()))
        };
        let rows = ROWS.iter().chain(&CURATOR_ROWS).filter(has_value).map(format_row);
        match self.tools.is_empty() {
            true => vec![vec![format!("{title}: no calls")]],
            false => std::iter::once(header_row).chain(rows).collect(),
        }
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let lifetime_table = format_table(&self.lifetime.format_rows("LIFETIME"));
        if let Some(session) = &self.session {
            writeln!(formatter, "{}\n", format_table(&session.format_rows("THIS SESSION")))?;
        }
        match self.session.as_ref().is_some_and(|session| *session == self.lifetime && !session.tools.is_empty()) {
            true => writeln!(formatter, "LIFETIME: the same, because no other session is recorded\n")?,
            false => writeln!(formatter, "{lifetime_table}\n")?,
        }
        write!(formatter, "Savings are relative to stock Pi, net of expansions, and count each result once.")?;
        if self.lifetime.all.curator_call_count > 0 {
            write!(
                formatter,
                "\nThe curator model breaks even in one request if the main model's price is that multiple of its own."
            )?;
        }
        if self.unreadable_line_count > 0 {
            write!(
                formatter,
                "\n{} of the usage log skipped: incomplete, or from another program.",
                pluralize(self.unreadable_line_count, "line")
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_has_session_and_lifetime_totals_net_of_expansions() {
        let log_file = tempfile::NamedTempFile::new().unwrap();
        let curator = r#""curator":{"model":"a/b","input":900,"output":20,"cached":80,"cost":0.25}"#;
        let lines = [
            format!(r#""session":"s","tool":"read","outcome":"cut","stock":5000,"sent":300,{curator}"#),
            r#""session":"s","tool":"read","outcome":"expanded","stock":0,"sent":700"#.to_owned(),
            r#""session":"t","tool":"bash","outcome":"whole","stock":3000,"sent":3000"#.to_owned(),
            r#""unknown":true"#.to_owned(),
        ];
        std::fs::write(&log_file, lines.map(|line| format!("{{\"thresh\":1,\"at\":0,{line}}}\n")).concat()).unwrap();
        let stats = Stats::from_log(&JsonLinesFile::new(log_file.path().to_owned()), Some("s")).unwrap();
        insta::assert_snapshot!("report", stats);
    }
}
