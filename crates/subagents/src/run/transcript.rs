//! Records a child's messages and tool calls as text for `expand`, and summarizes its recent activity.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::ops::Range;
use std::path::PathBuf;

use serde_json::Value;
use thresh_host::agent_runtime::{AssistantMessage, ToolCall, ToolResult};
use thresh_host::expand;
use thresh_os::paths::is_instruction_file;
use thresh_output::{Request, is_exempt_source};
use thresh_secrets::KnownValues;
use thresh_text::truncate_to_line;

const MAX_TRANSCRIPT_BYTES: usize = 32 << 20;
const MAX_ACTIVITY_LINES: usize = 5;
const OMISSION_MARKER: &str = "(not kept: it contains secrets or instructions)";

pub(crate) struct Transcript {
    cwd: PathBuf,
    /// Must pass through [`Transcript::redact`] before it is saved.
    text: String,
    /// The credentials that the child has read or written.
    known_values: KnownValues,
    /// The latest tool calls and retries, one line each.
    pub recent_activity: VecDeque<String>,
    /// Maps the session entry id of each tool result to its tool call id.
    pub call_ids: BTreeMap<String, String>,
    /// The ids of saved outputs, from the `details` of tool results.
    pub output_ids: BTreeSet<String>,
    /// The unredacted output so far of each running call.
    pub partial_outputs: BTreeMap<String, String>,
    /// The ranges in `text` that the model generated: its messages and the arguments of its tool calls.
    generated_ranges: Vec<Range<usize>>,
    /// The source of each call that has no result yet.
    pending_calls: HashMap<String, ResultSource>,
    /// The range in `text` of each call's result. `None` if it is withheld, or the provider reused the call id.
    result_ranges: HashMap<String, Option<Range<usize>>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum ResultSource {
    #[default]
    Ordinary,
    Secret,
    Instructions,
    /// An expanded folded result, whose source is not known here.
    Folded,
}

impl Transcript {
    pub(crate) fn new(cwd: PathBuf) -> Self {
        Self {
            cwd,
            text: String::new(),
            known_values: KnownValues::default(),
            recent_activity: VecDeque::new(),
            call_ids: BTreeMap::new(),
            output_ids: BTreeSet::new(),
            partial_outputs: BTreeMap::new(),
            generated_ranges: Vec::new(),
            pending_calls: HashMap::new(),
            result_ranges: HashMap::new(),
        }
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn list_generated_texts(&self) -> impl Iterator<Item = &str> {
        self.generated_ranges.iter().map(|range| &self.text[range.clone()])
    }

    pub(crate) fn is_truncated(&self) -> bool {
        self.text.len() > MAX_TRANSCRIPT_BYTES
    }

    /// Redacts the secrets in `text`, including the values that the child has read, whatever surrounds them.
    pub(crate) fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.known_values.redact(text)
    }

    /// Returns the call id of the only tool result whose entry id starts with `entry_id_prefix`.
    pub(crate) fn find_call_id(&self, entry_id_prefix: &str) -> Option<&str> {
        let candidates = self.call_ids.range(entry_id_prefix.to_owned()..);
        let mut matches = candidates.take_while(|(entry_id, _)| entry_id.starts_with(entry_id_prefix));
        let (_, call_id) = matches.next()?;
        matches.next().is_none().then_some(call_id)
    }

    pub(crate) fn get_result(&self, call_id: &str) -> Option<&str> {
        Some(&self.text[self.result_ranges.get(call_id)?.clone()?])
    }

    pub(crate) fn append_assistant_message(&mut self, message: &AssistantMessage) {
        let range = self.append_section("assistant", &message.text);
        self.generated_ranges.extend(range);
        self.append_section("error", message.error_message.as_deref().unwrap_or_default());
        message.tool_calls.iter().for_each(|call| self.append_call(call));
    }

    pub(crate) fn append_text(&mut self, heading: &str, text: &str) {
        self.append_section(heading, text);
    }

    pub(crate) fn record_activity(&mut self, activity: &str) {
        if self.recent_activity.len() == MAX_ACTIVITY_LINES {
            self.recent_activity.pop_front();
        }
        self.recent_activity.push_back(truncate_to_line(&self.redact(activity), 160));
    }

    fn append_call(&mut self, call: &ToolCall) {
        let (name, mut arguments) = (call.name.as_str(), call.arguments.clone());
        let get_argument = |key: &str| call.arguments[key].as_str();
        let request = Request { path: get_argument("path"), command: get_argument("command"), ..Request::default() };
        let source =
            if name == expand::TOOL && get_argument("id").is_some_and(|id| id.contains(expand::FOLDED_ID_PREFIX)) {
                ResultSource::Folded
            } else if request.path.is_some_and(is_instruction_file) {
                ResultSource::Instructions
            } else if is_exempt_source(&request, &self.cwd) {
                ResultSource::Secret
            } else {
                ResultSource::Ordinary
            };
        for key in ["content", "edits", "command"] {
            let is_secret_text = source == ResultSource::Secret && key != "command";
            if let Some(argument) = arguments.get_mut(key) {
                visit_strings(argument, &mut |text| self.known_values.collect(text, is_secret_text));
            }
        }
        // JSON escapes would hide line starts and quotes from the rules.
        visit_strings(&mut arguments, &mut |text| *text = self.redact(text).into_owned());
        let is_withheld = matches!(source, ResultSource::Secret | ResultSource::Instructions);
        let body = if is_withheld { OMISSION_MARKER.into() } else { arguments.to_string() };
        let range = self.append_section(&format!("call of {name}"), &body);
        self.generated_ranges.extend(range);
        self.record_activity(&summarize_call(name, &call.arguments));
        self.pending_calls.insert(call.id.clone(), source);
    }

    pub(crate) fn set_partial_output(&mut self, call_id: String, text: String) {
        if self.pending_calls.get(&call_id) == Some(&ResultSource::Ordinary) {
            self.partial_outputs.insert(call_id, text);
        }
    }

    pub(crate) fn append_result(&mut self, result: &ToolResult) {
        self.partial_outputs.remove(&result.call_id);
        let source = self.pending_calls.remove(&result.call_id).unwrap_or_default();
        self.output_ids.extend(result.details["thresh"]["id"].as_str().map(String::from));
        let text = result.text.as_str();
        self.known_values.collect(text, source == ResultSource::Secret);
        let body = match source {
            ResultSource::Ordinary => text,
            ResultSource::Folded => "(an earlier result again)",
            ResultSource::Secret | ResultSource::Instructions => OMISSION_MARKER,
        };
        let kind = if result.is_error { "error" } else { "result" };
        let range = self.append_section(&format!("{kind} of {}", result.tool_name), body);
        let entry = self.result_ranges.entry(result.call_id.clone());
        entry.and_modify(|range| *range = None).or_insert(range.filter(|_| source == ResultSource::Ordinary));
    }

    /// Returns the range of `body` in the transcript, or `None` if it was not appended.
    fn append_section(&mut self, heading: &str, body: &str) -> Option<Range<usize>> {
        if body.trim().is_empty() || self.is_truncated() {
            return None;
        }
        let body = body.trim_end();
        self.text += &format!("## {heading}\n{body}\n");
        let range = self.text.len() - body.len() - 1..self.text.len();
        if self.is_truncated() {
            self.text += &format!("## the transcript ends here, at its limit of {} MB\n", MAX_TRANSCRIPT_BYTES >> 20);
        }
        Some(range)
    }
}

pub(crate) fn summarize_call(name: &str, arguments: &Value) -> String {
    let subjects = ["command", "pattern", "path", "query", "url", "agent", "id"].into_iter();
    std::iter::once(name).chain(subjects.filter_map(|key| arguments[key].as_str())).collect::<Vec<_>>().join(" ")
}

fn visit_strings(value: &mut Value, visit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| visit_strings(item, visit)),
        Value::Object(fields) => fields.values_mut().for_each(|field| visit_strings(field, visit)),
        _ => {}
    }
}
