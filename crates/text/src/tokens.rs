//! Token count estimation without a vocabulary.

/// Estimates the number of o200k tokens in `text`.
///
/// Splits `text` as that tokenizer does (words, numbers, punctuation, whitespace) and sums the mean token count
/// for each run's kind and length. Costs are in hundredths of a token.
pub fn estimate_tokens(text: &str) -> usize {
    let bytes = text.as_bytes();
    let find_run_end =
        |start: usize, predicate: fn(&u8) -> bool| start + bytes[start..].iter().take_while(|b| predicate(b)).count();
    let (mut offset, mut hundredths) = (0, 0);
    while let Some(&first) = bytes.get(offset) {
        let (end, cost) = match first {
            b'a'..=b'z' | b'A'..=b'Z' => {
                let uppercase_end = find_run_end(offset, u8::is_ascii_uppercase);
                let end = find_run_end(uppercase_end, u8::is_ascii_lowercase);
                (
                    end,
                    estimate_word_cost(
                        uppercase_end - offset,
                        end - uppercase_end,
                        offset.checked_sub(1).map(|index| bytes[index]),
                    ),
                )
            }
            b'0'..=b'9' => {
                let end = find_run_end(offset, u8::is_ascii_digit);
                (end, (end - offset).div_ceil(3) * 100)
            }
            b'\n' | b'\r' => (find_run_end(offset, |byte| matches!(byte, b'\n' | b'\r')), 100),
            b' ' | b'\t' => {
                let end = find_run_end(offset, |byte| matches!(byte, b' ' | b'\t'));
                // The last space joins the next run, unless that is a number.
                let has_separate_space = bytes.get(end).is_some_and(|next| next.is_ascii_digit() || *next == 0x1b);
                (end, (usize::from(end - offset > 1) + usize::from(has_separate_space) + (end - offset) / 64) * 100)
            }
            0x80.. => {
                let character = text[offset..].chars().next().unwrap_or_default();
                (offset + character.len_utf8(), estimate_non_ascii_cost(character, text[..offset].ends_with(character)))
            }
            _ if first.is_ascii_control() => (offset + 1, 100),
            _ => {
                let end = find_run_end(offset, u8::is_ascii_punctuation);
                let is_word_prefix = end - offset == 1
                    && bytes.get(end).is_some_and(u8::is_ascii_alphabetic)
                    && !bytes[..offset].ends_with(b" ");
                let cost = if is_word_prefix { 30 } else { estimate_punctuation_cost(&bytes[offset..end]) };
                (find_run_end(end, |byte| matches!(byte, b'\n' | b'\r')), cost)
            }
        };
        hundredths += cost;
        offset = end;
    }
    hundredths.div_ceil(100)
}

fn estimate_word_cost(uppercase_count: usize, lowercase_count: usize, previous_byte: Option<u8>) -> usize {
    let length = uppercase_count + lowercase_count;
    match previous_byte {
        // Letters after a digit are usually a hash or an encoding, which is outside the vocabulary.
        Some(b'0'..=b'9') => 100 + length.saturating_sub(2) * 35,
        _ if uppercase_count > 1 => 100 + length.saturating_sub(2) * 17,
        Some(b' ') => 100 + length.saturating_sub(5) * 5 + length.saturating_sub(12) * 20,
        _ => 100 + length.saturating_sub(4) * 10 + length.saturating_sub(12) * 15,
    }
}

fn estimate_punctuation_cost(run: &[u8]) -> usize {
    let change_count = run.windows(2).filter(|pair| pair[0] != pair[1]).count();
    100 + change_count.saturating_sub(1) * 35 + run.len() / 16 * 30
}

fn estimate_non_ascii_cost(character: char, is_repeated: bool) -> usize {
    match character {
        _ if is_repeated => 15,
        '\u{370}'..='\u{52f}' => 28,
        '\u{530}'..='\u{fff}' => 40,
        '\u{3000}'..='\u{d7ff}' => 72,
        '\u{10000}'.. => 180,
        _ => 100,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_counted_as_the_tokenizer_splits_them() {
        assert_eq!(["", "the cat sat", "1234567", "a = 1;\n"].map(estimate_tokens), [0, 3, 3, 5]);
    }
}
