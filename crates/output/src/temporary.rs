//! The output directories of sessions without a session file, which are removed when Pi exits.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use thresh_os::files::get_age;

/// A directory that no engine has renewed for this long belongs to a Pi that was killed together with its engine.
const MAX_IDLE_TIME: Duration = Duration::from_secs(2 * 24 * 3600);

/// Process-wide, because they are removed when the process exits, whichever feature saved into them.
static OWNED_DIRECTORIES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

pub(crate) fn get_parent_directory(agent_dir: &Path) -> PathBuf {
    agent_dir.join("thresh").join("temporary")
}

/// Returns the directory of the Pi identified by `process_id`, and registers it for removal at exit.
pub fn register_temporary_directory(agent_dir: &Path, process_id: &str) -> PathBuf {
    let name = format!("pi-{}", process_id.replace(|c: char| !c.is_ascii_alphanumeric(), "-"));
    let directory = get_parent_directory(agent_dir).join(name);
    OWNED_DIRECTORIES.lock().insert(directory.clone());
    directory
}

/// Leaves the directories for the next engine of the same Pi.
pub fn keep_temporary() {
    OWNED_DIRECTORIES.lock().clear();
}

pub fn remove_temporary() {
    for directory in OWNED_DIRECTORIES.lock().iter() {
        let _ = fs::remove_dir_all(directory);
    }
}

/// Removes abandoned directories, and renews the modification time of this process's so that no other removes them.
pub(crate) fn remove_abandoned(agent_dir: &Path) {
    for entry in fs::read_dir(get_parent_directory(agent_dir)).into_iter().flatten().flatten() {
        let path = entry.path();
        if OWNED_DIRECTORIES.lock().contains(&path) {
            let _ = File::open(path).and_then(|directory| directory.set_modified(SystemTime::now()));
        } else if entry.metadata().is_ok_and(|metadata| get_age(&metadata) > MAX_IDLE_TIME) {
            let _ = fs::remove_dir_all(path);
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_idle_directories_of_other_processes_are_removed() {
        let agent_dir = tempfile::tempdir().unwrap();
        let parent = get_parent_directory(agent_dir.path());
        let directories =
            [register_temporary_directory(agent_dir.path(), "1/2"), parent.join("pi-3"), parent.join("pi-4")];
        for (directory, idle_time) in directories.iter().zip([2 * MAX_IDLE_TIME, MAX_IDLE_TIME / 2, 2 * MAX_IDLE_TIME])
        {
            fs::create_dir_all(directory).unwrap();
            File::open(directory).unwrap().set_modified(SystemTime::now() - idle_time).unwrap();
        }
        remove_abandoned(agent_dir.path());
        assert!(get_age(&directories[0].metadata().unwrap()) < MAX_IDLE_TIME);
        assert_eq!(directories.map(|directory| directory.exists()), [true, true, false]);
    }
}
