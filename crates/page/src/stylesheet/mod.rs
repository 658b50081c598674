//! Applies the `display` and `visibility` rules of a page's style sheets, as a desktop browser would.

mod media;
mod rules;

use dom_query::{Document, Matcher, NodeId, NodeRef};
use foldhash::{HashMap, HashSet};
use html5ever::local_name;
use url::Url;

pub(crate) use rules::parse_declarations;
use rules::{Rule, parse_rules};

/// Bounds the number of selector matches, which is otherwise the product of the rule and element counts.
const MAX_MATCH_COUNT: usize = 500_000;

/// Only this prefix of a page is scanned for `<link>` elements.
const LINK_SCAN_BYTES: usize = 32 << 10;

/// Returns the URLs of the screen style sheets that `html` links to and that have the same origin as `url`.
pub fn find_linked_sheets(html: &[u8], url: &Url) -> Vec<Url> {
    let prefix = String::from_utf8_lossy(&html[..html.len().min(LINK_SCAN_BYTES)]);
    let Ok(document) = crate::parse(&prefix) else { return Vec::new() };
    let base = document.select_single("base[href]").attr("href").and_then(|base| url.join(&base).ok());
    let links = document.select("link[rel='stylesheet' i]:not([disabled])");
    let active_links =
        links.iter().filter(|link| link.attr("media").is_none_or(|query| media::matches_desktop(&query)));
    let urls = active_links.filter_map(|link| base.as_ref().unwrap_or(url).join(&link.attr("href")?).ok());
    urls.filter(|sheet| sheet.origin() == url.origin()).collect()
}

/// Sets the `hidden` attribute on each element that `<style>` elements or `linked_sheets` hide. The value is
/// `until-found` if user input, such as `:checked` or `:hover`, reveals the element.
pub(crate) fn mark_hidden_elements(document: &Document, linked_sheets: &[String]) {
    let elements: Vec<NodeRef> = document.root().descendants_it().filter(NodeRef::is_element).collect();
    let is_active_sheet = |node: &&NodeRef| {
        node.has_name("style") && node.attr("media").is_none_or(|query| media::matches_desktop(&query))
    };
    let inline_sheets: Vec<_> = elements.iter().filter(is_active_sheet).map(NodeRef::text).collect();
    let sheets = linked_sheets.iter().map(String::as_str).chain(inline_sheets.iter().map(|sheet| &**sheet));
    let rules: Vec<Rule> = sheets.flat_map(parse_rules).collect();
    if !rules.iter().any(|rule| rule.hides) {
        return;
    }
    let candidates = index_candidates(&elements, &rules);
    // For each element and property, the precedence and effect of the winning rule.
    let mut winners = HashMap::default();
    let mut revealed: HashSet<NodeId> = HashSet::default();
    let mut match_count = 0;
    // A rule that shows an element matters only if another rule hides it, so the hiding rules are matched first.
    let (hiding, showing): (Vec<_>, Vec<_>) = rules.iter().enumerate().partition(|(_, rule)| rule.hides);
    for (order, rule) in hiding.into_iter().chain(showing) {
        let mut nodes = candidates[&*rule.key].clone();
        match_count += nodes.len();
        if match_count > MAX_MATCH_COUNT {
            return;
        }
        nodes.retain(|node| rule.hides || winners.contains_key(&(node.id, rule.property)));
        if nodes.is_empty() {
            continue;
        }
        let Ok(matcher) = Matcher::new(&rule.selector) else { continue };
        for node in nodes.into_iter().filter(|node| node.is_match(&matcher)) {
            let entry = ((rule.is_important, rule.specificity, order), rule.hides);
            if rule.is_interactive {
                revealed.insert(node.id);
            } else {
                let winner = winners.entry((node.id, rule.property)).or_insert(entry);
                *winner = entry.max(*winner);
            }
        }
    }
    for ((id, property), ((is_important, ..), hides)) in winners {
        let node = NodeRef::new(id, &document.tree);
        let has_inline_value = node.attr("style").is_some_and(|style| style.contains(property));
        if hides && (is_important || !has_inline_value) && !node.has_attr("hidden") {
            node.set_attr("hidden", if revealed.contains(&id) { "until-found" } else { "" });
        }
    }
}

/// Maps each [`Rule::key`] to the elements that have it as a class, an id, an attribute name or a tag name.
fn index_candidates<'a, 'b>(elements: &[NodeRef<'a>], rules: &'b [Rule]) -> HashMap<&'b str, Vec<NodeRef<'a>>> {
    let mut candidates: HashMap<&str, Vec<NodeRef>> = rules.iter().map(|rule| (&*rule.key, Vec::new())).collect();
    for node in elements {
        let Some(element) = node.element_ref() else { continue };
        let classes = element.attr_ref(local_name!("class")).unwrap_or_default().split_ascii_whitespace();
        let attribute_names = element.attrs.iter().map(|attribute| &*attribute.name.local);
        let names = [&*element.name.local, rules::UNIVERSAL_KEY];
        for key in classes.chain(element.attr_ref(local_name!("id"))).chain(attribute_names).chain(names) {
            if let Some(nodes) = candidates.get_mut(key) {
                nodes.push(*node);
            }
        }
    }
    candidates
}
