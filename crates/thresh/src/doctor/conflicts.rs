//! Name conflicts with other extensions.

use thresh_host::doctor::{NameConflict, Owner, Setup};

/// Returns one notice per extension and feature for conflicts that disable the feature or a tool, not only a command.
pub(super) fn list_notices(setup: &Setup) -> Vec<String> {
    let is_disabled = |name: &NameConflict| !setup.active.contains(&name.feature);
    let mut remaining: Vec<&NameConflict> =
        setup.conflicts.iter().filter(|name| is_disabled(name) || !name.name.starts_with('/')).collect();
    let mut notices = Vec::new();
    while let Some(&first) = remaining.first() {
        let group: Vec<_> =
            remaining.extract_if(.., |name| name.owner == first.owner && name.feature == first.feature).collect();
        let names = group.iter().map(|name| name.name.as_str()).collect::<Vec<_>>().join(", ");
        let feature = &first.feature;
        let effect =
            if is_disabled(first) { format!("the {feature} feature is off") } else { "ours is left out".to_owned() };
        notices.push(format!(
            "{} owns {names}, so {effect}. To use Thresh's, {}. To hide this, set thresh.{feature}.enabled to false.",
            get_owner_name(&first.owner),
            format_removal_hint(&first.owner),
        ));
    }
    notices
}

pub(super) fn get_owner_name(owner: &Owner) -> &str {
    if owner.origin == "package" && owner.scope != "temporary" { &owner.source } else { &owner.path }
}

fn format_removal_hint(owner: &Owner) -> String {
    match (owner.origin.as_str(), owner.scope.as_str()) {
        (_, "temporary") => "start Pi without its -e".to_owned(),
        ("package", "project") => format!("run `pi remove -l {}`", owner.source),
        ("package", _) => format!("run `pi remove {}`", owner.source),
        _ => "remove that extension, or disable it with `pi config`".to_owned(),
    }
}
