//! End-to-end tests of `thresh page`.

use std::process::Command;

/// Runs `thresh page` on a file that contains `bytes`. Returns stdout on success and stderr on failure.
fn run_page(bytes: impl AsRef<[u8]>, arguments: &[&str]) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let output =
        Command::new(env!("CARGO_BIN_EXE_thresh")).arg("page").arg(file.path()).args(arguments).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(if output.status.success() { &stderr } else { &stdout }, "");
    if output.status.success() { Ok(stdout) } else { Err(stderr) }
}

/// Builds a PDF with one page per content stream.
fn build_pdf(streams: &[&str]) -> String {
    let kids: String = (0..streams.len()).map(|page| format!("{} 0 R ", 4 + 2 * page)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!("<</Type/Pages/Kids[{kids}]/Count {}/MediaBox[0 0 612 792]>>", streams.len()),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>".to_owned(),
    ];
    for stream in streams {
        let contents = objects.len() + 2;
        objects.push(format!("<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents {contents} 0 R>>"));
        objects.push(format!("<</Length {}>>\nstream\n{stream}\nendstream", stream.len()));
    }
    let size = objects.len() + 1;
    let (mut file, mut xref_table) = ("%PDF-1.4\n".to_owned(), format!("xref\n0 {size}\n0000000000 65535 f \n"));
    for (object, number) in objects.iter().zip(1..) {
        xref_table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{xref_table}trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len())
}

const HELLO_STREAM: &str = "BT /F 12 Tf 72 700 Td (Hello there) Tj ET";

#[test]
fn prints_only_the_content() {
    let html = "<title>Site</title><nav>Home</nav><p>See <a href=b>this\x1b[2J</a>.";
    assert_eq!(
        run_page(html, &["--url", "https://example.com/a/"]).unwrap(),
        "See [this \\[2J](https://example.com/a/b).\n"
    );
}

#[test]
fn reports_the_cause_of_a_failure() {
    assert!(run_page("<div id=root></div><script></script>", &[]).unwrap_err().contains("needs JavaScript"));
    assert!(run_page("<p>Text", &["--url", "nowhere"]).unwrap_err().contains("not an absolute URL: nowhere"));
}

#[test]
fn extracts_pdf_text() {
    assert_eq!(run_page(build_pdf(&[HELLO_STREAM]), &[]).unwrap(), "Hello there\n");
}

#[test]
fn prints_each_pdf_page_once_in_order() {
    let streams: Vec<String> = (1..=300).map(|number| HELLO_STREAM.replace("there", &number.to_string())).collect();
    let expected: Vec<String> = (1..=300).map(|number| format!("[Page {number}]\n\nHello {number}\n")).collect();
    assert_eq!(
        run_page(build_pdf(&streams.iter().map(String::as_str).collect::<Vec<_>>()), &[]).unwrap(),
        expected.join("\n")
    );
}

#[test]
fn invalid_pdf_page_does_not_affect_other_pages() {
    let text = run_page(build_pdf(&[HELLO_STREAM, "BT /Missing 12 Tf (a) Tj ET", HELLO_STREAM]), &[]).unwrap();
    assert!(text.starts_with("[Page 1]\n\nHello there\n\n[Page 2 cannot be read: "), "{text}");
    assert!(text.ends_with("[Page 3]\n\nHello there\n"), "{text}");
}

#[test]
fn reports_textless_or_truncated_pdf() {
    assert!(run_page(build_pdf(&[""]), &[]).unwrap_err().contains("may be a scan"));
    assert!(
        run_page(&build_pdf(&[HELLO_STREAM])[..100], &[]).unwrap_err().starts_with("thresh: the PDF cannot be read")
    );
}
