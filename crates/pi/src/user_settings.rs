//! The user's `settings.json`, without project overrides.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use thresh_host::Settings;
use thresh_os::files;

pub const FILE_NAME: &str = "settings.json";

/// Reads the user's settings. A missing or blank file gives an empty object.
pub fn read_file(agent_dir: &Path) -> Result<Value> {
    let path = agent_dir.join(FILE_NAME);
    let text =
        files::read_optional(&path).with_context(|| format!("cannot read {}", path.display()))?.unwrap_or_default();
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Ok(json!({})),
        json => serde_json::from_str(json).with_context(|| format!("{} is not valid JSON", path.display())),
    }
}

/// Reads the settings file at `path` as Pi does, and fails where Pi would ignore it. Returns `None` if it is missing.
///
/// Pi decodes lossily, accepts an empty file, strips one BOM and calls `JSON.parse`.
pub fn load_file(path: &Path) -> Result<Option<Value>> {
    let bytes = match std::fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        bytes => bytes.context("cannot be read")?,
    };
    if bytes.is_empty() {
        return Ok(Some(json!({})));
    }
    let text = String::from_utf8_lossy(&bytes);
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    match serde_json::from_str::<Value>(text) {
        Ok(settings) if settings.is_object() => Ok(Some(settings)),
        Ok(_) => bail!("is not a JSON object"),
        // Valid JSON that `Value` cannot hold, such as a lone surrogate or 1e999.
        Err(_) if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => Ok(Some(json!({}))),
        Err(error) => {
            let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            let is_comment = line.as_bytes().get(error.column().saturating_sub(1)) == Some(&b'/');
            bail!("is not valid JSON: {error}{}", if is_comment { " (comments are not allowed)" } else { "" })
        }
    }
}

/// Reads `thresh.<S::KEY>` from the user's settings.
pub fn read_section<S: Settings>(agent_dir: &Path) -> Result<S> {
    thresh_host::read_settings(&read_file(agent_dir)?["thresh"])
}

/// Sets `value` at the key path `keys`, and preserves all other keys.
pub fn write_value(agent_dir: &Path, keys: &[&str], value: Value) -> Result<()> {
    let path = agent_dir.join(FILE_NAME);
    let _lock = Lock::acquire(agent_dir).with_context(|| format!("cannot change {}", path.display()))?;
    let mut settings = read_file(agent_dir)?;
    let mut target = &mut settings;
    for key in keys {
        if !target.is_object() && !target.is_null() {
            bail!("{} has {target} where an object with \"{key}\" belongs", path.display());
        }
        target = &mut target[key];
    }
    *target = value;
    files::replace_atomically(&path, &serde_json::to_string_pretty(&settings)?)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Pi's lock on the settings file: the directory `settings.json.lock`.
struct Lock(PathBuf);

impl Lock {
    fn acquire(agent_dir: &Path) -> Result<Self> {
        const MAX_ATTEMPTS: u32 = 50;
        /// Pi treats an older lock as left by a crashed process.
        const STALE_AGE: Duration = Duration::from_secs(10);
        let path = agent_dir.join(format!("{FILE_NAME}.lock"));
        std::fs::create_dir_all(agent_dir)?;
        if path.metadata().is_ok_and(|lock| files::get_age(&lock) > STALE_AGE) {
            let _ = std::fs::remove_dir(&path);
        }
        for _ in 0..MAX_ATTEMPTS {
            match std::fs::create_dir(&path) {
                Ok(()) => return Ok(Self(path)),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => std::thread::sleep(Duration::from_millis(20)),
                Err(error) => return Err(error.into()),
            }
        }
        bail!("another Pi holds {}", path.display())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir(&self.0);
    }
}
