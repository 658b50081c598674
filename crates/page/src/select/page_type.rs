//! Detects the page type. Replies are content in a thread, but not below an article.

use crate::head::Head;

/// The types that the page's URL and metadata indicate. Any number of them can be true.
#[derive(Clone, Copy, Default)]
pub(super) struct PageType {
    pub is_thread: bool,
    pub is_documentation: bool,
    pub is_article: bool,
    pub is_product: bool,
    pub is_listing: bool,
    /// An article's URL path usually contains its title.
    pub path_word_count: usize,
}

impl PageType {
    #[rustfmt::skip]
    pub(super) fn detect(head: &Head) -> Self {
        let (host, path) = head.url.as_ref().map_or(("", ""), |url| (url.host_str().unwrap_or_default(), url.path()));
        let path_word_count = path.split(['/', '-', '_']).filter(|word| !word.is_empty()).count();
        let mut page_type = Self { path_word_count, is_thread: head.is_discussion, ..Self::default() };
        for word in [host, path, &head.open_graph_type].iter().flat_map(|text| text.split(['.', '/'])) {
            match word {
                "thread" | "threads" | "showthread" | "viewtopic" | "topic" | "t" | "community"
                | "discuss" | "discussion" | "discussions" | "discourse" | "question" | "questions" | "issue"
                | "issues" | "pull" | "merge_requests" | "bugs" | "comments" | "boards" | "item" => page_type.is_thread = true,
                "docs" | "doc" | "documentation" | "api" | "reference" | "manual" | "wiki" | "developer" | "learn"
                | "tutorial" | "guide" | "book" | "library" | "readthedocs" | "stable" => page_type.is_documentation = true,
                "article" | "articles" | "blog" | "news" | "story" | "post" | "posts" => page_type.is_article = true,
                "product" | "products" | "p" | "dp" => page_type.is_product = true,
                "collections" | "collection" | "category" | "categories" | "c" | "cat" | "shop" | "tag" | "tags"
                | "search" => page_type.is_listing = true,
                _ => page_type.is_thread |= word.contains("forum"),
            }
        }
        page_type
    }
}
