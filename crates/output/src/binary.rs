//! Replaces binary data with a short description.

use std::io::{self, Read, Seek, SeekFrom};

use thresh_document::LineNumbering;

use crate::excerpt::{Excerpt, ExcerptBuilder};

const SAMPLE_BYTES: u64 = 8192;
const MAGIC_BYTES: usize = 16;
const MIN_STRING_BYTES: usize = 8;
const MAX_STRING_COUNT: usize = 12;

/// Describes the size, magic bytes and first strings of `source`. Returns `None` for text, including UTF-16 and
/// legacy encodings.
pub(crate) fn describe_binary(
    source: &mut (impl Read + Seek),
    total_line_count: u64,
    exit_code: Option<i32>,
) -> io::Result<Option<Excerpt>> {
    let size = source.seek(SeekFrom::End(0))?;
    let mut read_sample = |start: u64| {
        let mut sample = Vec::new();
        source.seek(SeekFrom::Start(start))?;
        source.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample).map(|_| sample)
    };
    let sample = read_sample(0)?;
    let is_utf16 = sample.starts_with(&[0xff, 0xfe]) || sample.starts_with(&[0xfe, 0xff]);
    // Excludes the control bytes that occur in text: NUL (a file name separator), BEL through CR, and ESC.
    let control_count = sample.iter().filter(|byte| matches!(byte, 1..=6 | 14..=26 | 28..=31)).count();
    if is_utf16 || !sample.contains(&0) || control_count * 50 < sample.len() {
        return Ok(None);
    }
    // A log may start with binary data, so the middle and the end are sampled too.
    if !read_sample(size / 2)?.contains(&0) || !read_sample(size.saturating_sub(SAMPLE_BYTES / 4))?.contains(&0) {
        return Ok(None);
    }
    let magic: Vec<String> = sample.iter().take(MAGIC_BYTES).map(|byte| format!("{byte:02x}")).collect();
    let mut builder = ExcerptBuilder::new(total_line_count, LineNumbering::FromStart, exit_code);
    builder.add_note(&format!("binary data, {size} bytes, starting {}; try file, strings or xxd", magic.join(" ")));
    let runs = sample.split(|byte| !(b' '..=b'~').contains(byte)).filter(|run| run.len() >= MIN_STRING_BYTES);
    let strings: Vec<String> = runs
        .take(MAX_STRING_COUNT)
        .map(|run| thresh_text::truncate_to_line(&String::from_utf8_lossy(run), 60))
        .collect();
    if !strings.is_empty() {
        builder.add_note(&format!("its first strings: {}", strings.join(" | ")));
    }
    Ok(Some(builder.finish(None)))
}
