//! Standard output, for text that came from a file or a command.

use std::io::{self, IsTerminal, StdoutLock, Write};

use thresh_text::terminal::strip_control_sequences;

/// Returns stdout, with control sequences stripped if it is a terminal.
pub(crate) fn open_stdout() -> Box<dyn Write> {
    let output = io::stdout().lock();
    if output.is_terminal() { Box::new(SanitizingWriter { output, line: Vec::new() }) } else { Box::new(output) }
}

/// Buffers whole lines, because a character or an escape sequence may span two writes.
struct SanitizingWriter {
    output: StdoutLock<'static>,
    line: Vec<u8>,
}

impl Write for SanitizingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.line.extend_from_slice(bytes);
        if bytes.ends_with(b"\n") {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output
            .write_all(strip_control_sequences(&String::from_utf8_lossy(&std::mem::take(&mut self.line))).as_bytes())
    }
}

impl Drop for SanitizingWriter {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}
