//! Request builders and assertions.

use std::io::Cursor;

use thresh_output::{Curation, Origin, Request, SelectedExcerpt, SizeLimits, SkipReason, curate};

pub(crate) fn build_file_request<'a>(path: &'a str, intent: &'a str) -> Request<'a> {
    Request { intent, path: Some(path), origin: Origin::File, ..Request::default() }
}

pub(crate) fn build_command_request<'a>(command: &'a str, exit_code: i32, intent: &'a str) -> Request<'a> {
    Request { intent, command: Some(command), exit_code: Some(exit_code), ..Request::default() }
}

pub(crate) fn try_select(text: impl AsRef<[u8]>, request: Request) -> Result<SelectedExcerpt, SkipReason> {
    match curate(&mut Cursor::new(text), &request, SizeLimits::default()).unwrap() {
        Curation::Selected(selected) => Ok(selected),
        Curation::Skipped(reason) => Err(reason),
        Curation::Binary(_) => panic!("text was classified as binary data"),
    }
}

#[track_caller]
pub(crate) fn render_excerpt(text: impl AsRef<[u8]>, request: Request) -> String {
    match try_select(text, request) {
        Ok(selected) => selected.excerpt().render("x1"),
        Err(reason) => panic!("{request:?} was skipped: {reason:?}"),
    }
}

/// Concatenates `template` for each of `numbers`, which replaces `#`.
pub(crate) fn repeat_template(template: &str, numbers: std::ops::Range<usize>) -> String {
    numbers.map(|number| template.replace('#', &number.to_string())).collect()
}

#[track_caller]
pub(crate) fn assert_contains(excerpt: &str, parts: &[&str]) {
    for part in parts {
        assert!(excerpt.contains(part), "{part:?} is not in:\n{excerpt}");
    }
}
