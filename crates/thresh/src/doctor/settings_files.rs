//! Whether Pi loaded the user's and the project's settings files.

use std::path::Path;

use serde_json::Value;
use thresh_host::Session;
use thresh_host::doctor::Setup;
use thresh_pi::user_settings::{FILE_NAME, load_file};

/// Returns the status of each settings file that exists, and the problems found.
pub(super) fn check_loaded_files(session: &Session, setup: &Setup) -> (Vec<String>, Vec<String>) {
    let (mut statuses, mut problems) = (Vec::new(), Vec::new());
    let user_path = session.agent_dir.join(FILE_NAME);
    for (path, is_trusted) in [(&user_path, true), (&setup.project_settings_path, setup.is_project_trusted)] {
        let name = path.display();
        let (status, problem) = match load_file(path) {
            Ok(None) => continue,
            Err(error) => (" (ignored)", Some(describe_load_error(path, &error))),
            Ok(Some(_)) if !is_trusted => (" (ignored: the project is not trusted)", None),
            Ok(Some(file)) if !file["thresh"].is_object() && !file["thresh"].is_null() => {
                ("", Some(format!("thresh in {name} has to be an object.")))
            }
            Ok(Some(file)) if has_missing_key(&file["thresh"], &session.settings) => {
                (" (not loaded)", Some(format!("{name} has thresh settings that Pi has not loaded. Run /reload.")))
            }
            Ok(Some(_)) => ("", None),
        };
        statuses.push(format!("{name}{status}"));
        problems.extend(problem);
    }
    if statuses.is_empty() {
        statuses.push("none".to_owned());
    }
    (statuses, problems)
}

pub(super) fn describe_load_error(path: &Path, error: &anyhow::Error) -> String {
    format!("{} {error:#}. Pi ignores every setting in it. Fix the file, then run /reload.", path.display())
}

/// Whether `file` has a key at any depth that `loaded` lacks. Values are not compared, as a project overrides them.
fn has_missing_key(file: &Value, loaded: &Value) -> bool {
    let (Some(file), Some(loaded)) = (file.as_object(), loaded.as_object()) else { return false };
    file.iter().any(|(key, value)| loaded.get(key).is_none_or(|loaded| has_missing_key(value, loaded)))
}
