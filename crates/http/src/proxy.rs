//! Proxy selection. ureq's own ignores the URL scheme, and subdomains and CIDR ranges in `NO_PROXY`.

use anyhow::{Result, anyhow};
use ipnet::IpNet;
use thresh_os::environment::read_variable;
use ureq::Proxy;
use url::Url;

use crate::address_filter::get_literal_address;

/// Returns the proxy for `url`. Environment variables take precedence over `setting`, Pi's `httpProxy`.
pub(crate) fn select_proxy(url: &Url, setting: Option<&str>) -> Result<Option<Proxy>> {
    let read_any_case = |name: &&str| read_variable(name).or_else(|| read_variable(&name.to_uppercase()));
    if read_any_case(&"no_proxy")
        .is_some_and(|list| list.split([',', ' ']).any(|entry| matches_no_proxy_entry(entry, url)))
    {
        return Ok(None);
    }
    // As in Pi, `HTTP_PROXY` also applies to https if `HTTPS_PROXY` is unset.
    let names = &["https_proxy", "http_proxy", "all_proxy"][usize::from(url.scheme() == "http")..];
    let setting = setting.map(str::trim).filter(|proxy| !proxy.is_empty()).map(str::to_owned);
    // The error omits the proxy URL, which may contain a password.
    let create_error =
        |_| anyhow!("the proxy in HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or Pi's httpProxy is not a valid URL");
    names.iter().find_map(read_any_case).or(setting).map(|proxy| Proxy::new(&proxy).map_err(create_error)).transpose()
}

/// Returns true if `entry`, one item of `NO_PROXY`, matches `url`.
fn matches_no_proxy_entry(entry: &str, url: &Url) -> bool {
    if let (Ok(range), Some(address)) = (entry.parse::<IpNet>(), get_literal_address(url)) {
        return range.contains(&address);
    }
    let port = format!(":{}", url.port_or_known_default().unwrap_or_default());
    let normalize_host = |host: &str| host.trim_matches(['*', '.', '[', ']']).to_lowercase();
    let (name, host) = (
        normalize_host(entry.strip_suffix(&port).unwrap_or(entry)),
        normalize_host(url.host_str().unwrap_or_default()),
    );
    entry == "*" || host == name || host.ends_with(&format!(".{name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_covers_subdomains_ports_and_ranges() {
        for (entry, url, expected) in [
            ("Example.com", "https://docs.example.com", true),
            (".example.com", "https://example.com", true),
            ("*.example.com", "https://a.example.com", true),
            ("example.com", "https://notexample.com", false),
            ("example.com:443", "https://example.com", true),
            ("example.com:8443", "https://example.com", false),
            ("10.0.0.0/8", "http://10.1.2.3", true),
            ("::1", "http://[::1]:81", true),
            ("*", "http://example.com", true),
            ("", "http://example.com", false),
        ] {
            assert_eq!(matches_no_proxy_entry(entry, &Url::parse(url).unwrap()), expected, "{entry} and {url}");
        }
    }
}
