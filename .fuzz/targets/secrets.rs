//! Redaction never panics, keeps line numbers, removes a planted token, and is the same for a stream.
#![no_main]

use thresh_secrets::{KnownValues, StreamRedactor, contains_secret, is_secret_file, redact};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let count_lines = |bytes: &[u8]| bytes.iter().filter(|byte| **byte == b'\n').count();
    let redact_stream = |chunk_bytes, context_bytes| {
        let mut output = Vec::new();
        let redactor =
            StreamRedactor::scan_in_chunks(&mut &data[..], Default::default(), chunk_bytes, context_bytes).unwrap();
        redactor.write_redacted(&mut &data[..], &mut output).unwrap();
        output
    };
    let streamed = redact_stream(1 + data.len() / 3, 16);
    assert_eq!(count_lines(&streamed), count_lines(data));

    let Ok(text) = std::str::from_utf8(data) else { return };
    let redacted = redact(text);
    assert_eq!(count_lines(redacted.as_bytes()), count_lines(data));
    assert!(contains_secret(text) || redacted == text);
    assert_eq!(String::from_utf8_lossy(&redact_stream(data.len() + 1, 1)), redacted);

    let token = ["ghp", "_", "R7mQ2xVb9KdL4sTn8WcY3hJf6ZpA1uEg5NoB"].concat();
    assert!(!redact(&format!("{text}\n{token}\n{text}")).contains(&token));
    KnownValues::default().collect(text, is_secret_file(text));
});
