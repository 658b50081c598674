//! Splits arguments into options and operands, as `getopt_long` does.

use crate::expand::Field;

/// Whether the space-separated `list` contains `name`.
pub(crate) fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|item| item == name)
}

#[derive(Default)]
pub(crate) struct Arguments {
    /// Names with their dashes. `-50` is the option `-#` with the value `50`.
    pub options: Vec<(String, Option<Field>)>,
    pub operands: Vec<Field>,
}

impl Arguments {
    /// `value_options` lists the options that take a value.
    pub(crate) fn parse(fields: &[Field], value_options: &str) -> Arguments {
        let (mut arguments, mut rest) = (Arguments::default(), fields);
        loop {
            let has_terminator = arguments.consume_options(&mut rest, value_options);
            let operand_count = if has_terminator { rest.len() } else { rest.len().min(1) };
            arguments.operands.extend_from_slice(&rest[..operand_count]);
            rest = &rest[operand_count..];
            if rest.is_empty() {
                return arguments;
            }
        }
    }

    /// Advances `fields` to its first operand. Returns whether `--` ended the options.
    pub(crate) fn consume_options(&mut self, fields: &mut &[Field], value_options: &str) -> bool {
        while fields.first().is_some_and(|field| field.text.len() > 1 && field.text.starts_with('-')) {
            let option = &fields[0];
            *fields = &fields[1..];
            let text = option.text.as_str();
            if text == "--" {
                return true;
            } else if text[1..].bytes().all(|byte| byte.is_ascii_digit()) {
                self.options.push(("-#".into(), option.strip_through('-')));
            } else if text.starts_with("--") {
                let name = text.split('=').next().unwrap_or(text);
                let take_value = || is_listed(value_options, name).then(|| fields.split_off_first().cloned())?;
                self.options.push((name.to_owned(), option.strip_through('=').or_else(take_value)));
            } else {
                for (offset, letter) in text.char_indices().skip(1) {
                    let name = format!("-{letter}");
                    if !is_listed(value_options, &name) {
                        self.options.push((name, None));
                        continue;
                    }
                    let value = match &text[offset + letter.len_utf8()..] {
                        "" => fields.split_off_first().cloned(),
                        attached => Some(Field { is_known: option.is_known, ..Field::from_text(attached) }),
                    };
                    self.options.push((name, value));
                    break;
                }
            }
        }
        false
    }

    pub(crate) fn has_option(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| is_listed(names, name))
    }

    pub(crate) fn get_values(&self, names: &str) -> impl Iterator<Item = &Field> {
        self.options.iter().filter(move |(name, _)| is_listed(names, name)).filter_map(|(_, value)| value.as_ref())
    }

    /// The value of the last of the options `names`.
    pub(crate) fn get_value(&self, names: &str) -> Option<&Field> {
        self.get_values(names).last()
    }

    /// The text of operand `index`, or the empty string.
    pub(crate) fn get_operand(&self, index: usize) -> &str {
        self.operands.get(index).map_or("", |operand| &operand.text)
    }
}
