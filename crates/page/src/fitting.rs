//! Exposes each stage of [`crate::extract()`] to the training server in `examples/fitting.rs`.

use crate::analysis::PageAnalysis;
use crate::error::PageError;
use crate::extract::build_page;
use crate::select::Selection;
use crate::select::context::ContextFeatures;
use crate::select::features::Features;
use crate::select::layout::Layout;

pub struct Sample {
    analysis: PageAnalysis,
    layout: Layout,
}

impl Sample {
    pub fn new(html: &[u8], url: &str) -> Result<Self, PageError> {
        let analysis = PageAnalysis::parse(html, None, Some(url), &[])?;
        Ok(Self { layout: Layout::new(&analysis.outline), analysis })
    }

    /// Returns `(text without image descriptions, template id, is_code)` for each block.
    pub fn list_blocks(&self) -> Vec<(String, usize, bool)> {
        let outline = &self.analysis.outline;
        let blocks = outline.blocks.iter().zip(&self.layout.template_ids).map(|(block, &template)| {
            let spans = outline.get_spans(block).iter().filter(|span| span.image.is_none());
            (spans.map(|span| &outline.text[span.text.clone()]).collect(), template, block.is_code)
        });
        blocks.collect()
    }

    pub fn compute_features(&self) -> Vec<Vec<f32>> {
        let features = Features::new(&self.analysis, &self.layout);
        self.build_rows(|block, row| features.write_row(block, row))
    }

    /// Returns the second-stage feature rows, computed from the first-stage `scores`.
    pub fn compute_context_features(&self, scores: &[f32]) -> Vec<Vec<f32>> {
        let context = ContextFeatures::new(&self.analysis.outline, &self.layout, scores);
        self.build_rows(|block, row| context.append_to_row(block, row))
    }

    /// Renders the blocks that the final `scores` select.
    pub fn render_markdown(&self, scores: &[f32]) -> String {
        build_page(&self.analysis, &Selection::from_scores(&self.analysis, scores)).markdown
    }

    fn build_rows(&self, write_row: impl Fn(usize, &mut Vec<f32>)) -> Vec<Vec<f32>> {
        let mut rows = vec![Vec::new(); self.analysis.outline.blocks.len()];
        rows.iter_mut().enumerate().for_each(|(block, row)| write_row(block, row));
        rows
    }
}
