//! Fuzzes HTML extraction: it must not panic or emit an escape character.
#![no_main]

libfuzzer_sys::fuzz_target!(|html: &[u8]| {
    if let Ok(page) = thresh_page::extract(html, None, Some("https://example.com/forum/1")) {
        assert!(!page.markdown.contains('\x1b'));
    }
});
