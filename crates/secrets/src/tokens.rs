//! Finds tokens that identify themselves by a prefix.

use crate::Span;
use crate::line::{Line, count_leading, is_word_byte};
use crate::values::{is_generated, is_placeholder};

/// Comma-separated prefixes, the minimum length of the body, and the punctuation that it may contain.
const FORMATS: [(&str, usize, &str); 10] = [
    ("ghp_,gho_,ghu_,ghs_,ghr_,npm_,hf_,gsk_,r8_,dop_v1_,doo_v1_,shpat_,shpss_,shpca_,lin_api_,ntn_,sbp_,dapi", 30, ""),
    ("sk_live_,sk_test_,rk_live_,rk_test_,whsec_,AGE-SECRET-KEY-1", 16, ""),
    ("github_pat_,glpat-,glrt-,gldt-,glptt-,glsa_,dckr_pat_,GOCSPX-,tskey-,pplx-,xai-,tvly-,nvapi-,PMAK-", 20, "_-"),
    ("sk-,AIza,pypi-AgE,ATATT3,sntrys_,sntryu_,sb_secret_,pul-,figd_", 30, "_-="),
    ("xoxb-,xoxp-,xoxa-,xoxr-,xoxs-,xoxe-,xapp-", 16, "-"),
    ("AKIA,ASIA", 16, ""),
    ("SG.,ya29.,hvs.,hvb.,dp.pt.,dp.st.,eyJ", 24, "_-."),
    ("hooks.slack.com/services/,discord.com/api/webhooks/,discordapp.com/api/webhooks/", 20, "_-/"),
    ("$2a$,$2b$,$2y$,$5$,$6$,$y$,$apr1$,$argon2id$", 28, "./$=,+"),
    ("Bearer ", 16, "_-.~+/="),
];
const MAX_TOKEN_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy)]
pub(crate) struct TokenFormat {
    pub prefix: &'static str,
    min_body_bytes: usize,
    punctuation: &'static str,
}

pub(crate) fn list_formats() -> impl Iterator<Item = TokenFormat> {
    FORMATS.into_iter().flat_map(|(prefixes, min_body_bytes, punctuation)| {
        prefixes.split(',').map(move |prefix| TokenFormat { prefix, min_body_bytes, punctuation })
    })
}

impl TokenFormat {
    /// Returns the token of this format that starts at `start`.
    pub(crate) fn find_token(&self, line: &Line, start: usize) -> Option<Span> {
        let is_inside_word = line.get_bytes_before(start, 1).iter().any(|byte| is_word_byte(*byte) || *byte == b'-')
            && !matches!(line.get_bytes_before(start, 3), [b'%', _, _] | [_, b':', b'-']);
        let rest = line
            .get_bytes_after(start, MAX_TOKEN_BYTES)
            .strip_prefix(self.prefix.as_bytes())
            .filter(|_| !is_inside_word)?;
        let is_body_byte = |byte: u8| byte.is_ascii_alphanumeric() || self.punctuation.as_bytes().contains(&byte);
        let body = &rest[..count_leading(rest, is_body_byte)];
        let body = body.strip_suffix(b".").unwrap_or(body);
        let has_both_cases = body.iter().any(u8::is_ascii_uppercase) && body.iter().any(u8::is_ascii_lowercase);
        let is_valid = body.len() >= self.min_body_bytes
            && match self.prefix {
                // Without a signature, this is only Base64 of a JSON object.
                "eyJ" => body.split(|byte| *byte == b'.').count() >= 3,
                "AKIA" | "ASIA" => body.len() == 16 && !has_both_cases && !body.ends_with(b"EXAMPLE"),
                _ => (is_generated(body) || has_both_cases && self.punctuation.is_empty()) && !is_placeholder(body),
            };
        let body_start = start + self.prefix.len();
        is_valid.then_some(if self.prefix.ends_with([' ', '/']) { body_start } else { start }..body_start + body.len())
    }
}
