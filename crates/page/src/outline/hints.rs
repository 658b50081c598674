//! Semantic hints derived from an element's tag name and attributes.

use bitflags::bitflags;
use dom_query::{Element, NodeRef};
use html5ever::local_name;

use super::tag::is_heading;
use crate::stylesheet::parse_declarations;

bitflags! {
    /// The bit order is the feature order of the trained models, so retrain them after any change.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Hints: u64 {
        // Explicit: set by a tag, a role or a style.
        const MAIN = 1 << 0;
        const ARTICLE = 1 << 1;
        const NAV = 1 << 2;
        const ASIDE = 1 << 3;
        const HEADER = 1 << 4;
        const FOOTER = 1 << 5;
        const FORM = 1 << 6;
        const CONTROL = 1 << 7;
        const FIGURE = 1 << 8;
        const NOSCRIPT = 1 << 9;
        const HIDDEN = 1 << 10;
        /// Hidden from screen readers, or visible only to them.
        const SCREEN_READER = 1 << 11;
        // Heuristic: set by a word in `class` or `id`.
        const CONTENT = 1 << 12;
        const PROSE = 1 << 13;
        const POST = 1 << 14;
        const MENU = 1 << 15;
        const BREADCRUMB = 1 << 16;
        const SIDEBAR = 1 << 17;
        const HEADER_CLASS = 1 << 18;
        const FOOTER_CLASS = 1 << 19;
        const COMMENT = 1 << 20;
        const SOCIAL = 1 << 21;
        const RELATED = 1 << 22;
        const ADVERT = 1 << 23;
        const SIGNUP = 1 << 24;
        const OVERLAY = 1 << 25;
        const BYLINE = 1 << 26;
        const CAPTION = 1 << 27;
        const TAGS = 1 << 28;
        const ACTIONS = 1 << 29;
        const CARD = 1 << 30;
        const PRODUCT = 1 << 31;
        const REVIEW = 1 << 32;
        const FILTER = 1 << 33;
        const PANEL = 1 << 34;
        const TITLE = 1 << 35;
        const QUOTATION = 1 << 36;
        const CAROUSEL = 1 << 37;
        const TOC = 1 << 38;
    }
}

impl Hints {
    pub(crate) const COUNT: usize = Self::all().bits().count_ones() as usize;
    /// The regions that a site repeats on every page.
    pub(crate) const SITE_CHROME: Self = Self::NAV.union(Self::ASIDE).union(Self::FOOTER).union(Self::OVERLAY);
    /// The hints that mark an element as separate from the surrounding body text.
    pub(crate) const BOILERPLATE: Self = Self::SITE_CHROME
        .union(Self::CONTROL)
        .union(Self::MENU)
        .union(Self::BREADCRUMB)
        .union(Self::SIDEBAR)
        .union(Self::FOOTER_CLASS)
        .union(Self::SOCIAL)
        .union(Self::RELATED)
        .union(Self::ADVERT)
        .union(Self::SIGNUP)
        .union(Self::BYLINE)
        .union(Self::TAGS)
        .union(Self::ACTIONS)
        .union(Self::TOC);

    fn from_tag_or_role(name: &str) -> Option<Self> {
        Some(match name {
            "main" => Self::MAIN,
            "article" => Self::ARTICLE,
            "nav" | "navigation" | "menu" | "menubar" | "search" => Self::NAV,
            "aside" | "complementary" => Self::ASIDE,
            "header" | "banner" => Self::HEADER,
            "footer" | "contentinfo" => Self::FOOTER,
            "form" => Self::FORM,
            "button" | "label" | "tab" => Self::CONTROL,
            "figure" => Self::FIGURE,
            "figcaption" => Self::CAPTION,
            "noscript" => Self::NOSCRIPT,
            "dialog" | "alertdialog" | "tooltip" => Self::OVERLAY,
            "details" | "tabpanel" => Self::PANEL,
            "time" | "address" => Self::BYLINE,
            "blockquote" => Self::QUOTATION,
            _ => return None,
        })
    }

    #[rustfmt::skip]
    fn from_word(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"content" | b"main" | b"maincontent" | b"primary" => Self::CONTENT,
            b"prose" | b"markdown" | b"rich" | b"richtext" | b"rte" | b"wysiwyg" | b"body" | b"description" | b"desc"
            | b"cooked" | b"bb" | b"document" | b"docblock" | b"readme" | b"editor" | b"postbody" | b"commtext"
            | b"articlebody" | b"paragraph" => Self::PROSE,
            b"post" | b"entry" | b"article" | b"story" | b"message" | b"answer" | b"question" | b"hentry" => Self::POST,
            b"nav" | b"navbar" | b"navigation" | b"menu" | b"submenu" | b"megamenu" | b"dropdown" | b"subnav"
            | b"sidenav" | b"topnav" | b"navbox" | b"drawer" | b"skip" => Self::MENU,
            b"breadcrumb" | b"breadcrumbs" | b"crumbs" | b"pagination" | b"pager" | b"paging" | b"prev" | b"previous"
            | b"pagenav" => Self::BREADCRUMB,
            b"sidebar" | b"side" | b"aside" | b"rail" | b"widget" | b"secondary" | b"sphinxsidebar" => Self::SIDEBAR,
            b"header" | b"masthead" | b"topbar" | b"head" | b"hero" | b"announcement" => Self::HEADER_CLASS,
            b"footer" | b"foot" | b"copyright" | b"legal" | b"disclaimer" | b"disclosure" | b"colophon" => Self::FOOTER_CLASS,
            b"comment" | b"comments" | b"commentlist" | b"disqus" | b"respond" | b"replies" => Self::COMMENT,
            b"share" | b"sharing" | b"social" | b"sharedaddy" | b"follow" | b"addthis" | b"socials" => Self::SOCIAL,
            b"related" | b"recommended" | b"recommendations" | b"popular" | b"trending" | b"similar" | b"recent"
            | b"latest" | b"more" | b"outbrain" | b"taboola" | b"upsell" | b"recirc" | b"relatedposts" | b"also"
            | b"suggested" => Self::RELATED,
            b"ad" | b"ads" | b"advert" | b"advertisement" | b"sponsor" | b"sponsored" | b"promo" | b"banner"
            | b"dfp" | b"promotion" => Self::ADVERT,
            b"newsletter" | b"subscribe" | b"subscription" | b"signup" | b"login" | b"signin" | b"register" | b"cta"
            | b"paywall" | b"optin" | b"feedback" | b"contact" | b"donate" => Self::SIGNUP,
            b"modal" | b"popup" | b"cookie" | b"cookies" | b"consent" | b"gdpr" | b"onetrust" | b"popover"
            | b"cookiebot" => Self::OVERLAY,
            b"author" | b"byline" | b"meta" | b"date" | b"timestamp" | b"bio" | b"published" | b"dateline" | b"user"
            | b"username" | b"avatar" | b"profile" | b"signature" | b"stats" | b"attribution" | b"postprofile"
            | b"metadata" | b"time" | b"poster" => Self::BYLINE,
            b"caption" | b"credit" | b"credits" | b"photo" | b"gallery" | b"video" | b"player" | b"image" => Self::CAPTION,
            b"tags" | b"categories" | b"topics" | b"badge" | b"label" | b"keywords" => Self::TAGS,
            b"btn" | b"button" | b"buttons" | b"actions" | b"action" | b"toolbar" | b"tools" | b"controls" | b"vote"
            | b"reactions" | b"like" | b"likes" | b"edit" | b"print" | b"noprint" => Self::ACTIONS,
            b"card" | b"teaser" | b"tile" | b"excerpt" | b"listing" | b"result" | b"results" | b"thumb" => Self::CARD,
            b"product" | b"products" | b"price" | b"pdp" | b"specs" | b"features" => Self::PRODUCT,
            b"review" | b"reviews" | b"rating" | b"testimonial" | b"testimonials" => Self::REVIEW,
            b"filter" | b"filters" | b"facet" | b"facets" | b"sort" | b"search" | b"cart" | b"swatch" => Self::FILTER,
            b"accordion" | b"tab" | b"tabs" | b"tabbed" | b"collapse" | b"collapsible" | b"faq" | b"faqs" | b"spoiler"
            | b"toggle" | b"expandable" => Self::PANEL,
            b"title" | b"headline" | b"heading" | b"subtitle" => Self::TITLE,
            b"quote" | b"tweet" | b"pullquote" | b"embed" => Self::QUOTATION,
            b"carousel" | b"slider" | b"slide" | b"swiper" | b"slick" | b"slideshow" => Self::CAROUSEL,
            b"toc" | b"tableofcontents" | b"outline" => Self::TOC,
            _ => return None,
        })
    }

    /// Returns the bit position of a single flag.
    pub(crate) fn bit_index(self) -> usize {
        self.bits().trailing_zeros() as usize
    }

    pub(crate) fn has_bit(self, index: usize) -> bool {
        self.bits() & (1 << index) != 0
    }

    pub(super) fn from_element(element: &Element) -> Self {
        Self::from_attributes(element, true)
    }

    pub(super) fn from_attributes(element: &Element, uses_id: bool) -> Self {
        let mut hints = Self::default();
        let name = &*element.name.local;
        // Classes on these describe the whole page (`has-sidebar`), and a script removes their `hidden` state.
        if matches!(name, "html" | "body") {
            return hints;
        }
        hints.insert_optional(Self::from_tag_or_role(name));
        if name.contains('-') {
            hints.add_words(name);
        }
        for attribute in &element.attrs {
            let value = &*attribute.value;
            match &*attribute.name.local {
                "class" => {
                    value.split_ascii_whitespace().for_each(|class| hints.add_class(class));
                    if value.contains("hidden") || hints.contains(Self::SCREEN_READER) {
                        hints.insert_optional(has_hiding_class(value).then_some(Self::HIDDEN));
                    }
                }
                // The `id` of these elements is a slug of the heading text and does not describe the layout.
                "id" if !uses_id || matches!(name, "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "dt") => {}
                "id" if name == "section" && element.attrs.len() == 1 && !matches!(value, "comments" | "footer") => {}
                "id" | "itemprop" | "data-testid" | "data-component" => hints.add_words(value),
                "role" => hints.insert_optional(Self::from_tag_or_role(value)),
                "aria-hidden" if value == "true" => hints.insert_optional(Some(Self::SCREEN_READER)),
                "hidden" if value == "until-found" => hints.insert_optional(Some(Self::PANEL)),
                "hidden" if !is_streamed(element) => hints.insert_optional(Some(Self::HIDDEN)),
                "style" if is_hiding_style(value) => hints.insert_optional(Some(Self::HIDDEN)),
                _ => {}
            }
        }
        hints
    }

    fn insert_optional(&mut self, hint: Option<Self>) {
        self.insert(hint.unwrap_or_default());
    }

    fn add_class(&mut self, class: &str) {
        const SCREEN_READER_CLASSES: &[&str] =
            &["sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "hidden", "hide", "d-none"];
        // Classes with these prefixes describe a state or topic, not the element: `has-sidebar`, `tag-cookies`.
        const STATE_PREFIXES: &[&str] = &["has-", "no-", "with-", "is-", "tag-", "category-"];
        if SCREEN_READER_CLASSES.contains(&class) {
            self.insert_optional(Some(Self::SCREEN_READER));
        } else if !class.contains([':', '[']) && !STATE_PREFIXES.iter().any(|prefix| class.starts_with(prefix)) {
            self.add_words(class);
        }
    }

    /// Adds the hint for each word of `name`, split as `kebab-case`, `snake_case` or `camelCase`.
    fn add_words(&mut self, name: &str) {
        let mut buffer = [0; 16];
        for word in split_words(name).filter(|word| word.len() > 1) {
            if let Some(lowercase) = buffer.get_mut(..word.len()) {
                lowercase.copy_from_slice(word);
                lowercase.make_ascii_lowercase();
                self.insert_optional(Self::from_word(lowercase));
            }
        }
    }
}

/// React's streaming server renderer sends deferred content in `<div hidden id="S:1">`, which a script then reveals.
fn is_streamed(element: &Element) -> bool {
    element.id().is_some_and(|id| id.contains("S:"))
}

fn is_hiding_style(style: &str) -> bool {
    parse_declarations(style).any(|(_, hides, _)| hides)
}

/// Returns true if `class_list` has a utility class for `display: none`, and none that overrides it on a wide screen.
fn has_hiding_class(class_list: &str) -> bool {
    let is_override = |class: &str| {
        (class.contains(':') || class.starts_with("d-"))
            && ["block", "flex", "grid", "inline", "table", "contents"].iter().any(|value| class.contains(value))
    };
    let classes = || class_list.split_ascii_whitespace();
    classes().any(|class| matches!(class, "hidden" | "d-none" | "is-hidden")) && !classes().any(is_override)
}

/// Returns true if the role, tag name or class of `element` marks it as a warning or a note.
pub(super) fn is_callout(element: &Element) -> bool {
    #[rustfmt::skip]
    const WORDS: [&str; 17] = [
        "admonition", "callout", "alert", "warning", "warn", "caution", "danger", "deprecated", "deprecation", "notice",
        "note", "notecard", "tip", "important", "attention", "stab", "versionchanged",
    ];
    let names = element.attr_ref(local_name!("class")).into_iter().flat_map(str::split_ascii_whitespace);
    // Utility classes such as `text-danger` and `btn-warning` only set a colour.
    let names = names.filter(|class| !class.starts_with("text-") && !class.starts_with("btn") && !class.contains(':'));
    let mut words = names.chain([&*element.name.local]).flat_map(split_words);
    matches!(element.attr_ref(local_name!("role")), Some("alert" | "note" | "doc-notice" | "doc-tip"))
        || words.any(|word| WORDS.iter().any(|name| word.eq_ignore_ascii_case(name.as_bytes())))
}

/// Splits `name` as `kebab-case`, `snake_case` or `camelCase`.
fn split_words(name: &str) -> impl Iterator<Item = &[u8]> {
    name.as_bytes().chunk_by(|a, b| {
        a.is_ascii_alphabetic() && (b.is_ascii_lowercase() || (a.is_ascii_uppercase() && b.is_ascii_uppercase()))
    })
}

/// Returns true if `node` is a section of a document, whose `id` is a slug of its heading and not a layout name.
pub(super) fn is_document_section(element: &Element, node: &NodeRef) -> bool {
    let Some(id) = element.attr_ref(local_name!("id")) else { return false };
    let first_children = node.children_it(false).filter(NodeRef::is_element).take(2);
    let mut headings = first_children.filter(is_heading);
    headings.next().is_some_and(|heading| {
        let is_permalink = |link: NodeRef| link.attr("href").is_some_and(|href| href.strip_prefix('#') == Some(id));
        let is_section = element.name.local == local_name!("section") || element.has_class("section");
        heading.children_it(false).any(is_permalink)
            || is_section && !Hints::from_element(element).contains(Hints::COMMENT)
    })
}
