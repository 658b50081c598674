//! Symbolic evaluation of one program with its arguments.

use std::mem::{replace, take};

use super::Evaluator;
use crate::expand::Field;
use crate::kind::{OutputKind, classify_flags, classify_program};
use crate::options::{Arguments, is_listed};
use crate::parse::parse_script;
use crate::path::file_name;
use crate::printers::{Mapping, Printer, parse_printer};
use crate::programs::{BRIEF_PROGRAMS, SETUP_PROGRAMS, SILENT_PROGRAMS, find_script_inputs, format_literal};
use crate::script_writes::find_script_outputs;
use crate::sensitive::{NamedFile, is_environment_listing, is_secret_store_read, list_named_files};
use crate::stream::{Content, Stream};
use crate::wrappers::{InnerCommand, Wrapper, parse_wrapper};

impl Evaluator {
    pub(super) fn evaluate_simple_command(&mut self, fields: &[Field], stdin: &mut Stream) -> Stream {
        let Some((program, fields)) = fields.split_first() else { return Stream::default() };
        let program = file_name(&program.text);
        if let Some(wrapper) = parse_wrapper(program, fields) {
            return self.evaluate_wrapper(program, fields, wrapper, stdin);
        }
        self.fallible_count += usize::from(!is_listed(SETUP_PROGRAMS, program));
        self.lists_environment |= is_environment_listing(program, fields) || is_secret_store_read(program, fields);
        if is_listed("echo printf", program) {
            let stream = self.create_literal_stream(format_literal(program, fields));
            return Stream { listed_names: fields.to_vec(), ..stream };
        }
        if is_listed(SILENT_PROGRAMS, program) || is_listed(BRIEF_PROGRAMS, program) {
            self.apply_builtin(program, fields);
            let prints_text = is_listed(BRIEF_PROGRAMS, program) || is_environment_listing(program, fields);
            // A count does not show the input, but is classified as it is.
            let kinds = if program == "wc" { take(stdin).kinds } else { Vec::new() };
            // `date` and `pwd` read no file, so their output cannot preserve the content of one.
            let content = if is_listed("date pwd", program) { Content::Literal(None) } else { Content::Computed };
            return if prints_text { Stream { kinds, ..Stream::from_content(content) } } else { Stream::default() };
        }
        let mut output = match parse_printer(program, fields) {
            Some(printer) => self.evaluate_printer(printer, stdin),
            None if program == "tee" => take(stdin),
            None => self.evaluate_program(program, fields, stdin),
        };
        if is_listed("tee dd sponge", program) {
            self.write_operands(program, fields, &mut output);
        }
        if let Some(kind) = classify_flags(fields) {
            output.kinds = vec![vec![kind]];
            output.content = Content::Computed;
            output.clear_line_mapping();
        }
        output
    }

    fn evaluate_wrapper(&mut self, program: &str, fields: &[Field], wrapper: Wrapper, stdin: &mut Stream) -> Stream {
        let (mut candidates, mut input_kinds) = (Vec::new(), Vec::new());
        if program == "xargs" {
            Stream { listed_names: candidates, kinds: input_kinds, .. } = take(stdin);
        } else if program == "find" {
            self.named_files.extend(list_named_files(fields, &self.scope.directory));
            self.masks_exit_status = true;
        }
        let mut output = self.run_in_subshell(|evaluator| {
            evaluator.scope.is_remote |= wrapper.is_remote;
            if let Some(directory) = &wrapper.directory {
                evaluator.scope.directory.change_to(directory, true);
            }
            let source = match wrapper.command {
                InnerCommand::Fields(fields) => return evaluator.evaluate_simple_command(&fields, stdin),
                InnerCommand::Script(source) => source,
                InnerCommand::Stdin => match take(stdin).content {
                    Content::Literal(Some(source)) if !source.is_empty() => source,
                    _ => return evaluator.evaluate_simple_command(&[Field::create_unknown()], stdin),
                },
            };
            // A parse costs at least as much as a short expansion.
            if !evaluator.expander.consume_budget(source.len() + 1024) {
                return Stream::from_kind(OutputKind::Unknown);
            }
            (evaluator.scope.has_errexit, evaluator.scope.has_pipefail) = (false, false);
            let parsed = parse_script(&source);
            evaluator.is_incomplete |= !parsed.is_complete;
            evaluator.evaluate_script(&parsed.script, stdin)
        });
        if output.has_unidentified_source && !candidates.is_empty() {
            candidates.retain(|name| !name.text.starts_with('-'));
            output.sources.extend(self.read_files(&candidates, &mut Stream::default()).sources);
        }
        if is_listed("xargs find", program) {
            output.clear_line_mapping();
        }
        // `uv run ./check.sh` has the kind of `uv`, and `ls | xargs wc` that of `ls`.
        if output.kinds == [[OutputKind::Unknown]] || output.kinds.is_empty() && is_listed("xargs find", program) {
            output.kinds =
                if input_kinds.is_empty() { vec![vec![classify_program(program, fields)]] } else { input_kinds };
            output.content = Content::Computed;
        }
        output
    }

    fn apply_builtin(&mut self, program: &str, fields: &[Field]) {
        let arguments = Arguments::parse(fields, "-o");
        match program {
            "cd" | "pushd" | "popd" => {
                let previous = self.scope.previous_directory.replace(self.scope.directory.clone());
                if program == "popd" || arguments.get_operand(0) == "-" {
                    self.scope.directory.is_unknown = true;
                    self.scope.directory = previous.unwrap_or_else(|| self.scope.directory.clone());
                    self.scope.previous_directory.take_if(|_| program == "popd");
                } else {
                    let home = Field::from_pattern("~".into(), true);
                    self.scope
                        .directory
                        .change_to(arguments.operands.first().unwrap_or(&home), self.may_have_created_directory);
                    self.scope.directory.is_unknown |= self.scope.is_conditional;
                }
            }
            "set" => {
                let is_enabled = |letter: char, name: &str, current: bool| {
                    fields.iter().enumerate().fold(current, |current, (index, field)| {
                        let is_named =
                            field.text.ends_with('o') && fields.get(index + 1).is_some_and(|item| item.text == name);
                        let is_flag = field.text.starts_with(['-', '+']) && (is_named || field.text.contains(letter));
                        if is_flag { field.text.starts_with('-') } else { current }
                    })
                };
                self.scope.has_errexit = is_enabled('e', "errexit", self.scope.has_errexit);
                self.scope.has_pipefail = is_enabled('\0', "pipefail", self.scope.has_pipefail);
            }
            "read" | "unset" => {
                for name in &arguments.operands {
                    self.expander.set_variable(&name.text, vec![Field::create_unknown()], false);
                }
            }
            "mkdir" => self.may_have_created_directory = true,
            _ => {}
        }
    }

    /// The concatenation of `files`, in which `-` is `stdin`.
    pub(super) fn read_files(&mut self, files: &[Field], stdin: &mut Stream) -> Stream {
        let mut output = Stream::default();
        for file in files {
            let path = self.scope.directory.create_path(file);
            output.append(match file.text.as_str() {
                "-" | "/dev/stdin" => take(stdin),
                "/dev/null" | "" => Stream::default(),
                _ => {
                    let mut stream = Stream::from_file(path.clone());
                    if let Some(literal) = self.effects.get_literal_content(&path)
                        && self.expander.consume_budget(literal.estimate_size())
                    {
                        stream.content = literal.content.clone();
                    }
                    if file.text.starts_with("<(") {
                        stream.sources = self.create_literal_stream(None).sources;
                    }
                    stream.is_verbatim &= !self.scope.is_remote;
                    stream.is_transformed = self.scope.is_remote;
                    self.named_files.push(NamedFile { path, is_printed: true });
                    stream
                }
            });
        }
        if output.kinds.len() > 1 {
            output.kinds = vec![output.kinds.concat()];
        }
        output
    }

    fn evaluate_printer(&mut self, printer: Printer, stdin: &mut Stream) -> Stream {
        if printer.edits_in_place {
            for file in printer.files.iter().filter(|_| !self.scope.is_remote) {
                self.effects.record_edit(self.scope.directory.create_path(file));
            }
            return Stream::from_kind(OutputKind::Unknown);
        }
        let reads_stdin = printer.files.is_empty();
        // `cat` also copies an empty input.
        let has_input = !reads_stdin || !stdin.is_empty() || printer.mapping == Mapping::Verbatim;
        let mut output = self.run_in_subshell(|evaluator| {
            if let Some(directory) = printer.revision_directory.as_ref().filter(|directory| directory.text != ".") {
                evaluator.scope.directory.change_to(directory, true);
            }
            if reads_stdin { take(stdin) } else { evaluator.read_files(&printer.files, stdin) }
        });
        if has_input {
            output.apply_mapping(printer.mapping);
        }
        if printer
            .has_titles
            .unwrap_or(printer.files.len() > 1 || printer.files.iter().any(|item| item.is_glob() || !item.is_known))
        {
            output.has_file_titles = true;
            output.clear_line_mapping();
        }
        if printer.mapping == Mapping::Search {
            output.has_unidentified_source = printer.reads_other_files || reads_stdin && output.has_unidentified_source;
            output.sources.retain(|source| source.as_str() != "$_");
            // A filtered listing is still a listing.
            if !reads_stdin || output.kinds != [[OutputKind::Listing]] {
                output.kinds = vec![vec![OutputKind::SearchHits]];
            }
        } else if !has_input || !reads_stdin && !printer.preserves_format {
            output.kinds = vec![vec![OutputKind::Unknown]];
        }
        output.is_transformed |= printer.revision_directory.is_some();
        if !has_input || printer.revision_directory.is_some() {
            output.content = Content::Computed;
        }
        output
    }

    fn evaluate_program(&mut self, program: &str, fields: &[Field], stdin: &mut Stream) -> Stream {
        let named_files = list_named_files(fields, &self.scope.directory);
        if !self.scope.is_remote {
            self.effects.record_program(program, fields, &self.scope.directory, &mut self.expander);
        }
        let kind = classify_program(program, fields);
        self.may_have_created_directory |= matches!(kind, OutputKind::Log | OutputKind::Unknown);
        // An unknown program may print its input.
        let mut output = take(stdin);
        if program == "sponge" {
            return output;
        }
        // An unknown wrapper, as in `strace cat a.py`.
        let printed_files = named_files.iter().filter(|file| file.is_printed && program != "git");
        output.sources.extend(printed_files.map(|file| file.path.clone()));
        self.named_files.extend(named_files);
        let input = replace(&mut output.content, Content::Computed);
        let stdin_code = if let Content::Literal(Some(code)) = &input { code.as_str() } else { "" };
        let scripts = fields.iter().map(|field| field.text.as_str()).chain([stdin_code]);
        if input != Content::Computed && !self.scope.is_remote {
            for file in scripts.clone().flat_map(|code| find_script_outputs(program, code)) {
                let content = Stream::from_content(Content::Literal(None));
                self.effects.record_write(self.scope.directory.create_path(&file), &content, false, &mut self.expander);
            }
        }
        for file in scripts.flat_map(|code| find_script_inputs(program, code)) {
            let path = self.scope.directory.create_path(&file);
            self.named_files.push(NamedFile { path: path.clone(), is_printed: false });
            output.sources.push(path);
        }
        output.apply_mapping(Mapping::Transform);
        if program == "ls" {
            output.listed_names = fields.to_vec();
        } else if is_listed("tr envsubst", program) && input != Content::Computed {
            output.content = Content::Literal(None);
        }
        if kind != OutputKind::Unknown || output.kinds.is_empty() {
            output.kinds = vec![vec![kind]];
        }
        output
    }

    /// Writes `output` to the file operands of `tee`, `dd` or `sponge`. Only `tee` also prints it.
    fn write_operands(&mut self, program: &str, fields: &[Field], output: &mut Stream) {
        let arguments = Arguments::parse(fields, "");
        let keeps_content = |field: &Field| field.text.contains("notrunc") || field.text.starts_with("seek=");
        let is_append = arguments.has_option("-a --append") || program == "dd" && fields.iter().any(keeps_content);
        let mut files = arguments.operands;
        if program == "dd" {
            files = files
                .iter()
                .filter(|item| item.text.starts_with("of="))
                .filter_map(|item| item.strip_through('='))
                .collect();
        }
        for file in files.iter().filter(|_| !self.scope.is_remote) {
            self.effects.record_write(self.scope.directory.create_path(file), output, is_append, &mut self.expander);
        }
        if program != "tee" && !files.is_empty() {
            *output = Stream::default();
        }
    }
}
