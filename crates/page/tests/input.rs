//! Charsets, interstitials, limits and malformed input.

use encoding_rs::{Encoding, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use thresh_page::{MAX_BYTES, MAX_DEPTH, PageError, decode_text, extract};

fn extract_markdown(html: impl AsRef<[u8]>) -> Result<String, PageError> {
    extract(html.as_ref(), None, None).map(|page| page.markdown)
}

fn encode_text(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    encoding.encode(text).0.into_owned()
}

#[test]
fn charset_precedence_is_bom_header_meta_then_detection() {
    let utf16: Vec<u8> = "\u{feff}<p>Café".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(extract(&utf16, Some("koi8-r"), None).unwrap().markdown, "Café");
    let misdeclared = encode_text("<meta charset=utf-8><p>Да", WINDOWS_1251);
    assert_eq!(extract(&misdeclared, Some("Windows-1251"), None).unwrap().markdown, "Да");
    let declared = "<META HTTP-EQUIV=Content-Type CONTENT='text/html; CHARSET=Shift_JIS'><p>日本";
    assert_eq!(extract_markdown(encode_text(declared, SHIFT_JIS)).unwrap(), "日本");
    assert_eq!(extract_markdown(encode_text("<p>Un café très “chaud”", WINDOWS_1252)).unwrap(), "Un café très “chaud”");
    assert_eq!(extract_markdown("<meta charset=iso-8859-1><p>Saved as UTF-8: é").unwrap(), "Saved as UTF-8: é");
    assert_eq!(extract_markdown("<meta charset=utf-16><p>Plain").unwrap(), "Plain");
    assert_eq!(decode_text(b"caf\xe9", Some("latin1")), "café");
    assert_eq!(decode_text("café".as_bytes(), Some("nonsense")), "café");
}

#[test]
fn ignores_line_endings_and_tag_case() {
    let clean = extract_markdown("<h1>a</h1>\n<pre class=language-c>\nb\n c\n</pre>");
    assert_eq!(extract_markdown("\u{feff}\r\n<H1>a</H1>\r\n<PRE CLASS=language-c>\r\nb\r\n c\r\n</PRE>"), clean);
}

#[test]
fn reports_bot_challenge() {
    for html in [
        "<title>Just a moment...</title><noscript>Enable JavaScript and cookies to continue</noscript>",
        "<h1>example.com</h1><p>Verify you are human by completing the action below.",
        "<p>Please enable JS</p><script src=https://ct.captcha-delivery.com/c.js></script>",
        "<title>Making sure you&#39;re not a bot!</title><p>Loading...",
    ] {
        assert_eq!(extract_markdown(html), Err(PageError::BotChallenge), "{html}");
    }
}

#[test]
fn reports_required_javascript() {
    for html in [
        "<body><noscript>You need to enable JavaScript to run this app.</noscript><div id=root></div>",
        "<nav><a href=/>Home</a></nav><div>Loading…</div><script src=app.js></script>",
        "<h1>Dashboard</h1><div id=app></div><script src=app.js></script>",
    ] {
        assert_eq!(extract_markdown(html), Err(PageError::NeedsJavaScript), "{html}");
    }
}

#[test]
fn accepts_page_that_mentions_challenges_or_javascript() {
    let article = "<p>Many sites ask you to verify you are human, or to enable JavaScript.</p>".to_owned()
        + &"<p>This account of why they do so goes on for some time, with examples.</p>".repeat(10);
    assert!(
        extract_markdown(format!("<title>Just a moment of your time</title>{article}"))
            .unwrap()
            .starts_with("Many sites")
    );
    assert_eq!(extract_markdown("<p>All good.</p><script src=count.js></script>").unwrap(), "All good.");
    assert_eq!(
        extract_markdown("<h1>Loading data</h1><p>This library requires JavaScript.").unwrap().lines().count(),
        3
    );
    assert_eq!(
        extract_markdown("<p>All good.</p><noscript>Please enable JavaScript to comment.</noscript>").unwrap(),
        "All good."
    );
}

#[test]
fn reports_empty_page_binary_data_and_invalid_url() {
    assert_eq!(extract_markdown(" <p> </p>"), Err(PageError::Empty));
    assert_eq!(extract_markdown(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"), Err(PageError::Binary));
    assert_eq!(extract(b"a", None, Some("example.com")), Err(PageError::InvalidUrl("example.com".into())));
}

#[test]
fn reports_exceeded_limits() {
    assert_eq!(extract_markdown(vec![b'a'; MAX_BYTES + 1]), Err(PageError::TooLarge));
    for start_tag in ["<div>", "<b>", "<table><tr><td>", "<template>", "<svg>"] {
        assert_eq!(extract_markdown(start_tag.repeat(100_000)), Err(PageError::TooDeep), "{start_tag}");
    }
    assert_eq!(extract_markdown(format!("<pre>{}a", "<span>".repeat(MAX_DEPTH))), Err(PageError::TooDeep));
    let repeat_numbered = |format_item: fn(usize) -> String| (0..50_000).map(format_item).collect::<String>();
    for html in
        [format!("<p {}>", repeat_numbered(|n| format!("a{n}='>' "))), repeat_numbered(|n| format!("<body a{n}>"))]
    {
        std::assert_matches!(extract_markdown(html), Err(PageError::TooManyAttributes(_)));
    }
}

#[test]
fn accepts_pages_at_the_limits() {
    for start_tag in ["<div>", "<span>", "<blockquote>"] {
        assert!(extract_markdown(start_tag.repeat(MAX_DEPTH - 2) + "Deep").unwrap().ends_with("Deep"), "{start_tag}");
    }
    assert_eq!(extract_markdown(format!("<p data-state='{}'>Text", "a b ".repeat(20_000))).unwrap(), "Text");
}

#[rustfmt::skip]
const HTML_FRAGMENTS: &[&str] = &[
    "<p>", "</p>", "<div>", "</div>", "<pre>", "</pre>", "<code>", "</code>", "<table>", "</table>", "<tr>", "<th>",
    "<td rowspan=3 colspan=2>", "<td>", "<caption>", "<ol>", "<li>", "</ol>", "<blockquote>", "<h1>", "</h1>", "<b>",
    "</b>", "<a href=/é>", "</a>", "<br>", "<img src=a alt=é>", "<sup>", "<math alttext=''>", "<nav>", "<main>",
    "<div class=comment>", "<div hidden>", "<noscript>", "<", "&", "é", " ", "\n", "`", "|", "!", "Some words, too.",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn malformed_html_never_panics_or_returns_empty_markdown(fragments in prop::collection::vec(prop::sample::select(HTML_FRAGMENTS), 0..60)) {
        let page = extract(fragments.concat().as_bytes(), None, Some("https://example.com/forum/1"));
        prop_assert!(page.map_or_else(|error| error == PageError::Empty, |page| !page.markdown.is_empty()));
    }

    #[test]
    fn code_round_trips(code in "[!-~][ -~\n\té]{0,80}[!-~]") {
        let markdown = extract_markdown(format!("<pre>{}</pre>", code.replace('&', "&amp;").replace('<', "&lt;"))).unwrap();
        let (fence, rest) = markdown.split_once('\n').unwrap();
        prop_assert!(!code.contains(fence));
        prop_assert_eq!(rest, format!("{code}\n{fence}"));
    }
}
