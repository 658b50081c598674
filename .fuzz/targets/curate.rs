//! The first three lines are an intent, a path or command, and line ranges. The rest is the text.
#![no_main]

use std::io::Cursor;

use thresh_output::{Curation, Origin, Position, Request, SizeLimits, curate, read_lines, read_page};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(4, |byte| *byte == b'\n');
    let [intent, name, ranges] = [(); 3].map(|()| String::from_utf8_lossy(parts.next().unwrap_or_default()));
    let source = &mut Cursor::new(parts.next().unwrap_or_default());
    let exit_code = Some(i32::from(input.len() % 2 == 1));
    let request = match name.strip_prefix('$') {
        Some(command) => Request { intent: &intent, command: Some(command), exit_code, ..Request::default() },
        None => Request { intent: &intent, path: Some(&name), origin: Origin::File, ..Request::default() },
    };
    if let Curation::Selected(selected) = curate(source, &request, SizeLimits::default()).unwrap() {
        assert!(selected.excerpt().shown_line_count() <= selected.excerpt().total_line_count());
        selected.build_rerank_prompt();
        selected.apply_rerank_reply(&ranges);
    }
    let _ = read_lines(source, request.origin, &ranges, SizeLimits::default());
    read_page(source, request.origin, Position::START, SizeLimits::default()).unwrap();
});
