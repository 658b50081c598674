//! Bash command lines: no panic, and a sanitized command keeps its output kind and first line.
#![no_main]

use std::mem::discriminant;

use thresh_shell::{analyze, sanitize};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let command = String::from_utf8_lossy(bytes);
    let (original, sanitized) = (analyze(&command), analyze(&sanitize(&command)));
    assert!(!original.is_verbatim || original.source_files.len() == 1 && original.first_line == Some(1));
    assert_eq!(discriminant(&original.output_kind), discriminant(&sanitized.output_kind));
    assert_eq!(original.first_line, sanitized.first_line);
});
