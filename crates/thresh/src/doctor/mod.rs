//! Setup diagnostics: `/thresh`, `thresh doctor` and the warnings at session start.
//!
//! This module depends on every feature, and no feature depends on it.

mod command_line;
mod conflicts;
mod report;
mod settings;
mod settings_files;

use anyhow::bail;
pub(crate) use command_line::{check_user_settings, run_doctor};
use thresh_host::doctor::{COMMAND, StartupNotices};
use thresh_output::retention;
use thresh_pi::Router;

const PURGE: &str = "purge";

pub(crate) fn register(router: &mut Router) {
    let sweeper = thresh_host::OutputSweeper::default();
    router.observe_calls(move |call| sweeper.start(call));
    router.add_command(COMMAND, |call, argument| match argument.to_lowercase().as_str() {
        PURGE => retention::purge(&call.session.agent_dir).map(Some),
        report::JSON_ARGUMENT => Ok(Some(serde_json::to_string(&report::create_report(call)?)?)),
        "" | "doctor" => Ok(Some(report::create_report(call)?.to_string())),
        _ => bail!("unknown argument \"{argument}\"; expected none or \"{PURGE}\""),
    });
    router.add_completions(COMMAND, |_| vec![PURGE.to_owned()]);
    router.add_method(|call, _: StartupNotices| {
        let setup = call.host.describe_setup(call)?;
        let conflict_notices = conflicts::list_notices(&setup);
        let problems: Vec<_> = settings::find_misplaced_keys(&setup.setting_keys)
            .chain(settings::find_problems(&call.session.settings))
            .collect();
        Ok(conflict_notices.iter().chain(&problems).map(|notice| format!("Thresh: {notice}")).collect())
    });
}
