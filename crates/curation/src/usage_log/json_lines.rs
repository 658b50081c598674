//! An append-only file of JSON lines.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use thresh_os::private;

/// Bounds memory. No valid record is longer.
const MAX_LINE_BYTES: u64 = 64 * 1024;

pub(crate) struct JsonLinesFile {
    path: PathBuf,
}

impl JsonLinesFile {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Appends `record` in a single write, so that lines from concurrent processes do not interleave.
    pub(crate) fn append(&self, record: &impl Serialize) -> io::Result<()> {
        if let Some(directory) = self.path.parent() {
            private::create_dir_all(directory)?;
        }
        let mut file = private::create_open_options().read(true).append(true).create(true).open(&self.path)?;
        let mut line = if has_unterminated_line(&mut file)? { b"\n".to_vec() } else { Vec::new() };
        serde_json::to_writer(&mut line, record)?;
        line.push(b'\n');
        file.write_all(&line)
    }

    /// Calls `visit` with each non-blank line. A missing file has no lines.
    pub(crate) fn for_each_line(&self, mut visit: impl FnMut(&[u8])) -> io::Result<()> {
        let file = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            opened => opened?,
        };
        // Stop at the current length: other processes may append, and a device file has no end.
        let length = file.metadata()?.len();
        let mut file = BufReader::with_capacity(256 * 1024, file.take(length));
        let mut line = Vec::new();
        while file.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
            if !line.ends_with(b"\n") {
                file.skip_until(b'\n')?;
            }
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            if !text.is_empty() {
                visit(text);
            }
            line.clear();
        }
        Ok(())
    }
}

/// Returns true if a crash or a full disk left a partial line, which would corrupt the next record.
fn has_unterminated_line(file: &mut File) -> io::Result<bool> {
    if file.metadata()?.len() == 0 {
        return Ok(false);
    }
    let mut last_byte = [0];
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut last_byte)?;
    Ok(last_byte != *b"\n")
}
