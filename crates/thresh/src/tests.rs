//! Snapshots of the public interface. After an intended change, run the tests with `INSTA_UPDATE=always`.

use std::collections::BTreeMap;

use clap::CommandFactory;

fn render_help_recursively(command: &mut clap::Command) -> String {
    let help = command.render_long_help();
    let subcommands = command.get_subcommands_mut().filter(|subcommand| subcommand.get_name() != "help");
    subcommands
        .fold(help.to_string(), |text, subcommand| format!("{text}\n---\n{}", render_help_recursively(subcommand)))
}

#[test]
fn help_of_every_subcommand() {
    let mut command = crate::cli::Cli::command().term_width(80);
    command.build();
    insta::assert_snapshot!(render_help_recursively(&mut command));
}

#[test]
fn schema_of_every_tool() {
    let tools = thresh_pi::list_features().into_iter().flat_map(|feature| feature.tools);
    let tools_by_name: BTreeMap<_, _> = tools.map(|tool| (tool.name, tool)).collect();
    insta::assert_snapshot!(serde_json::to_string_pretty(&tools_by_name).unwrap());
}
