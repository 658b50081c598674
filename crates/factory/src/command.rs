//! The slash commands and their parser.

use anyhow::{Result, bail, ensure};
use thresh_host::{CommandSpec, Feature};

const MAX_ARGUMENT_BYTES: usize = 1 << 20;
pub(crate) const SUBCOMMANDS: [&str; 4] = ["status", "resume", "stop", "follow-up"];

/// Returns the commands that the feature registers.
pub fn describe_feature() -> Feature {
    let commands = [
        ("feature-factory", "Take a request to a reviewed change; or status, resume, stop, follow-up <text>"),
        ("ff-follow-up", "Add a requirement to the Feature Factory workflow"),
        ("ff-phase", "Run any phase for one turn: <name> <text>"),
        ("architect", "Get advice on a design, in one turn"),
        ("experience", "Have a feature judged as its users meet it, in one turn"),
        ("code-reviewing", "Review the code of a change, in one turn"),
        ("documenting", "Bring the documentation in line with a change, in one turn"),
        ("full-reviewing", "Review whether a change is ready, in one turn"),
    ];
    let commands = commands.map(|(name, description)| CommandSpec { name, description }).into();
    Feature { name: "factory", tools: vec![], commands }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Command<'a> {
    Start(&'a str),
    FollowUp(&'a str),
    Status,
    Resume,
    Stop,
    StandalonePhase { name: &'a str, text: &'a str },
}

/// Parses `args`. `status`, `resume` and `stop` are subcommands only on their own: "stop the crash" is a request.
pub(crate) fn parse_command<'a>(name: &'a str, args: &'a str) -> Result<Command<'a>> {
    ensure!(
        args.len() <= MAX_ARGUMENT_BYTES,
        "the text is over {} MB; put it in a file and name that",
        MAX_ARGUMENT_BYTES >> 20
    );
    let args = args.trim();
    let (first, rest) = args.split_once(char::is_whitespace).map_or((args, ""), |(first, rest)| (first, rest.trim()));
    Ok(match (name, first.to_lowercase().as_str(), rest) {
        ("feature-factory", "" | "help" | "-h" | "--help", "") => {
            bail!("usage: /feature-factory <request>, or status, resume, stop, follow-up <text>")
        }
        ("feature-factory", "follow-up", "") | ("ff-follow-up", "", _) => bail!("usage: /ff-follow-up <text>"),
        ("feature-factory", "status", "") => Command::Status,
        ("feature-factory", "resume", "") => Command::Resume,
        ("feature-factory", "stop", "") => Command::Stop,
        ("feature-factory", "follow-up", text) => Command::FollowUp(text),
        // A mistyped subcommand must not start a workflow or replace a resumable one.
        ("feature-factory", word, "") if let Some(subcommand) = thresh_text::find_nearest(word, SUBCOMMANDS) => {
            bail!("did you mean /feature-factory {subcommand}?")
        }
        ("feature-factory", ..) => Command::Start(args),
        ("ff-follow-up", ..) => Command::FollowUp(args),
        ("ff-phase", _, text) => Command::StandalonePhase { name: first, text },
        _ => Command::StandalonePhase { name, text: args },
    })
}

pub fn list_subcommands() -> Vec<String> {
    SUBCOMMANDS.map(String::from).into()
}

/// Whether `request` starts with a subcommand or a synonym of `resume`, as in "resume with the new password".
pub(crate) fn starts_with_subcommand(request: &str) -> bool {
    let first = request.split_whitespace().next().unwrap_or_default();
    SUBCOMMANDS.iter().chain(&["continue", "retry"]).any(|subcommand| first.eq_ignore_ascii_case(subcommand))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subcommand_followed_by_words_is_a_request() {
        let parse_args = |args| parse_command("feature-factory", args).unwrap();
        assert_eq!(parse_args(" Stop\n"), Command::Stop);
        assert_eq!(parse_args("stop the\ncrash"), Command::Start("stop the\ncrash"));
        assert_eq!(parse_args("follow-up\nkeep it small"), Command::FollowUp("keep it small"));
        assert!(parse_command("feature-factory", "follow-up ").is_err());
    }
}
