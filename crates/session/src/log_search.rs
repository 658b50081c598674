//! Read-only search of Pi's session logs, which are JSON Lines files that start with a header.

use std::io::{BufRead, BufReader, Read, Result};
use std::path::{Path, PathBuf};

use memchr::memmem::Finder;
use serde::Deserialize;

/// A longer line is skipped and counted, which bounds memory.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// Small enough that a chunk stays in the CPU cache between the read and the search.
const READ_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum FirstLine {
    Session(Header),
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Header {
    pub id: String,
    pub cwd: PathBuf,
}

/// Lists the logs in `directory` and its immediate subdirectories. Pi creates one per working directory.
pub fn list_logs(directory: &Path) -> Vec<PathBuf> {
    let list_children =
        |directory: &Path| std::fs::read_dir(directory).into_iter().flatten().flatten().map(|child| child.path());
    let is_log = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "jsonl") && path.is_file();
    list_children(directory)
        .flat_map(|path| if is_log(&path) { vec![path] } else { list_children(&path).filter(is_log).collect() })
        .collect()
}

/// A log whose reader is positioned after the header.
pub struct SessionLog<R> {
    pub header: Header,
    reader: BufReader<R>,
}

impl<R: Read> SessionLog<R> {
    pub fn new(source: R) -> Option<Self> {
        let mut reader = BufReader::new(source);
        let lines = (&mut reader).take(MAX_LINE_BYTES as u64).lines().map_while(Result::ok);
        let first_line = lines.into_iter().find(|line| !line.trim().is_empty())?;
        let FirstLine::Session(header) = serde_json::from_str(first_line.trim_start_matches('\u{feff}')).ok()?;
        Some(Self { header, reader })
    }

    /// Calls `on_match` with each line that `finder` matches. `buffer` is scratch space, reusable across logs. Returns
    /// the number of lines that were skipped for exceeding [`MAX_LINE_BYTES`].
    pub fn search(mut self, finder: &Finder, buffer: &mut Vec<u8>, mut on_match: impl FnMut(&[u8])) -> Result<usize> {
        let (mut buffered_bytes, mut skipped_count) = (0, 0);
        loop {
            buffer.resize(buffer.len().max(buffered_bytes + READ_BYTES), 0);
            let read_bytes = self.reader.read(&mut buffer[buffered_bytes..buffered_bytes + READ_BYTES])?;
            let filled_bytes = buffered_bytes + read_bytes;
            let complete_bytes = match memchr::memrchr(b'\n', &buffer[buffered_bytes..filled_bytes]) {
                Some(offset) => buffered_bytes + offset + 1,
                None if read_bytes == 0 => filled_bytes,
                None => 0,
            };
            let mut lines = &buffer[..complete_bytes];
            while let Some(match_offset) = finder.find(lines) {
                let start = memchr::memrchr(b'\n', &lines[..match_offset]).map_or(0, |offset| offset + 1);
                let end =
                    memchr::memchr(b'\n', &lines[match_offset..]).map_or(lines.len(), |offset| match_offset + offset);
                on_match(&lines[start..end]);
                lines = &lines[end..];
            }
            if read_bytes == 0 {
                return Ok(skipped_count);
            }
            if complete_bytes > 0 {
                buffer.copy_within(complete_bytes..filled_bytes, 0);
            }
            buffered_bytes = filled_bytes - complete_bytes;
            if buffered_bytes > MAX_LINE_BYTES {
                self.reader.skip_until(b'\n')?;
                (buffered_bytes, skipped_count) = (0, skipped_count + 1);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = r#"{"type":"session","id":"s","cwd":"/work"}"#;

    fn search_log(log: &str) -> Option<Vec<String>> {
        let mut lines = vec![];
        let on_match = |line: &[u8]| lines.push(String::from_utf8_lossy(line).trim().to_owned());
        SessionLog::new(log.as_bytes())?.search(&Finder::new("needle"), &mut vec![], on_match).unwrap();
        Some(lines)
    }

    #[test]
    fn finds_a_line_split_across_reads() {
        for padding in (READ_BYTES - 20..READ_BYTES + 20).chain(8100..8200) {
            let log = format!("{HEADER}\n{}\na needle, a needle\nhay\nlast needle", "x".repeat(padding));
            assert_eq!(search_log(&log).unwrap(), ["a needle, a needle", "last needle"]);
        }
    }

    #[test]
    fn an_oversized_line_is_skipped_and_counted() {
        let log = format!("{HEADER}\nneedle{}needle\nneedle after\n", "x".repeat(MAX_LINE_BYTES + 2 * READ_BYTES));
        assert_eq!(search_log(&log).unwrap(), ["needle after"]);
        let skipped_count = SessionLog::new(log.as_bytes()).unwrap().search(&Finder::new("x"), &mut vec![], |_| {});
        assert_eq!(skipped_count.unwrap(), 1);
    }

    #[test]
    fn requires_a_session_header_and_accepts_bom_and_crlf() {
        assert_eq!(search_log(&format!("\u{feff}{HEADER}\r\n\r\nneedle\r\n")).unwrap(), ["needle"]);
        assert_eq!(search_log(&format!("\n{HEADER}\nneedle")).unwrap(), ["needle"]);
        assert_eq!(
            [search_log(""), search_log("{\"type\":\"other\"}\nneedle"), search_log("needle")],
            [None, None, None]
        );
    }
}
