//! Converts scores to a keep-or-drop decision for each block.
//!
//! The training objective counts words, so it underweights headings, one-line commands and table rows. These rules
//! retain them.

use std::ops::Range;

use foldhash::HashMap;

use super::layout::get_neighbor_ranges;
use super::page_type::PageType;
use super::posts::MIN_POST_BYTES;
use super::statistics::{PrefixSums, compute_weighted_score};
use crate::interstitial::is_script_notice;
use crate::outline::{Block, Element, Hints, Outline, Tag};

/// Minimum score of a kept block on a page whose weighted score is 1.
const SCORE_THRESHOLD: f32 = 0.6;
const ARTICLE_SCORE_THRESHOLD: f32 = 0.7;
/// Minimum score of a paragraph among kept paragraphs on a non-technical page.
const BODY_TEXT_SCORE_THRESHOLD: f32 = 0.2;
/// Minimum score of a block inside the main element of a documentation page.
const DOCUMENTATION_SCORE_THRESHOLD: f32 = 0.05;
/// Shorter texts, such as prices, repeat legitimately and are not deduplicated.
const MIN_DUPLICATE_BYTES: usize = 60;
/// A page with at most this much text outside the site chrome is too small to score reliably and is kept.
const MAX_SMALL_PAGE_BYTES: f32 = 1000.0;
/// Minimum kept text before a comment section for that section to be dropped.
const MIN_ARTICLE_BYTES: f32 = 500.0;
const CURRENCY_SYMBOLS: [char; 5] = ['$', '€', '£', '¥', '₹'];
const MAIN_REGION: Hints = Hints::MAIN.union(Hints::ARTICLE);

/// Returns, for each block, whether to render it.
pub(super) fn select_blocks(outline: &Outline, page_type: PageType, scores: &[f32], is_hidden: &[bool]) -> Vec<bool> {
    let scores: &Vec<f32> = &scores.iter().zip(is_hidden).map(|(score, &hidden)| score * f32::from(!hidden)).collect();
    let is_technical =
        page_type.is_documentation || page_type.is_thread || outline.blocks.iter().any(|block| block.is_code);
    let is_article = page_type.is_article && !page_type.is_thread;
    let mut filter = BlockFilter::from_scores(
        outline,
        scores,
        if is_article && !is_technical { ARTICLE_SCORE_THRESHOLD } else { SCORE_THRESHOLD },
    );
    filter.keep_small_page(is_hidden);
    filter.keep_body_text(is_technical);
    if is_technical && !page_type.is_thread && (page_type.is_documentation || !page_type.is_article) {
        filter.keep_documentation();
    }
    if page_type.is_thread {
        filter.keep_short_posts();
    }
    if is_article {
        filter.drop_comments();
    }
    if !is_technical {
        filter.drop_duplicates();
    }
    filter.keep_prices();
    filter.keep_code();
    filter.select_data_tables();
    filter.keep_headings(is_technical);
    filter.keep_images();
    filter.drop_hidden(is_hidden);
    filter.keep
}

struct BlockFilter<'a> {
    outline: &'a Outline,
    scores: &'a [f32],
    text: PrefixSums,
    keep: Vec<bool>,
}

impl<'a> BlockFilter<'a> {
    /// Scales `threshold` by the squared weighted score, so that a page with low scores still yields its best blocks.
    fn from_scores(outline: &'a Outline, scores: &'a [f32], threshold: f32) -> Self {
        let text = PrefixSums::new(outline.blocks.iter().map(|block| block.size.text_bytes as f32));
        let threshold = threshold * compute_weighted_score(outline, scores).powi(2);
        let keep =
            scores.iter().enumerate().map(|(block, &score)| score >= threshold && text.get(block) > 0.0).collect();
        Self { outline, scores, text, keep }
    }

    fn get_inherited_hints(&self, block: usize) -> Hints {
        self.outline.elements[self.outline.blocks[block].enclosing_element].inherited_hints
    }

    fn sum_kept_text(&self) -> PrefixSums {
        PrefixSums::new(self.keep.iter().enumerate().map(|(block, &kept)| self.text.get(block) * f32::from(kept)))
    }

    fn keep_matching_blocks(&mut self, predicate: impl Fn(&Self, usize) -> bool) {
        self.keep = (0..self.keep.len())
            .map(|block| self.keep[block] || (self.text.get(block) > 0.0 && predicate(self, block)))
            .collect();
    }

    /// Returns each element's nearest boilerplate ancestor. An element with over half of the kept text is not
    /// boilerplate, regardless of its hints.
    fn find_boilerplate_ancestors(&self) -> Vec<Option<usize>> {
        let kept = self.sum_kept_text();
        self.outline.find_nearest_ancestors(|_, element| {
            element.hints.intersects(Hints::BOILERPLATE) && kept.sum_range(&element.blocks) <= kept.total() / 2.0
        })
    }

    /// Returns kept minus dropped bytes per template hash. `get_owner` maps a block to the element that it counts for.
    fn compute_net_kept_bytes(&self, get_owner: impl Fn(&Block) -> usize) -> HashMap<u64, f32> {
        let mut net_kept_bytes = HashMap::default();
        for (block, &kept) in self.outline.blocks.iter().zip(&self.keep) {
            let sign = if kept { 1.0 } else { -1.0 };
            *net_kept_bytes.entry(self.outline.elements[get_owner(block)].template_hash).or_default() +=
                sign * block.size.text_bytes as f32;
        }
        net_kept_bytes
    }

    /// Drops user comments that follow an article, regardless of their scores.
    fn drop_comments(&mut self) {
        let mut article_bytes = 0.0;
        let comment_ancestors =
            self.outline.find_nearest_ancestors(|_, element| element.hints.contains(Hints::COMMENT));
        let mut article_bytes_before = vec![0.0; self.keep.len()];
        for (index, block) in self.outline.blocks.iter().enumerate() {
            article_bytes_before[index] = article_bytes;
            match comment_ancestors[block.enclosing_element] {
                Some(comment) => {
                    self.keep[index] &=
                        article_bytes_before[self.outline.elements[comment].blocks.start] < MIN_ARTICLE_BYTES;
                }
                None => article_bytes += self.text.get(index) * f32::from(self.keep[index]),
            }
        }
    }

    /// Drops text that is duplicated for responsive layouts or carousels. Duplicates under the same parent are
    /// intentional and are kept.
    fn drop_duplicates(&mut self) {
        let Outline { blocks, elements, .. } = self.outline;
        let mut first_parents = HashMap::default();
        for (block, kept) in blocks.iter().zip(&mut self.keep) {
            let Element { parent, tag, .. } = elements[block.container];
            if *kept && block.size.text_bytes >= MIN_DUPLICATE_BYTES && !tag.is_cell() {
                *kept = *first_parents.entry(self.outline.get_text(block)).or_insert(parent) == parent;
            }
        }
    }

    fn keep_small_page(&mut self, is_hidden: &[bool]) {
        let non_chrome_blocks = (0..self.keep.len())
            .filter(|&block| !is_hidden[block] && !self.get_inherited_hints(block).intersects(Hints::SITE_CHROME));
        if non_chrome_blocks.map(|block| self.text.get(block)).sum::<f32>() > MAX_SMALL_PAGE_BYTES {
            return;
        }
        let outline = self.outline;
        let is_content = |block: &Block| {
            let inherited_hints = outline.elements[block.enclosing_element].inherited_hints;
            let is_banner = inherited_hints.contains(Hints::HEADER)
                && !inherited_hints.intersects(MAIN_REGION)
                && !outline.get_tag(block).is_heading();
            block.size.text_bytes > 0 && !inherited_hints.intersects(Hints::BOILERPLATE) && !is_banner
        };
        if outline.blocks.iter().any(is_content) {
            for (kept, block) in self.keep.iter_mut().zip(&outline.blocks) {
                *kept = is_content(block)
                    || (*kept
                        && !outline.elements[block.enclosing_element].inherited_hints.intersects(Hints::SITE_CHROME));
            }
        }
    }

    /// Keeps all paragraphs, lists and headings of a container whose template is mostly kept, such as the posts of a
    /// thread. Non-technical pages put teasers between paragraphs, so there a block must also exceed
    /// `BODY_TEXT_SCORE_THRESHOLD`.
    fn keep_body_text(&mut self, is_technical: bool) {
        let outline = self.outline;
        let boilerplate_ancestors = self.find_boilerplate_ancestors();
        let enclosing_flows = outline.find_nearest_ancestors(|_, element| {
            element.tag == Tag::Division && element.blocks.len() > 1 || element.tag.is_cell()
        });
        let get_flow_container = |block: &Block| enclosing_flows[block.container].unwrap_or(0);
        let net_kept_bytes = self.compute_net_kept_bytes(get_flow_container);
        self.keep_matching_blocks(|filter, index| {
            let block = &outline.blocks[index];
            let (tag, flow) = (outline.get_tag(block), get_flow_container(block));
            let is_body_text = (tag != Tag::Division || flow == block.container)
                && boilerplate_ancestors[block.enclosing_element].is_none();
            let is_prose = filter.scores[index] > BODY_TEXT_SCORE_THRESHOLD
                && block.size.link_bytes * 2 < block.size.text_bytes
                && !tag.is_heading();
            is_body_text && (is_technical || is_prose) && net_kept_bytes[&outline.elements[flow].template_hash] > 0.0
        });
    }

    /// Keeps a short, low-scoring post such as "Fixed in 2.1" if it has the same template as the kept posts.
    fn keep_short_posts(&mut self) {
        let (outline, boilerplate_ancestors) = (self.outline, self.find_boilerplate_ancestors());
        let net_kept_bytes = self.compute_net_kept_bytes(|block| block.container);
        self.keep_matching_blocks(|_, index| {
            let block = &outline.blocks[index];
            boilerplate_ancestors[block.enclosing_element].is_none()
                && net_kept_bytes[&outline.elements[block.container].template_hash] > MIN_POST_BYTES
        });
    }

    /// Keeps the whole main element of a documentation page, including signatures, indexes and link lists.
    fn keep_documentation(&mut self) {
        let (boilerplate_ancestors, kept) = (self.find_boilerplate_ancestors(), self.sum_kept_text());
        let contains_main_text = |element: &&Element| kept.sum_range(&element.blocks) >= 0.9 * kept.total();
        let mut candidates = self.outline.elements.iter().rev().filter(contains_main_text);
        let main = candidates.clone().find(|element| element.hints.intersects(MAIN_REGION));
        // Without a main element the smallest candidate may be `<body>`, so over 70% of its text must already be kept.
        let core =
            main.or(candidates.next().filter(|core| kept.sum_range(&core.blocks) > 0.7 * core.size.text_bytes as f32));
        let Some(core) = core else { return };
        self.keep_matching_blocks(|filter, index| {
            let block = &filter.outline.blocks[index];
            core.blocks.contains(&index)
                && boilerplate_ancestors[block.enclosing_element].is_none()
                && filter.scores[index] > DOCUMENTATION_SCORE_THRESHOLD
        });
    }

    /// Keeps the prices in the main element's first form that has any, such as a product's order form.
    fn keep_prices(&mut self) {
        let (outline, kept) = (self.outline, self.sum_kept_text());
        let has_price = |&block: &usize| {
            let text = outline.get_text(&outline.blocks[block]);
            text.contains(CURRENCY_SYMBOLS) && text.contains(|c: char| c.is_ascii_digit())
        };
        let is_order_form = |element: &&Element| {
            let neighborhood = element.blocks.start.saturating_sub(2)..element.blocks.end + 2;
            element.hints.contains(Hints::FORM)
                && element.size.text_bytes < MAX_SMALL_PAGE_BYTES as usize
                && !element.inherited_hints.intersects(Hints::SITE_CHROME | Hints::FILTER | Hints::SIGNUP)
                && (element.inherited_hints.intersects(MAIN_REGION) || kept.sum_range(&neighborhood) > 0.0)
                && element.blocks.clone().any(|block| has_price(&block))
        };
        if let Some(form) = outline.elements.iter().find(is_order_form) {
            form.blocks.clone().filter(has_price).for_each(|block| self.keep[block] = true);
        }
    }

    fn keep_code(&mut self) {
        let (boilerplate_ancestors, kept) = (self.find_boilerplate_ancestors(), self.sum_kept_text());
        self.keep_matching_blocks(|filter, index| {
            let block = &filter.outline.blocks[index];
            let is_boilerplate = boilerplate_ancestors[block.enclosing_element].is_some()
                || filter.get_inherited_hints(index).contains(Hints::COMMENT);
            block.is_code
                && (!is_boilerplate || get_neighbor_ranges(index, 2).iter().any(|range| kept.sum_range(range) > 0.0))
        });
    }

    fn select_data_tables(&mut self) {
        let (boilerplate_ancestors, kept) = (self.find_boilerplate_ancestors(), self.sum_kept_text());
        let is_data_table = self.outline.detect_data_tables();
        for (index, Element { blocks, size, .. }) in
            self.outline.elements.iter().enumerate().filter(|(index, _)| is_data_table[*index])
        {
            let neighborhood = blocks.start.saturating_sub(2)..blocks.end + 1;
            let is_among_content = kept.sum_range(&neighborhood) > 0.0
                && boilerplate_ancestors[index].is_none()
                && size.link_bytes * 4 < size.text_bytes * 3;
            let should_keep = is_among_content || kept.sum_range(blocks) > 0.3 * size.text_bytes as f32;
            self.keep[blocks.clone()].fill(should_keep);
        }
    }

    /// Keeps a heading or term whose next block is kept. An article's headline duplicates the title, so only its score
    /// decides.
    fn keep_headings(&mut self, is_technical: bool) {
        let boilerplate_ancestors = self.find_boilerplate_ancestors();
        let start = if is_technical { 0 } else { self.keep.iter().position(|&kept| kept).unwrap_or(0) };
        let mut is_next_kept = false;
        for (index, block) in
            self.outline.blocks.iter().enumerate().skip(start).rev().filter(|(_, block)| block.size.text_bytes > 0)
        {
            let tag = self.outline.get_tag(block);
            self.keep[index] |= is_next_kept
                && (tag.is_heading() || tag == Tag::Term)
                && boilerplate_ancestors[block.enclosing_element].is_none();
            self.keep[index] |= is_technical
                && tag == Tag::Heading(1)
                && self.get_inherited_hints(index).intersects(MAIN_REGION)
                && boilerplate_ancestors[block.enclosing_element].is_none();
            is_next_kept = self.keep[index];
        }
    }

    /// Keeps an image-only block that has kept text on both sides.
    fn keep_images(&mut self) {
        let (boilerplate_ancestors, kept) = (self.find_boilerplate_ancestors(), self.sum_kept_text());
        for (index, block) in self.outline.blocks.iter().enumerate().filter(|(_, block)| block.size.text_bytes == 0) {
            let has_text = |range: &Range<usize>| kept.sum_range(range) > 0.0;
            self.keep[index] |= boilerplate_ancestors[block.enclosing_element].is_none()
                && get_neighbor_ranges(index, 2).iter().all(has_text);
        }
    }

    /// Drops hidden text and `<noscript>` notices.
    fn drop_hidden(&mut self, is_hidden: &[bool]) {
        for (index, block) in self.outline.blocks.iter().enumerate() {
            let is_notice = self.get_inherited_hints(index).contains(Hints::NOSCRIPT)
                && !block.is_code
                && is_script_notice(self.outline.get_text(block));
            self.keep[index] &= !is_hidden[index] && !is_notice;
        }
    }
}
