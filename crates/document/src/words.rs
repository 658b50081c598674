//! Tokenization, with identifiers split into their parts.

/// A run of ASCII letters that is one part of an identifier, or a run of digits.
#[derive(Clone, Copy)]
pub struct Word {
    pub start: usize,
    pub end: usize,
    /// A case-insensitive hash of the word.
    pub key: u64,
    pub is_number: bool,
}

/// Splits `text` into words: `parseHTTPHeader2` yields `parse`, `HTTP`, `Header` and `2`.
pub fn split_words(text: &str) -> impl Iterator<Item = Word> {
    let bytes = text.as_bytes();
    let mut index = 0;
    std::iter::from_fn(move || {
        while !bytes.get(index)?.is_ascii_alphanumeric() {
            index += 1;
        }
        let start = index;
        let is_number = bytes[index].is_ascii_digit();
        let matches_at = |index: usize, predicate: fn(&u8) -> bool| bytes.get(index).is_some_and(predicate);
        let mut key = 0;
        let mut consume_byte = |index: &mut usize| {
            key = mix_hash(key, bytes[*index] as u64 | 0x20);
            *index += 1;
        };
        consume_byte(&mut index);
        if is_number {
            while matches_at(index, u8::is_ascii_digit) {
                consume_byte(&mut index);
            }
        } else if bytes[start].is_ascii_uppercase() && matches_at(index, u8::is_ascii_uppercase) {
            while matches_at(index, u8::is_ascii_uppercase)
                && !(matches_at(index + 1, u8::is_ascii_lowercase) && matches_at(index + 2, u8::is_ascii_lowercase))
            {
                consume_byte(&mut index);
            }
        } else {
            while matches_at(index, u8::is_ascii_lowercase) {
                consume_byte(&mut index);
            }
        }
        Some(Word { start, end: index, key, is_number })
    })
}

/// Mixes `value` into `hash`. It is unseeded, because excerpts must be deterministic.
pub const fn mix_hash(hash: u64, value: u64) -> u64 {
    (hash.rotate_left(5) ^ value).wrapping_mul(0x517c_c1b7_2722_0a95)
}

/// Returns the index of `hash` in a table of `size` slots. `size` must be a power of two.
pub const fn compute_slot(hash: u64, size: usize) -> usize {
    (hash >> (64 - size.trailing_zeros())) as usize
}

pub fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// Returns true if `name` occurs in `text` other than as part of a longer identifier.
pub fn contains_identifier(text: &str, name: &str) -> bool {
    text.contains(name)
        && text.match_indices(name).any(|(index, _)| {
            !text[..index].ends_with(is_identifier_character)
                && !text[index + name.len()..].starts_with(is_identifier_character)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_split_into_their_parts() {
        let text = "parseHTTPHeader2(max_len) é URLs";
        let parts: Vec<&str> = split_words(text).map(|word| &text[word.start..word.end]).collect();
        assert_eq!(parts, ["parse", "HTTP", "Header", "2", "max", "len", "URL", "s"]);
    }
}
