//! Programs that print their file operands, or standard input if they have none.

use crate::expand::Field;
use crate::line_range::{is_sed_selection, parse_awk_first_line, parse_sed_first_line};
use crate::options::{Arguments, is_listed};
use crate::wrappers::GIT_OPTIONS;

/// How output lines relate to input lines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mapping {
    Verbatim,
    /// A contiguous range that starts at this line.
    Range(u64),
    /// Unchanged lines at unknown positions.
    Selection,
    /// Matching lines, possibly with a prefix.
    Search,
    Transform,
}

pub(crate) struct Printer {
    pub files: Vec<Field>,
    pub mapping: Mapping,
    /// The output has the format of the files, so that their names classify it.
    pub preserves_format: bool,
    /// Whether `==> file <==` titles are printed. None: if there are several files.
    pub has_titles: Option<bool>,
    pub edits_in_place: bool,
    /// Whole files that are not operands are printed, as by `grep -r ''`.
    pub reads_other_files: bool,
    /// The files are those of a git revision, in this directory.
    pub revision_directory: Option<Field>,
}

pub(crate) const SEARCH_PROGRAMS: &str = "grep egrep fgrep zgrep rg ag ack";
const GREP_OPTIONS: &str =
    "-e -f -m -A -B -C -d --regexp --file --max-count --include --exclude --exclude-dir --context";
const RIPGREP_OPTIONS: &str = "-e -f -m -A -B -C -g -t -T -r -M -j -d --regexp --file --max-count --glob --type --context \
    --max-depth --replace --sort --color";

fn get_value_options(program: &str) -> Option<&'static str> {
    Some(match program {
        "cat" | "less" | "more" | "tac" | "rev" | "zcat" | "strings" | "dd" | "base64" | "json_pp" => "",
        "bat" | "batcat" => "-l -r -H --language --line-range --style --paging --color --theme",
        "head" | "tail" => "-n -c -s --lines --bytes",
        "nl" => "-b -d -f -h -i -l -n -s -v -w",
        "sed" | "gsed" => "-e -f -l --expression --file",
        "awk" | "gawk" | "mawk" => "-F -v -f -i",
        "perl" | "ruby" => "-e -E -I -M",
        "jq" | "yq" | "gojq" | "jaq" => "-f -o -p -I -L --from-file --indent",
        "sort" => "-k -t -o -S -T",
        "cut" | "paste" => "-b -c -d -f",
        "uniq" | "fold" | "fmt" | "expand" | "unexpand" | "pr" | "comm" | "join" | "shuf" => "-w",
        "column" => "-s -c -o",
        "iconv" => "-f -t -o",
        "xxd" | "od" | "hexdump" | "xmllint" => "-l -s -N -j -A -t -n --xpath",
        "rg" => RIPGREP_OPTIONS,
        _ if is_listed(SEARCH_PROGRAMS, program) => GREP_OPTIONS,
        _ => return None,
    })
}

pub(crate) fn is_printer(program: &str) -> bool {
    get_value_options(program).is_some()
}

/// None if `program` with the arguments `fields` is not a printer.
pub(crate) fn parse_printer(program: &str, fields: &[Field]) -> Option<Printer> {
    if program == "git" {
        return parse_git_printer(fields);
    }
    if program.starts_with("python") {
        let arguments = Arguments::parse(fields, "-m --indent");
        let is_formatter = arguments.get_value("-m")?.text == "json.tool";
        return is_formatter
            .then(|| create_printer(arguments.operands.into_iter().take(1).collect(), Mapping::Transform));
    }
    let mut arguments = Arguments::parse(&remove_jq_variables(program, fields), get_value_options(program)?);
    let mut printer = create_printer(Vec::new(), Mapping::Transform);
    printer.preserves_format = is_listed("cat bat batcat tac head tail nl less more sed gsed awk gawk mawk", program);
    let select_from = |first_line: Option<u64>| first_line.map_or(Mapping::Selection, Mapping::Range);
    match program {
        "cat" if arguments.has_option("-s --squeeze-blank") => printer.mapping = Mapping::Selection,
        "cat" if arguments.options.iter().all(|(name, _)| is_listed("-n -b -u --number", name)) => {
            printer.mapping = Mapping::Verbatim;
        }
        "cat" | "nl" | "less" => printer.mapping = Mapping::Range(1),
        "bat" | "batcat" | "more" | "tac" => printer.mapping = Mapping::Selection,
        "head" | "tail" => {
            let legacy_count = arguments.get_operand(0).starts_with('+').then(|| arguments.operands.remove(0));
            let count = arguments.get_value("-n --lines").or(legacy_count.as_ref());
            let start = count.and_then(|count| count.text.strip_prefix('+')?.parse::<u64>().ok());
            printer.mapping = select_from(if program == "head" { Some(1) } else { start.map(|line| line.max(1)) });
            let is_verbose = arguments.has_option("-v --verbose");
            printer.has_titles = (is_verbose || arguments.has_option("-q --quiet --silent")).then_some(is_verbose);
        }
        "sed" | "gsed" => {
            printer.edits_in_place = arguments.has_option("-i --in-place");
            // BSD's `-i ''`.
            if printer.edits_in_place && arguments.operands.first().is_some_and(|suffix| suffix.text.is_empty()) {
                arguments.operands.remove(0);
            }
            if let Some(script) = take_script(&mut arguments, "-e --expression", "-f --file")
                && is_sed_selection(&script)
                && !arguments.has_option("-z --null-data")
            {
                printer.mapping =
                    select_from(parse_sed_first_line(&script, arguments.has_option("-n --quiet --silent")));
            }
        }
        "awk" | "gawk" | "mawk" => {
            printer.edits_in_place = arguments.has_option("-i");
            let script = take_script(&mut arguments, "", "-f").filter(|_| !arguments.has_option("-v"));
            printer.mapping =
                script.and_then(|item| parse_awk_first_line(&item)).map_or(Mapping::Transform, Mapping::Range);
            arguments.operands.retain(|operand| !operand.text.contains('='));
        }
        "perl" | "ruby" if !arguments.has_option("-n -p") => return None,
        "perl" | "ruby" => {
            printer.edits_in_place = arguments.has_option("-i");
            take_script(&mut arguments, "-e -E", "");
        }
        "jq" | "yq" | "gojq" | "jaq" => {
            printer.edits_in_place = arguments.has_option("-i --inplace --in-place");
            if is_listed("e eval ea eval-all", arguments.get_operand(0)) {
                arguments.operands.remove(0);
            }
            // `yq file.yml` has no filter.
            let has_no_filter =
                program == "yq" && arguments.operands.len() == 1 && !arguments.get_operand(0).starts_with('.');
            if !has_no_filter {
                take_script(&mut arguments, "", "-f --from-file");
            }
        }
        "dd" => {
            arguments.operands.retain(|operand| operand.text.starts_with("if="));
            arguments.operands = arguments.operands.iter().filter_map(|operand| operand.strip_through('=')).collect();
            if fields.iter().all(|field| field.text.starts_with("of=") || field.text.starts_with("status=")) {
                printer.mapping = Mapping::Verbatim;
            }
        }
        _ if is_listed(SEARCH_PROGRAMS, program) => {
            let pattern = take_script(&mut arguments, "-e --regexp", "-f --file --files");
            let prints_all_lines = pattern.is_some_and(|pattern| ["", "^", "$", ".", ".*"].contains(&pattern.as_str()));
            let is_recursive = arguments.has_option("-r -R --recursive")
                || !program.ends_with("grep")
                    && arguments.operands.iter().all(|item| !item.text.trim_matches('.').contains('.'));
            printer.mapping = Mapping::Search;
            printer.reads_other_files =
                prints_all_lines && (is_recursive || arguments.operands.iter().any(|operand| !operand.is_known));
        }
        _ => {}
    }
    printer.files = arguments.operands;
    Some(printer)
}

fn create_printer(files: Vec<Field>, mapping: Mapping) -> Printer {
    Printer {
        files,
        mapping,
        preserves_format: false,
        has_titles: Some(false),
        edits_in_place: false,
        reads_other_files: false,
        revision_directory: None,
    }
}

/// The values of `script_options`, or else the first operand, which is removed. None for a script in a file.
fn take_script(arguments: &mut Arguments, script_options: &str, file_options: &str) -> Option<String> {
    let scripts: Vec<&str> = arguments.get_values(script_options).map(|script| script.text.as_str()).collect();
    if arguments.has_option(file_options) {
        None
    } else if scripts.is_empty() {
        (!arguments.operands.is_empty()).then(|| arguments.operands.remove(0).text)
    } else {
        Some(scripts.join("\n"))
    }
}

/// Removes jq's options that take two values.
fn remove_jq_variables(program: &str, mut fields: &[Field]) -> Vec<Field> {
    let mut remaining = Vec::new();
    while let Some(field) = fields.split_off_first() {
        if program.ends_with('q') && is_listed("--arg --argjson --slurpfile --rawfile", &field.text) {
            fields = fields.get(2..).unwrap_or_default();
        } else {
            remaining.push(field.clone());
        }
    }
    remaining
}

fn parse_git_printer(fields: &[Field]) -> Option<Printer> {
    let arguments = Arguments::parse(fields, GIT_OPTIONS);
    let operands = arguments.operands.get(1..)?;
    let mut printer = match arguments.get_operand(0) {
        "show" | "cat-file" => {
            // The operands after `--` are pathspecs, such as `:!tests`.
            let pathspec_count = fields.iter().skip_while(|field| field.text != "--").skip(1).count();
            let objects = &operands[..operands.len().saturating_sub(pathspec_count)];
            let files = objects.iter().filter_map(|operand| operand.strip_through(':'));
            // In `$REVISION:a.py` the path is known.
            let files = files.map(|file| Field { is_known: !file.text.contains(['$', '`']), ..file }).collect();
            Printer { preserves_format: true, ..create_printer(files, Mapping::Range(1)) }
        }
        "blame" => create_printer(operands.last().cloned().into_iter().collect(), Mapping::Transform),
        _ => return None,
    };
    printer.revision_directory = Some(arguments.get_value("-C").cloned().unwrap_or_else(|| Field::from_text(".")));
    (!printer.files.is_empty()).then_some(printer)
}
