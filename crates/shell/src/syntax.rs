//! The syntax tree: the subset of bash that the analysis distinguishes.

use std::ops::Range;

/// Commands in source order. Operator precedence is applied by the consumer.
pub(crate) type Script = Vec<Command>;

pub(crate) struct Command {
    pub body: Body,
    pub redirects: Vec<Redirect>,
    /// The operator after the command.
    pub operator: Operator,
    /// Byte offsets in the source, redirections included.
    pub span: Range<usize>,
}

pub(crate) enum Body {
    Simple {
        assignments: Vec<(String, Word)>,
        words: Vec<Word>,
    },
    Group(Script),
    Subshell(Script),
    /// `if`, `case`, `while`, `!` or a function: each command may run any number of times.
    Conditional(Script),
    For {
        variable: String,
        values: Vec<Word>,
        body: Script,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operator {
    Sequence,
    Background,
    And,
    Or,
    Pipe,
}

pub(crate) struct Redirect {
    pub kind: RedirectKind,
    pub target: Word,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RedirectKind {
    Input,
    /// A here-document or a here-string. The target is the text.
    InputText,
    Output {
        is_stdout: bool,
        is_append: bool,
    },
}

pub(crate) type Word = Vec<WordPart>;

pub(crate) enum WordPart {
    /// Text in which a backslash precedes each quoted metacharacter.
    Pattern(String),
    Variable {
        name: String,
        is_quoted: bool,
    },
    /// A command substitution or a process substitution.
    Substitution {
        script: Script,
        source: String,
    },
    /// The source of any other expansion.
    Opaque(String),
}

/// The pattern that matches only `text`.
pub(crate) fn escape_pattern(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for character in text.chars() {
        if "\\*?[]{},~".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

/// Each character of `pattern`, and whether it is escaped.
pub(crate) fn decode_pattern(pattern: &str) -> impl Iterator<Item = (char, bool)> {
    let mut characters = pattern.chars();
    std::iter::from_fn(move || match characters.next()? {
        '\\' => Some((characters.next().unwrap_or('\\'), true)),
        character => Some((character, false)),
    })
}

pub(crate) fn split_pipelines(script: &[Command]) -> impl Iterator<Item = &[Command]> {
    script.split_inclusive(|command| command.operator != Operator::Pipe)
}

/// Decodes the backslash escapes of `printf`, `echo -e` and `$'…'`. None for any but `\n`, `\t`, `\r` and `\\`.
pub(crate) fn decode_escapes(text: &str) -> Option<String> {
    let decode_character = |(character, is_escaped)| match (character, is_escaped) {
        (_, false) | ('\\', true) => Some(character),
        ('n', true) => Some('\n'),
        ('t', true) => Some('\t'),
        ('r', true) => Some('\r'),
        _ => None,
    };
    decode_pattern(text).map(decode_character).collect()
}
