//! Line ranges and pagination.

use std::io::Cursor;

use crate::common::{assert_contains, repeat_template};
use thresh_output::{Origin, Position, SizeLimits, read_lines, read_page};

fn expand_lines(text: &str, spec: &str) -> String {
    read_lines(&mut Cursor::new(text), Origin::File, spec, SizeLimits::default())
        .map_or_else(|error| error.to_string(), |excerpt| excerpt.render("x1"))
}

#[test]
fn ranges_are_sorted_merged_and_clamped() {
    let text = repeat_template("row #\r\n", 1..10);
    assert_eq!(
        expand_lines(&text, "8-99, 2,1-2"),
        "@@ 1-2\nrow 1\r\nrow 2\r\n@@ 8-9\nrow 8\r\nrow 9\r\n[4 of 9 lines shown; expand id=x1]"
    );
}

#[test]
fn invalid_ranges_return_specific_errors() {
    let text = repeat_template("row #\n", 1..10);
    for spec in ["", "abc", "0", "5-2", "-3", "1-2-3"] {
        assert_contains(&expand_lines(&text, spec), &["is not a line or a range"]);
    }
    assert_eq!(expand_lines(&text, "3,10-"), "line 10 is past the end: there are 9 lines");
    assert_eq!(expand_lines(&text, "2:50"), "line 2 has no byte 50");
}

#[test]
fn truncated_range_has_a_continuation_footer() {
    assert_contains(
        &expand_lines(&repeat_template("#\n", 1..5000), "1-3000,4000-"),
        &["lines=\"1995-3000,4000-\" id=x1]"],
    );
}

#[test]
fn pagination_returns_all_of_a_long_line() {
    let line = repeat_template("é#,", 0..150_000);
    let (mut rebuilt, mut next) = (String::new(), Some(Position::START));
    while let Some(from) = next {
        let part = read_page(&mut Cursor::new(&line), Origin::Command, from, SizeLimits::default()).unwrap();
        assert_eq!(part.shown_line_count(), 0);
        rebuilt += part.render("x1").lines().nth(1).unwrap();
        next = part.next();
    }
    assert!(rebuilt == line);
    assert_contains(
        &expand_lines(&line, "1:8"),
        &["@@ 1-1 (part of the line, from 1:8 to", "\né2,é3,", "go on with expand lines=\"1:"],
    );
}
