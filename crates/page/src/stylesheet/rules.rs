//! Extracts the rules that hide or show elements from a style sheet.

use cssparser::{Delimiter, ParseError, Parser, Token};

use super::media::matches_desktop;

/// The [`Rule::key`] of a selector that can match any element.
pub(super) const UNIVERSAL_KEY: &str = "*";
const INTERACTIVE_PSEUDO_CLASSES: [&str; 5] = [":checked", ":hover", ":focus-within", ":focus", ":target"];

/// One selector with one declaration.
pub(super) struct Rule {
    /// The selector, without [`INTERACTIVE_PSEUDO_CLASSES`].
    pub selector: String,
    /// A class, id, attribute name or tag name that each matching element has.
    pub key: String,
    /// The counts of ids, of classes and attributes, and of tag names.
    pub specificity: [usize; 3],
    pub property: &'static str,
    pub hides: bool,
    pub is_important: bool,
    /// True if the rule applies only after user input.
    pub is_interactive: bool,
}

/// Returns `(property, hides, is_important)` for each declaration of `declarations` that affects visibility.
pub(crate) fn parse_declarations(declarations: &str) -> impl Iterator<Item = (&'static str, bool, bool)> {
    declarations.split(';').filter_map(|declaration| {
        let (name, value) = declaration.split_once(':')?;
        let name = name.rsplit('/').next()?.trim();
        let (property, keywords) = [("display", ["none", "none"]), ("visibility", ["hidden", "collapse"])]
            .into_iter()
            .find(|(property, _)| name.eq_ignore_ascii_case(property))?;
        let keyword = value.split(['!', '/']).next()?.trim();
        Some((property, keywords.iter().any(|hiding| keyword.eq_ignore_ascii_case(hiding)), value.contains('!')))
    })
}

pub(super) fn parse_rules(sheet: &str) -> Vec<Rule> {
    let mut rules = Vec::new();
    append_rules(&mut Parser::new(sheet), &mut rules);
    rules
}

/// Consumes the rest of `parser` and returns its source text.
fn consume_source<'i>(parser: &mut Parser<'i>) -> Result<&'i str, ParseError<()>> {
    let start = parser.position();
    while parser.next().is_ok() {}
    Ok(parser.slice_from(start))
}

/// The recursion depth is bounded by the nested block limit of `parser`.
fn append_rules(parser: &mut Parser, rules: &mut Vec<Rule>) {
    loop {
        parser.skip_whitespace();
        let prelude = parser.parse_until_before(Delimiter::CurlyBracketBlock | Delimiter::Semicolon, consume_source);
        let (Ok(prelude), Ok(token)) = (prelude, parser.next()) else { return };
        if *token != Token::CurlyBracketBlock {
            continue;
        }
        let _ = parser.parse_nested_block(|block| {
            if !prelude.starts_with('@') {
                // Nested rules are ignored.
                let declarations = block.parse_until_before(Delimiter::CurlyBracketBlock, consume_source)?;
                parse_declarations(declarations).for_each(|declaration| append_selectors(prelude, declaration, rules));
            } else if prelude.strip_prefix("@media").is_some_and(matches_desktop)
                || prelude.starts_with("@layer")
                || prelude.starts_with("@supports") && !prelude.contains("not")
            {
                append_rules(block, rules);
            }
            Ok::<_, ParseError<()>>(())
        });
    }
}

fn append_selectors(list: &str, (property, hides, is_important): (&'static str, bool, bool), rules: &mut Vec<Rule>) {
    for source in Parser::new(list).parse_comma_separated_ignoring_errors(consume_source) {
        let is_interactive = INTERACTIVE_PSEUDO_CLASSES.iter().any(|name| source.contains(name));
        // Scripts remove these markers when they start, so they do not describe the final page.
        let is_transient = ["cloak", "no-js", ":defined"].iter().any(|marker| source.contains(marker));
        if source.contains("::") || hides && (is_interactive || is_transient) {
            continue;
        }
        let mut selector = source.to_owned();
        if is_interactive {
            selector = INTERACTIVE_PSEUDO_CLASSES.iter().fold(selector, |selector, name| selector.replace(name, ""));
        }
        let (key, specificity) = analyze_selector(source.trim());
        rules.push(Rule { selector, key, specificity, property, hides, is_important, is_interactive });
    }
}

/// Returns the [`Rule::key`] and [`Rule::specificity`] of `selector`. A functional pseudo-class counts as one class.
fn analyze_selector(selector: &str) -> (String, [usize; 3]) {
    let mut parser = Parser::new(selector);
    let (mut key, mut specificity, mut previous) = (None, [0; 3], Token::Comma);
    while let Ok(token) = parser.next_including_whitespace().cloned() {
        match (&previous, &token) {
            (_, Token::IDHash(name)) => (key, specificity[0]) = (Some(name.to_string()), specificity[0] + 1),
            (Token::Delim('.'), Token::Ident(name)) => {
                (key, specificity[1]) = (Some(name.to_string()), specificity[1] + 1);
            }
            (Token::Colon, Token::Function(name)) if &**name == "where" => {}
            (Token::Colon, _) => specificity[1] += 1,
            (_, Token::Ident(name)) => (key, specificity[2]) = (Some(name.to_ascii_lowercase()), specificity[2] + 1),
            (_, Token::SquareBracketBlock) => {
                let attribute = parser.parse_nested_block(consume_source).unwrap_or_default();
                let name = attribute.split(['=', '~', '|', '^', '$', '*']).next().unwrap_or_default();
                key = key.or_else(|| Some(name.trim().to_ascii_lowercase()));
                specificity[1] += 1;
            }
            (_, Token::WhiteSpace(_) | Token::Delim('>' | '+' | '~')) => key = None,
            _ => {}
        }
        previous = token;
    }
    (key.unwrap_or_else(|| UNIVERSAL_KEY.to_owned()), specificity)
}
