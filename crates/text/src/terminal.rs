//! Removal of terminal control sequences.

use std::borrow::Cow;

const ESCAPE: char = '\x1b';

/// Returns `text` without escape sequences and control characters, except line feeds and tabs.
pub fn strip_control_sequences(text: &str) -> String {
    filter_controls(text, |control, output| {
        if control == '\n' {
            output.push(control);
        }
    })
}

/// Returns one line of a program's output without escape sequences, bell, shift and C1 codes, and trailing CRs.
/// All text is kept, and so are the control characters that separate or overwrite it, such as CR, backspace and NUL.
pub fn strip_terminal_codes(line: &str) -> Cow<'_, str> {
    // No early exit, so that the compiler checks many bytes at once. 0xC2 starts the C1 controls.
    if !line.bytes().fold(false, |found, byte| found | ((byte < b' ') & (byte != b'\t')) | (byte == 0xc2)) {
        return Cow::Borrowed(line);
    }
    let mut text = filter_controls(line, |control, output| {
        if !matches!(control, '\x07' | '\x0e' | '\x0f' | '\u{80}'..) {
            output.push(control);
        }
    });
    text.truncate(text.trim_end_matches('\r').len());
    Cow::Owned(text)
}

/// Removes escape sequences, and passes every other control character except tab to `on_control`.
fn filter_controls(mut text: &str, on_control: impl Fn(char, &mut String)) -> String {
    let mut output = String::with_capacity(text.len());
    while let Some((offset, control)) = text.char_indices().find(|(_, c)| c.is_control() && *c != '\t') {
        output.push_str(&text[..offset]);
        text = &text[offset + control.len_utf8()..];
        if control == ESCAPE {
            text = &text[measure_sequence(text.as_bytes())..];
        } else {
            on_control(control, &mut output);
        }
    }
    output + text
}

/// Returns the length of the ECMA-48 sequence at the start of `bytes`, which follow an escape character.
fn measure_sequence(bytes: &[u8]) -> usize {
    let find_end = |start: usize, body: std::ops::RangeInclusive<u8>| {
        let end = start + bytes[start..].iter().take_while(|byte| body.contains(byte)).count();
        end + usize::from(bytes.get(end).is_some_and(u8::is_ascii_graphic))
    };
    match bytes.first() {
        Some(b'[') => find_end(1, b' '..=b'?'),
        // A control string, such as a title or a hyperlink. If it is unterminated, the following text is kept.
        Some(b']' | b'P' | b'X' | b'^' | b'_') => bytes
            .iter()
            .position(|byte| matches!(byte, 0x07 | 0x1b | b'\n'))
            .filter(|end| bytes[*end] != b'\n')
            .unwrap_or(1),
        _ => find_end(0, b' '..=b'/'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn complete_sequences_are_stripped_and_text_is_kept() {
        assert_eq!(strip_control_sequences("\x1b[1;31mred\x1b(B\x1b[m\tä\r\n\u{9b}x\x07"), "red\tä\nx");
        assert_eq!(
            strip_control_sequences("\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07 \x1b]0;open\nnext\x1b"),
            "link 0;open\nnext"
        );
    }

    #[test]
    fn stripping_codes_keeps_all_text_and_its_separators() {
        assert_eq!(strip_terminal_codes("10%\r50%\r\x1b[Kdone\x07\r\x1b[0m\r"), "10%\r50%\rdone");
        assert_eq!(strip_terminal_codes("£ 5\ta\0b\x08c"), "£ 5\ta\0b\x08c");
    }
}
