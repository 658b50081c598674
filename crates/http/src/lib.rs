//! A blocking HTTP client with timeouts, size limits, proxy selection and an address filter.
//!
//! A [`Client`] sends each [`Request`] under one timeout and one cancellation token. It follows no redirects, and with
//! an [`AddressFilter`] it rejects non-public addresses.

mod address_filter;
mod client;
pub mod json;
mod message;
mod proxy;
mod tls;

pub use address_filter::AddressFilter;
pub use client::{Client, MAX_BODY_BYTES};
pub use message::{Request, Response};
pub use url::Url;

/// Appends `path` to `base`. The error omits `base`, which may contain a password.
pub fn build_endpoint_url(base: &str, path: &str) -> anyhow::Result<Url> {
    Url::parse(&format!("{}{path}", base.trim().trim_end_matches('/')))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| anyhow::anyhow!("its base URL is not an http:// or https:// URL"))
}
