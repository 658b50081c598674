//! Searches a text for keywords, and runs the rule of each keyword that it finds.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use bstr::ByteSlice;

use crate::assignments::{Key, find_name};
use crate::commands::{self, OptionSyntax};
use crate::decoded::{Decoded, ESCAPE};
use crate::file_sections::{FileSection, find_hit_value};
use crate::line::Line;
use crate::tables::Table;
use crate::tokens::{self, TokenFormat};
use crate::{REDACTION_MARK, Span, environment, keys, kubernetes, markup, paths, private_keys, urls};

/// Maximum nesting of escaped strings.
const MAX_ESCAPE_DEPTH: usize = 4;
const MAX_KEYWORD_BYTES: usize = 40;

#[derive(Clone, Copy)]
enum Rule {
    Key,
    Path,
    Token(TokenFormat),
    PrivateKey,
    Url,
    Dsn,
    Pgpass,
    IdentifiedBy,
    Command(&'static [&'static str], OptionSyntax),
}

static KEYWORDS: LazyLock<(AhoCorasick, Vec<Rule>)> = LazyLock::new(|| {
    let mut rules = vec![("://", Rule::Url), ("@tcp(", Rule::Dsn), ("identified ", Rule::IdentifiedBy)];
    rules.extend(keys::KEYWORDS.map(|keyword| (keyword, Rule::Key)));
    rules.extend(paths::list_keywords().map(|keyword| (keyword, Rule::Path)));
    rules.extend(tokens::list_formats().map(|format| (format.prefix, Rule::Token(format))));
    rules.extend(private_keys::KEYWORDS.map(|keyword| (keyword, Rule::PrivateKey)));
    rules.extend(urls::PGPASS_KEYWORDS.map(|keyword| (keyword, Rule::Pgpass)));
    rules.extend(commands::PROGRAMS.map(|(name, options, syntax)| (name, Rule::Command(options, syntax))));
    let (keywords, rules): (Vec<_>, _) = rules.into_iter().unzip();
    let mut builder = AhoCorasick::builder();
    builder.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).prefilter(false);
    (builder.build(keywords).expect("the keyword list is within the automaton's limits"), rules)
});

#[derive(Default)]
pub(crate) struct Findings {
    /// Values that a rule identifies as a credential.
    pub credentials: Vec<Span>,
    /// Values that are secret because of the file or object that contains them.
    pub file_values: Vec<Span>,
}

impl Findings {
    pub(crate) fn is_empty(&self) -> bool {
        self.credentials.is_empty() && self.file_values.is_empty()
    }

    fn extend_mapped(&mut self, other: Self, map: impl Fn(&Span) -> Span) {
        self.credentials.extend(other.credentials.iter().map(&map));
        self.file_values.extend(other.file_values.iter().map(&map));
    }
}

/// Holds the constructs of unlimited length that continue from one part of a stream into the next.
#[derive(Default)]
pub(crate) struct Scanner {
    section: Option<FileSection>,
    table: Option<Table>,
    escape_depth: usize,
}

/// Records the rules that have run on the current line, so that a long line costs linear time.
#[derive(Default)]
struct LineProgress {
    name_end: usize,
    has_checked_table: bool,
    has_checked_kind: bool,
}

pub(crate) fn scan_text(text: &[u8]) -> Findings {
    Scanner::default().scan(text, 0..text.len())
}

impl Scanner {
    /// Returns the secrets whose keyword starts in `part`. The rest of `text` is context.
    pub(crate) fn scan(&mut self, text: &[u8], part: Span) -> Findings {
        if memchr::memchr(ESCAPE, text).is_some() {
            let plain = Decoded::strip_colors(text);
            let plain_findings =
                self.scan(&plain.text, plain.map_to_decoded(part.start)..plain.map_to_decoded(part.end));
            let mut findings = Findings::default();
            findings.extend_mapped(plain_findings, |span| plain.map_to_original(span));
            return findings;
        }
        let mut findings = self.scan_keywords(text, &part);
        if self.escape_depth == 0 {
            environment::find_credentials(text, &part, &mut findings.credentials);
        }
        for spans in [&mut findings.credentials, &mut findings.file_values] {
            spans.retain(|span| !span.is_empty() && text[span.clone()] != *REDACTION_MARK.as_bytes());
        }
        findings
    }

    fn scan_keywords(&mut self, text: &[u8], part: &Span) -> Findings {
        let (automaton, rules) = &*KEYWORDS;
        let mut findings = Findings::default();
        let mut line = Line::from_offset(text, part.start);
        let first = if line.start == part.start { Some(line) } else { line.next() };
        let mut section_end = self.scan_section(first, part, &mut findings);
        let mut table_end = self.scan_table(first, part, &mut findings);
        let mut progress: Option<LineProgress> = None;
        for found in automaton.find_overlapping_iter(&text[part.start..text.len().min(part.end + MAX_KEYWORD_BYTES)]) {
            let keyword = part.start + found.start()..part.start + found.end();
            if keyword.start >= part.end {
                continue;
            }
            if keyword.start >= line.next_start {
                (line, progress) = (Line::from_offset(text, keyword.start), None);
            }
            let progress = progress.get_or_insert_with(|| {
                self.scan_escaped_strings(&line, &mut findings);
                LineProgress::default()
            });
            let spans = &mut findings.credentials;
            match rules[found.pattern()] {
                Rule::Token(format) => spans.extend(format.find_token(&line, keyword.start)),
                Rule::PrivateKey => private_keys::find_key_body(&line, keyword, spans),
                Rule::Url => spans.extend(urls::find_userinfo(&line, keyword.end)),
                Rule::Dsn => spans.extend(urls::find_dsn_password(&line, keyword.start)),
                Rule::Pgpass => spans.extend(urls::find_pgpass_password(&line, keyword.end)),
                Rule::IdentifiedBy => spans.extend(commands::find_identified_by(&line, keyword.end)),
                Rule::Command(options, syntax) => {
                    spans.extend(commands::find_password_option(&line, keyword.start, options, syntax));
                }
                Rule::Path if keyword.start < section_end || !paths::may_end_at(text, keyword.end) => {}
                Rule::Path => {
                    findings.file_values.extend(find_hit_value(&line, keyword.start));
                    if let Some(section) = FileSection::parse_header(&line, keyword.start) {
                        self.section = Some(section);
                        section_end = self.scan_section(line.next(), part, &mut findings);
                    }
                }
                Rule::Key if keyword.start < progress.name_end => {}
                Rule::Key => {
                    let name = find_name(&line, keyword.start);
                    progress.name_end = name.end;
                    if !progress.has_checked_kind && kubernetes::is_secret_kind(&line, &name) {
                        progress.has_checked_kind = true;
                        kubernetes::find_secret_data(&line, &mut findings.file_values);
                    }
                    let Some(key) = Key::parse(line, name) else { continue };
                    spans.extend(markup::find_element_value(&key).or_else(|| markup::find_pair_value(&key)));
                    let is_unchecked = !std::mem::replace(&mut progress.has_checked_table, true);
                    let table = (is_unchecked && line.start >= table_end).then(|| Table::parse_header(&line)).flatten();
                    key.find_assigned_values(spans);
                    if table.is_some() {
                        self.table = table;
                        table_end = self.scan_table(line.next(), part, &mut findings);
                    }
                }
            }
        }
        findings
    }

    fn scan_section(&mut self, first: Option<Line>, part: &Span, findings: &mut Findings) -> usize {
        scan_region(&mut self.section, first, part, |section, line| section.scan_line(line, &mut findings.file_values))
    }

    fn scan_table(&mut self, first: Option<Line>, part: &Span, findings: &mut Findings) -> usize {
        scan_region(&mut self.table, first, part, |table, line| table.scan_row(line, &mut findings.credentials))
    }

    /// Scans the texts inside the string literals of `line`, such as YAML or JSON inside JSON.
    fn scan_escaped_strings(&self, line: &Line, findings: &mut Findings) {
        let bytes = &line.text[line.start..line.end];
        let is_escape = |index: usize| bytes.get(index + 1).is_some_and(|byte| b"n\"u/".contains(byte));
        if self.escape_depth < MAX_ESCAPE_DEPTH && bytes.find_iter("\\").any(is_escape) {
            let decoded = Decoded::unescape_strings(bytes);
            let mut scanner = Self { escape_depth: self.escape_depth + 1, ..Self::default() };
            findings.extend_mapped(scanner.scan(&decoded.text, 0..decoded.text.len()), |span| {
                let span = decoded.map_to_original(span);
                line.start + span.start..line.start + span.end
            });
        }
    }
}

/// Calls `scan_line` on the lines of `part` from `first`, and clears `region` when it returns false.
/// Returns the offset at which it stopped.
fn scan_region<R>(
    region: &mut Option<R>,
    first: Option<Line>,
    part: &Span,
    mut scan_line: impl FnMut(&R, &Line) -> bool,
) -> usize {
    let Some(current) = region else { return 0 };
    let mut lines = std::iter::successors(first, Line::next).take_while(|line| line.start < part.end);
    let Some(end) = lines.find(|line| !scan_line(current, line)) else { return part.end };
    *region = None;
    end.start
}
