//! The files that inline interpreter code replaces without reading any file.

use crate::expand::Field;
use crate::programs::is_interpreter;

/// Calls whose first argument is a file that they replace.
const WRITE_CALLS: [&str; 7] = [
    "writeFileSync(",
    "writeFile(",
    "writeTextFileSync(",
    "writeTextFile(",
    "Bun.write(",
    "File.write(",
    "file_put_contents(",
];
/// Methods of `pathlib.Path` that replace the file.
const WRITE_METHODS: [&str; 4] = [".write_text(", ".write_bytes(", ".open('w", ".open(\"w"];
/// Code with one of these may derive the new content from the old, or may append to it.
const READ_MARKERS: [&str; 16] = [
    ".read",
    "readFile",
    "readTextFile",
    "ReadStream",
    "file_get_contents",
    "Bun.file",
    "require('.",
    "require(\".",
    "stdin",
    "fileinput",
    "subprocess",
    "popen",
    "child_process",
    "flag",
    "APPEND",
    "append:",
];

/// Limit for each kind of call, which keeps the time linear.
const MAX_CALL_COUNT: usize = 32;

/// Returns the paths that `code` replaces, if they are string literals or variables that are assigned one.
pub(crate) fn find_script_outputs(program: &str, code: &str) -> Vec<Field> {
    if !is_interpreter(program) {
        return Vec::new();
    }
    let skeleton = blank_strings(code);
    // Text inside a string is content, not code. The exception is a marker that includes a quote.
    let contains =
        |marker: &&str| if marker.contains(['\'', '"']) { code.contains(marker) } else { skeleton.contains(marker) };
    if READ_MARKERS.iter().any(contains) {
        return Vec::new();
    }
    let script = Script { code, skeleton: &skeleton };
    let mut offsets = Vec::new();
    for (offset, call) in skeleton.match_indices("open(").take(MAX_CALL_COUNT) {
        let start = offset + call.len();
        let is_write_mode =
            |mode: usize| script.get_literal(mode).is_some_and(|mode| matches!(mode, "w" | "wb" | "wt" | "w+"));
        let mode_offset = skeleton[start..].find([',', '\n']).map(|length| start + length + 1);
        let skip_keyword =
            |mode: usize| skeleton.len() - skeleton[mode..].trim_start().trim_start_matches("mode=").len();
        match mode_offset.map(skip_keyword) {
            _ if is_write_mode(start) => {}
            Some(mode) if is_write_mode(mode) => offsets.push(start),
            _ => return Vec::new(),
        }
    }
    let find_all = |text: &'static str| skeleton.match_indices(text).take(MAX_CALL_COUNT);
    offsets.extend(WRITE_CALLS.into_iter().flat_map(find_all).map(|(offset, call)| offset + call.len()));
    for (offset, _) in WRITE_METHODS.into_iter().flat_map(|method| code.match_indices(method).take(MAX_CALL_COUNT)) {
        let receiver = &skeleton[..offset];
        offsets.extend(match receiver.ends_with(')') {
            _ if !skeleton[offset..].starts_with('.') => None,
            true => receiver.rfind("Path("),
            false => Some(receiver.trim_end_matches(is_name_char).len()),
        });
    }
    offsets.into_iter().filter_map(|offset| script.resolve_path(offset)).map(Field::from_text).collect()
}

struct Script<'a> {
    code: &'a str,
    /// `code` with the content of its strings blanked, at the same offsets.
    skeleton: &'a str,
}

impl<'a> Script<'a> {
    /// Returns the value of the string literal at `offset`, which may be inside `Path(…)`, unless it is an operand.
    fn get_literal(&self, offset: usize) -> Option<&'a str> {
        let text = self.skeleton[offset..].trim_start().trim_start_matches("pathlib.").trim_start_matches("Path(");
        let quote = text.chars().next().filter(|c| "'\"`".contains(*c))?;
        let (content, rest) = text[1..].split_once(quote)?;
        let start = self.skeleton.len() - text.len() + 1;
        let is_operand = rest.trim_start_matches([' ', ')']).starts_with(['+', '%', '/']);
        self.code.get(start..start + content.len()).filter(|_| !is_operand)
    }

    /// Returns the literal at `offset`, or the one that was last assigned to the variable there.
    fn resolve_path(&self, offset: usize) -> Option<&'a str> {
        self.get_literal(offset).or_else(|| {
            let text = self.skeleton[offset..].trim_start().trim_start_matches("Path(");
            let (name, rest) = text.split_at(text.find(|c| !is_name_char(c))?);
            if name.is_empty() || !rest.starts_with([',', ')', '.']) {
                return None;
            }
            let mut assignments = self.skeleton[..offset].rmatch_indices('=');
            let is_assigned = |(index, _): &(usize, &str)| {
                self.skeleton[..*index]
                    .trim_end()
                    .strip_suffix(name)
                    .is_some_and(|before| !before.ends_with(is_name_char))
            };
            self.get_literal(assignments.find(is_assigned)?.0 + 1)
        })
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "_$".contains(c)
}

/// Replaces each byte inside a string literal with a space.
fn blank_strings(code: &str) -> String {
    let (mut skeleton, mut rest) = (String::new(), code);
    while let Some(start) = rest.find(['\'', '"', '`']) {
        let triple_quote = ["'''", "\"\"\""].into_iter().find(|quote| rest[start..].starts_with(quote));
        let quote = triple_quote.unwrap_or(&rest[start..=start]);
        let (before, body) = rest.split_at(start + quote.len());
        let is_unescaped = |(index, _): &(usize, &str)| {
            body[..*index].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 0
        };
        let closers = (!rest[..start].ends_with('\\')).then(|| body.match_indices(quote));
        let end = closers.into_iter().flatten().find(is_unescaped).map(|(index, _)| index);
        // An escaped quote, or an apostrophe in a comment, does not start a string.
        let length = end.filter(|end| quote.len() == 3 || quote == "`" || !body[..*end].contains('\n'));
        skeleton += before;
        rest = length.map_or(body, |length| {
            skeleton.extend([&" ".repeat(length), quote]);
            &body[length + quote.len()..]
        });
    }
    skeleton + rest
}

#[cfg(test)]
mod tests {
    fn list_overwritten(command: &str) -> Vec<String> {
        crate::analyze(command).overwritten_files.iter().map(|file| file.path.as_str().to_owned()).collect()
    }

    #[test]
    fn code_that_writes_without_reading_overwrites_its_file() {
        for command in [
            r#"python -c "open('f.py', 'w').write('pass')""#,
            "python3 - <<'E'\n# don't keep it\nwith open(\"f.py\", mode=\"w\") as f:\n    f.write('''x = open('a').read()\n''')\nE",
            "python3 <<'E'\nfrom pathlib import Path\np = Path('f.py')\np.write_text('é')\nE",
            r#"python -c "import pathlib; pathlib.Path('f.py').open('w').write('')""#,
            r#"node -e "const p = 'f.py'; require('fs').writeFileSync(p, 'pass')""#,
            "(echo pass; date) > f.py",
        ] {
            assert_eq!(list_overwritten(command), ["f.py"], "{command}");
        }
    }

    #[test]
    fn code_that_reads_appends_or_computes_its_path_overwrites_nothing() {
        for command in [
            "python3 - <<'E'\np='f.py'\ns=open(p).read()\nopen(p,'w').write(s.replace('a','b'))\nE",
            r#"python -c "import json; d = json.load(open('f.json')); json.dump(d, open('f.json', 'w'))""#,
            r#"python -c "open('f.py', 'a').write('pass')""#,
            r#"python -c "p = 'f.py'; open(p + '.bak', 'w'); open('f.py' + '.new', 'w')""#,
            r#"python -c "print(\"open('f.py', 'w')\")""#,
            r#"node -e "fs.writeFileSync('f.py', fs.readFileSync('f.py', 'utf8').trim())""#,
            r#"cat f.py | python -c "open('f.py', 'w').write(input())""#,
            "(cat f.py; date) > g.py",
        ] {
            assert_eq!(list_overwritten(command), [""; 0], "{command}");
        }
    }
}
