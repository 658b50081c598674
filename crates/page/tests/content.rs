//! Content selection on synthetic pages that use the markup of real sites.

use thresh_page::{extract, extract_all};

/// Returns a paragraph whose text is unique to `number`.
fn build_paragraph(number: usize) -> String {
    let subject = ["harbour", "council", "orchard", "railway", "library", "weather", "market"][number % 7];
    format!(
        "<p>Note {number} is about the {subject}, which changed more in one season than anyone had expected. Those \
         who watched it closely say that the cause was plain, although few of them agreed on what to do next.</p>"
    )
}

fn build_paragraphs(numbers: std::ops::Range<usize>) -> String {
    numbers.map(build_paragraph).collect()
}

fn extract_from_site(url: &str, main: &str) -> String {
    let links: String = (0..12).map(|n| format!("<li><a href=/s{n}>FRAME section {n}</a>")).collect();
    let html = format!(
        "<title>Changes by the harbour</title><header><nav><ul>{links}</ul></nav></header>\
         <div class=cookie-banner><p>FRAME We use cookies to improve this site. By staying, you agree.</div>\
         <main>{main}</main><aside><h2>FRAME Popular</h2><ul>{links}</ul></aside>\
         <footer><p>FRAME Copyright Example. All rights reserved.</footer><script>FRAME()</script>"
    );
    let markdown = extract(html.as_bytes(), None, Some(url)).unwrap().markdown;
    assert!(!markdown.contains("FRAME"), "{markdown}");
    markdown
}

#[track_caller]
fn assert_contains_all(markdown: &str, parts: &[&str]) {
    for part in parts {
        assert!(markdown.contains(part), "{part:?} is missing from:\n{markdown}");
    }
}

#[test]
fn article_excludes_comments_and_buttons() {
    let markdown = extract_from_site(
        "https://example.com/news/changes-by-the-harbour",
        &format!(
            "<article><h1>Changes by the harbour</h1><div class=share><a href=/s>Share this</a></div>{}<h2>Later</h2>{}\
             </article><div id=comments>{}</div>",
            build_paragraphs(0..4),
            build_paragraphs(4..7),
            build_paragraphs(20..40)
        ),
    );
    assert_contains_all(&markdown, &["Note 0 ", "## Later", "Note 6 "]);
    assert_eq!(markdown.matches("Note ").count(), 7);
    assert!(!markdown.contains("Share this"));
}

#[test]
fn extract_all_returns_omitted_content() {
    let html = format!(
        "<header><h1>The Daily</h1><nav>Home</nav></header><header><h1>Changes</h1></header><article>{}</article>\
         <div id=comments>{}</div><div hidden>{}</div>",
        build_paragraphs(0..7),
        build_paragraphs(20..30),
        build_paragraph(99)
    );
    let url = Some("https://example.com/news/changes");
    let (page, omitted) = extract_all(html.as_bytes(), None, url, &[]).unwrap();
    assert_eq!(page, extract(html.as_bytes(), None, url).unwrap());
    assert_eq!((page.markdown.matches("Note ").count(), omitted.headline.as_deref()), (7, Some("Changes")));
    assert_eq!(omitted.full_markdown.unwrap().matches("Note ").count(), 18);
    assert_eq!(extract_all(b"<p>All of it.", None, None, &[]).unwrap().1.full_markdown, None);
}

#[test]
fn documentation_keeps_short_lines_code_tables_and_links_for_any_url() {
    let main = format!(
        "<h1>Install</h1>{}<h2 id=cookies>Cookies</h2><p>Run:<pre class=language-sh>make</pre>\
         <table><tr><th>Key<th>Default<tr><td>a<td>1</table>{}<h2>See also</h2><ul><li><a href=/api>API</a></ul>",
        build_paragraphs(0..4),
        build_paragraphs(4..8)
    );
    for url in ["https://example.com/docs/install", "https://example.com/", "https://example.com/blog/install"] {
        let parts =
            ["# Install", "## Cookies", "Run:\n\n```sh\nmake\n```", "| a | 1 |", "- [API](https://example.com/api)"];
        assert_contains_all(&extract_from_site(url, &main), &parts);
    }
}

#[test]
fn readme_is_kept_next_to_file_list() {
    let files: String =
        (0..20).map(|n| format!("<tr><td><a href=/f{n}>file{n}.rs</a><td><a href=/c{n}>Fix {n}</a>")).collect();
    let markdown = extract_from_site(
        "https://example.com/owner/project",
        &format!(
            "<div><table>{files}</table></div><article class='markdown-body entry-content'>\
             <div class=markdown-heading><h1>Project</h1><a class=anchor href=#p><svg></svg></a></div>{}\
             <div class='highlight highlight-source-toml'><pre>a = 1</pre></div>\
             <div class=markdown-heading><h2>License</h2></div><p>MIT</article>",
            build_paragraphs(0..6)
        ),
    );
    assert_contains_all(&markdown, &["# Project", "Note 5 ", "```toml\na = 1\n```", "## License\n\nMIT"]);
}

#[test]
fn thread_keeps_and_separates_all_posts() {
    let build_post = |body: String| {
        format!(
            "<div class=timeline-comment><div class=comment-header><a class=author href=/u>ada</a> <time>Jan 2</time>\
             </div><div class='comment-body markdown-body'>{body}</div><div class=actions><button>Reply</button></div></div>"
        )
    };
    let posts: String = (0..60).map(|n| build_post(build_paragraphs(2 * n..2 * n + 2))).collect();
    let main = format!("<h1>Changes by the harbour</h1><div>{posts}{}</div>", build_post("<p>Fixed in 2.1</p>".into()));
    let markdown = extract_from_site("https://example.com/owner/project/issues/7", &main);
    assert_eq!(markdown.matches("Note ").count(), 120);
    assert_eq!(markdown.matches("\n---\n").count(), 60);
    assert_contains_all(&markdown, &["Fixed in 2.1"]);
}

#[test]
fn listing_keeps_entries_and_links() {
    let cards: String = (0..24)
        .map(|n| {
            format!(
                "<li class=product-card><h3><a href=/p/{n}>Oak chair, model {n}</a></h3>\
                 <p>Seat {n} in oiled oak, with a woven back<div class=price>${n}9.00</div>"
            )
        })
        .collect();
    let markdown =
        extract_from_site("https://example.com/collections/chairs", &format!("<h1>Chairs</h1><ul>{cards}</ul>"));
    assert_contains_all(&markdown, &["[Oak chair, model 0](https://example.com/p/0)", "Seat 23 ", "$239.00"]);
}

#[test]
fn drops_hidden_text_except_streamed_content_and_tabs() {
    let markdown = extract_from_site(
        "https://example.com/docs/a",
        &format!(
            "{}<div hidden id='S:1'>{}</div><div role=tabpanel hidden><pre>yarn add a</pre></div>\
             <div style='display: none'>{}</div><p>Seen<span hidden> unseen</span>.",
            build_paragraphs(0..5),
            build_paragraphs(5..7),
            build_paragraph(99)
        ),
    );
    assert_contains_all(&markdown, &["Note 6 ", "yarn add a", "Seen."]);
    assert!(!markdown.contains("Note 99"));
}

#[test]
fn keeps_text_of_small_page() {
    assert_eq!(extract_from_site("https://example.com/status", "<h1>Status</h1><p>All good"), "# Status\n\nAll good");
}

#[test]
fn keeps_chinese_text() {
    let text: String = (0..8).map(|n| format!("<p>第{n}段：港口在一个季节里的变化超出了所有人的预料，仔细观察的人都说原因很明显，但很少有人对下一步达成一致。</p>")).collect();
    assert_eq!(extract_from_site("https://example.com/a/1", &text).matches('段').count(), 8);
}

#[test]
fn keeps_duplicate_sibling_paragraphs() {
    assert_eq!(
        extract_from_site("https://example.com/a", &build_paragraph(1).repeat(30)).matches("Note 1 ").count(),
        30
    );
}
