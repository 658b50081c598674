//! Features computed from the text of one block.

use foldhash::HashSet;

use super::statistics::divide_or_zero;
use crate::head::Head;

/// Only this prefix of each block is analyzed.
const SAMPLE_BYTES: usize = 400;
pub(super) const KEYWORD_CATEGORY_COUNT: usize = 10;
/// The keyword categories for related pages and for user comments.
pub(super) const RELATED_CATEGORY: usize = 3;
pub(super) const COMMENTS_CATEGORY: usize = 4;

/// Returns the boilerplate category of `word`. The keywords are English, so other languages rely on layout features.
#[rustfmt::skip]
fn classify_keyword(word: &str) -> Option<usize> {
    Some(match word {
        "copyright" | "reserved" | "privacy" | "cookies" | "cookie" | "terms" | "trademarks" | "affiliate"
        | "commission" | "advertisement" | "sponsored" | "disclaimer" => 0,
        "subscribe" | "newsletter" | "newsletters" | "sign" | "login" | "log" | "register" | "inbox" | "email"
        | "password" | "signup" | "subscription" => 1,
        "share" | "facebook" | "twitter" | "pinterest" | "linkedin" | "instagram" | "follow" | "whatsapp" => 2,
        "related" | "recommended" | "popular" | "trending" | "similar" | "latest" | "recent" | "also" | "more"
        | "read" | "next" | "previous" => RELATED_CATEGORY,
        "comment" | "comments" | "reply" | "replies" | "joined" | "posts" | "likes" | "views" | "messages" | "wrote"
        | "member" | "edited" | "reviews" => COMMENTS_CATEGORY,
        "photo" | "image" | "getty" | "credit" | "images" | "reuters" | "source" | "video" | "caption" => 5,
        "ago" | "updated" | "published" | "posted" | "pm" | "am" | "min" | "jan" | "feb" | "mar" | "apr" | "jun" | "jul"
        | "aug" | "sep" | "oct" | "nov" | "dec" => 6,
        "cart" | "shipping" | "checkout" | "sale" | "buy" | "shop" | "stock" | "wishlist" | "returns" | "price" => 7,
        "click" | "please" | "contact" | "browser" | "javascript" | "helpful" | "feedback" | "loading" | "expand" => 8,
        "we" | "our" | "us" | "your" => 9,
        _ => return None,
    })
}

#[derive(Clone, Copy, Default)]
pub(super) struct TextFeatures {
    /// For each keyword category, the fraction of the block's words that belong to it.
    pub keyword_ratios: [f32; KEYWORD_CATEGORY_COUNT],
    pub digit_ratio: f32,
    pub uppercase_ratio: f32,
    pub terminator_count: f32,
    pub comma_count: f32,
    pub ends_sentence: bool,
    pub ends_with_ellipsis: bool,
    pub has_price: bool,
    /// The fractions of the block's words over 3 bytes that occur in the page title and in the description.
    pub title_precision: f32,
    pub description_precision: f32,
    /// The fraction of the title's words over 3 bytes that occur in the block.
    pub title_recall: f32,
}

/// The words over 3 bytes in the page title and description.
pub(super) struct PageKeywords {
    title: HashSet<String>,
    description: HashSet<String>,
}

impl PageKeywords {
    pub(super) fn from_head(head: &Head) -> Self {
        let collect_keywords = |text: &str| {
            split_words(&take_sample(text).to_lowercase()).filter(|word| word.len() > 3).map(str::to_owned).collect()
        };
        Self { title: collect_keywords(&head.title), description: collect_keywords(&head.description) }
    }

    pub(super) fn compute_text_features(&self, text: &str) -> TextFeatures {
        let sample = take_sample(text);
        let mut features = TextFeatures::default();
        let (mut word_count, mut long_word_count, mut title_match_count, mut description_match_count) =
            (0.0, 0.0, 0.0, 0.0);
        for word in split_words(&sample.to_lowercase()) {
            word_count += 1.0;
            if let Some(category) = classify_keyword(word) {
                features.keyword_ratios[category] += 1.0;
            }
            if word.len() > 3 {
                long_word_count += 1.0;
                title_match_count += f32::from(self.title.contains(word));
                description_match_count += f32::from(self.description.contains(word));
            }
        }
        for c in sample.chars() {
            match c {
                '0'..='9' => features.digit_ratio += 1.0,
                '.' | '!' | '?' | '。' | '！' | '？' | '।' => features.terminator_count += 1.0,
                ',' | '，' | '、' | '،' => features.comma_count += 1.0,
                '$' | '€' | '£' | '¥' | '₹' => features.has_price = true,
                _ => features.uppercase_ratio += f32::from(c.is_uppercase()),
            }
        }
        let end = text.trim_end_matches(['"', '\'', '”', '’', ')', '»', '」']);
        let ends_with_ellipsis = ["...", "…", "…]"].iter().any(|ellipsis| end.ends_with(ellipsis));
        TextFeatures {
            keyword_ratios: features.keyword_ratios.map(|count| divide_or_zero(count, word_count)),
            digit_ratio: divide_or_zero(features.digit_ratio, sample.len() as f32),
            uppercase_ratio: divide_or_zero(features.uppercase_ratio, sample.len() as f32),
            ends_sentence: !ends_with_ellipsis && end.ends_with(['.', '!', '?', ':', '。', '！', '？', '।']),
            ends_with_ellipsis,
            title_precision: divide_or_zero(title_match_count, long_word_count),
            description_precision: divide_or_zero(description_match_count, long_word_count),
            title_recall: divide_or_zero(title_match_count, self.title.len() as f32).min(1.0),
            ..features
        }
    }
}

fn take_sample(text: &str) -> &str {
    &text[..text.floor_char_boundary(SAMPLE_BYTES)]
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}
