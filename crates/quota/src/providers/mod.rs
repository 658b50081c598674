//! The credential source, endpoint and response parser of each provider.

mod balances;
mod codex;
mod kimi;
mod minimax;
mod xiaomi;
mod zai;

use anyhow::{Result, bail, ensure};
use serde_json::Value;
use thresh_host::Call;
use thresh_host::credentials::ServiceSettings;
use thresh_host::credentials::{CredentialSource, ZAI_REGIONS};
use thresh_http::{Client, Request, build_endpoint_url, json};

use crate::Quota;
use crate::settings::QuotaSettings;

pub(crate) struct Provider {
    /// Pi's provider ids that this account serves. The first one names its report.
    pub ids: &'static [&'static str],
    get_settings: fn(&QuotaSettings) -> &ServiceSettings,
    access: Access,
}

enum Access {
    /// Bearer authentication: the environment variables for the token, the default origin and the fetch function.
    Bearer(&'static [&'static str], &'static str, fn(&Account) -> Result<Quota>),
    /// Provider-specific authentication. The third argument is the `baseUrl` setting.
    Custom(fn(&Call, &Client, Option<&str>) -> Result<Quota>),
}

pub(crate) static PROVIDERS: [Provider; 13] = {
    use Access::{Bearer, Custom};
    const fn define_provider(
        ids: &'static [&'static str],
        get_settings: fn(&QuotaSettings) -> &ServiceSettings,
        access: Access,
    ) -> Provider {
        Provider { ids, get_settings, access }
    }
    const XIAOMI: &[&str] = &["xiaomi", "xiaomi-token-plan-cn", "xiaomi-token-plan-ams", "xiaomi-token-plan-sgp"];
    [
        define_provider(
            &["kimi-coding"],
            |s| &s.kimi,
            Bearer(&["KIMI_API_KEY"], "https://api.kimi.com", kimi::fetch_quota),
        ),
        define_provider(
            &["minimax"],
            |s| &s.minimax,
            Bearer(&["MINIMAX_API_KEY"], "https://api.minimax.io", minimax::fetch_quota),
        ),
        define_provider(
            &["minimax-cn"],
            |s| &s.minimax,
            Bearer(&["MINIMAX_CN_API_KEY"], "https://api.minimaxi.com", minimax::fetch_quota),
        ),
        define_provider(XIAOMI, |s| &s.xiaomi, Custom(xiaomi::fetch_console_quota)),
        define_provider(
            &["xiaomi-token-plan-cn", "xiaomi"],
            |s| &s.xiaomi,
            Bearer(&["XIAOMI_TOKEN_PLAN_CN_API_KEY"], "https://token-plan-cn.xiaomimimo.com", xiaomi::fetch_plan_quota),
        ),
        define_provider(
            &["xiaomi-token-plan-ams", "xiaomi"],
            |s| &s.xiaomi,
            Bearer(
                &["XIAOMI_TOKEN_PLAN_AMS_API_KEY"],
                "https://token-plan-ams.xiaomimimo.com",
                xiaomi::fetch_plan_quota,
            ),
        ),
        define_provider(
            &["xiaomi-token-plan-sgp", "xiaomi"],
            |s| &s.xiaomi,
            Bearer(
                &["XIAOMI_TOKEN_PLAN_SGP_API_KEY"],
                "https://token-plan-sgp.xiaomimimo.com",
                xiaomi::fetch_plan_quota,
            ),
        ),
        define_provider(
            &["crofai"],
            |s| &s.crofai,
            Bearer(&["CROFAI_API_KEY"], "https://crof.ai", balances::fetch_crofai_quota),
        ),
        define_provider(
            &["openrouter"],
            |s| &s.openrouter,
            Bearer(&["OPENROUTER_API_KEY"], "https://openrouter.ai", balances::fetch_openrouter_quota),
        ),
        define_provider(&["zai"], |s| &s.zai, Bearer(ZAI_REGIONS[0].0.variables, ZAI_REGIONS[0].1, zai::fetch_quota)),
        define_provider(
            &["zai-coding-cn"],
            |s| &s.zai,
            Bearer(ZAI_REGIONS[1].0.variables, ZAI_REGIONS[1].1, zai::fetch_quota),
        ),
        define_provider(
            &["deepseek"],
            |s| &s.deepseek,
            Bearer(&["DEEPSEEK_API_KEY"], "https://api.deepseek.com", balances::fetch_deepseek_quota),
        ),
        define_provider(&["openai-codex", "codex"], |s| &s.codex, Custom(codex::fetch_quota)),
    ]
};

pub(crate) fn list_provider_ids() -> impl Iterator<Item = &'static str> {
    let mut seen = std::collections::HashSet::new();
    PROVIDERS.iter().flat_map(|provider| provider.ids).copied().filter(move |id| seen.insert(*id))
}

impl Provider {
    pub(crate) fn fetch_quota(&self, call: &Call, client: &Client, settings: &QuotaSettings) -> Result<Quota> {
        let setting = (self.get_settings)(settings).base_url.as_deref();
        let quota = match self.access {
            Access::Custom(fetch_quota) => fetch_quota(call, client, setting)?,
            Access::Bearer(variables, default_url, fetch_quota) => {
                let source = CredentialSource::from_provider(self.ids[0], variables);
                let credential = source.find_credential(call)?;
                let base = setting.map(str::to_owned).or(credential.parse_origin()).unwrap_or(default_url.into());
                fetch_quota(&Account { client, base, token: credential.token, source })?
            }
        };
        ensure!(!quota.is_unknown(), json::UNKNOWN_FORMAT);
        Ok(quota)
    }
}

/// An authenticated client for a provider that uses a bearer token.
struct Account<'a> {
    client: &'a Client,
    base: String,
    token: String,
    source: CredentialSource,
}

impl Account<'_> {
    fn fetch_json(&self, path: &str) -> Result<Value> {
        let response =
            self.client.send(&Request::get(build_endpoint_url(&self.base, path)?).bearer_auth(&self.token))?;
        let is_unauthorized = matches!(response.status, 401 | 403);
        response.into_json().or_else(|error| if is_unauthorized { self.reject_credential(error) } else { Err(error) })
    }

    fn reject_credential<T>(&self, reason: impl std::fmt::Display) -> Result<T> {
        bail!("the credential was refused ({reason}). To replace it, {}", self.source.format_setup_hint())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::{ProviderReport, Report};

    /// Generates responses with the providers' field names and values of arbitrary type.
    fn generate_response() -> impl Strategy<Value = Value> {
        let edge_cases =
            [json!(null), json!(0), json!(-1), json!(3), json!("40"), json!(1e308), json!("x\u{1b}[2J"), json!([])];
        let leaf = proptest::sample::select(edge_cases.to_vec());
        let fields = "limit used remaining used_ratio resetTime duration percentage usage currentValue number unit type \
            nextResetTime used_percent limit_window_seconds reset_at reset_after_seconds model_name start_time end_time \
            current_interval_total_count current_interval_usage_count current_weekly_remaining_percent weekly_boost_permille";
        let names: Vec<&str> = fields.split(' ').collect();
        proptest::collection::vec(leaf, names.len()).prop_map(move |values| {
            let row: Value = names.iter().copied().zip(values).collect();
            json!({
                "usage": row, "limits": [{ "window": row, "detail": row }], "usages": { "limit_5h": row },
                "model_remains": [row], "data": { "limits": [row] }, "rate_limit": { "primary_window": row },
            })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn edge_case_values_never_produce_an_invalid_report(response in generate_response()) {
            for parse_quota in [kimi::parse_quota, minimax::parse_quota, zai::parse_quota, codex::parse_quota] {
                let text = Report::new(vec![ProviderReport::new("p", Ok(parse_quota(&response)))]).to_string();
                prop_assert!(!["NaN", "inf", "\u{1b}", " -"].iter().any(|edge_case| text.contains(edge_case)), "{text}");
            }
        }
    }
}
