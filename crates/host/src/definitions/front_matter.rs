//! The YAML front matter of a definition, with the line number of each key.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::Spanned;
use thresh_text::format_suggestion;

/// Reading a key consumes it. Keys are case-insensitive, `-` equals `_`, and a null value counts as absent.
#[derive(Debug, Default)]
pub struct FrontMatter {
    entries: BTreeMap<String, (u64, Value)>,
    known_keys: Vec<&'static str>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct ParseError {
    pub line: u64,
    pub message: String,
}

impl FrontMatter {
    /// Splits `text` into its front matter, which may be empty, and its body.
    pub fn split(text: &str) -> Result<(Self, String), ParseError> {
        let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')).collect();
        let join_body = |start: usize| lines[start..].join("\n").trim().to_owned();
        let Some((open, close)) = Self::find_delimiters(&lines) else {
            return detect_misplaced_keys(&lines).map_or_else(|| Ok((Self::default(), join_body(0))), Err);
        };
        let close = close.ok_or_else(|| ParseError {
            line: open as u64 + 1,
            message: "the front matter that starts here has no closing `---`".into(),
        })?;
        // Padded, so that the parser's line numbers are the file's.
        let yaml = "\n".repeat(open + 1) + &lines[open + 1..close].join("\n");
        Ok((Self::parse(&yaml, open as u64 + 1)?, join_body(close + 1)))
    }

    /// Returns the indices of the opening and closing `---` in `lines`.
    pub fn find_delimiters(lines: &[impl AsRef<str>]) -> Option<(usize, Option<usize>)> {
        let trim_line = |index: usize| lines[index].as_ref().trim_start_matches('\u{feff}').trim_end();
        let open = (0..lines.len())
            .find(|index| !trim_line(*index).is_empty())
            .filter(|index| trim_line(*index).trim() == "---")?;
        Some((open, (open + 1..lines.len()).find(|index| trim_line(*index) == "---")))
    }

    fn parse(yaml: &str, first_line: u64) -> Result<Self, ParseError> {
        // Pi reads YAML 1.2, in which `no` is text.
        let options = serde_saphyr::options! { strict_booleans: true };
        let parsed: Option<BTreeMap<String, Spanned<Value>>> = serde_saphyr::from_str_with_options(yaml, options)
            .map_err(|error| {
                let cause = error.without_snippet().to_string();
                let hint =
                    if cause.contains("mapping values") { "; put a value that holds a colon in quotes" } else { "" };
                ParseError {
                    line: error.location().map_or(first_line, |location| location.line()),
                    message: format!("invalid YAML: {cause}{hint}"),
                }
            })?;
        let mut entries = BTreeMap::new();
        for (key, Spanned { value, referenced, .. }) in parsed.unwrap_or_default() {
            let line = referenced.line();
            if entries.insert(key.to_lowercase().replace('-', "_"), (line, value)).is_some() {
                return Err(ParseError { line, message: format!("`{key}` is given twice") });
            }
        }
        Ok(Self { entries, known_keys: Vec::new() })
    }

    /// Deserializes the value of `key`.
    pub fn get<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>, ParseError> {
        self.read(key, |value| serde_json::from_value(value).map_err(|error| error.to_string()))
    }

    pub fn read_string(&mut self, key: &'static str) -> Result<Option<String>, ParseError> {
        Ok(self.read(key, convert_scalar)?.filter(|text| !text.is_empty()))
    }

    /// Parses the value of `key` as a lowercase enum variant, case-insensitively.
    pub fn read_enum<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>, ParseError> {
        self.read(key, |value| {
            let format_error = |error: serde_json::Error| error.to_string().replace("unknown variant", "unknown value");
            serde_json::from_value(convert_scalar(value)?.to_lowercase().into()).map_err(format_error)
        })
    }

    /// Reads `key` as a YAML list or as a comma- or space-separated string.
    pub fn read_list(&mut self, key: &'static str) -> Result<Option<Vec<String>>, ParseError> {
        self.read(key, |value| {
            let text = match value {
                Value::Array(items) => items.into_iter().map(convert_scalar).collect::<Result<Vec<_>, _>>()?.join(","),
                Value::Object(_) => return Err("expected names with commas between them, or a list".into()),
                other => convert_scalar(other)?,
            };
            Ok(text.replace(',', " ").split_whitespace().map(str::to_owned).collect())
        })
    }

    /// Converts the value of `key` with `convert`, and adds the line number to its error.
    pub fn read<T>(
        &mut self,
        key: &'static str,
        convert: impl FnOnce(Value) -> Result<T, String>,
    ) -> Result<Option<T>, ParseError> {
        self.known_keys.push(key);
        let Some((line, value)) = self.entries.remove(key).filter(|(_, value)| !value.is_null()) else {
            return Ok(None);
        };
        convert(value).map(Some).map_err(|cause| ParseError { line, message: format!("`{key}`: {cause}") })
    }

    pub(super) fn into_unused_key_warnings(self) -> Vec<ParseError> {
        let warning = |(key, (line, _)): (String, _)| ParseError {
            line,
            message: format!("the key `{key}` is not used{}", format_suggestion(&key, self.known_keys.iter().copied())),
        };
        self.entries.into_iter().map(warning).collect()
    }
}

/// Detects keys below a title or without `---`. They would be read as prompt text, losing the `tools` restriction.
fn detect_misplaced_keys(lines: &[&str]) -> Option<ParseError> {
    const MAX_SCANNED_LINES: usize = 8;
    // The other keys are matched case-sensitively, because prose may start a line with `Name:`.
    let is_key = |line: &&str| {
        line.trim_start().to_lowercase().starts_with("tools:")
            || ["name:", "description:", "model:"].iter().any(|key| line.starts_with(key))
    };
    let index = lines.iter().take(MAX_SCANNED_LINES).position(is_key)?;
    Some(ParseError { line: index as u64 + 1, message: "keys belong between two `---` lines at the very top".into() })
}

fn convert_scalar(value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        _ => Err("expected text".into()),
    }
}
