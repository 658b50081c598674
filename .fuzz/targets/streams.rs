//! Lines from outside: a child's events, server-sent events, session logs, the usage log and terminal codes.
#![no_main]

use memchr::memmem::Finder;
use thresh_session::log_search::SessionLog;
use thresh_text::{terminal, tokens};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    thresh_pi::parse_child_event(bytes);
    thresh_curation::UsageRecord::parse(bytes);
    if let Some(log) = SessionLog::new(bytes) {
        log.search(&Finder::new("anchor"), &mut Vec::new(), |line| assert!(!line.contains(&b'\n'))).unwrap();
    }
    let text = String::from_utf8_lossy(bytes);
    thresh_http::json::parse_sse_events(&text)
        .iter()
        .for_each(|event| drop(thresh_http::json::extract_error_message(event)));
    assert!(!terminal::strip_control_sequences(&text).contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')));
    terminal::strip_terminal_codes(&text);
    thresh_text::redraw::omit_overwritten_states(&text);
    tokens::estimate_tokens(&text);
});
