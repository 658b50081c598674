//! Word expansion: variables, field splitting and braces. Globs are left to `PathExpression::resolve`.

use std::collections::HashMap;

use crate::limits::{MAX_EXPANDED_BYTES, MAX_FIELDS};
use crate::syntax::{WordPart, decode_pattern, escape_pattern};

/// One argument after expansion.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Field {
    /// Without quotes. An expansion whose value is unknown appears as its source.
    pub text: String,
    /// As `text`, with a backslash before each quoted metacharacter.
    pub pattern: String,
    pub is_known: bool,
}

impl Field {
    pub(crate) fn from_pattern(pattern: String, is_known: bool) -> Field {
        Field { text: decode_pattern(&pattern).map(|(character, _)| character).collect(), pattern, is_known }
    }

    pub(crate) fn from_text(text: &str) -> Field {
        Field { text: text.to_owned(), pattern: escape_pattern(text), is_known: true }
    }

    pub(crate) fn create_unknown() -> Field {
        Field::from_pattern("$_".into(), false)
    }

    /// The part after the first `separator`, which must not be a metacharacter.
    pub(crate) fn strip_through(&self, separator: char) -> Option<Field> {
        Some(Field::from_pattern(self.pattern.split_once(separator)?.1.to_owned(), self.is_known))
    }

    pub(crate) fn is_glob(&self) -> bool {
        decode_pattern(&self.pattern).any(|(character, is_escaped)| !is_escaped && "*?[".contains(character))
    }
}

struct Variable {
    possible_values: Vec<Field>,
    /// A loop's values are already split into fields.
    is_loop_variable: bool,
}

/// The variables of a command line, and its expansion budget.
#[derive(Default)]
pub(crate) struct Expander {
    variables: HashMap<String, Variable>,
    /// Previous values, for leaving a subshell.
    undo_log: Vec<(String, Option<Variable>)>,
    expanded_bytes: usize,
}

impl Expander {
    /// Returns false once the total exceeds `MAX_EXPANDED_BYTES`.
    pub(crate) fn consume_budget(&mut self, byte_count: usize) -> bool {
        self.expanded_bytes += byte_count;
        !self.is_exhausted()
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.expanded_bytes > MAX_EXPANDED_BYTES
    }

    pub(crate) fn set_variable(&mut self, name: &str, values: Vec<Field>, is_loop_variable: bool) {
        let previous = self.variables.insert(name.to_owned(), Variable { possible_values: values, is_loop_variable });
        self.undo_log.push((name.to_owned(), previous));
    }

    pub(crate) fn create_checkpoint(&self) -> usize {
        self.undo_log.len()
    }

    pub(crate) fn restore_checkpoint(&mut self, checkpoint: usize) {
        for (name, previous) in self.undo_log.drain(checkpoint..).rev() {
            match previous {
                Some(values) => self.variables.insert(name, values),
                None => self.variables.remove(&name),
            };
        }
    }

    /// The fields of an argument.
    pub(crate) fn expand_word(&mut self, word: &[WordPart]) -> Vec<Field> {
        let mut fields = Vec::new();
        for value in self.expand_value(word, true) {
            for pattern in value.pattern.split('\0').filter(|item| !item.is_empty() || value.pattern.is_empty()) {
                match self.expand_braces(pattern) {
                    Some(patterns) => {
                        fields.extend(patterns.into_iter().map(|item| Field::from_pattern(item, value.is_known)));
                    }
                    None => fields.push(Field::from_pattern(pattern.to_owned(), false)),
                }
            }
        }
        fields
    }

    /// The possible values of `word`. With `splits_fields`, NUL separates the fields of an unquoted variable.
    pub(crate) fn expand_value(&mut self, word: &[WordPart], splits_fields: bool) -> Vec<Field> {
        let mut values = vec![(String::new(), true)];
        for part in word {
            let suffixes = self.expand_part(part, splits_fields);
            let suffix_bytes: usize = suffixes.iter().map(|(pattern, _)| pattern.len() + 8).sum();
            let prefix_bytes: usize = values.iter().map(|(pattern, _)| pattern.len()).sum();
            let byte_count = suffix_bytes * values.len() + prefix_bytes * suffixes.len().saturating_sub(1);
            if !self.consume_budget(byte_count) || !(1..=MAX_FIELDS).contains(&(values.len() * suffixes.len())) {
                return vec![Field::create_unknown()];
            }
            values = std::iter::repeat_n(values, suffixes.len())
                .zip(&suffixes)
                .flat_map(|(prefixes, suffix)| {
                    prefixes.into_iter().map(|item| (item.0 + &suffix.0, item.1 && suffix.1))
                })
                .collect();
        }
        values.into_iter().map(|(pattern, is_known)| Field::from_pattern(pattern, is_known)).collect()
    }

    /// The possible patterns of `part`, and whether each is known.
    fn expand_part(&self, part: &WordPart, splits_fields: bool) -> Vec<(String, bool)> {
        match part {
            _ if self.is_exhausted() => Vec::new(),
            WordPart::Pattern(pattern) => vec![(pattern.clone(), true)],
            WordPart::Variable { name, is_quoted } => match self.variables.get(name) {
                Some(Variable { possible_values: values, is_loop_variable }) => {
                    let is_split = splits_fields && !is_quoted && !is_loop_variable;
                    let get_pattern = |value: &Field| match value.pattern.as_str() {
                        pattern if is_split && value.is_known => {
                            pattern.replace("\\*", "*").replace("\\?", "?").replace([' ', '\t', '\n'], "\0")
                        }
                        pattern => pattern.to_owned(),
                    };
                    values.iter().map(|value| (get_pattern(value), value.is_known)).collect()
                }
                None if splits_fields && name == "HOME" => vec![("~".into(), true)],
                None if splits_fields && name == "PWD" => vec![(".".into(), true)],
                None => vec![(format!("${name}"), false)],
            },
            WordPart::Substitution { source, .. } if splits_fields && source == "$(pwd)" => vec![(".".into(), true)],
            WordPart::Substitution { source, .. } | WordPart::Opaque(source) => vec![(escape_pattern(source), false)],
        }
    }

    /// None past `MAX_FIELDS` or the budget.
    fn expand_braces(&mut self, pattern: &str) -> Option<Vec<String>> {
        let (mut patterns, mut stack) = (Vec::new(), vec![pattern.to_owned()]);
        while let Some(pattern) = stack.pop() {
            let Some((prefix, alternatives, suffix)) = find_brace_group(&pattern) else {
                patterns.push(pattern);
                continue;
            };
            let field_count = patterns.len() + stack.len() + alternatives.len();
            if field_count > MAX_FIELDS || !self.consume_budget(pattern.len() * alternatives.len()) {
                return None;
            }
            stack.extend(alternatives.iter().rev().map(|alternative| [prefix, alternative, suffix].concat()));
        }
        Some(patterns)
    }
}

/// The prefix, alternatives and suffix of the first `{a,b}` or `{1..3}` that closes.
fn find_brace_group(pattern: &str) -> Option<(&str, Vec<String>, &str)> {
    // For each open brace, its offset and those of its commas.
    let mut groups: Vec<Vec<usize>> = Vec::new();
    let mut bytes = pattern.bytes().enumerate();
    while let Some((offset, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'{' => groups.push(vec![offset]),
            b',' if let Some(group) = groups.last_mut() => group.push(offset),
            b'}' if let Some(mut group) = groups.pop() => {
                group.push(offset);
                let alternatives = match group[..] {
                    [start, end] if end - start > 48 => None,
                    [start, end] => expand_sequence(&pattern[start + 1..end]),
                    _ => Some(group.array_windows().map(|[start, end]| pattern[start + 1..*end].to_owned()).collect()),
                };
                if let Some(alternatives) = alternatives {
                    return Some((&pattern[..group[0]], alternatives, &pattern[offset + 1..]));
                }
            }
            _ => {}
        }
    }
    None
}

/// At most `MAX_FIELDS + 1` items of `1..3`, `08..10` or `a..c`.
fn expand_sequence(sequence: &str) -> Option<Vec<String>> {
    let (first, last) = sequence.split_once("..")?;
    if let ([first @ b'a'..=b'z'], [last @ b'a'..=b'z']) = (first.as_bytes(), last.as_bytes()) {
        return Some((*first.min(last)..=*first.max(last)).map(|byte| char::from(byte).to_string()).collect());
    }
    let width = if first.starts_with('0') { first.len() } else { 0 };
    let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
    Some((first.min(last)..=first.max(last)).take(MAX_FIELDS + 1).map(|number| format!("{number:0width$}")).collect())
}
