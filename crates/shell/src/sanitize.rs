//! Reduces a command line to words that cannot be credentials.

use crate::evaluate::{CommandAnalysis, analyze};
use crate::expand::{Expander, Field};
use crate::kind::{BUILD_TARGETS, BUILD_TOOLS, DATA_SUBCOMMANDS, LISTING_FLAGS, LISTING_PROGRAMS, OutputKind};
use crate::limits::MAX_DEPTH;
use crate::options::is_listed;
use crate::parse::parse_script;
use crate::path::file_name;
use crate::printers::{Mapping, is_printer, parse_printer};
use crate::programs::{BRIEF_PROGRAMS, SILENT_PROGRAMS};
use crate::syntax::{Body, Command, Operator};
use crate::wrappers::{InnerCommand, parse_wrapper};

const OTHER_PROGRAMS: &str = "echo printf git diff tee tr rm mv cp touch chmod curl wget gh docker kubectl helm terraform aws \
    python python3 node ruby php java sh bash ssh psql mysql sqlite3 redis-cli env printenv ps du df journalctl";
const GIT_SUBCOMMANDS: &str =
    "grep diff ls-files ls-tree status show log blame add commit push pull fetch branch checkout";
/// Replaces a program, a file name or a line count that is not on an allow list.
const PLACEHOLDER: &str = "_";

/// A command for stored metadata, with the same `output_kind` and `first_line` as `command`.
///
/// It contains only known program names, subcommands and flags, operators, and the file operands of printers.
/// A file name that is not a plain path is reduced to its extension. It describes the output and must not be run.
pub fn sanitize(command: &str) -> String {
    let original = analyze(command);
    let filtered = filter_script(&parse_script(command).script, 0);
    let analysis = analyze(&filtered);
    if analysis.kinds == original.kinds && analysis.first_line == original.first_line {
        return filtered;
    }
    // The classification depends on something that was removed, such as a variable's value.
    let synthesized = synthesize_command(&original);
    let analysis = analyze(&synthesized);
    let is_same_variant =
        std::mem::discriminant(&analysis.output_kind) == std::mem::discriminant(&original.output_kind);
    if is_same_variant { synthesized } else { synthesize_stage(std::slice::from_ref(&original.output_kind), None) }
}

fn filter_script(script: &[Command], depth: usize) -> String {
    let (mut text, mut separator) = (String::new(), "");
    for command in script {
        let filtered = match &command.body {
            Body::Simple { words, .. } => {
                let mut expander = Expander::default();
                let fields: Vec<Field> = words.iter().flat_map(|word| expander.expand_value(word, false)).collect();
                filter_fields(&fields, depth)
            }
            Body::Group(body) | Body::Subshell(body) | Body::Conditional(body) | Body::For { body, .. } => {
                group_commands(filter_script(body, depth + 1))
            }
        };
        if !filtered.is_empty() {
            text.extend([separator, &filtered]);
            separator = match command.operator {
                Operator::And => " && ",
                Operator::Or => " || ",
                Operator::Pipe => " | ",
                Operator::Sequence | Operator::Background => "; ",
            };
        }
    }
    text
}

fn group_commands(text: String) -> String {
    if text.contains([';', '&', '|']) { format!("( {text} )") } else { text }
}

fn filter_fields(fields: &[Field], depth: usize) -> String {
    let Some((program, fields)) = fields.split_first().filter(|_| depth < MAX_DEPTH) else { return String::new() };
    let program = file_name(&program.text);
    match parse_wrapper(program, fields).map(|wrapper| wrapper.command) {
        Some(InnerCommand::Fields(fields)) => return filter_fields(&fields, depth + 1),
        Some(InnerCommand::Script(source)) => {
            return group_commands(filter_script(&parse_script(&source).script, depth + 1));
        }
        _ => {}
    }
    let lists = [BUILD_TOOLS, LISTING_PROGRAMS, SILENT_PROGRAMS, BRIEF_PROGRAMS, OTHER_PROGRAMS];
    let is_known = is_printer(program) || lists.iter().any(|list| is_listed(list, program));
    let mut words = vec![if is_known { program } else { PLACEHOLDER }.to_owned()];
    match parse_printer(program, fields) {
        Some(printer) if printer.preserves_format && !printer.edits_in_place => {
            let first_line = match printer.mapping {
                Mapping::Verbatim => Some(1),
                Mapping::Range(first_line) => Some(first_line),
                _ => None,
            };
            return format_printer(printer.files.iter().map(|file| file.text.as_str()), first_line);
        }
        Some(_) => {}
        None => {
            let has_subcommands = program == "git" || is_listed(BUILD_TOOLS, program);
            let is_subcommand = |text: &str| {
                is_listed(GIT_SUBCOMMANDS, text) || is_listed(DATA_SUBCOMMANDS, text) || BUILD_TARGETS.contains(&text)
            };
            let is_allowed = |text: &&str| {
                has_subcommands && is_subcommand(text)
                    || is_listed(LISTING_FLAGS, text)
                    || is_listed("--help --patch", text)
            };
            words.extend(fields.iter().map(|field| field.text.as_str()).filter(is_allowed).map(str::to_owned));
        }
    }
    words.join(" ")
}

/// The shortest commands that have the kinds and the first line of `analysis`.
fn synthesize_command(analysis: &CommandAnalysis) -> String {
    let stages: Vec<String> = analysis.kinds.iter().map(|kinds| synthesize_stage(kinds, analysis.first_line)).collect();
    stages.join("; ")
}

fn synthesize_stage(kinds: &[OutputKind], first_line: Option<u64>) -> String {
    match kinds.last() {
        _ if kinds.contains(&OutputKind::Mixed) => "cat $_",
        Some(OutputKind::File(_)) => return format_printer(kinds.iter().filter_map(OutputKind::get_file), first_line),
        Some(OutputKind::SearchHits) => "grep",
        Some(OutputKind::Listing) => "ls",
        Some(OutputKind::Diff) => "diff",
        Some(OutputKind::Help) => "_ --help",
        Some(OutputKind::Log) => "make",
        _ => PLACEHOLDER,
    }
    .to_owned()
}

fn format_printer<'a>(files: impl Iterator<Item = &'a str>, first_line: Option<u64>) -> String {
    let program = match first_line {
        Some(1) => "cat".to_owned(),
        Some(line) => format!("tail -n +{line}"),
        None => "tail".to_owned(),
    };
    files.fold(program, |command, file| command + " " + &format_path(file))
}

/// `path` as a shell word if it is a plain path, and otherwise a placeholder with its extension.
fn format_path(path: &str) -> String {
    let has_only = |text: &str, marks: &str| text.chars().all(|item| item.is_alphanumeric() || marks.contains(item));
    if path.starts_with(['-', '+']) || !has_only(path, "._-/+~*@()[]$ ") || path.contains("$(") {
        let extension =
            path.rsplit_once('.').map(|(_, item)| item).filter(|item| item.len() <= 10 && has_only(item, ""));
        return extension.map_or(PLACEHOLDER.to_owned(), |extension| format!("{PLACEHOLDER}.{extension}"));
    }
    if has_only(path, "._-/") { path.to_owned() } else { format!("'{path}'") }
}
