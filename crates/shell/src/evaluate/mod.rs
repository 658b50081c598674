//! Symbolic evaluation of lists, pipelines, compound commands and redirections.

mod analysis;
mod simple;

use std::collections::HashSet;
use std::hash::Hash;
use std::mem::{replace, take};

pub use analysis::CommandAnalysis;

use crate::effects::FileEffects;
use crate::expand::{Expander, Field};
use crate::kind::{OutputKind, classify_extension, combine_kinds};
use crate::limits::{MAX_COMMAND_BYTES, MAX_DEPTH};
use crate::options::is_listed;
use crate::parse::parse_script;
use crate::path::WorkingDirectory;
use crate::sensitive::{NamedFile, is_environment_file, list_named_files};
use crate::stream::{Content, Stream};
use crate::summary::summarize_command;
use crate::syntax::{Body, Command, Operator, RedirectKind, WordPart, split_pipelines};

/// Analyzes the bash command line `command`, without file-system access.
pub fn analyze(command: &str) -> CommandAnalysis {
    let parsed = parse_script(command);
    let mut evaluator = Evaluator { is_incomplete: !parsed.is_complete, ..Evaluator::default() };
    let mut output = evaluator.evaluate_script(&parsed.script, &mut Stream::default());
    let is_incomplete = evaluator.is_incomplete || evaluator.expander.is_exhausted();
    if is_incomplete {
        output.clear_line_mapping();
        let text = Field::from_text(&command[..command.floor_char_boundary(MAX_COMMAND_BYTES)]);
        evaluator.named_files.extend(list_named_files(&[text], &WorkingDirectory::default()));
    }
    let output_kind = combine_kinds(&output.kinds, classify_extension, "log".into());
    CommandAnalysis {
        is_single_known_command: output.kinds.len() == 1 && output_kind != OutputKind::Unknown,
        output_kind,
        source_files: remove_duplicates(output.sources),
        has_unidentified_source: output.has_unidentified_source || is_incomplete,
        is_verbatim: output.is_verbatim,
        is_transformed: output.is_transformed,
        first_line: output.first_line,
        has_file_titles: output.has_file_titles,
        overwritten_files: evaluator.effects.overwritten_files,
        moved_files: evaluator.effects.moved_files,
        modified_files: remove_duplicates(evaluator.effects.modified_files),
        lists_environment: evaluator.lists_environment
            || evaluator.named_files.iter().any(|item| is_environment_file(&item.path)),
        named_files: remove_duplicates(evaluator.named_files),
        summary: summarize_command(command, &parsed),
        masks_exit_status: evaluator.masks_exit_status || is_incomplete,
        kinds: output.kinds,
    }
}

fn remove_duplicates<T: Clone + Eq + Hash>(mut items: Vec<T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// The state that a subshell inherits and does not pass back.
#[derive(Clone, Default)]
struct Scope {
    directory: WorkingDirectory,
    /// The directory before the last `cd` or `pushd`.
    previous_directory: Option<WorkingDirectory>,
    has_errexit: bool,
    has_pipefail: bool,
    is_remote: bool,
    /// The current command may not run.
    is_conditional: bool,
}

#[derive(Default)]
struct Evaluator {
    scope: Scope,
    expander: Expander,
    effects: FileEffects,
    named_files: Vec<NamedFile>,
    /// The output of all substitutions so far, which an unknown value may contain.
    captured: Stream,
    /// The commands evaluated so far whose failure matters.
    fallible_count: usize,
    depth: usize,
    lists_environment: bool,
    masks_exit_status: bool,
    may_have_created_directory: bool,
    is_incomplete: bool,
}

impl Evaluator {
    fn evaluate_script(&mut self, script: &[Command], stdin: &mut Stream) -> Stream {
        let mut output = Stream::default();
        let was_conditional = self.scope.is_conditional;
        // The value of `fallible_count` at the start of the current `&&`/`||` list.
        let mut list_start_count = self.fallible_count;
        let mut pipelines = split_pipelines(script).peekable();
        while let Some(pipeline) = pipelines.next() {
            let pipeline_start_count = self.fallible_count;
            output.append(self.evaluate_pipeline(pipeline, stdin));
            let operator = pipeline[pipeline.len() - 1].operator;
            let can_fail = self.fallible_count > list_start_count;
            self.masks_exit_status |= can_fail
                && match (operator, pipelines.peek()) {
                    (Operator::Background, _) => true,
                    (Operator::Or, Some(next)) => !is_failure_exit(next),
                    // `set -e` ignores a failure before the last `&&`.
                    (Operator::Sequence, Some(_)) => !self.scope.has_errexit || pipeline_start_count > list_start_count,
                    _ => false,
                };
            self.scope.is_conditional = was_conditional || operator == Operator::Or;
            if operator != Operator::And {
                list_start_count = self.fallible_count;
            }
        }
        self.scope.is_conditional = was_conditional;
        output
    }

    fn evaluate_pipeline(&mut self, pipeline: &[Command], stdin: &mut Stream) -> Stream {
        if let [command] = pipeline {
            return self.evaluate_command(command, stdin);
        }
        let start_count = self.fallible_count;
        let mut stream = take(stdin);
        for command in pipeline {
            self.masks_exit_status |= self.fallible_count > start_count && !self.scope.has_pipefail;
            let output = self.run_in_subshell(|evaluator| evaluator.evaluate_command(command, &mut stream));
            stream = output;
        }
        stream
    }

    /// Also the one location that enforces `MAX_DEPTH`.
    fn run_in_subshell(&mut self, evaluate: impl FnOnce(&mut Evaluator) -> Stream) -> Stream {
        if self.depth >= MAX_DEPTH {
            self.is_incomplete = true;
            return Stream::from_kind(OutputKind::Unknown);
        }
        let (scope, checkpoint) = (self.scope.clone(), self.expander.create_checkpoint());
        self.depth += 1;
        let output = evaluate(self);
        self.depth -= 1;
        self.scope = scope;
        self.expander.restore_checkpoint(checkpoint);
        output
    }

    fn evaluate_command(&mut self, command: &Command, stdin: &mut Stream) -> Stream {
        let (mut redirected_input, mut targets) = (None, Vec::new());
        for redirect in &command.redirects {
            self.evaluate_substitutions(&redirect.target);
            match redirect.kind {
                RedirectKind::Input => {
                    let files = self.expander.expand_word(&redirect.target);
                    redirected_input = Some(self.read_files(&files, &mut Stream::default()));
                }
                RedirectKind::InputText => {
                    let text = match &self.expander.expand_value(&redirect.target, false)[..] {
                        [value] if value.is_known => Some(value.text.clone()),
                        _ => None,
                    };
                    redirected_input = Some(self.create_literal_stream(text));
                }
                RedirectKind::Output { is_stdout, is_append } => {
                    for field in self.expander.expand_word(&redirect.target) {
                        targets.push((self.scope.directory.create_path(&field), is_stdout, is_append));
                    }
                }
            }
        }
        let mut output = self.evaluate_body(&command.body, redirected_input.as_mut().unwrap_or(stdin));
        let mut is_redirected = false;
        for (path, is_stdout, is_append) in targets {
            let is_displayed = is_listed("/dev/stdout /dev/stderr /dev/tty /dev/fd/1 /dev/fd/2", path.as_str());
            is_redirected |= is_stdout && !is_displayed;
            if !self.scope.is_remote {
                let stderr = Stream::from_content(Content::Computed);
                self.effects.record_write(
                    path,
                    if is_stdout { &output } else { &stderr },
                    is_append,
                    &mut self.expander,
                );
            }
        }
        if is_redirected {
            // A program's standard error remains.
            output.kinds.retain(|kinds| matches!(kinds[..], [OutputKind::Log | OutputKind::Unknown]));
            let content = if output.kinds.is_empty() { Stream::default().content } else { Content::Computed };
            output = Stream { kinds: output.kinds, ..Stream::from_content(content) };
        }
        output
    }

    fn evaluate_body(&mut self, body: &Body, stdin: &mut Stream) -> Stream {
        match body {
            Body::Simple { assignments, words } => {
                for (name, value) in assignments {
                    let (masks_exit_status, can_fail) = self.evaluate_substitutions(value);
                    if words.is_empty() {
                        // The status of a bare assignment is that of its substitution.
                        self.masks_exit_status |= masks_exit_status;
                        self.fallible_count += usize::from(can_fail);
                        let mut values = self.expander.expand_value(value, false);
                        values.extend(self.scope.is_conditional.then(Field::create_unknown));
                        self.expander.set_variable(name, values, false);
                    }
                }
                let fields = self.expand_words(words);
                self.evaluate_simple_command(&fields, stdin)
            }
            Body::Group(script) => self.evaluate_script(script, stdin),
            Body::Subshell(script) => self.run_in_subshell(|evaluator| evaluator.evaluate_script(script, stdin)),
            Body::Conditional(script) => self.evaluate_conditional(script, stdin),
            Body::For { variable, values, body } => {
                let values = self.expand_words(values);
                self.expander.set_variable(variable, values, true);
                let mut output = self.evaluate_conditional(body, stdin);
                // Each iteration may print a file of another kind.
                for kind in output.kinds.iter_mut().flatten().filter(|kind| matches!(kind, OutputKind::File(_))) {
                    *kind = OutputKind::Mixed;
                }
                output
            }
        }
    }

    fn evaluate_conditional(&mut self, script: &[Command], stdin: &mut Stream) -> Stream {
        let (was_conditional, start_count) = (replace(&mut self.scope.is_conditional, true), self.fallible_count);
        let mut output = self.evaluate_script(script, stdin);
        self.scope.is_conditional = was_conditional;
        self.masks_exit_status |= self.fallible_count > start_count;
        // `while read line; do echo "$line"; done < file` prints its input.
        output.append(take(stdin));
        if !output.is_empty() {
            output.apply_mapping(crate::printers::Mapping::Selection);
        }
        output
    }

    fn expand_words(&mut self, words: &[Vec<WordPart>]) -> Vec<Field> {
        let mut fields = Vec::new();
        for word in words {
            self.evaluate_substitutions(word);
            fields.extend(self.expander.expand_word(word));
        }
        fields
    }

    /// Returns whether a substitution in `word` masks an exit status, and whether one can fail.
    fn evaluate_substitutions(&mut self, word: &[WordPart]) -> (bool, bool) {
        let (mut masks_exit_status, mut can_fail) = (false, false);
        for part in word {
            if let WordPart::Substitution { script, .. } = part {
                let status = (self.masks_exit_status, self.fallible_count);
                let output =
                    self.run_in_subshell(|evaluator| evaluator.evaluate_script(script, &mut Stream::default()));
                self.captured.sources.extend(output.sources);
                self.captured.has_unidentified_source |= output.has_unidentified_source;
                masks_exit_status |= self.masks_exit_status;
                can_fail |= self.fallible_count > status.1;
                (self.masks_exit_status, self.fallible_count) = status;
            }
        }
        (masks_exit_status, can_fail)
    }

    /// Text that is not known may contain the output of any earlier substitution.
    fn create_literal_stream(&mut self, text: Option<String>) -> Stream {
        let is_known = text.is_some();
        let mut stream = Stream::from_content(Content::Literal(text));
        if !is_known && self.expander.consume_budget(self.captured.estimate_size()) {
            stream.sources.clone_from(&self.captured.sources);
            stream.has_unidentified_source = self.captured.has_unidentified_source;
        }
        stream
    }
}

/// Whether `pipeline` is `false`, `exit` or `exit N` with a nonzero `N`, which preserves a failure after `||`.
fn is_failure_exit(pipeline: &[Command]) -> bool {
    let [Command { body: Body::Simple { words, .. }, .. }] = pipeline else { return false };
    let mut expander = Expander::default();
    let fields: Vec<Field> = words.iter().take(2).flat_map(|word| expander.expand_value(word, false)).collect();
    match &fields[..] {
        [program] => is_listed("false exit", &program.text),
        [program, status] => program.text == "exit" && status.text.parse::<u8>().is_ok_and(|status| status > 0),
        _ => false,
    }
}
