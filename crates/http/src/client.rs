//! A blocking HTTP client with a shared timeout, cancellation and retries.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use thresh_os::CancellationToken;
use ureq::config::Config;
use ureq::http::{Method, Uri};
use ureq::unversioned::resolver::{DefaultResolver, ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Timeout};
use url::{Origin, Url};

use crate::{AddressFilter, Request, Response, proxy, tls};

/// Applies to the decompressed body.
pub const MAX_BODY_BYTES: u64 = 32 << 20;
const READ_CHUNK_BYTES: u64 = 1 << 16;
const MAX_RETRIES: usize = 2;
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
/// Behind a proxy, local DNS lookups often hang, and must not consume the request timeout.
const PROXIED_DNS_TIMEOUT: Duration = Duration::from_secs(3);
const USER_AGENT: &str = concat!("thresh/", env!("CARGO_PKG_VERSION"));

/// Sends related requests, which share one timeout, one cancellation token and a connection pool.
#[derive(Clone)]
pub struct Client {
    cancellation: CancellationToken,
    timeout: Duration,
    /// Set on first use, so that resolving a credential (a token refresh, a password manager) does not count toward
    /// `timeout`.
    start_time: Arc<OnceLock<Instant>>,
    proxy_setting: Option<String>,
    address_filter: Option<AddressFilter>,
    agents: Arc<Mutex<HashMap<Origin, Agent>>>,
}

impl Client {
    /// `proxy_setting` is the proxy to use if the environment names none.
    pub fn new(cancellation: CancellationToken, timeout: Duration, proxy_setting: Option<String>) -> Self {
        let timeout = timeout.min(MAX_TIMEOUT);
        Self {
            cancellation,
            timeout,
            start_time: Arc::default(),
            proxy_setting,
            address_filter: None,
            agents: Arc::default(),
        }
    }

    pub fn with_address_filter(self, address_filter: Option<AddressFilter>) -> Self {
        Self { address_filter, agents: Arc::default(), ..self }
    }

    pub fn remaining_time(&self) -> Duration {
        self.timeout.saturating_sub(self.start_time.get_or_init(Instant::now).elapsed())
    }

    /// Returns the response for any HTTP status. Retries 429, 503 and 529 if the server's retry delay fits in the
    /// remaining time.
    pub fn send(&self, request: &Request) -> Result<Response> {
        let mut retries = 0..MAX_RETRIES;
        loop {
            let (client, attempt) = (self.clone(), request.clone());
            let response = self.cancellation.run_cancellable(move || client.send_once(&attempt))??;
            let delay = (request.retry_delay_parser)(&response).filter(|_| matches!(response.status, 429 | 503 | 529));
            match delay {
                Some(delay) if delay < self.remaining_time() && retries.next().is_some() => {
                    self.cancellation.sleep(delay)?;
                }
                _ => return Ok(response),
            }
        }
    }

    /// Applies the address filter to `url` without requesting it, for a URL that another program will fetch.
    pub fn check_url(&self, url: &Url) -> Result<()> {
        let (client, url) = (self.clone(), url.clone());
        self.cancellation.run_cancellable(move || client.get_agent(&url).map(drop))?
    }

    fn send_once(&self, request: &Request) -> Result<Response> {
        let Request { url, headers, body, .. } = request;
        if let Some((name, _)) = headers.iter().find(|(_, value)| value.bytes().any(|b| !matches!(b, b' '..=b'~'))) {
            bail!("the credential for the {name} header has a line break or a character outside ASCII; copy it again");
        }
        let agent = self.get_agent(url)?;
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let head = ureq::http::Request::builder().method(method).uri(url.as_str());
        let head = headers.iter().fold(head, |head, (name, value)| head.header(*name, value));
        let response = match body {
            Some(body) => self.run_request(&agent, head.body(body.as_str())),
            None => self.run_request(&agent, head.body(())),
        };
        let (head, body) = response.map_err(|error| self.describe_error(url, error))?.into_parts();
        let format_size_error = || format!("the response is larger than the limit of {} MB", MAX_BODY_BYTES >> 20);
        ensure!(body.content_length().is_none_or(|length| length <= MAX_BODY_BYTES), format_size_error());
        let (mut reader, mut body) = (body.into_reader(), Vec::new());
        while reader
            .by_ref()
            .take(READ_CHUNK_BYTES)
            .read_to_end(&mut body)
            .map_err(|e| self.describe_error(url, e.into()))?
            > 0
        {
            self.cancellation.check()?;
            ensure!(body.len() as u64 <= MAX_BODY_BYTES, format_size_error());
        }
        Ok(Response { status: head.status.as_u16(), headers: head.headers, body: request.redact_secrets(body) })
    }

    fn run_request(
        &self,
        agent: &Agent,
        request: ureq::http::Result<ureq::http::Request<impl ureq::AsSendBody>>,
    ) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        agent.run(agent.configure_request(request?).timeout_global(Some(self.remaining_time())).build())
    }

    fn get_agent(&self, url: &Url) -> Result<Agent> {
        let mut agents = self.agents.lock();
        if let Some(agent) = agents.get(&url.origin()) {
            return Ok(agent.clone());
        }
        let proxy = proxy::select_proxy(url, self.proxy_setting.as_deref())?;
        let mut config = Config::builder().http_status_as_error(false).max_redirects(0).user_agent(USER_AGENT);
        if url.scheme() == "https" || proxy.as_ref().is_some_and(|proxy| proxy.uri().scheme_str() == Some("https")) {
            config = config.tls_config(tls::TLS_CONFIG.clone());
        }
        let config = config.proxy(proxy).build();
        let agent = match self.resolve_allowed_addresses(url, &config)? {
            Some(resolver) => Agent::with_parts(config, DefaultConnector::new(), resolver),
            None => config.new_agent(),
        };
        agents.insert(url.origin(), agent.clone());
        Ok(agent)
    }

    /// Resolves and checks the host of `url`. Returns `None` without an address filter, or if only the proxy can
    /// resolve the host.
    fn resolve_allowed_addresses(&self, url: &Url, config: &Config) -> Result<Option<PinnedResolver>> {
        let Some(address_filter) = &self.address_filter else { return Ok(None) };
        let host = url.host_str().unwrap_or_default();
        let uri: Uri = url.origin().ascii_serialization().parse().context("the URL's host is not valid")?;
        let after = self.remaining_time().min(config.proxy().map_or(Duration::MAX, |_| PROXIED_DNS_TIMEOUT));
        let timeout = NextTimeout { after: after.into(), reason: Timeout::Resolve, per_read: None, per_write: None };
        if let Some(address) = crate::address_filter::get_literal_address(url) {
            address_filter.check_address(host, address)?;
        }
        match DefaultResolver::default().resolve(&uri, config, timeout) {
            Ok(addresses) => {
                addresses.iter().try_for_each(|address| address_filter.check_address(host, address.ip()))?;
                Ok(Some(PinnedResolver(addresses)))
            }
            // If the proxy needs a locally resolved address, ureq would repeat the lookup without the filter.
            Err(_) if config.proxy().is_some_and(|proxy| !proxy.resolve_target()) => {
                address_filter.check_hostname(host).map(|()| None)
            }
            Err(_) => bail!("cannot find the host {host}"),
        }
    }

    fn describe_error(&self, url: &Url, error: ureq::Error) -> anyhow::Error {
        let is_proxied = matches!(proxy::select_proxy(url, self.proxy_setting.as_deref()), Ok(Some(_)));
        let host = format!("{}{}", url.host_str().unwrap_or_default(), if is_proxied { " by proxy" } else { "" });
        match error {
            ureq::Error::Timeout(_) => anyhow!("{host} took longer than the limit of {} s", self.timeout.as_secs()),
            ureq::Error::Io(error) => anyhow!("the connection to {host} failed: {error}"),
            error => anyhow!("the request to {host} failed: {error}"),
        }
    }
}

/// Returns the addresses that passed the filter, which prevents DNS rebinding between the check and the connection.
#[derive(Debug)]
struct PinnedResolver(ResolvedSocketAddrs);

impl Resolver for PinnedResolver {
    fn resolve(&self, uri: &Uri, config: &Config, timeout: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        match config.proxy() {
            Some(proxy) if proxy.uri() == uri => DefaultResolver::default().resolve(uri, config, timeout),
            _ => Ok(self.0.clone()),
        }
    }
}
