//! Outline parsers for formats other than source code.

use super::section::Section;
use crate::document::Document;
use crate::table::TableLayout;

/// Returns the objects and arrays that span several pieces, in indented or minified JSON.
pub(super) fn parse_json(document: &Document) -> Vec<Section> {
    let (mut sections, mut open) = (Vec::<Section>::new(), Vec::new());
    let (mut in_string, mut escaped) = (false, false);
    for index in document.indices() {
        for (offset, byte) in document.text(index).bytes().enumerate() {
            match byte {
                _ if escaped => escaped = false,
                b'\\' => escaped = in_string,
                b'"' => in_string = !in_string,
                _ if in_string => {}
                b'{' | b'[' => open.push((index, offset)),
                b'}' | b']' => {
                    if let Some((start, bracket)) = open.pop().filter(|(start, _)| *start < index) {
                        let before = document.text(start)[..bracket].trim_end().strip_suffix("\":");
                        let key = before.and_then(|before| before.rsplit('"').next()).unwrap_or_default();
                        let is_listed = open.len() == 1
                            && !key.is_empty()
                            && document.line_number(start) < document.line_number(index);
                        sections.pop_if(|inner| inner.pieces == (start..index + 1));
                        sections.push(Section { is_listed, ..Section::new(start..index + 1, start, key) });
                    }
                }
                _ => {}
            }
        }
        in_string &= !document.piece(index).ends_line;
    }
    sections
}

/// Returns a section for each heading of Markdown, reStructuredText or a manual page.
pub(super) fn parse_headings(document: &Document) -> Vec<Section> {
    let mut starts = Vec::new();
    let mut in_fence = false;
    for (index, line) in document.iter_texts().enumerate() {
        let line = line.trim_start_matches('\u{feff}').trim_end();
        in_fence ^= line.trim_start().starts_with("```");
        let hash_count = line.bytes().take_while(|byte| *byte == b'#').count();
        let next_line = if index + 1 < document.len() { document.text(index + 1).trim_end() } else { "" };
        let underline = ['=', '-', '~', '^']
            .iter()
            .position(|character| next_line.len() >= 3 && next_line.chars().all(|c| c == *character));
        let level = match underline {
            _ if in_fence => None,
            _ if hash_count > 0 && line[hash_count..].starts_with(' ') => Some(hash_count),
            Some(rank) if line.contains(char::is_alphanumeric) => Some(rank + 1),
            _ => None,
        };
        starts.extend(level.map(|level| (index, level, line[hash_count..].trim())));
    }
    nest_sections(document, &starts)
}

/// Returns a section for each line that ends in a colon, as in the output of `ls -R` and `git status`.
pub(super) fn parse_groups(document: &Document) -> Vec<Section> {
    let heading = |(index, line)| Some((index, 1, str::trim_end(line).strip_suffix([':', '：'])?));
    nest_sections(document, &document.iter_texts().enumerate().filter_map(heading).collect::<Vec<_>>())
}

/// Returns nested sections for commits, files and hunks.
pub(super) fn parse_diff(document: &Document) -> Vec<Section> {
    let mut starts: Vec<(usize, usize, &str)> = Vec::new();
    for (index, line) in document.iter_texts().enumerate() {
        let next = if index + 1 < document.len() { document.text(index + 1) } else { "" };
        let follows_header = starts.last().is_some_and(|(_, level, _)| *level == 2);
        if line.starts_with("commit ") {
            starts.push((index, 1, ""));
        } else if line.starts_with("diff ") {
            let path = line.trim_end().rsplit_once(" b/").or(line.trim_end().rsplit_once(' '));
            starts.push((index, 2, path.map_or("", |(_, path)| path)));
        } else if line.starts_with("--- ") && next.starts_with("+++ ") && !follows_header {
            starts.push((index, 2, next[4..].split('\t').next().unwrap_or_default()));
        } else if line.starts_with("@@") {
            starts.push((index, 3, ""));
        }
    }
    nest_sections(document, &starts)
}

/// Builds sections from `(index, level, name)` tuples. Each ends at the next start whose level is not greater.
fn nest_sections(document: &Document, starts: &[(usize, usize, &str)]) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for &(start, level, name) in starts {
        while let Some(closed_index) = open.pop_if(|index| starts[*index].1 >= level) {
            sections[closed_index].pieces.end = start;
        }
        open.push(sections.len());
        sections.push(Section::new(start..document.len(), start, name));
    }
    sections
}

/// Returns one section for the consecutive hits of each file.
pub(super) fn parse_search_hits(document: &Document) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for (index, line) in document.iter_texts().enumerate() {
        let starts_line = document.piece(index).position.byte == 0;
        let is_same =
            |section: &Section| line.strip_prefix(&section.name).is_some_and(|rest| rest.starts_with([':', '-']));
        match (sections.last_mut(), parse_hit_path(line).filter(|_| starts_line)) {
            (Some(section), path) if path.is_none() || is_same(section) => section.pieces.end = index + 1,
            // The heading is empty, because each hit contains its path.
            (_, Some(path)) => {
                sections.push(Section { heading: index..index, ..Section::new(index..index + 1, index, path) });
            }
            _ => {}
        }
    }
    sections
}

/// Returns the path in `path:12:text`, `path:text` or the context line `path-12-text`.
pub fn parse_hit_path(line: &str) -> Option<&str> {
    let drive = if line.get(1..3) == Some(":\\") { 2 } else { 0 };
    let colon = line[drive..].find(':').map(|offset| drive + offset);
    let context = line
        .match_indices('-')
        .map(|(offset, _)| offset)
        .take_while(|offset| colon.is_none_or(|colon| *offset < colon))
        .find(|offset| {
            let digits = line[offset + 1..].bytes().take_while(u8::is_ascii_digit).count();
            digits > 0
                && line[offset + 1 + digits..].starts_with('-')
                && line[..*offset].rsplit('/').next().is_some_and(|name| name.contains('.'))
        });
    let path = &line[..context.or(colon)?];
    let is_numbered = line[path.len() + 1..].starts_with(|c: char| c.is_ascii_digit());
    let is_path = path.contains(char::is_alphabetic)
        && (path.contains(['/', '.']) || is_numbered)
        && (is_numbered || !path.contains(' '));
    (is_path && path.len() <= 200 && !path.starts_with(' ')).then_some(path)
}

/// Returns one section whose heading is the header row and any rule below it.
pub(super) fn parse_table(document: &Document) -> Vec<Section> {
    let header = TableLayout::detect(document).header;
    vec![Section { heading: header.clone(), ..Section::new(document.indices(), header.start, "") }]
}
