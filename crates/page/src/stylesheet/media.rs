//! Evaluates media queries for a desktop screen.

const VIEWPORT_WIDTH_PIXELS: f32 = 1440.0;
const PIXELS_PER_EM: f32 = 16.0;

/// Returns true if `query_list` holds on a desktop screen. A feature other than the width counts as false.
pub(crate) fn matches_desktop(query_list: &str) -> bool {
    query_list.to_ascii_lowercase().split(',').map(str::trim).any(|query| {
        let (is_negated, query) = query.strip_prefix("not ").map_or((false, query), |rest| (true, rest));
        is_negated != query.trim_start_matches("only ").split(" and").all(matches_condition)
    })
}

fn matches_condition(condition: &str) -> bool {
    let condition: String = condition.chars().filter(|c| !matches!(c, '(' | ')' | '=') && !c.is_whitespace()).collect();
    let parse_bound = |prefixes: [&str; 2]| {
        let length = prefixes.iter().find_map(|prefix| condition.strip_prefix(prefix))?;
        let number: f32 = length.trim_end_matches(char::is_alphabetic).parse().ok()?;
        Some(if length.ends_with("em") { number * PIXELS_PER_EM } else { number })
    };
    matches!(&*condition, "" | "all" | "screen")
        || parse_bound(["min-width:", "width>"]).is_some_and(|minimum| VIEWPORT_WIDTH_PIXELS >= minimum)
        || parse_bound(["max-width:", "width<"]).is_some_and(|maximum| VIEWPORT_WIDTH_PIXELS <= maximum)
}
