//! Diagnostics of the phase configuration for `thresh doctor`.

use thresh_host::Call;
use thresh_text::format::pluralize;

use crate::agent_config::PhaseConfigResolver;
use crate::phases::{Phases, get_acp_target};
use crate::policy::build_policy;

/// Returns summary lines and problem messages with hints. Starts no ACP agent.
pub fn diagnose_phases(call: &Call) -> (Vec<String>, Vec<String>) {
    let phases = Phases::load(&call.session.agent_dir);
    let mut problems = phases.list_problems(&call.session.cwd);
    // The doctor reports invalid settings separately.
    problems
        .extend(build_policy(&call.read_settings().unwrap_or_default(), &phases).err().map(|error| error.to_string()));
    let resolver = PhaseConfigResolver::new(call, None, "", &[]);
    let with_models = phases.all().iter().filter(|phase| phase.model.is_some() && get_acp_target(phase).is_none());
    problems
        .extend(with_models.filter_map(|phase| resolver.resolve_phase(phase).err()).map(|error| format!("{error:#}")));
    let custom_count = phases.all().iter().filter(|phase| phase.path.is_some()).count();
    let acp_count = phases.all().iter().filter_map(get_acp_target).count();
    let all = pluralize(phases.all().len() as u64, "phase");
    let counts = [(custom_count, "from your files"), (acp_count, "on ACP agents")];
    let subsets = counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, label)| format!("{count} {label}"));
    ([all].into_iter().chain(subsets).collect(), problems)
}
