//! What is statically known of the text in a pipe or on standard output.

use crate::expand::Field;
use crate::kind::OutputKind;
use crate::path::PathExpression;
use crate::printers::Mapping;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Content {
    /// Text from the command line, with its value if known.
    Literal(Option<String>),
    /// The output of a program, or the text of a file.
    Computed,
}

#[derive(Clone)]
pub(crate) struct Stream {
    pub content: Content,
    /// For each command that contributes more than a few words, its kind, or one kind per file.
    pub kinds: Vec<Vec<OutputKind>>,
    pub sources: Vec<PathExpression>,
    pub has_unidentified_source: bool,
    pub is_verbatim: bool,
    pub is_transformed: bool,
    pub first_line: Option<u64>,
    pub has_file_titles: bool,
    /// Operands of `echo` or `ls`, which `xargs` may pass to a printer.
    pub listed_names: Vec<Field>,
}

impl Default for Stream {
    fn default() -> Stream {
        Stream::from_content(Content::Literal(Some(String::new())))
    }
}

impl Stream {
    pub(crate) fn from_content(content: Content) -> Stream {
        Stream {
            content,
            kinds: Vec::new(),
            sources: Vec::new(),
            has_unidentified_source: false,
            is_verbatim: false,
            is_transformed: false,
            first_line: None,
            has_file_titles: false,
            listed_names: Vec::new(),
        }
    }

    pub(crate) fn from_kind(kind: OutputKind) -> Stream {
        Stream { kinds: vec![vec![kind]], ..Stream::from_content(Content::Computed) }
    }

    pub(crate) fn from_file(path: PathExpression) -> Stream {
        let is_one_file = path.is_known() && !path.is_glob();
        let name = path.as_str();
        let is_variable =
            !path.is_known() && (name.starts_with('$') && !name.contains(['/', '.']) || name.ends_with([')', '`']));
        Stream {
            has_unidentified_source: !path.is_known(),
            is_verbatim: is_one_file,
            first_line: is_one_file.then_some(1),
            sources: vec![path.clone()],
            ..Stream::from_kind(if is_variable { OutputKind::Mixed } else { OutputKind::File(name.to_owned()) })
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        matches!(&self.content, Content::Literal(Some(text)) if text.is_empty()) && self.sources.is_empty()
    }

    pub(crate) fn append(&mut self, other: Stream) {
        if self.is_empty() {
            *self = other;
        } else if !other.is_empty() {
            self.content = match (std::mem::replace(&mut self.content, Content::Computed), other.content) {
                (Content::Literal(first), Content::Literal(second)) => {
                    Content::Literal(first.zip(second).map(|(first, second)| first + &second))
                }
                _ => Content::Computed,
            };
            self.kinds.extend(other.kinds);
            self.sources.extend(other.sources);
            self.listed_names.extend(other.listed_names);
            self.has_unidentified_source |= other.has_unidentified_source;
            self.is_transformed |= other.is_transformed;
            self.has_file_titles |= other.has_file_titles;
            self.clear_line_mapping();
        }
    }

    pub(crate) fn clear_line_mapping(&mut self) {
        (self.is_verbatim, self.first_line) = (false, None);
    }

    pub(crate) fn apply_mapping(&mut self, mapping: Mapping) {
        if mapping == Mapping::Verbatim {
            return;
        }
        self.is_verbatim = false;
        self.is_transformed |= matches!(mapping, Mapping::Transform | Mapping::Search) && !self.sources.is_empty();
        self.first_line = match mapping {
            Mapping::Range(first) => self.first_line.and_then(|offset| offset.checked_add(first - 1)),
            _ => None,
        };
        if let Content::Literal(text) = &mut self.content {
            *text = None;
        }
    }

    /// An estimate of the bytes that a clone copies.
    pub(crate) fn estimate_size(&self) -> usize {
        let text_length = if let Content::Literal(Some(text)) = &self.content { text.len() } else { 0 };
        text_length + self.sources.iter().map(|source| source.as_str().len() + 32).sum::<usize>()
    }
}
