//! Decodes and parses a page into the inputs of content selection.

use crate::charset::decode_html;
use crate::error::PageError;
use crate::head::Head;
use crate::interstitial::reject_interstitial;
use crate::limits::MAX_BYTES;
use crate::outline::Outline;
use crate::parse::parse;
use crate::readability::find_article_blocks;
use crate::stylesheet::mark_hidden_elements;

pub(crate) struct PageAnalysis {
    pub head: Head,
    pub outline: Outline,
    /// For each block, whether Readability includes it in the article.
    pub in_readability_article: Vec<bool>,
    /// For each block, whether the page hides it from a reader.
    pub is_hidden: Vec<bool>,
}

impl PageAnalysis {
    pub(crate) fn parse(
        html: &[u8],
        charset: Option<&str>,
        url: Option<&str>,
        linked_sheets: &[String],
    ) -> Result<Self, PageError> {
        if html.len() > MAX_BYTES {
            return Err(PageError::TooLarge);
        }
        let document = parse(&decode_html(html, charset)?)?;
        let head = Head::from_document(&document, url)?;
        mark_hidden_elements(&document, linked_sheets);
        let outline = Outline::from_document(&document)?;
        reject_interstitial(&document, &head, &outline)?;
        let in_readability_article = find_article_blocks(document, &outline);
        Ok(Self { is_hidden: outline.find_hidden_blocks(), head, outline, in_readability_article })
    }
}
