//! Page metadata: title, description, URLs and declared type.

use dom_query::Document;
use html5ever::{local_name, ns};
use thresh_text::truncate_to_line;
use url::Url;

use crate::error::PageError;

/// Maximum length of the title and of the description.
const MAX_METADATA_CHARS: usize = 500;

#[derive(Default)]
pub(crate) struct Head {
    pub title: String,
    pub description: String,
    /// The Open Graph type, such as `article` or `product`.
    pub open_graph_type: String,
    pub url: Option<Url>,
    /// The base URL for resolving relative links.
    pub base: Option<Url>,
    /// True if the schema.org type is `DiscussionForumPosting` or `QAPage`.
    pub is_discussion: bool,
    pub has_scripts: bool,
}

impl Head {
    /// If `url` is `None`, links are resolved against the page's canonical URL.
    pub(crate) fn from_document(document: &Document, url: Option<&str>) -> Result<Self, PageError> {
        let url = url.map(|url| Url::parse(url).map_err(|_| PageError::InvalidUrl(url.to_owned()))).transpose()?;
        let mut head = Self::default();
        let (mut base, mut canonical, mut open_graph_title) = (None, None, None);
        // Scans the whole document, because a stray tag closes `<head>` early and moves its remaining children to
        // `<body>`.
        for node in document.root().descendants_it() {
            let Some(element) = node.element_ref() else { continue };
            match &*element.name.local {
                "title" if head.title.is_empty() && element.name.ns == ns!(html) => {
                    head.title = truncate_to_line(&node.text(), MAX_METADATA_CHARS);
                }
                "base" => base = base.or(element.attr("href")),
                "link" if element.attr("rel").as_deref() == Some("canonical") => canonical = element.attr("href"),
                "script" if element.attr_ref(local_name!("type")) == Some("application/ld+json") => {
                    head.is_discussion |= has_discussion_type(&node.text());
                }
                "script" => head.has_scripts = true,
                "meta" => {
                    let content = || truncate_to_line(&element.attr("content").unwrap_or_default(), MAX_METADATA_CHARS);
                    match element.attr("property").or_else(|| element.attr("name")).as_deref() {
                        Some("description" | "og:description") => head.description = content(),
                        Some("og:type") => head.open_graph_type = content().to_lowercase(),
                        Some("og:url") => canonical = canonical.or(element.attr("content")),
                        Some("og:title") => open_graph_title = Some(content()),
                        _ => {}
                    }
                }
                _ => head.is_discussion |= element.attr_ref(local_name!("itemtype")).is_some_and(has_discussion_type),
            }
        }
        if head.title.is_empty() {
            head.title = open_graph_title.unwrap_or_default();
        }
        let url = url.or_else(|| Url::parse(&canonical?).ok());
        let base = base.and_then(|base| Url::options().base_url(url.as_ref()).parse(&base).ok());
        head.base = base.filter(|base| !base.cannot_be_a_base()).or_else(|| url.clone());
        head.url = url;
        Ok(head)
    }
}

fn has_discussion_type(schema: &str) -> bool {
    schema.contains("DiscussionForumPosting") || schema.contains("QAPage")
}
