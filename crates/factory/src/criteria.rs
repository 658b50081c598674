//! Parses a plan's acceptance criteria and a review's statements about them.

use std::collections::BTreeMap;

/// Texts by criterion number.
pub(crate) type Criteria = BTreeMap<u32, String>;

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || matches!(c, '*' | '_' | '#' | '-')
}

fn measure_indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn strip_label<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (prefix, rest) = line.trim_start_matches(is_decoration).split_at_checked(label.len())?;
    prefix.eq_ignore_ascii_case(label).then_some(rest)
}

/// Parses `1. text`, `**1:** text` and similar. Rejects `1.2` and `1-3`.
fn parse_numbered_line(line: &str) -> Option<(u32, &str)> {
    let line = line.trim_start_matches(is_decoration);
    let (digits, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit())?);
    let rest = rest.trim_start_matches(['*', '_', ' ']).strip_prefix(['.', ')', ':', '-', '–', '—'])?;
    if rest.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    Some((digits.parse().ok()?, rest.trim_start_matches(['*', '_']).trim()))
}

fn parse_labeled_line(line: &str) -> Option<(u32, &str)> {
    ["criterion", "ac"].into_iter().find_map(|label| parse_numbered_line(strip_label(line, label)?))
}

/// Splits `text` into items. An item is a non-blank line, joined with the more indented lines that follow it.
fn split_items(text: &str) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        match items.last_mut() {
            Some(item) if measure_indent(line) > measure_indent(item) && parse_labeled_line(line).is_none() => {
                item.extend([" ", line.trim()]);
            }
            _ => items.push(line.to_owned()),
        }
    }
    items
}

/// Returns the numbered list that directly follows the label "Acceptance criteria" in `plan`.
pub(crate) fn parse_plan_criteria(plan: &str) -> Criteria {
    let is_label = |line: &str| {
        strip_label(parse_numbered_line(line).map_or(line, |(_, text)| text), "acceptance criteria").is_some()
    };
    let lines: Vec<&str> = plan.lines().skip_while(|line| !is_label(line)).skip(1).collect();
    let items = split_items(&lines.join("\n"));
    let parse_item = |(item, expected_number): (&String, u32)| {
        let (number, text) = parse_labeled_line(item).or_else(|| parse_numbered_line(item))?;
        (number == expected_number).then(|| (number, text.to_owned()))
    };
    items.iter().zip(1..).map_while(parse_item).collect()
}

/// Returns the text of each `Criterion N:` line in `review`. Statements with the same number are joined.
pub(crate) fn parse_review_statements(review: &str) -> Criteria {
    let mut statements = Criteria::new();
    for item in split_items(review) {
        let item = parse_numbered_line(&item).map_or(item.as_str(), |(_, text)| text);
        if let Some((number, text)) = parse_labeled_line(item).filter(|(_, text)| !text.is_empty()) {
            statements.entry(number).and_modify(|earlier| earlier.extend(["; ", text])).or_insert_with(|| text.into());
        }
    }
    statements
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_only_the_list_after_the_label() {
        let expected = Criteria::from([(1, "Adds two numbers.".into()), (2, "Rejects NaN.".into())]);
        for plan in [
            "## Acceptance Criteria\r\n\r\n1. Adds two\r\n   numbers.\r\n2) Rejects NaN.\r\n## Steps\r\n3. Edit.",
            "- **Acceptance criteria**:\n  1. Adds two numbers.\n  2. Rejects NaN.\n- **Steps**:\n  1. Edit.",
            "2. Acceptance criteria\n- **AC1:** Adds two numbers.\n- AC2: Rejects NaN.\n1. Edit.",
        ] {
            assert_eq!(parse_plan_criteria(plan), expected, "{plan}");
        }
        assert_eq!(parse_plan_criteria("Acceptance criteria\n- Adds.\nSteps\n1. Edit."), Criteria::new());
    }

    #[test]
    fn findings_and_ranges_are_not_statements() {
        let review = "Results:\n  - **Criterion 1:** met, ran\n    npm test\n2. A finding.\nCriterion 2-3: met\n\
                      Criterion 4:\n1. Criterion 1: not on Windows";
        assert_eq!(parse_review_statements(review), [(1, "met, ran npm test; not on Windows".into())].into());
    }
}
