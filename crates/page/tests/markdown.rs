//! Markdown rendering of each HTML construct.

use thresh_page::extract;

#[track_caller]
fn assert_markdown(html: &str, expected: &str) {
    let page = extract(html.as_bytes(), None, Some("https://example.com/docs/start.html")).unwrap();
    assert_eq!(page.markdown, expected);
}

#[test]
fn code_keeps_its_text_and_language() {
    assert_markdown(
        "<pre><code class='language-rust'>\n  fn a&lt;T&gt;(x: *T) {\n\n\t<b>b_c</b>();\n}\n</code></pre>",
        "```rust\n  fn a<T>(x: *T) {\n\n\tb_c();\n}\n```",
    );
    assert_markdown("<pre>```\nx\n```</pre>", "````\n```\nx\n```\n````");
}

#[test]
fn detects_language_in_each_highlighter_format() {
    for (html, language) in [
        ("<div class='highlight highlight-source-shell'><pre>x</pre></div>", "shell"),
        ("<div class='highlight-python3 notranslate'><div class=highlight><pre>x</pre></div></div>", "python3"),
        ("<div class='language-yaml highlighter-rouge'><div><pre><code>x</code></pre></div></div>", "yaml"),
        ("<pre class='lang-js s-code-block'><code>x</code></pre>", "js"),
        ("<pre class='brush: css notranslate'>x</pre>", "css"),
        ("<pre class='rust item-decl'>x</pre>", "rust"),
        ("<pre data-language=C++>x</pre>", "c++"),
        ("<pre lang=go>x</pre>", "go"),
        ("<div lang=de class=highlight-wrapper><pre>x</pre></div>", ""),
        ("<pre data-lang='a`b'>x</pre>", ""),
    ] {
        assert_markdown(html, &format!("```{language}\nx\n```"));
    }
}

#[test]
fn code_keeps_line_breaks_and_drops_gutters_and_buttons() {
    for html in [
        "<pre><button>Copy</button><span class=linenos>1</span>a\n<span class=linenos>2</span>  b</pre>",
        "<pre><span class=line>a</span>\n<span class=line>  b</span></pre>",
        "<pre><span class=line>a</span><span class=line>  b</span></pre>",
        "<pre><span class=token-line>a<br></span><span class=token-line>  b<br></span></pre>",
        "<pre class=line-numbers><div><div>a</div><div>&nbsp; b</div></div></pre>",
        "<table><tr><td class=linenos><pre>1\n2</pre><td><pre>a\n  b</pre></table>",
        "<table class=highlight>\n<tr><td class=js-line-number>1<td>a</tr>\n<tr><td class=js-line-number>2<td>  b</table>",
        "<div><code>a<br>&nbsp;&nbsp;b</code></div>",
    ] {
        assert_markdown(html, "```\na\n  b\n```");
    }
    assert_markdown("<pre><div>a</div><div></div><div>b</div></pre>", "```\na\n\nb\n```");
}

#[test]
fn inline_code_that_wraps_in_the_source_stays_inline() {
    assert_markdown("<p>Run <code>git\n  log</code> or <code>`x`</code>.</p>", "Run `git log` or `` `x` ``.");
}

#[test]
fn tables_keep_their_columns() {
    assert_markdown(
        "<table><caption>Flags</caption><tr><th>Name<th>Type<th>Use\
         <tr><td rowspan=2><code>-a</code><td><code>x | y</code><td><p>One<p>Two\
         <tr><td colspan=2>Both<tr><td><td><td><a href=/z>Last</a></table>",
        "Flags\n\n| Name | Type | Use |\n| --- | --- | --- |\n| `-a` | `x \\| y` | One<br>Two |\n|  | Both |  |\n\
         |  |  | [Last](https://example.com/z) |",
    );
    assert_markdown(
        "<table><tr><th>A<th>B<tr><td>1<td><pre>f(*x)</pre></table>",
        "| A | B |\n| --- | --- |\n| 1 | `f(*x)` |",
    );
}

#[test]
fn unwraps_layout_tables_and_tables_with_multiline_code() {
    assert_markdown("<table><tr><td><h1>Title</h1><p>Text.</table>", "# Title\n\nText.");
    assert_markdown(
        "<table><tr><th>Bad<th>Good<tr><td>No<td><pre>a\nb</pre></table>",
        "Bad\n\nGood\n\nNo\n\n```\na\nb\n```",
    );
}

#[test]
fn resolves_and_escapes_links() {
    assert_markdown(
        "<p><a href=next.html>a</a> <a href='//cdn.test/x y'>[b]</a> <a href='/f)'>c</a> <a href=#top>d</a> \
         <a href='javascript:go()'>e</a> <img src=../i.png alt=Chart> <img src=/spacer.gif></p>",
        "[a](https://example.com/docs/next.html) [\\[b\\]](https://cdn.test/x%20y) [c](https://example.com/f%29) \
         [d](https://example.com/docs/start.html#top) e ![Chart](https://example.com/i.png)",
    );
    assert_markdown("<base href=/v2/><p>See <a href=a>this</a>.", "See [this](https://example.com/v2/a).");
    assert_markdown("<a href=/card><h2>Name</h2></a>", "## [Name](https://example.com/card)");
}

#[test]
fn links_without_page_url_use_canonical_url_or_stay_relative() {
    let extract_markdown = |html: &str| extract(html.as_bytes(), None, None).unwrap().markdown;
    assert_eq!(
        extract_markdown("<link rel=canonical href=https://a.test/b/><a href=c>d</a>"),
        "[d](https://a.test/b/c)"
    );
    assert_eq!(extract_markdown("<a href=c>d</a>"), "[d](c)");
}

#[test]
fn indents_nested_lists_and_block_quotes() {
    assert_markdown(
        "<ol start=9><li>Nine<ul><li>Inner</ul><li><p>Ten<pre>a\n\nb</pre></ol><blockquote><p>One<p>Two</blockquote>",
        "9. Nine\n   - Inner\n10. Ten\n\n    ```\n    a\n\n    b\n    ```\n\n> One\n>\n> Two",
    );
    assert_markdown("<ul><li><input type=checkbox disabled checked> Done</ul>", "- [x] Done");
}

#[test]
fn escapes_only_markup_characters() {
    assert_markdown("<p>snake_case, 2 * 3, a[0], C:\\dir. (Yes!)", "snake_case, 2 * 3, a[0], C:\\dir. (Yes!)");
    assert_markdown(
        "<p># *a* _b_ &lt;c> [d](e) &amp;lt;<br>```",
        "\\# \\*a\\* \\_b\\_ \\<c> [d\\](e) \\&lt;\n\\`\\`\\`",
    );
    assert_markdown("<p>A<b> bold <i>word </i></b>and <del>$5</del>", "A **bold *word*** and ~~$5~~");
}

#[test]
fn removes_heading_permalinks() {
    assert_markdown(
        "<h2>Use<a class=headerlink href=#use>¶</a></h2><h3><a href=#b>More</a></h3>",
        "## Use\n\n### More",
    );
}

#[test]
fn renders_formulas_and_exponents() {
    assert_markdown("<p>On the 2<sup>nd</sup>, 10<sup>6</sup> of them.", "On the 2nd, 10^6 of them.");
    assert_markdown(
        "<p>So <span class=katex><math><semantics><mi>x</mi><annotation encoding=application/x-tex>x_1</annotation>\
         </semantics></math><span class=katex-html>x1</span></span>.",
        "So $x_1$.",
    );
}

#[test]
fn separates_adjacent_labels_and_drops_heading_tools() {
    assert_markdown("<p><label>npm</label><label>pnpm</label> <b>un</b><i>done</i>", "npm pnpm **un***done*");
    assert_markdown("<p><span class=key>id</span><span class=type>string</span>", "id string");
    assert_markdown("<h1>Cache<button>Copy path</button></h1><h2><button>Why?</button></h2>", "# Cache\n\n## Why?");
}

#[test]
fn joins_multiline_heading() {
    assert_markdown(
        "<h4>fn get(k: Q)<div>where Q: Hash</div></h4><h4>Next</h4><p>Text.",
        "#### fn get(k: Q) where Q: Hash\n\n#### Next\n\nText.",
    );
}

#[test]
fn renders_icon_labels_and_checkboxes_in_cells() {
    assert_markdown(
        "<table><tr><th>Plan<th>API<tr><td><svg aria-label=Yes></svg><td><input type=checkbox checked></table>",
        "| Plan | API |\n| --- | --- |\n| Yes | [x] |",
    );
}
