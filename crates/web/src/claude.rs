//! Runs one prompt on the user's `claude` executable, with a single web tool. Thresh never reads its credentials.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use thresh_host::{Prices, Usage};
use thresh_http::json::{MAX_ERROR_MESSAGE_CHARS, get_items, get_string, parse_number};
use thresh_os::CancellationToken;
use thresh_os::environment::read_variable;
use thresh_os::{ExitReason, ProcessOutput, RunLimits};
use thresh_text::truncate_to_line;

use crate::settings::ClaudeBridgeSettings;
use crate::usage::{add_costs, parse_anthropic_usage};

const MAX_OUTPUT_BYTES: usize = 8 << 20;
const KEY_VARIABLES: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
const CLOUD_PROVIDER_VARIABLES: [&str; 3] =
    ["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"];

pub(crate) struct ClaudeCli<'a> {
    pub settings: &'a ClaudeBridgeSettings,
    pub cancellation: &'a CancellationToken,
}

pub(crate) struct ClaudeResponse {
    pub answer: String,
    /// The result of each successful tool call. Never empty.
    pub tool_results: Vec<Value>,
}

impl ClaudeCli<'_> {
    /// Runs `prompt` with only `tool` allowed. Untrusted text in `prompt` must be escaped with [`quote_for_prompt`].
    pub(crate) fn run_prompt(
        &self,
        tool: &str,
        prompt: &str,
        timeout: Duration,
        usage: &mut Usage,
    ) -> Result<ClaudeResponse> {
        #[rustfmt::skip]
        let arguments = [
            "-p", "--output-format", "stream-json", "--verbose", "--model", &self.settings.model,
            "--tools", tool, "--allowedTools", tool, "--permission-mode", "dontAsk",
            "--strict-mcp-config", "--setting-sources", "", "--no-session-persistence", "--max-turns", "3",
        ];
        let output = self.run_process(&arguments, prompt, timeout)?;
        let events: Vec<Value> =
            output.stdout.to_string_lossy().lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        // A `result` event is accepted regardless of the exit status.
        let Some(result_event) = events.iter().rfind(|event| event["type"] == "result") else {
            ensure!(
                output.exit_reason != ExitReason::TimedOut,
                "claude took longer than the limit of {} s",
                timeout.as_secs()
            );
            bail!(
                "claude ended without a result: {}",
                truncate_to_line(&output.stderr.to_string_lossy(), MAX_ERROR_MESSAGE_CHARS)
            );
        };
        let cost_usd = parse_number(&result_event["total_cost_usd"]).unwrap_or_default();
        *usage += add_costs(parse_anthropic_usage(&result_event["usage"]), Prices::default(), cost_usd);
        let answer = get_string(&result_event["result"]);
        if result_event["subtype"] != "success" || result_event["is_error"] == true {
            let reason = if answer.is_empty() { get_string(&result_event["subtype"]) } else { answer };
            bail!("claude reported an error: {}", truncate_to_line(reason, MAX_ERROR_MESSAGE_CHARS));
        }
        let is_failure =
            |event: &Value| get_items(&event["message"]["content"]).iter().any(|part| part["is_error"] == true);
        let results = events.iter().filter(|event| !is_failure(event)).map(|event| &event["tool_use_result"]);
        let tool_results: Vec<Value> = results.filter(|result| result.is_object()).cloned().collect();
        ensure!(!tool_results.is_empty(), "claude answered without using {tool}");
        Ok(ClaudeResponse { answer: answer.to_owned(), tool_results })
    }

    fn run_process(&self, arguments: &[&str], input: &str, timeout: Duration) -> Result<ProcessOutput> {
        // An empty working directory keeps project instructions and files out of the prompt.
        let directory = tempfile::tempdir().context("cannot create a temporary directory for claude")?;
        let mut command = thresh_os::create_command(find_executable(self.settings)?);
        command.args(arguments).current_dir(directory.path());
        remove_billing_variables(&mut command);
        let output = thresh_os::run_command(
            command,
            input.as_bytes(),
            RunLimits { timeout, max_output_bytes: MAX_OUTPUT_BYTES },
            self.cancellation,
        )?;
        self.cancellation.check()?;
        Ok(output)
    }
}

/// Removes the variables that take precedence over the user's subscription in `claude`.
fn remove_billing_variables(command: &mut Command) {
    // The base URL, headers and model names that accompany a key belong to its gateway, which must not receive the
    // subscription's token.
    let has_key = KEY_VARIABLES.iter().any(|name| read_variable(name).is_some());
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if (has_key && name.starts_with("ANTHROPIC_")) || CLOUD_PROVIDER_VARIABLES.contains(&name.as_str()) {
            command.env_remove(name);
        }
    }
}

/// Resolves `settings.command` to a path. Does not check that the user is logged in.
pub(crate) fn find_executable(settings: &ClaudeBridgeSettings) -> Result<PathBuf> {
    let path = which::which(thresh_os::environment::expand_home(Path::new(&settings.command))).ok();
    path.with_context(|| {
        format!("cannot find {}: install it, or set thresh.web.claudeBridge.command", settings.command)
    })
}

/// Encodes `text` as a JSON string and escapes `@`, because `@path` in a prompt attaches that file.
pub(crate) fn quote_for_prompt(text: &str) -> String {
    Value::from(text).to_string().replace('@', "\\u0040")
}
