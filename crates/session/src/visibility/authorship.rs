//! Whether a file holds text that the model wrote, as opposed to the output of a program.

use super::lines::{LineCounts, split_lines};
use super::{CallLog, CallRecord, FileSnapshot, PathMatcher};

impl CallLog {
    /// Returns true if a tool call wrote literal text to `file`, and at least half of its current lines occur in the
    /// arguments of that call and later ones. The threshold tolerates a formatter, but not a regenerated file.
    pub fn is_model_authored(&self, file: &FileSnapshot) -> bool {
        let mut matcher = PathMatcher::new(file, &self.records);
        let writes_file = |record: &CallRecord| record.edit.is_none() && matcher.is_named(&record.input);
        let Some(first_index) = self.records.iter().position(writes_file) else { return false };
        let mut authored_lines = LineCounts::default();
        self.records[first_index..].iter().for_each(|record| authored_lines.add(&record.input.lines));
        let authored_count = split_lines(file.text).filter(|line| authored_lines.take(line)).count();
        2 * authored_count >= split_lines(file.text).count()
    }
}
