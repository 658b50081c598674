//! Converts the session's tool results into the records of the visibility model, each one once.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;
use thresh_host::expand::{self, ExcerptDetails};
use thresh_host::tool_results::{LogEvent, LogPage, LoggedResult, ToolCall};
use thresh_os::paths::resolve_path;
use thresh_session::visibility::{CallLog, CallRecord, Coverage, Fingerprint, LineHashes, Observation};
use thresh_shell::{OutputKind, PathExpression, analyze};
use thresh_text::file_blocks::parse_file_blocks;
use thresh_text::terminal::strip_control_sequences;

use super::current_lines::parse_attachment;
use super::{MAX_TEXT_BYTES, read_text};

#[derive(Default)]
pub(super) struct LogReader {
    session_id: String,
    next_entry_index: usize,
    pub log: CallLog,
    /// Keyed by output id, for later expansions of the same output.
    excerpted_outputs: HashMap<String, (Coverage, Arc<Fingerprint>)>,
}

impl LogReader {
    /// Reads the new entries. `fetch_page` takes the index of the first entry of a page.
    pub(super) fn sync(
        &mut self,
        session_id: &str,
        cwd: &Path,
        fetch_page: impl Fn(usize) -> Result<LogPage>,
    ) -> Result<()> {
        if self.session_id != session_id {
            *self = Self { session_id: session_id.to_owned(), ..Self::default() };
        }
        loop {
            let page = fetch_page(self.next_entry_index)?;
            page.events.into_iter().for_each(|event| self.apply_event(event, cwd));
            self.next_entry_index = page.end;
            if !page.has_more {
                return Ok(());
            }
        }
    }

    fn apply_event(&mut self, event: LogEvent, cwd: &Path) {
        match event {
            LogEvent::Edit { target_id } => self.log.edited_ids.extend([target_id]),
            LogEvent::Pivot { abandoned_ids } => {
                let abandoned_ids = HashSet::<String>::from_iter(abandoned_ids);
                for record in self.log.records.iter_mut().rev().take(abandoned_ids.len()) {
                    record.is_abandoned |= abandoned_ids.contains(&record.entry_id);
                }
            }
            LogEvent::Result(result) => {
                let calls = std::iter::once(&result.call).chain(&result.nested_calls);
                let file_outputs = observe_file_outputs(&result, cwd);
                let record = CallRecord {
                    input: observe_input(&result, cwd),
                    output: if file_outputs.is_empty() {
                        self.observe_output(&result, cwd)
                    } else {
                        Observation::default()
                    },
                    file_outputs,
                    edit: result.patch.as_deref().map(parse_patch),
                    moves: calls.flat_map(|call| resolve_moves(call, cwd, true)).collect(),
                    time_ms: result.time_ms,
                    entry_id: result.entry_id,
                    is_abandoned: false,
                };
                self.log.records.push(record);
            }
        }
    }

    fn observe_output(&mut self, result: &LoggedResult, cwd: &Path) -> Observation {
        let tool = result.call.tool.as_str();
        // A failed command has still printed its output.
        if matches!(tool, "write" | "edit") || result.is_error && !matches!(tool, "bash" | "powershell") {
            return Observation::default();
        }
        let mut output = describe_output(&result.call, cwd);
        if output.coverage == Coverage::WholeFile && (result.is_truncated || result.is_error) {
            output.coverage = Coverage::ListedFiles;
        }
        let hash_lines = if tool == "read" { LineHashes::from_content } else { LineHashes::from_output };
        output.lines = hash_lines(&result.text);
        let Some(excerpt) = &result.excerpt else {
            return Observation { fingerprint: Some(Arc::new(compute_fingerprint(&result.text))), ..output };
        };
        if tool == expand::TOOL && !excerpt.files.is_empty() {
            output.coverage = Coverage::ListedFiles;
        }
        let (coverage, fingerprint) = self.excerpted_outputs.entry(excerpt.id.clone()).or_insert_with(|| {
            let fingerprint = match excerpt.saved_path {
                Some(_) => load_fingerprint(excerpt).or_else(|| Fingerprint::decode(result.fingerprint.as_ref()?)),
                // The expansion of a folded call, whose own record has the complete fingerprint.
                None => Some(compute_fingerprint(&result.text)),
            };
            (output.coverage, Arc::new(fingerprint.unwrap_or_default()))
        });
        // These paths were resolved when the call ran, so they take precedence over today's symlinks and globs.
        if !excerpt.files.is_empty() {
            output.files.clone_from(&excerpt.files);
        }
        Observation { coverage: *coverage, fingerprint: Some(fingerprint.clone()), is_excerpt: true, ..output }
    }
}

/// Returns the lines that are attached to an error, or the blocks of each file in the result of a directory read.
fn observe_file_outputs(result: &LoggedResult, cwd: &Path) -> Vec<Observation> {
    let observe = |path: PathBuf, text: &str, is_excerpt| Observation {
        files: vec![path],
        coverage: Coverage::ListedFiles,
        lines: LineHashes::from_content(text),
        fingerprint: Some(Arc::new(Fingerprint::from_output(text))),
        is_excerpt,
    };
    if result.is_error && (result.call.tool == "edit" || result.text.starts_with("Refused: ")) {
        return Vec::from_iter(parse_attachment(&result.text).map(|(path, text)| observe(cwd.join(path), text, false)));
    }
    let Some(excerpt) = &result.excerpt else { return vec![] };
    let shown_files = parse_file_blocks(&result.text).into_iter().filter(|file| !file.blocks.is_empty());
    let texts =
        shown_files.map(|file| file.blocks.into_iter().flat_map(|(_, lines)| lines).collect::<Vec<_>>().join("\n"));
    // The heading of a folded call has the model's own text, in which a line may resemble a header.
    let is_directory_result = !excerpt.id.starts_with(expand::FOLDED_ID_PREFIX);
    let paths = excerpt.files.iter().filter(|_| is_directory_result);
    paths.zip(texts).map(|(path, text)| observe(path.clone(), &text, true)).collect()
}

/// Returns the `files` and `coverage` of the output of `call`.
pub(super) fn describe_output(ToolCall { tool, args }: &ToolCall, cwd: &Path) -> Observation {
    let (files, coverage) = match (tool.as_str(), args["path"].as_str(), args["command"].as_str()) {
        ("read", Some(path), _) => {
            let is_ranged = !args["offset"].is_null() || !args["limit"].is_null();
            (vec![resolve_path(path, cwd)], if is_ranged { Coverage::ListedFiles } else { Coverage::WholeFile })
        }
        ("grep", path, _) => (Vec::from_iter(path.map(|path| resolve_path(path, cwd))), Coverage::SearchHits),
        ("bash", _, Some(command)) => {
            let analysis = analyze(command);
            let coverage = match analysis.output_kind {
                OutputKind::SearchHits => Coverage::SearchHits,
                _ if analysis.has_unidentified_source => Coverage::UnidentifiedFiles,
                _ if analysis.is_verbatim => Coverage::WholeFile,
                OutputKind::File(_) if !analysis.source_files.is_empty() => Coverage::ListedFiles,
                _ => Coverage::Unknown,
            };
            (analysis.source_files.iter().flat_map(|file| resolve_or_keep_path(file, cwd)).collect(), coverage)
        }
        ("powershell", _, Some(command)) => {
            let output = crate::powershell::analyze_powershell(command, cwd);
            (output.map(|output| output.source_files).unwrap_or_default(), Coverage::Unknown)
        }
        _ => (vec![], Coverage::Unknown),
    };
    Observation { files, coverage, ..Observation::default() }
}

/// Returns the existing files that `path` names, or else its literal path, which still identifies a renamed file.
pub(super) fn resolve_or_keep_path(path: &PathExpression, cwd: &Path) -> Vec<PathBuf> {
    Some(path.resolve(cwd)).filter(|paths| !paths.is_empty()).unwrap_or_else(|| vec![path.to_path(cwd)])
}

/// Returns the file content that the model wrote in the arguments of the call.
fn observe_input(result: &LoggedResult, cwd: &Path) -> Observation {
    let ToolCall { tool, args } = &result.call;
    let get_argument = |name: &str| args[name].as_str().unwrap_or_default();
    let (files, coverage, text) = match tool.as_str() {
        "write" | "edit" if result.is_error => return Observation::default(),
        "write" => {
            (vec![resolve_path(get_argument("path"), cwd)], Coverage::WholeFile, get_argument("content").to_owned())
        }
        "edit" => (
            vec![resolve_path(get_argument("path"), cwd)],
            Coverage::ListedFiles,
            collect_edit_texts(args, "newText").join("\n"),
        ),
        "bash" if result.text.starts_with("Refused: ") => return Observation::default(),
        "bash" => {
            let overwritten = analyze(get_argument("command")).overwritten_files;
            let files = overwritten.iter().flat_map(|file| resolve_or_keep_path(&file.path, cwd)).collect();
            let texts = overwritten.iter().filter_map(|file| file.text.as_deref());
            // A here-document is in the command already; the text of `echo` or `printf` is not there line by line.
            let texts = texts.filter(|text| !get_argument("command").contains(text));
            (files, Coverage::Unknown, texts.chain([get_argument("command")]).collect::<Vec<_>>().join("\n"))
        }
        _ => return Observation::default(),
    };
    let fingerprint = Some(Arc::new(Fingerprint::from_output(&text)));
    Observation { files, coverage, lines: LineHashes::from_content(&text), fingerprint, is_excerpt: false }
}

/// Returns the `key` of each edit. Pi also accepts `edits` as a JSON string or as one object, and a top-level `key`.
pub(super) fn collect_edit_texts(args: &Value, key: &str) -> Vec<String> {
    match args {
        Value::Array(edits) => edits.iter().flat_map(|edit| collect_edit_texts(edit, key)).collect(),
        Value::String(json) => collect_edit_texts(&serde_json::from_str(json).unwrap_or_default(), key),
        Value::Object(_) => {
            args[key].as_str().map(String::from).into_iter().chain(collect_edit_texts(&args["edits"], key)).collect()
        }
        _ => vec![],
    }
}

/// Returns the removed and the added lines of a unified diff of one file.
fn parse_patch(patch: &str) -> (LineHashes, LineHashes) {
    let hash_lines = |sign: char| {
        let hunk_lines = patch.lines().skip_while(|line| !line.starts_with("@@"));
        LineHashes::from_content(&hunk_lines.filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n"))
    };
    (hash_lines('-'), hash_lines('+'))
}

/// Returns the source and destination of each rename in a `bash` call, and of each copy if `includes_copies`.
pub(super) fn resolve_moves(call: &ToolCall, cwd: &Path, includes_copies: bool) -> Vec<(PathBuf, PathBuf)> {
    let command = call.args["command"].as_str().filter(|_| call.tool == "bash");
    let moves = command.into_iter().flat_map(|command| analyze(command).moved_files);
    moves.filter(|moved| includes_copies || !moved.is_copy).flat_map(|moved| moved.resolve(cwd)).collect()
}

/// Returns `None` if the saved output has expired or exceeds [`MAX_TEXT_BYTES`].
pub(super) fn load_fingerprint(excerpt: &ExcerptDetails) -> Option<Fingerprint> {
    let path =
        excerpt.saved_path.as_ref().filter(|path| path.metadata().is_ok_and(|file| file.len() <= MAX_TEXT_BYTES))?;
    Some(compute_fingerprint(&read_text(path)?))
}

fn compute_fingerprint(output: &str) -> Fingerprint {
    match output.contains('\x1b') {
        true => Fingerprint::from_output(&strip_control_sequences(output)),
        false => Fingerprint::from_output(output),
    }
}
