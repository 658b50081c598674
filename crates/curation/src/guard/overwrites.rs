//! Finds the files that a tool call replaces with text that the model wrote.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use thresh_host::tool_results::ToolCall;
use thresh_os::paths::resolve_path;
use thresh_shell::{CommandAnalysis, analyze};

use super::records::{resolve_moves, resolve_or_keep_path};

/// A file that a tool call replaces.
pub(super) struct Overwrite {
    /// The path for the refusal message.
    pub display_path: String,
    pub path: PathBuf,
    /// Empty if unknown.
    pub new_text: String,
}

/// Returns the existing files that `call` replaces with literal text.
///
/// `read_authored_file` returns the content of a file if an earlier tool call wrote it as literal text.
pub(super) fn find_overwrites(
    call: &ToolCall,
    concurrent_calls: &[ToolCall],
    cwd: &Path,
    read_authored_file: impl FnMut(&Path) -> Option<String>,
) -> Vec<Overwrite> {
    let mut overwrites = find_direct_overwrites(call, cwd);
    overwrites.extend(find_overwrites_by_move(call, concurrent_calls, cwd, read_authored_file));
    if overwrites.is_empty() {
        return overwrites;
    }
    // A rename that has not run yet puts its source under the overwritten path.
    for (source, destination) in concurrent_calls.iter().chain([call]).flat_map(|call| resolve_moves(call, cwd, false))
    {
        let replaced = overwrites.iter().find(|overwrite| overwrite.path == destination);
        let new_text = replaced.map(|overwrite| overwrite.new_text.clone());
        let display_path = source.display().to_string();
        overwrites.extend(new_text.map(|new_text| Overwrite { display_path, path: source, new_text }));
    }
    overwrites.retain(|overwrite| overwrite.path.is_file());
    overwrites
}

/// Returns the files, existing or not, that `call` fills with text from its own arguments.
fn find_direct_overwrites(call: &ToolCall, cwd: &Path) -> Vec<Overwrite> {
    let get_argument = |name: &str| call.args[name].as_str().unwrap_or_default().to_owned();
    match call.tool.as_str() {
        "write" => {
            let display_path = get_argument("path");
            vec![Overwrite { path: resolve_path(&display_path, cwd), display_path, new_text: get_argument("content") }]
        }
        "bash" => {
            let mut overwrites = vec![];
            for file in analyze(&get_argument("command")).overwritten_files {
                overwrites.extend(resolve_or_keep_path(&file.path, cwd).into_iter().map(|path| {
                    let new_text = file.text.clone().unwrap_or_default();
                    Overwrite { display_path: file.path.as_str().to_owned(), path, new_text }
                }));
            }
            overwrites
        }
        _ => vec![],
    }
}

/// Returns the destinations of the moves and copies in `call` whose source another tool call wrote as literal text.
fn find_overwrites_by_move(
    call: &ToolCall,
    concurrent_calls: &[ToolCall],
    cwd: &Path,
    mut read_authored_file: impl FnMut(&Path) -> Option<String>,
) -> Vec<Overwrite> {
    let moves = resolve_moves(call, cwd, true);
    if !moves.iter().any(|(_, destination)| destination.is_file()) {
        return vec![];
    }
    let command = call.args["command"].as_str().unwrap_or_default();
    // `sed … f > draft && mv draft f` regenerates the source, so its current content is irrelevant.
    let transformed_files = find_transformed_files(&analyze(command), cwd);
    let concurrent_writes = concurrent_calls.iter().flat_map(|concurrent| find_direct_overwrites(concurrent, cwd));
    let mut literal_texts: HashMap<_, _> = concurrent_writes.map(|write| (write.path, write.new_text)).collect();
    let mut overwrites = vec![];
    for (source, path) in moves.into_iter().filter(|(_, destination)| !transformed_files.contains(destination)) {
        if let Some(new_text) = literal_texts.get(&source).cloned().or_else(|| read_authored_file(&source)) {
            literal_texts.insert(path.clone(), new_text.clone());
            let display_path = path.strip_prefix(cwd).unwrap_or(&path).display().to_string();
            overwrites.push(Overwrite { display_path, path, new_text });
        }
    }
    overwrites
}

/// Returns the files that the command reads with a filter such as `sed` whose output is redirected.
fn find_transformed_files(analysis: &CommandAnalysis, cwd: &Path) -> Vec<PathBuf> {
    let filtered = analysis.named_files.iter().filter(|file| file.is_printed);
    let redirected = filtered.filter(|file| !analysis.source_files.contains(&file.path));
    redirected.flat_map(|file| file.path.resolve(cwd)).collect()
}
