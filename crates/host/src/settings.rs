//! Typed sections of the `thresh` key in Pi's settings.

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The object at `thresh.<KEY>` in Pi's settings.
pub trait Settings: DeserializeOwned + Serialize + Default {
    const KEY: &'static str;
}

/// Deserializes `thresh[S::KEY]`. The error for an invalid value names its key path.
pub fn read_settings<S: Settings>(thresh: &Value) -> Result<S> {
    match &thresh[S::KEY] {
        Value::Null => Ok(S::default()),
        section => serde_path_to_error::deserialize(section).map_err(|error| {
            let path = format!("thresh.{}.{}", S::KEY, error.path());
            anyhow!(
                "{} in Pi's settings: {}",
                path.trim_end_matches('.'),
                describe_expected_type(&error.inner().to_string())
            )
        }),
    }
}

/// Replaces the Rust type name in a serde error `message` with a description of the JSON value.
fn describe_expected_type(message: &str) -> String {
    let Some((found, expected)) = message.rsplit_once(", expected ") else { return message.to_owned() };
    let expected = match expected {
        "u32" | "u64" | "usize" => "a whole number",
        "a sequence" => "a list",
        _ if expected.starts_with("a nonzero ") => "a whole number above 0",
        _ if expected.starts_with("struct ") => "an object",
        _ => expected,
    };
    let found = found.strip_prefix("invalid type: ").or(found.strip_prefix("invalid value: ")).unwrap_or(found);
    format!("found {}, expected {expected}", found.trim_start_matches("unknown variant "))
}
