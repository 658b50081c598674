//! `/usage` and `thresh usage`.

use std::time::Duration;

use anyhow::{Result, bail};
use thresh_host::credentials::MissingCredential;
use thresh_host::{Call, CommandSpec, Feature};
use thresh_text::format_suggestion;

use crate::providers::{PROVIDERS, Provider, list_provider_ids};
use crate::quota::Quota;
use crate::report::{ProviderReport, Report};
use crate::settings::QuotaSettings;

const TIMEOUT: Duration = Duration::from_secs(15);
const STATUS_KEY: &str = "thresh-usage";
const ALL_PROVIDERS: &str = "all";

pub fn describe_feature() -> Feature {
    let usage = CommandSpec { name: "usage", description: "Show the provider's quota; \"all\" asks every provider" };
    Feature { name: "quota", tools: vec![], commands: vec![usage] }
}

pub fn list_usage_completions() -> Vec<String> {
    [ALL_PROVIDERS].into_iter().chain(list_provider_ids()).map(String::from).collect()
}

/// Renders the quota of `provider`, or of the active provider if `provider` is empty.
pub fn run_usage_command(call: &Call, provider: &str) -> Result<String> {
    let provider = Some(provider).filter(|provider| !provider.is_empty());
    if let (None, Some(active)) = (provider, call.get_active_provider())
        && !is_supported(active)
    {
        return Ok(format!("No quota is available for {active}. `/usage all` shows your other providers."));
    }
    // Pi shows no progress during a command, and a request can take up to `TIMEOUT`.
    call.host.set_status(STATUS_KEY, Some("asking for quota…"));
    let report = fetch_report(call, provider);
    call.host.set_status(STATUS_KEY, None);
    Ok(report?.to_string())
}

fn is_supported(provider: &str) -> bool {
    list_provider_ids().any(|id| id == provider)
}

/// Queries `provider`, or for `all` every provider that has a credential, concurrently.
///
/// `provider` defaults to the active provider if that is supported, and otherwise to `all`.
pub fn fetch_report(call: &Call, provider: Option<&str>) -> Result<Report> {
    let settings: &QuotaSettings = &call.read_settings()?;
    let active = call.get_active_provider().filter(|active| is_supported(active));
    let requested = provider.or(active).unwrap_or(ALL_PROVIDERS).to_lowercase();
    let is_all = requested == ALL_PROVIDERS;
    let providers: Vec<&Provider> =
        PROVIDERS.iter().filter(|provider| is_all || provider.ids.contains(&&*requested)).collect();
    if providers.is_empty() {
        let hint = format_suggestion(&requested, list_provider_ids().chain([ALL_PROVIDERS]));
        let hint = if hint.is_empty() { "; \"all\" shows the providers that have one" } else { &hint };
        bail!("no quota is available for \"{requested}\"{hint}");
    }
    let results: Vec<Result<Quota>> = std::thread::scope(|scope| {
        let threads: Vec<_> = (providers.iter())
            .map(|provider| {
                scope.spawn(move || provider.fetch_quota(call, &call.create_http_client(TIMEOUT), settings))
            })
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|_| bail!("the request thread panicked")))
            .collect()
    });
    call.cancellation.check()?;
    let mut results: Vec<_> = providers.iter().zip(results).collect();
    let is_missing = |result: &Result<Quota>| result.as_ref().is_err_and(|error| error.is::<MissingCredential>());
    // One provider can have several accounts. Those that answered hide the others' errors.
    if !is_all && results.iter().any(|(_, result)| result.is_ok()) {
        results.retain(|(_, result)| result.is_ok());
    } else if is_all || !results.iter().all(|(_, result)| is_missing(result)) {
        results.retain(|(_, result)| !is_missing(result));
    } else {
        results.truncate(1);
    }
    Ok(Report::new(
        results.into_iter().map(|(provider, result)| ProviderReport::new(provider.ids[0], result)).collect(),
    ))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use thresh_host::Model;
    use thresh_host::testing::TestHost;

    use super::*;

    #[test]
    fn unsupported_providers_are_reported_without_a_request() {
        let mut host = TestHost::default();
        host.session.model = Some(Model { provider: "local".into(), ..Model::default() });
        let call = Arc::new(host).create_call();
        assert!(run_usage_command(&call, "").unwrap().starts_with("No quota is available for local."));
        assert!(run_usage_command(&call, "Opnrouter").unwrap_err().to_string().contains("did you mean openrouter"));
    }
}
