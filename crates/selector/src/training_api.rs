//! Entry points for the benchmark and the training script. The product does not use them.

use std::io;

use thresh_document::{Origin, Source};

pub use crate::log::FEATURE_COUNT;
use crate::log::Log;
pub use crate::model::{Feature, MODEL, Model};
use crate::prefilter::load_document;
use crate::query::Query;

/// Calls `on_line` with the line number and the features of each line of the log in `source`.
pub fn extract_features(
    source: &mut dyn Source,
    mut on_line: impl FnMut(u64, &[f32; FEATURE_COUNT]),
) -> io::Result<()> {
    let document = load_document(source, &Query::new("", Origin::Command), 0)?.document;
    let mut lines = document.indices().map(|piece| document.line_number(piece));
    Log::parse(&document).extract_features(|features| on_line(lines.next().unwrap_or_default(), features));
    Ok(())
}
