//! The session entries of a child, stored in Pi's session format after redaction.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use thresh_host::context::{ANCHOR_ENTRY, FOLD_ENTRY};
use thresh_host::expand;
use thresh_os::private;
use thresh_output::{Request, is_exempt_source};
use thresh_secrets::KnownValues;

use crate::details::{BlockKind, TranscriptBlock};

const OMISSION_MARKER: &str = "(not kept: it may contain secrets; repeat the call if you need it)";
/// Identifiers and encoded data, which redaction would invalidate.
const OPAQUE_KEYS: [&str; 9] = [
    "id",
    "parentId",
    "targetId",
    "toolCallId",
    "type",
    "role",
    "thinkingSignature",
    "thoughtSignature",
    "textSignature",
];
const MAX_VIEW_BYTES: u64 = 1 << 20;

pub(crate) struct HistoryWriter {
    file: File,
    cwd: PathBuf,
    known_values: KnownValues,
    /// The calls that read a secret file, or expand a folded result, which may be one.
    secret_call_ids: HashSet<String>,
    folded_call_ids: HashSet<String>,
}

impl HistoryWriter {
    /// Opens `path` for appending, and removes a last line that a crash left incomplete.
    pub(crate) fn open(path: &Path, cwd: PathBuf) -> Result<Self> {
        let content = std::fs::read(path).unwrap_or_default();
        let mut file = private::create_open_options().create(true).write(true).truncate(false).open(path)?;
        file.set_len(content.iter().rposition(|&byte| byte == b'\n').map_or(0, |index| index as u64 + 1))?;
        file.seek(SeekFrom::End(0))?;
        let (secret_call_ids, folded_call_ids) = Default::default();
        Ok(Self { file, cwd, known_values: KnownValues::default(), secret_call_ids, folded_call_ids })
    }

    /// Appends the parent's `entries` up to its last assistant message, which contains the unanswered `subagent` call.
    pub(crate) fn append_conversation(&mut self, mut entries: Vec<Value>) -> Result<()> {
        let call_index = entries.iter().rposition(|entry| entry["message"]["role"] == "assistant");
        entries.truncate(call_index.unwrap_or(entries.len()));
        // The state of other extensions, such as a workflow, belongs to the parent. Later entries refer to these ids.
        for entry in entries.iter_mut().filter(|entry| entry["type"] == "custom") {
            if entry["customType"] != ANCHOR_ENTRY && entry["customType"] != FOLD_ENTRY {
                (entry["customType"], entry["data"]) = (json!("thresh-omitted"), Value::Null);
            }
        }
        self.append_entries(entries)
    }

    pub(crate) fn append_entries(&mut self, entries: Vec<Value>) -> Result<()> {
        let mut lines = String::new();
        for mut entry in entries {
            if let Some(message) = entry.get_mut("message") {
                self.withhold_secret_files(message);
            }
            self.redact_value(&mut entry);
            lines += &format!("{entry}\n");
        }
        Ok(self.file.write_all(lines.as_bytes())?)
    }

    fn withhold_secret_files(&mut self, message: &mut Value) {
        let is_secret_source = |arguments: &Value| {
            let (path, command) = (arguments["path"].as_str(), arguments["command"].as_str());
            is_exempt_source(&Request { path, command, ..Request::default() }, &self.cwd)
        };
        // The user's own `!` command.
        if message["role"] == "bashExecution" && is_secret_source(message) {
            self.known_values.collect(message["output"].as_str().unwrap_or_default(), true);
            message["output"] = json!(OMISSION_MARKER);
        }
        let call_id = message["toolCallId"].as_str().unwrap_or_default().to_owned();
        let is_secret_result = self.secret_call_ids.remove(&call_id);
        for block in message.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(text) = block["text"].as_str() {
                self.known_values.collect(text, is_secret_result);
            } else if block["type"] == "toolCall" {
                let id = block["id"].as_str().unwrap_or_default().to_owned();
                let expanded_id = block["arguments"]["id"].as_str().filter(|_| block["name"] == expand::TOOL);
                if expanded_id.is_some_and(|id| id.contains(expand::FOLDED_ID_PREFIX)) {
                    self.folded_call_ids.insert(id);
                } else if is_secret_source(&block["arguments"]) {
                    self.secret_call_ids.insert(id);
                    for key in ["content", "edits", "oldText", "newText"] {
                        if let Some(argument) = block["arguments"].get_mut(key) {
                            self.known_values.collect(argument.as_str().unwrap_or_default(), true);
                            *argument = json!(OMISSION_MARKER);
                        }
                    }
                }
            }
        }
        if is_secret_result || self.folded_call_ids.remove(&call_id) {
            (message["content"], message["details"]) =
                (json!([{ "type": "text", "text": OMISSION_MARKER }]), json!({}));
            message.as_object_mut().map(|fields| fields.remove("structuredContent"));
        }
    }

    fn redact_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.known_values.redact(text).into_owned(),
            Value::Array(items) => {
                // A provider rejects a signed thinking block whose text has changed.
                items
                    .retain(|item| item["thinking"].as_str().is_none_or(|text| self.known_values.redact(text) == text));
                items.iter_mut().filter(|item| item["type"] != "image").for_each(|item| self.redact_value(item));
            }
            Value::Object(fields) => {
                for (key, field) in fields.iter_mut().filter(|(key, _)| !OPAQUE_KEYS.contains(&key.as_str())) {
                    self.redact_value(field);
                    if field.as_str().is_some_and(|text| is_secret_field(key, text)) {
                        *field = json!("[REDACTED]");
                    }
                }
            }
            _ => {}
        }
    }
}

/// Returns true if only its `key` identifies `text` as a secret, as in the arguments `{"password": "..."}`.
fn is_secret_field(key: &str, text: &str) -> bool {
    let has_secret = |key: &str| thresh_secrets::contains_secret(&json!({ key: text }).to_string());
    has_secret(key) && !has_secret("text")
}

/// Returns the messages in the last [`MAX_VIEW_BYTES`] of the history at `path`.
pub(crate) fn read_transcript_blocks(path: &Path) -> Vec<TranscriptBlock> {
    let mut content = Vec::new();
    let _ = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_VIEW_BYTES)))?;
        file.read_to_end(&mut content)
    });
    let entries = content.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    entries.flat_map(|entry| convert_message(&entry["message"])).collect()
}

fn convert_message(message: &Value) -> Vec<TranscriptBlock> {
    let kind = match message["role"].as_str() {
        Some("user") => BlockKind::User,
        Some("assistant") => BlockKind::Assistant,
        Some("toolResult") => BlockKind::Output,
        _ => return Vec::new(),
    };
    let convert_block = |block: &Value| match (block["text"].as_str(), block["name"].as_str()) {
        (Some(text), _) => Some(TranscriptBlock { kind, text: text.into() }),
        (_, Some(name)) => {
            Some(TranscriptBlock { kind: BlockKind::Call, text: crate::run::summarize_call(name, &block["arguments"]) })
        }
        _ => None,
    };
    let plain_text = message["content"].as_str().map(|text| TranscriptBlock { kind, text: text.into() });
    plain_text
        .into_iter()
        .chain(message["content"].as_array().into_iter().flatten().filter_map(convert_block))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn appending_drops_a_torn_line_and_redacts_arguments_by_their_key() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("session.jsonl");
        std::fs::write(&path, "{}\n{\"torn").unwrap();
        let create_entry = |password: &str| {
            let call = json!({ "type": "toolCall", "arguments": { "user": "ada", "password": password } });
            json!({ "message": { "role": "assistant", "content": [call] } })
        };
        let mut writer = HistoryWriter::open(&path, directory.path().into()).unwrap();
        writer.append_entries(vec![create_entry("q7Zp2Lx9Vt4R")]).unwrap();
        assert_eq!(std::fs::read_to_string(path).unwrap(), format!("{{}}\n{}\n", create_entry("[REDACTED]")));
    }
}
