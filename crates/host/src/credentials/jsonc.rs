//! Reads credential files.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use thresh_os::files::read_optional;

/// Parses a JSON file that may contain comments, as Pi allows. Returns null if `path` does not exist.
///
/// The error never quotes the file, which contains secrets.
pub fn read_jsonc_file(path: &Path) -> Result<Value> {
    let Some(text) = read_optional(path).with_context(|| format!("cannot read {}", path.display()))? else {
        return Ok(Value::Null);
    };
    jsonc_parser::parse_to_serde_value(text.trim_start_matches('\u{feff}'), &Default::default())
        .map_err(|error| anyhow!("{} is not valid JSON (line {})", path.display(), error.line_display()))
}
