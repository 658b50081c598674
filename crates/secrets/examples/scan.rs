//! Prints the lines that redaction changes in the files named on standard input, then the totals.
#![expect(clippy::print_stdout, reason = "the report is the output of this program")]

use std::io::{self, BufRead};
use std::time::{Duration, Instant};

fn main() -> io::Result<()> {
    let (mut byte_count, mut line_count, mut redacted_count, mut elapsed) = (0, 0, 0, Duration::ZERO);
    for path in io::stdin().lock().lines() {
        let path = path?;
        let Ok(text) = std::fs::read_to_string(&path) else { continue };
        let start = Instant::now();
        let redacted = thresh_secrets::redact(&text);
        elapsed += start.elapsed();
        byte_count += text.len();
        line_count += text.lines().count();
        for (before, after) in text.lines().zip(redacted.lines()).filter(|(before, after)| before != after) {
            redacted_count += 1;
            let offset = before.bytes().zip(after.bytes()).take_while(|(left, right)| left == right).count();
            let [start, middle, end] =
                [offset.saturating_sub(50), offset, offset + 50].map(|item| before.floor_char_boundary(item));
            println!("{path}\t{}»{}", before[start..middle].trim_start(), &before[middle..end]);
        }
    }
    eprintln!("{redacted_count} of {line_count} lines redacted; {byte_count} bytes in {elapsed:?}");
    Ok(())
}
