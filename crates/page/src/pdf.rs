//! PDF text extraction.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::{Document, Object, ObjectId, PlainTextOutput, dictionary, output_doc};

use crate::error::PageError;
use crate::limits::MAX_BYTES;

/// Returns true if `bytes` start with the PDF signature, after an optional BOM and whitespace.
pub fn is_pdf(bytes: &[u8]) -> bool {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start().starts_with(b"%PDF-")
}

/// Extracts the text of a PDF, with a `[Page N]` line per page if there are several. An unreadable page is replaced by
/// an error line. The title is ignored, because it is usually the name of a source file or template.
///
/// A malicious file can exhaust the stack, memory or CPU time, so call this in a child process.
pub fn extract(bytes: &[u8]) -> Result<String, PageError> {
    if bytes.len() > MAX_BYTES {
        return Err(PageError::TooLarge);
    }
    let mut document = catch_library_panic(|| Document::load_mem(bytes)).map_err(PageError::Pdf)?;
    if document.is_encrypted() {
        return Err(PageError::Pdf("it needs a password".into()));
    }
    let pages: Vec<_> = document.get_pages().into_values().map(|page| extract_page_text(&mut document, page)).collect();
    if !pages.iter().flatten().any(|text| !text.is_empty()) {
        let first_error = pages.into_iter().find_map(Result::err);
        return Err(PageError::Pdf(first_error.unwrap_or_else(|| "it has no text, and may be a scan".into())));
    }
    let is_numbered = pages.len() > 1;
    let parts = pages.into_iter().zip(1..).map(|(text, number)| match text {
        Ok(text) if is_numbered => format!("[Page {number}]\n\n{text}").trim_end().to_owned(),
        Ok(text) => text,
        Err(reason) => format!("[Page {number} cannot be read: {reason}]"),
    });
    Ok(parts.collect::<Vec<_>>().join("\n\n"))
}

fn extract_page_text(document: &mut Document, page: ObjectId) -> Result<String, String> {
    // `pdf_extract` enumerates all pages to read one, which is quadratic, so the page tree is replaced by one that
    // contains only `page`.
    const SINGLE_PAGE_TREE_ID: ObjectId = (u32::MAX, u16::MAX);
    document.set_object(
        SINGLE_PAGE_TREE_ID,
        dictionary! { "Type" => "Pages", "Kids" => vec![Object::Reference(page)], "Count" => 1 },
    );
    document.catalog_mut().map_err(|error| error.to_string())?.set("Pages", SINGLE_PAGE_TREE_ID);
    let mut text = String::new();
    catch_library_panic(|| output_doc(document, &mut PlainTextOutput::new(&mut text)))?;
    // Expands ligatures, so that a text search matches the words that contain them.
    for (ligature, letters) in [('ﬀ', "ff"), ('ﬁ', "fi"), ('ﬂ', "fl"), ('ﬃ', "ffi"), ('ﬄ', "ffl")] {
        text = text.replace(ligature, letters);
    }
    Ok(text.trim().to_owned())
}

/// Runs `operation` and converts a panic to an error: `pdf_extract` panics on many unsupported features.
fn catch_library_panic<T, E: ToString>(operation: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(operation)) {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(_) => Err("it is damaged, or uses a font or feature that is not supported".into()),
    }
}
