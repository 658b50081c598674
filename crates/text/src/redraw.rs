//! Removal of the states of a line that a program overwrote with CR or backspace.

use crate::terminal::strip_terminal_codes;

const ERASE_LINE_SEQUENCES: [&str; 4] = ["\x1b[K", "\x1b[0K", "\x1b[1K", "\x1b[2K"];
const SIZE_UNITS: [&str; 9] = ["B", "kB", "KB", "MB", "GB", "KiB", "MiB", "GiB", "it/s"];

/// Returns `line` without terminal codes and overwritten states, and the number of states that were omitted.
///
/// A state before a CR is omitted only with evidence of a redraw: the program erased it, the next state extends it,
/// or it is a progress indicator. Any other state may be a CR-separated record, and is kept with its CR.
pub fn omit_overwritten_states(line: &str) -> (String, u32) {
    let mut omitted_count = 0;
    let mut states: Vec<State> = Vec::new();
    for raw in line.split('\r') {
        if let Some(previous) = states.last_mut() {
            previous.is_erased |= ERASE_LINE_SEQUENCES.iter().any(|sequence| raw.contains(sequence));
        }
        let text = apply_backspaces(&strip_terminal_codes(raw), &mut omitted_count);
        if !text.trim().is_empty() {
            states.push(State { text, is_erased: false });
        }
    }
    let is_overwritten = |index: usize| {
        let Some(next) = states.get(index + 1) else { return false };
        let State { text, is_erased } = &states[index];
        let has_similar_neighbor = || {
            [next, &states[index.checked_sub(1).unwrap_or(index + 1)]].iter().any(|other| is_similar(text, &other.text))
        };
        *is_erased
            || (!has_field_separator(text)
                && (is_extended_by(text, &next.text) || (is_progress(text) && has_similar_neighbor())))
    };
    let kept: Vec<&str> =
        (0..states.len()).filter(|index| !is_overwritten(*index)).map(|index| states[index].text.as_str()).collect();
    (kept.join("\r"), omitted_count + (states.len() - kept.len()) as u32)
}

struct State {
    text: String,
    /// An erase-in-line sequence follows the CR that ends this state.
    is_erased: bool,
}

/// Adds 1 to `omitted_count` for each run of backspaces that deletes text. Bold and underline by overstrike delete none.
fn apply_backspaces(text: &str, omitted_count: &mut u32) -> String {
    let mut result = String::with_capacity(text.len());
    let mut is_run_counted = false;
    for (index, segment) in text.split('\x08').enumerate() {
        let deleted = if index > 0 { result.pop() } else { None };
        if deleted.is_some_and(|deleted| !matches!(deleted, '_' | ' ') && !segment.starts_with(deleted)) {
            *omitted_count += u32::from(!is_run_counted);
            is_run_counted = true;
        }
        is_run_counted &= segment.is_empty();
        result.push_str(segment);
    }
    result
}

/// Returns true if `next` is `text` with further words or punctuation, as in `Reading...` and `Reading... done`.
fn is_extended_by(text: &str, next: &str) -> bool {
    let text = text.trim_end();
    text.ends_with("..") && next.starts_with(text)
}

/// Returns true if both states have the same first word, or neither has a word.
fn is_similar(text: &str, other: &str) -> bool {
    fn find_first_word(text: &str) -> Option<&str> {
        text.split(|c: char| !c.is_alphabetic()).find(|word| word.len() > 1 && !SIZE_UNITS.contains(word))
    }
    find_first_word(text) == find_first_word(other)
}

/// Returns true if `text` has a percentage, a counter such as `3/10`, a byte size, a bar or a spinner.
fn is_progress(text: &str) -> bool {
    let has_quantity = text.split(|c: char| c.is_ascii_digit()).skip(1).any(|suffix| {
        let suffix = suffix.trim_start();
        suffix.starts_with('%') || suffix.trim_end() == "/" || SIZE_UNITS.iter().any(|unit| suffix.starts_with(unit))
    });
    has_quantity
        || ["==>", "===", "###", "--:--"].iter().any(|bar| text.contains(bar))
        || text.contains(|c| matches!(c, '\u{2500}'..='\u{259f}' | '\u{2800}'..='\u{28ff}'))
        || text.trim_end().ends_with(['|', '/', '-', '\\'])
        || !text.contains(char::is_alphanumeric)
}

/// Returns true if `text` has a tab, or a comma or semicolon that no space follows, as a CSV or TSV record does.
fn has_field_separator(text: &str) -> bool {
    text.contains('\t') || text.split([',', ';']).skip(1).any(|field| !field.is_empty() && !field.starts_with(' '))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redrawn_states_are_omitted_and_counted() {
        for (line, expected_text, expected_count) in [
            ("10%\r50%\r\x1b[Kdone\r\x1b[0m\r", "done", 2),
            ("Receiving: 1/9, 2 KiB\rReceiving: 9/9, done.", "Receiving: 9/9, done.", 1),
            ("error: no disk\r10%\r20%", "error: no disk\r20%", 1),
            ("wait |\x08/\x08ok", "wait ok", 2),
            ("N\x08NA\x08A _\x08x", "NA x", 0),
        ] {
            assert_eq!(omit_overwritten_states(line), (expected_text.to_owned(), expected_count));
        }
    }

    #[test]
    fn cr_separated_records_are_kept() {
        for line in ["id,share\r1,5%\r2,7%\r3,9%", "alice 5%\rbob 7%\rcarol 9%", "1\r10\r100", "a\t1/2\ra\t2/2"] {
            assert_eq!(omit_overwritten_states(line), (line.to_owned(), 0));
        }
    }
}
