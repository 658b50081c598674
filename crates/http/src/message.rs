//! HTTP request and response types.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;
use serde_json::Value;
use ureq::http::{HeaderMap, StatusCode};
use url::Url;

use crate::json;

/// A shorter value is a placeholder, and redacting it would corrupt ordinary words.
const MIN_SECRET_BYTES: usize = 12;

#[derive(Clone)]
pub struct Request {
    pub(crate) url: Url,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: Option<String>,
    pub(crate) retry_delay_parser: fn(&Response) -> Option<Duration>,
    secrets: Vec<String>,
}

impl Request {
    pub fn get(url: Url) -> Self {
        Self {
            url,
            headers: Vec::new(),
            body: None,
            retry_delay_parser: Response::parse_retry_after,
            secrets: Vec::new(),
        }
    }

    pub fn post(url: Url, body: &Value) -> Self {
        Self { body: Some(body.to_string()), ..Self::get(url) }.header("content-type", "application/json")
    }

    pub fn query(mut self, pairs: &[(&str, &str)]) -> Self {
        self.url.query_pairs_mut().extend_pairs(pairs);
        self
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    /// Adds a header whose `value` is a credential. Services echo credentials in errors, so it is redacted from the
    /// response body.
    pub fn secret_header(mut self, name: &'static str, value: &str) -> Self {
        let parts = value.split([' ', ';', '=', '"']).filter(|part| part.len() >= MIN_SECRET_BYTES);
        self.secrets.extend(parts.map(str::to_owned));
        self.header(name, value)
    }

    pub fn bearer_auth(self, token: &str) -> Self {
        self.secret_header("authorization", &format!("Bearer {token}"))
    }

    /// Replaces the `Retry-After` parser, for a service that reports the retry delay in other headers.
    pub fn with_retry_delay_parser(self, retry_delay_parser: fn(&Response) -> Option<Duration>) -> Self {
        Self { retry_delay_parser, ..self }
    }

    pub(crate) fn redact_secrets(&self, body: Vec<u8>) -> Vec<u8> {
        if self.secrets.is_empty() {
            return body;
        }
        let text = String::from_utf8_lossy_owned(body);
        self.secrets.iter().fold(text, |text, secret| text.replace(secret, "[credential]")).into_bytes()
    }
}

pub struct Response {
    pub status: u16,
    pub(crate) headers: HeaderMap,
    /// The body after decompression.
    pub body: Vec<u8>,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        std::str::from_utf8(self.headers.get(name)?.as_bytes()).ok()
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn is_redirect(&self) -> bool {
        matches!(self.status, 301 | 302 | 303 | 307 | 308)
    }

    /// Formats the status and any retry delay, as in `HTTP 429 Too Many Requests (retry in 5 s)`.
    pub fn format_status(&self) -> String {
        let reason = StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        let line = format!("HTTP {} {}", self.status, reason.unwrap_or_default());
        let delay = self.parse_retry_after().map(|delay| format!(" (retry in {} s)", delay.as_secs()));
        line.trim_end().to_owned() + &delay.unwrap_or_default()
    }

    /// Fails on a non-2xx status, with the error message from the body.
    pub fn error_for_status(self) -> Result<Self> {
        if self.is_success() {
            return Ok(self);
        }
        match serde_json::from_slice(&self.body).ok().and_then(|body| json::extract_error_message(&body)) {
            Some(error_message) => bail!("{}: {error_message}", self.format_status()),
            None => bail!("{}", self.format_status()),
        }
    }

    /// Parses the body of a 2xx response as JSON.
    pub fn into_json(self) -> Result<Value> {
        serde_json::from_slice(&self.error_for_status()?.body).map_err(|_| anyhow!(json::UNKNOWN_FORMAT))
    }

    /// Parses the body of a 2xx response as one JSON value or as server-sent events.
    pub fn into_json_messages(self) -> Result<Vec<Value>> {
        let body = self.error_for_status()?.body;
        Ok(serde_json::from_slice(&body)
            .map_or_else(|_| json::parse_sse_events(&String::from_utf8_lossy(&body)), |message| vec![message]))
    }

    /// Parses the `Retry-After` header, which contains seconds or an HTTP date.
    pub fn parse_retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?.trim();
        if let Ok(seconds) = value.parse() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        Some(Timestamp::now().duration_until(date).try_into().unwrap_or_default())
    }
}
