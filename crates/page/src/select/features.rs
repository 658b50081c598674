//! First-stage features of a block. Retrain the models after any change to their values or order.

use std::ops::Range;

use foldhash::HashMap;

use super::layout::{Layout, get_neighbor_ranges};
use super::page_type::PageType;
use super::statistics::{PrefixSums, divide_or_zero};
use super::text_features::{COMMENTS_CATEGORY, PageKeywords, RELATED_CATEGORY, TextFeatures};
use crate::analysis::PageAnalysis;
use crate::outline::{Block, Element, Hints, Outline, Style, Tag};

/// The page ratio used when no ancestor has a hint. Greater than any real ratio.
const ABSENT_RATIO: f32 = 2.0;

pub(crate) struct Features<'a> {
    outline: &'a Outline,
    layout: &'a Layout,
    text_features: Vec<TextFeatures>,
    /// For each block, the number of other blocks with the same text, and the number of those that precede it.
    duplicate_counts: Vec<(f32, f32)>,
    text: PrefixSums,
    /// Bytes outside links.
    non_link_text: PrefixSums,
    /// Non-link bytes in blocks that end with a sentence terminator.
    sentence_text: PrefixSums,
    /// Bytes in the article that Readability selected.
    readability_text: PrefixSums,
    /// Per-template totals of blocks, text bytes, non-link bytes and Readability bytes.
    template_totals: [Vec<f32>; 4],
    /// For each element and hint, the fraction of the page's non-link text in the nearest ancestor with that hint.
    hint_ratios: Vec<[f32; Hints::COUNT]>,
    /// For each element, the number of siblings with the same template, including itself.
    template_sibling_counts: Vec<f32>,
    /// Index of the block most similar to the page title.
    title_index: usize,
    /// For each element, the innermost ancestor that contains the block at `title_index`.
    title_ancestors: Vec<Option<usize>>,
    /// Counts of the headings that start a related-pages section and a comments section.
    section_headings: [PrefixSums; 2],
    /// For each element, the enclosing comment or review section that follows the article text.
    comment_ancestors: Vec<Option<usize>>,
    page_features: Vec<f32>,
}

impl<'a> Features<'a> {
    pub(crate) fn new(analysis: &'a PageAnalysis, layout: &'a Layout) -> Self {
        let PageAnalysis { outline, head, in_readability_article, .. } = analysis;
        let blocks = || outline.blocks.iter();
        let keywords = PageKeywords::from_head(head);
        let text_features: Vec<TextFeatures> =
            blocks().map(|block| keywords.compute_text_features(outline.get_text(block))).collect();
        let count_non_link_bytes = |block: &Block| (block.size.text_bytes - block.size.link_bytes) as f32;
        let text = PrefixSums::new(blocks().map(|block| block.size.text_bytes as f32));
        let non_link_text = PrefixSums::new(blocks().map(count_non_link_bytes));
        let sentence_text = PrefixSums::new(
            blocks()
                .zip(&text_features)
                .map(|(block, text_features)| count_non_link_bytes(block) * f32::from(text_features.ends_sentence)),
        );
        let readability_text = PrefixSums::new(
            blocks()
                .zip(in_readability_article)
                .map(|(block, &is_in_article)| block.size.text_bytes as f32 * f32::from(is_in_article)),
        );
        let template_totals = [&PrefixSums::new(blocks().map(|_| 1.0)), &text, &non_link_text, &readability_text]
            .map(|sums| layout.sum_by_template(sums));
        let title_index = find_title_block(outline, &text_features);

        let compute_hint_ratio = |hint| {
            let hinted_blocks =
                blocks().filter(|block| outline.elements[block.enclosing_element].inherited_hints.contains(hint));
            divide_or_zero(hinted_blocks.map(count_non_link_bytes).sum(), non_link_text.total())
        };
        let mut page_features = vec![
            divide_or_zero(readability_text.total(), non_link_text.total()),
            divide_or_zero(sentence_text.total(), non_link_text.total()),
            divide_or_zero(
                text_features.iter().filter(|text_features| text_features.has_price).count() as f32,
                text_features.len() as f32,
            ),
            f32::from(blocks().any(|block| block.is_code)),
            f32::from(head.open_graph_type == "article"),
        ];
        page_features.extend([Hints::MAIN, Hints::COMMENT, Hints::PRODUCT].map(compute_hint_ratio));
        let page_type = PageType::detect(head);
        page_features.extend(
            [
                page_type.is_thread,
                page_type.is_documentation,
                page_type.is_article,
                page_type.is_product,
                page_type.is_listing,
            ]
            .map(f32::from),
        );
        page_features.push(page_type.path_word_count as f32);
        let non_comment_blocks = blocks()
            .enumerate()
            .filter(|(_, block)| !outline.elements[block.enclosing_element].inherited_hints.contains(Hints::COMMENT));
        page_features.push(non_comment_blocks.map(|(index, _)| sentence_text.get(index)).sum());
        let count_headings = |category: usize| {
            PrefixSums::new(blocks().zip(&text_features).map(|(block, text_features)| {
                f32::from(outline.get_tag(block).is_heading() && text_features.keyword_ratios[category] >= 0.2)
            }))
        };
        let comment_ancestors = outline.find_nearest_ancestors(|_, element| {
            (element.hints.contains(Hints::COMMENT) || element.hints.contains(Hints::REVIEW))
                && sentence_text.sum_range(&(title_index..element.blocks.start)) > 200.0
        });
        Self {
            comment_ancestors: if page_type.is_thread {
                vec![None; comment_ancestors.len()]
            } else {
                comment_ancestors
            },
            section_headings: [count_headings(RELATED_CATEGORY), count_headings(COMMENTS_CATEGORY)],
            duplicate_counts: count_duplicates(outline),
            hint_ratios: compute_hint_ratios(outline, &non_link_text),
            template_sibling_counts: count_template_siblings(outline),
            title_ancestors: outline.find_nearest_ancestors(|_, element| element.blocks.contains(&title_index)),
            outline,
            layout,
            text_features,
            text,
            non_link_text,
            sentence_text,
            readability_text,
            template_totals,
            title_index,
            page_features,
        }
    }

    /// Replaces `row` with the features of the block at `index`.
    pub(crate) fn write_row(&self, index: usize, row: &mut Vec<f32>) {
        row.clear();
        self.append_block_features(index, row);
        self.append_neighborhood_features(index, row);
        row.extend(self.hint_ratios[self.outline.blocks[index].enclosing_element]);
        row.extend(&self.page_features);
    }

    fn append_block_features(&self, index: usize, row: &mut Vec<f32>) {
        let block = &self.outline.blocks[index];
        let size = block.size.text_bytes as f32;
        let compute_style_ratio = |is_set: fn(&Style) -> bool| {
            let spans = self.outline.get_spans(block).iter().filter(|span| is_set(&span.style));
            divide_or_zero(spans.map(|span| span.text.len() as f32).sum(), size)
        };
        let link = self.outline.get_spans(block).iter().find_map(|span| span.style.link);
        let tag = self.outline.get_tag(block);
        let text_features = &self.text_features[index];
        row.extend([
            size,
            divide_or_zero(block.size.link_bytes as f32, size),
            divide_or_zero(self.readability_text.get(index), size),
        ]);
        row.extend([
            compute_style_ratio(|style| style.strong),
            compute_style_ratio(|style| style.emphasis),
            compute_style_ratio(|style| style.code),
        ]);
        row.push(if let Tag::Heading(level) = tag { level.into() } else { 7.0 });
        row.extend(
            [tag == Tag::Paragraph, tag == Tag::Item, tag == Tag::Division, tag.is_cell(), block.is_code]
                .map(f32::from),
        );
        row.push(link.is_some_and(|link| self.outline.urls[link].starts_with('#')).into());
        row.extend([
            text_features.digit_ratio,
            text_features.uppercase_ratio,
            text_features.terminator_count,
            text_features.comma_count,
        ]);
        row.extend([text_features.title_precision, text_features.description_precision, text_features.title_recall]);
        row.extend(
            [text_features.ends_sentence, text_features.ends_with_ellipsis, text_features.has_price].map(f32::from),
        );
        row.extend(text_features.keyword_ratios);
        row.extend([self.duplicate_counts[index].0, self.duplicate_counts[index].1]);
    }

    fn append_neighborhood_features(&self, index: usize, row: &mut Vec<f32>) {
        let elements = &self.outline.elements;
        let enclosing_element = self.outline.blocks[index].enclosing_element;
        for group in self.layout.find_enclosing_groups(self.outline, index) {
            let Element { blocks, size, .. } = &elements[group];
            self.append_range_features(blocks, row);
            row.extend([
                self.compute_page_ratio(blocks),
                divide_or_zero(size.image_count as f32, blocks.len() as f32),
                self.template_sibling_counts[group],
            ]);
        }
        for blocks in [1, 5].into_iter().flat_map(|count| get_neighbor_ranges(index, count)) {
            self.append_range_features(&blocks, row);
        }
        let section = &self.layout.sections[index];
        self.append_range_features(section, row);
        row.extend(&self.text_features[section.start].keyword_ratios[1..=COMMENTS_CATEGORY]);

        let [count, text, non_link_text, readability_text] =
            self.template_totals.each_ref().map(|totals| totals[self.layout.template_ids[index]]);
        row.extend([
            count,
            text / count,
            divide_or_zero(non_link_text, text),
            divide_or_zero(readability_text, text),
            divide_or_zero(non_link_text, self.non_link_text.total()),
        ]);

        let first_template_block = self.layout.template_first_blocks[self.layout.template_ids[index]];
        row.extend([
            self.sentence_text.sum_range(&(self.title_index..first_template_block)).max(0.0),
            self.sentence_text.sum_range(&(self.title_index..index)).clamp(0.0, 1500.0),
        ]);
        row.extend(
            self.section_headings
                .iter()
                .map(|headings| headings.sum_range(&(self.title_index..index + 1)).clamp(0.0, 2.0)),
        );
        row.push(self.comment_ancestors[enclosing_element].is_some().into());
        let is_minor_region = |hint: &Hints| self.hint_ratios[enclosing_element][hint.bit_index()] < 0.4;
        row.push(Hints::BOILERPLATE.iter().filter(is_minor_region).count() as f32);
        let blocks_to_title = self.title_index.min(index)..self.title_index.max(index);
        row.push(self.compute_page_ratio(&blocks_to_title) * if index < self.title_index { -1.0 } else { 1.0 });
        row.push((index as f32 - self.title_index as f32).clamp(-30.0, 30.0));
        let common_ancestor = &elements[self.title_ancestors[enclosing_element].unwrap_or(0)];
        row.extend([
            self.compute_page_ratio(&common_ancestor.blocks),
            divide_or_zero(common_ancestor.depth as f32, elements[enclosing_element].depth as f32),
        ]);
        row.extend([0..index, index + 1..usize::MAX].iter().flat_map(|range| {
            [
                divide_or_zero(self.sentence_text.sum_range(range), self.sentence_text.total()),
                divide_or_zero(self.readability_text.sum_range(range), self.readability_text.total()),
            ]
        }));
    }

    fn append_range_features(&self, blocks: &Range<usize>, row: &mut Vec<f32>) {
        let text = self.text.sum_range(blocks);
        row.push(divide_or_zero(text, blocks.len() as f32));
        row.extend(
            [&self.non_link_text, &self.sentence_text, &self.readability_text]
                .map(|sums| divide_or_zero(sums.sum_range(blocks), text)),
        );
    }

    fn compute_page_ratio(&self, blocks: &Range<usize>) -> f32 {
        divide_or_zero(self.non_link_text.sum_range(blocks), self.non_link_text.total())
    }
}

fn find_title_block(outline: &Outline, text_features: &[TextFeatures]) -> usize {
    let score_title_similarity = |index: usize| {
        let block = &outline.blocks[index];
        let tag_bonus = match outline.get_tag(block) {
            _ if block.size.text_bytes == 0
                || outline.elements[block.enclosing_element].inherited_hints.contains(Hints::NAV) =>
            {
                -1.0
            }
            Tag::Heading(1) => 0.8,
            Tag::Heading(_) => 0.3,
            _ => 0.0,
        };
        tag_bonus + text_features[index].title_precision * text_features[index].title_recall
    };
    (0..text_features.len())
        .rev()
        .max_by(|&a, &b| score_title_similarity(a).total_cmp(&score_title_similarity(b)))
        .unwrap_or(0)
}

fn count_duplicates(outline: &Outline) -> Vec<(f32, f32)> {
    let mut counts: HashMap<&str, f32> = HashMap::default();
    let texts = || outline.blocks.iter().map(|block| outline.get_text(block));
    let earlier_counts: Vec<f32> =
        texts().map(|text| *counts.entry(text).and_modify(|count| *count += 1.0).or_default()).collect();
    texts().map(|text| counts[text]).zip(earlier_counts).collect()
}

fn compute_hint_ratios(outline: &Outline, non_link_text: &PrefixSums) -> Vec<[f32; Hints::COUNT]> {
    let mut hint_ratios = vec![[ABSENT_RATIO; Hints::COUNT]; outline.elements.len()];
    for (index, element) in outline.elements.iter().enumerate().filter(|(_, element)| !element.blocks.is_empty()) {
        let (parent_ratios, own_ratio) = (
            hint_ratios[element.parent],
            divide_or_zero(non_link_text.sum_range(&element.blocks), non_link_text.total()),
        );
        hint_ratios[index] =
            std::array::from_fn(|hint| if element.hints.has_bit(hint) { own_ratio } else { parent_ratios[hint] });
    }
    hint_ratios
}

fn count_template_siblings(outline: &Outline) -> Vec<f32> {
    let mut counts: HashMap<(usize, u64), f32> = HashMap::default();
    for element in outline.elements.iter().filter(|element| !element.blocks.is_empty()) {
        *counts.entry((element.parent, element.template_hash)).or_default() += 1.0;
    }
    let mut template_sibling_counts = vec![1.0_f32; outline.elements.len()];
    for (index, element) in outline.elements.iter().enumerate().filter(|(_, element)| !element.blocks.is_empty()) {
        let is_wrapped = outline.elements[element.parent].blocks == element.blocks;
        template_sibling_counts[index] = if is_wrapped {
            template_sibling_counts[element.parent]
        } else {
            counts[&(element.parent, element.template_hash)]
        };
    }
    template_sibling_counts
}
