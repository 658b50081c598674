//! Edits single front matter keys of a phase file and preserves all other bytes.

use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use thresh_host::definitions;
use thresh_host::definitions::FrontMatter;

use crate::phases::{Definition, get_acp_target};

/// The keys that `thresh deploy` prompts for. They are excluded from the checksum.
const RUNTIME_KEYS: [&str; 4] = ["runtime", "model", "acp_agent", "acp_format"];
const STAMP_PREFIX: &str = "# thresh deploy v1, ";

/// The origin of a file's text, as recorded in its stamp line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    BuiltIn,
    OpenCode,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct PhaseFile {
    /// Each line includes its terminator.
    lines: Vec<String>,
}

impl PhaseFile {
    pub(super) fn from_text(text: &str) -> Result<Self> {
        // The parser accepts a lone CR as a line terminator, so the editor must too.
        let text = if text.contains('\n') { text.to_owned() } else { text.replace('\r', "\n") };
        let file = Self { lines: text.split_inclusive('\n').map(str::to_owned).collect() };
        file.parse()?;
        Ok(file)
    }

    /// Creates a native phase with a checksum line, from which a later deploy detects user edits.
    pub(super) fn with_stamp(text: &str, source: Source) -> Result<Self> {
        let mut file = Self::from_text(text)?;
        file.set_key("runtime", Some("native"));
        file.insert_line(&file.compute_stamp(source));
        Ok(file)
    }

    pub(super) fn to_text(&self) -> String {
        self.lines.concat()
    }

    pub(super) fn parse(&self) -> Result<Definition> {
        Ok(definitions::parse("", &self.to_text())?)
    }

    pub(super) fn detect_unedited_source(&self) -> Option<Source> {
        let is_stamped = |source: &Source| {
            let stamp = self.compute_stamp(*source);
            self.lines.iter().any(|line| line.trim_end() == stamp)
        };
        [Source::BuiltIn, Source::OpenCode].into_iter().find(is_stamped)
    }

    /// Copies the runtime and model keys from `old`, the file that this one replaces.
    pub(super) fn copy_runtime_keys(&mut self, old: &Self) -> Result<()> {
        let was_native = get_acp_target(&old.parse()?).is_none();
        if self.compute_stamp(Source::BuiltIn) == old.compute_stamp(Source::BuiltIn) {
            self.clone_from(old);
            return Ok(());
        }
        for key in RUNTIME_KEYS {
            match old.find_entry(key) {
                None if was_native => {}
                old_range => {
                    self.find_entry(key).map(|range| self.lines.drain(range));
                    old_range
                        .into_iter()
                        .for_each(|old_range| self.insert_line(old.lines[old_range].concat().trim_end()));
                }
            }
        }
        Ok(())
    }

    /// Sets `key` to `value`, or removes it if `value` is `None`. Preserves a trailing comment.
    pub(super) fn set_key(&mut self, key: &str, value: Option<&str>) {
        let line = value.map(|value| format!("{key}: {}", format_yaml_scalar(value)));
        let Some(entry) = self.find_entry(key) else { return line.iter().for_each(|line| self.insert_line(line)) };
        let parts: Vec<&str> =
            line.as_deref().into_iter().chain(find_trailing_comment(&self.lines[entry.start])).collect();
        let new = (!parts.is_empty()).then(|| parts.join(" ") + self.detect_line_terminator());
        self.lines.splice(entry, new);
    }

    pub(super) fn format_summary(&self) -> Result<String> {
        let phase = self.parse()?;
        Ok(match get_acp_target(&phase) {
            Some((agent, model)) => {
                let program = agent.split_whitespace().next().unwrap_or_default();
                format!("acp, {program}, {}", model.unwrap_or("its own model"))
            }
            None => format!("native, {}", phase.model.as_deref().unwrap_or("the session's model")),
        })
    }

    pub(super) fn save(&self, path: &Path) -> Result<()> {
        self.parse().context("its front matter is in a form that cannot be changed safely")?;
        Ok(thresh_os::files::replace_atomically(path, &self.to_text())?)
    }

    fn compute_stamp(&self, source: Source) -> String {
        let choices: Vec<Range<usize>> = RUNTIME_KEYS.iter().filter_map(|key| self.find_entry(key)).collect();
        let mut checksum = crc32fast::Hasher::new();
        for (index, line) in self.lines.iter().enumerate() {
            if !line.starts_with(STAMP_PREFIX) && !choices.iter().any(|choice| choice.contains(&index)) {
                checksum.update(line.trim_end().as_bytes());
                checksum.update(b"\n");
            }
        }
        let source = if source == Source::BuiltIn { "built in" } else { "from OpenCode" };
        format!("{STAMP_PREFIX}{source}, {:08x}. Once you edit this text, it is never replaced.", checksum.finalize())
    }

    fn detect_line_terminator(&self) -> &'static str {
        if self.lines.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" }
    }

    /// Returns the range of lines between the two `---` delimiters.
    fn find_front_matter(&self) -> Option<Range<usize>> {
        let (open, close) = FrontMatter::find_delimiters(&self.lines)?;
        Some(open + 1..close?)
    }

    /// Returns the range of the line of `key` and its indented continuation lines.
    fn find_entry(&self, key: &str) -> Option<Range<usize>> {
        let front = self.find_front_matter()?;
        let is_key = |name: &str| name.trim_end().trim_matches(['"', '\'']).replace('-', "_").eq_ignore_ascii_case(key);
        let start =
            front.clone().find(|index| self.lines[*index].split_once(':').is_some_and(|(name, _)| is_key(name)))?;
        let is_continuation = |line: &str| line.starts_with([' ', '\t']) && !line.trim_start().starts_with('#');
        Some(start..(start + 1..front.end).find(|index| !is_continuation(&self.lines[*index])).unwrap_or(front.end))
    }

    /// Inserts `line` at the end of the front matter, before the stamp line.
    fn insert_line(&mut self, line: &str) {
        let end = self.detect_line_terminator();
        let index = self.find_front_matter().map(|front| front.end).unwrap_or_else(|| {
            let bom = self.lines.first_mut().filter(|first| first.starts_with('\u{feff}')).map(|first| first.remove(0));
            self.lines.splice(0..0, [format!("{}---{end}", String::from_iter(bom)), format!("---{end}")]);
            1
        });
        let index = index - usize::from(self.lines[index - 1].starts_with(STAMP_PREFIX));
        self.lines.splice(index..index, format!("{line}{end}").split_inclusive('\n').map(str::to_owned));
    }
}

fn find_trailing_comment(line: &str) -> Option<&str> {
    let (_, value) = line.split_once(':')?;
    let quote = value.trim_start().chars().next().filter(|first| matches!(first, '"' | '\''));
    let rest = &value[quote.and_then(|quote| value.rfind(quote)).unwrap_or(0)..];
    rest.find(" #").map(|index| rest[index..].trim())
}

/// Formats `text` as a YAML scalar. A JSON string is valid YAML.
pub(super) fn format_yaml_scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c))
        && !["null", "true", "false", "yes", "no", "on", "off", "y", "n"].contains(&text.to_lowercase().as_str());
    if is_plain { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn setting_a_key_preserves_other_bytes() {
        let text =
            "\u{feff}---\r\nModel: old # cheap\r\nacp-agent: >\r\n  my agent\r\n# note\r\n---\r\nmodel: in the body";
        let mut file = PhaseFile::from_text(text).unwrap();
        file.set_key("model", Some("a/b"));
        file.set_key("acp_agent", None);
        file.set_key("runtime", Some("native"));
        assert_eq!(
            file.to_text(),
            "\u{feff}---\r\nmodel: a/b # cheap\r\n# note\r\nruntime: native\r\n---\r\nmodel: in the body"
        );
    }

    #[test]
    fn cr_terminated_file_keeps_its_other_keys() {
        let mut file = PhaseFile::from_text("---\racp_agent: pi\rmodel: a\r---\rBuild.").unwrap();
        file.set_key("model", Some("b"));
        assert_eq!(get_acp_target(&file.parse().unwrap()), Some(("pi", Some("b"))));
    }

    #[test]
    fn update_keeps_the_runtime_and_drops_an_incompatible_model() {
        let mut old = PhaseFile::with_stamp("Old.", Source::BuiltIn).unwrap();
        old.set_key("runtime", Some("acp"));
        old.set_key("acp_agent", Some("pi"));
        let mut new = PhaseFile::with_stamp("---\nmodel: a/b\n---\nNew.", Source::OpenCode).unwrap();
        new.copy_runtime_keys(&old).unwrap();
        let phase = new.parse().unwrap();
        assert_eq!((get_acp_target(&phase), phase.prompt.as_str()), (Some(("pi", None)), "New."));
        assert_eq!(new.detect_unedited_source(), Some(Source::OpenCode));
    }

    proptest! {
        #![proptest_config(crate::testing::create_proptest_config())]

        #[test]
        fn runtime_values_round_trip_without_counting_as_edits(value in "[!-~é]([ -~é]{0,20}[!-~])?") {
            let mut file = PhaseFile::with_stamp("Just a body.", Source::BuiltIn).unwrap();
            file.set_key("acp_agent", Some("it's #1"));
            file.set_key("acp_agent", Some(&value));
            prop_assert_eq!(file.parse().unwrap().keys.acp_agent, Some(value));
            prop_assert_eq!(file.detect_unedited_source(), Some(Source::BuiltIn));
            prop_assert_eq!(PhaseFile::from_text(&(file.to_text() + "!")).unwrap().detect_unedited_source(), None);
        }
    }
}
