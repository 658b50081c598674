//! The first line that a `sed` or `awk` script selects, if it selects one contiguous range.

pub(crate) fn parse_sed_first_line(script: &str, is_quiet: bool) -> Option<u64> {
    let script: String = script.replace('\n', ";").split_whitespace().collect();
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    // A final `q` only ends the range.
    let mut commands: Vec<&str> = script.split(';').filter(|command| !command.is_empty()).collect();
    commands.pop_if(|command| command.strip_suffix('q').is_some_and(is_number));
    let range = match (&commands[..], is_quiet) {
        ([], false) | (["p"], true) => return Some(1),
        ([command], true) => command.strip_suffix('p')?,
        ([command], false) => match command.strip_suffix("!d") {
            Some(range) => range,
            None => {
                let range = command.strip_suffix('d')?;
                return match range.split_once(',').unwrap_or((range, range)) {
                    ("1", last) => last.parse::<u64>().ok()?.max(1).checked_add(1),
                    (first, "$") if is_number(first) => Some(1),
                    _ => None,
                };
            }
        },
        _ => return None,
    };
    let (first, last) = range.split_once(',').unwrap_or((range, "$"));
    first.parse().ok().filter(|first| *first > 0 && (last == "$" || is_number(last)))
}

/// Whether `script` only prints or deletes whole lines.
pub(crate) fn is_sed_selection(script: &str) -> bool {
    let mut commands = script.split([';', '\n']).map(str::trim).filter(|command| !command.is_empty());
    commands.all(|command| command.ends_with(['p', 'd', 'q']) && !command.starts_with('s') && !command.contains("s/"))
}

pub(crate) fn parse_awk_first_line(script: &str) -> Option<u64> {
    let script = script.split_whitespace().collect::<String>().replace("FNR", "NR");
    let (condition, action) = script.split_at(script.find('{').unwrap_or(script.len()));
    // These actions print each line once, with or without its number.
    let actions = ["", "{print}", "{print$0}", "{printNR,$0}", "{printNR\":\"$0}", "{printNR\"\\t\"$0}"];
    if !actions.contains(&action.replace(";}", "}").as_str()) || script.is_empty() {
        return None;
    }
    if matches!(condition, "" | "1") {
        return Some(1);
    }
    let parse_bound = |text: &str, prefix: &str| text.strip_prefix(prefix)?.parse::<u64>().ok();
    if let Some((first, last)) = condition.split_once(',') {
        return parse_bound(last, "NR==").and(parse_bound(first, "NR==")).filter(|first| *first > 0);
    }
    condition.split("&&").try_fold(1, |first_line: u64, comparison| {
        let bound = parse_bound(comparison, "NR>=")
            .or_else(|| parse_bound(comparison, "NR=="))
            .or_else(|| parse_bound(comparison, "NR>")?.checked_add(1))
            .or_else(|| parse_bound(comparison, "NR<=").or(parse_bound(comparison, "NR<")).map(|_| 1))?;
        Some(first_line.max(bound))
    })
}
