//! A `tracing` subscriber that appends each of our events to `<agent dir>/logs/<target>.log`.

use std::fmt::Debug;
use std::io::{Result, Write};
use std::path::{Path, PathBuf};

use thresh_os::environment::{read_path_variable, read_variable};
use thresh_os::private;
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// A log of this size is rotated to `<name>.1`, replacing the previous one.
const MAX_LOG_BYTES: u64 = 1 << 20;
/// The adapter forwards the engine's stderr if one of these is set.
const DEBUG_VARIABLES: [&str; 2] = ["PI_DEBUG", "PI_TOOLKIT_DEBUG"];

/// Installs the global subscriber. Later calls have no effect.
pub fn install_logger(agent_directory: &Path) {
    static INSTALLED: std::sync::Once = std::sync::Once::new();
    INSTALLED.call_once(|| {
        let _ = tracing::subscriber::set_global_default(FileLogger { directory: agent_directory.join("logs") });
    });
}

struct FileLogger {
    directory: PathBuf,
}

impl FileLogger {
    fn resolve_log_path(&self, target: &str) -> PathBuf {
        let custom_path = (target == "claude-oauth").then(|| read_path_variable("PI_CLAUDE_OAUTH_LOG_FILE"));
        custom_path.flatten().unwrap_or_else(|| self.directory.join(format!("{target}.log")))
    }
}

impl Subscriber for FileLogger {
    /// Accepts the events of our crates that set `target:`. Those of dependencies may hold request content.
    fn enabled(&self, metadata: &Metadata) -> bool {
        let is_own_target = |module: &str| module.starts_with("thresh") && module != metadata.target();
        metadata.is_event() && metadata.module_path().is_some_and(is_own_target)
    }

    /// Ignores write errors, so that logging cannot fail the logged operation.
    fn event(&self, event: &Event) {
        let mut fields = Vec::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            fields.push(if field.name() == "message" { format!("{value:?}") } else { format!("{field}={value:?}") });
        });
        let message = thresh_secrets::redact(&fields.join(" ")).replace(char::is_control, " ");
        let target = event.metadata().target();
        let line = format!("{:.0} [{target}] {message}\n", jiff::Timestamp::now());
        if DEBUG_VARIABLES.iter().any(|name| read_variable(name).is_some()) {
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
        let _ = append_line(&self.resolve_log_path(target), &line);
    }

    // `enabled` rejects every span.
    fn new_span(&self, _: &Attributes) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

fn append_line(path: &Path, line: &str) -> Result<()> {
    if let Some(directory) = path.parent() {
        private::create_dir_all(directory)?;
    }
    if path.metadata().is_ok_and(|file| file.is_file() && file.len() >= MAX_LOG_BYTES) {
        std::fs::rename(path, path.with_added_extension("1"))?;
    }
    private::create_open_options().create(true).append(true).open(path)?.write_all(line.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_rotated_and_redacted_and_needs_a_target() {
        let directory = tempfile::tempdir().unwrap();
        tracing::subscriber::with_default(FileLogger { directory: directory.path().into() }, || {
            (0..250).for_each(|_| tracing::info!(target: "demo", "{}", "x".repeat(10_000)));
            tracing::info!(target: "demo", "two\nlines?access_token=swordfish");
            tracing::info!("no target");
        });
        let sizes: Vec<u64> =
            directory.path().read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).collect();
        assert!(sizes.len() == 2 && sizes.iter().all(|&size| size < MAX_LOG_BYTES + 11_000), "{sizes:?}");
        let log = std::fs::read_to_string(directory.path().join("demo.log")).unwrap();
        assert!(log.ends_with("Z [demo] two lines?access_token=[REDACTED]\n"));
    }
}
