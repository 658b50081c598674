//! `thresh doctor`. Only Pi knows its extensions and credentials, so this spawns Pi and runs `/thresh` in it.

use std::io::{BufRead, BufReader, Write};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use thresh_host::doctor::COMMAND;
use thresh_os::CancellationToken;
use thresh_os::{Child, Pipes};
use thresh_pi::user_settings::{FILE_NAME, load_file};

use super::report::{JSON_ARGUMENT, Report, UNKNOWN};
use super::settings::find_problems_in_file;
use super::settings_files::describe_load_error;

const PI_TIMEOUT: Duration = Duration::from_secs(30);

/// Returns the rendered report, and true if it has no problems.
pub(crate) fn run_doctor() -> Result<(String, bool)> {
    let report = match request_report() {
        Ok(message) => match serde_json::from_str(&message) {
            Ok(report) => report,
            // The adapter's error message, for example if the engine is missing.
            Err(_) => return Ok((message, false)),
        },
        Err(cause) => {
            let agent_dir = thresh_pi::find_agent_directory()?;
            let mut report = Report::new(&agent_dir, vec![]);
            report.add_fact("Pi", UNKNOWN.to_owned());
            let mut has_load_error = false;
            for path in [agent_dir.join(FILE_NAME), std::env::current_dir()?.join(".pi").join(FILE_NAME)] {
                match load_file(&path) {
                    Ok(settings) => report.problems.extend(settings.iter().flat_map(find_problems_in_file)),
                    Err(error) => {
                        has_load_error = true;
                        report.problems.push(describe_load_error(&path, &error));
                    }
                }
            }
            // The `packages` setting of an ignored file may be what installs Thresh.
            let prefix = if has_load_error { "Possibly as a result: " } else { "" };
            report.problems.push(format!("{prefix}{cause:#}"));
            report
        }
    };
    Ok((report.to_string(), report.problems.is_empty()))
}

/// Returns the problems in the user's settings, for subcommands in which a misspelled key changes the provider.
pub(crate) fn check_user_settings() -> Vec<String> {
    let settings =
        thresh_pi::find_agent_directory().and_then(|directory| thresh_pi::user_settings::read_file(&directory));
    settings.as_ref().map(find_problems_in_file).unwrap_or_default()
}

/// Returns the notification with which Pi responds to `/thresh --json`.
fn request_report() -> Result<String> {
    let mut command = thresh_os::create_command("pi");
    command.args(["--mode", "rpc", "--no-session"]).env("PI_OFFLINE", "1");
    let (_child, Pipes { mut stdin, stdout, stderr }) =
        Child::spawn(command, Some(PI_TIMEOUT), &CancellationToken::new())
            .ok()
            .context("Pi was not found on PATH. Install it: npm install -g @earendil-works/pi-coding-agent")?;
    std::thread::spawn(move || thresh_os::capture_stream(stderr, 0));
    // Checked first: without Thresh, Pi would send `/thresh` to the model as a prompt.
    let _ = writeln!(stdin, "{}", json!({ "type": "get_commands" }));
    let mut last_notification = None;
    for line in BufReader::new(stdout).lines() {
        let event: Value = serde_json::from_str(&line?).unwrap_or_default();
        match (event["command"].as_str(), event["method"].as_str()) {
            (Some("get_commands"), _) => {
                let mut commands = event["data"]["commands"].as_array().into_iter().flatten();
                if !commands.any(|command| command["name"] == COMMAND && command["source"] == "extension") {
                    bail!(
                        "Pi does not load Thresh. Install it there: pi install <Thresh's git URL, directory or tarball>"
                    );
                }
                writeln!(stdin, "{}", json!({ "type": "prompt", "message": format!("/{COMMAND} {JSON_ARGUMENT}") }))?;
            }
            (Some("prompt"), _) => return last_notification.context("Pi gave no report. Run /thresh in Pi to see why"),
            (_, Some("notify")) if event["notifyType"] != "warning" => {
                last_notification = event["message"].as_str().map(str::to_owned);
            }
            _ => {}
        }
    }
    bail!("Pi did not start. Run `pi` to see why")
}
