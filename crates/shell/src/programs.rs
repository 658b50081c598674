//! The output of programs that neither print their operands nor run another command.

use crate::expand::Field;
use crate::options::is_listed;
use crate::syntax::decode_escapes;

/// These print nothing when they succeed.
pub(crate) const SILENT_PROGRAMS: &str = "cd : true false export set unset declare typeset local readonly shopt source . mkdir sleep \
    test read exit return break continue wait trap umask";
/// These print a few words, and none of their input.
pub(crate) const BRIEF_PROGRAMS: &str = "pushd popd wc pwd date";
/// The failure of these is not what a command line's exit status is expected to report.
pub(crate) const SETUP_PROGRAMS: &str = "cd pushd popd : true echo printf export set unset shopt sleep pwd date";

/// The output of `echo` or `printf`, if it is statically known.
pub(crate) fn format_literal(program: &str, fields: &[Field]) -> Option<String> {
    if fields.iter().any(|field| !field.is_known || field.is_glob() || field.pattern.starts_with('~')) {
        return None;
    }
    let texts: Vec<&str> = fields.iter().map(|field| field.text.as_str()).collect();
    if program == "printf" {
        return format_printf(texts.strip_prefix(&["--"]).unwrap_or(&texts));
    }
    let (flags, words) = texts.split_at(texts.iter().take_while(|text| is_listed("-n -e -ne -en", text)).count());
    let (flags, text) = (flags.concat(), words.join(" "));
    let text = if flags.contains('e') { decode_escapes(&text)? } else { text };
    Some(if flags.contains('n') { text } else { text + "\n" })
}

/// Supports only `%s`.
fn format_printf(arguments: &[&str]) -> Option<String> {
    let (format, mut values) = arguments.split_first()?;
    let format = decode_escapes(format)?;
    let segments: Vec<&str> = format.split("%s").collect();
    if segments.iter().any(|segment| segment.contains('%'))
        || format.len() * values.len() > crate::limits::MAX_COMMAND_BYTES
    {
        return None;
    }
    let mut text = String::new();
    loop {
        text += segments[0];
        for segment in &segments[1..] {
            text.extend([values.split_off_first().copied().unwrap_or_default(), segment]);
        }
        if values.is_empty() || segments.len() == 1 {
            return Some(text);
        }
    }
}

pub(crate) fn is_interpreter(program: &str) -> bool {
    program.starts_with("python") || is_listed("node deno bun ruby perl php", program)
}

/// The string literals that may be paths in `code`, if `program` is an interpreter and `code` reads a file.
pub(crate) fn find_script_inputs(program: &str, code: &str) -> Vec<Field> {
    let read_calls = ["open(", "read_text(", "readFile", "readTextFile", "File.read", "file_get_contents("];
    if !is_interpreter(program) || !read_calls.iter().any(|call| code.contains(call)) {
        return Vec::new();
    }
    let is_path = |text: &&str| {
        text.contains(['.', '/'])
            && !text.ends_with(['.', '/'])
            && text.chars().all(|item| item.is_alphanumeric() || "._-/@".contains(item))
    };
    code.split(['\'', '"']).filter(is_path).map(Field::from_text).collect()
}
