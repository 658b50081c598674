//! Programs that run another command.

use crate::expand::Field;
use crate::options::{Arguments, is_listed};
use crate::path::file_name;

pub(crate) enum InnerCommand {
    Fields(Vec<Field>),
    Script(String),
    /// A shell that reads its script from standard input.
    Stdin,
}

pub(crate) struct Wrapper {
    pub command: InnerCommand,
    pub directory: Option<Field>,
    /// The command runs on another host or in a container.
    pub is_remote: bool,
}

const CONTAINER_OPTIONS: &str = "-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network \
    --entrypoint --platform --mount -m --memory --cpus -l --label --index";
const KUBECTL_OPTIONS: &str = "-n --namespace -c --container --context --kubeconfig";
const COMPOSE_OPTIONS: &str = "-f --file -p --project-name --profile --env-file --project-directory -H --context";
const RUNNER_OPTIONS: &str = "-p --python --with --project --directory --package --extra --group --env-file --from -n \
    --name --prefix -e --environment";
pub(crate) const GIT_OPTIONS: &str = "-C -c --git-dir --work-tree";

/// None if `program` is not a wrapper, or if `fields`, its arguments, contain no command.
pub(crate) fn parse_wrapper(program: &str, fields: &[Field]) -> Option<Wrapper> {
    let (mut arguments, mut rest) = (Arguments::default(), fields);
    let (value_options, operand_count) = match program {
        "timeout" | "gtimeout" => ("-k -s --kill-after --signal", 1),
        "env" => ("-u --unset -C --chdir", 0),
        "nice" | "ionice" => ("-n -c --adjustment", 0),
        "sudo" | "doas" => ("-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
        "time" => ("-f -o --format --output", 0),
        "stdbuf" => ("-i -o -e", 0),
        "exec" => ("-a", 0),
        "command" | "builtin" | "nohup" | "setsid" | "busybox" | "unbuffer" | "caffeinate" | "eval" | "cross-env" => {
            ("", 0)
        }
        "taskset" | "chrt" | "flock" => ("-w -E", 1),
        "watch" => ("-n --interval", 0),
        "xargs" => ("-a -d -E -I -L -n -P -s --max-args --max-procs --delimiter --arg-file", 0),
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" => ("-o -O --rcfile", 0),
        "su" => ("-c --command -s --shell", 0),
        "ssh" => ("-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w", 1),
        "docker" | "podman" | "nerdctl" | "docker-compose" | "kubectl" | "oc" => {
            let is_kubectl = is_listed("kubectl oc", program);
            let global_options = if is_kubectl { KUBECTL_OPTIONS } else { COMPOSE_OPTIONS };
            consume_subcommand(&mut rest, global_options, "compose container");
            consume_subcommand(&mut rest, global_options, "exec run")?;
            (if is_kubectl { KUBECTL_OPTIONS } else { CONTAINER_OPTIONS }, 1)
        }
        "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "conda" | "micromamba" | "pixi" | "bundle" => {
            consume_subcommand(&mut rest, RUNNER_OPTIONS, "run exec")?;
            (RUNNER_OPTIONS, 0)
        }
        "find" => return parse_find_action(fields),
        _ => return None,
    };
    arguments.consume_options(&mut rest, value_options);
    rest = rest.get(operand_count..)?;
    if operand_count > 0 {
        arguments.consume_options(&mut rest, value_options);
    }
    let join_fields = |fields: &[Field]| fields.iter().map(|field| field.text.as_str()).collect::<Vec<_>>().join(" ");
    let command = match program {
        "command" if arguments.has_option("-v -V") => return None,
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" if arguments.has_option("-c") => {
            let has_pipefail = arguments.get_values("-o").any(|value| value.text == "pipefail");
            let errexit = if arguments.has_option("-e") { "set -e\n" } else { "" };
            let pipefail = if has_pipefail { "set -o pipefail\n" } else { "" };
            InnerCommand::Script([errexit, pipefail, &rest.first()?.text].concat())
        }
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "ssh" if rest.is_empty() => InnerCommand::Stdin,
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" => return None,
        "su" => InnerCommand::Script(Arguments::parse(fields, value_options).get_value("-c --command")?.text.clone()),
        _ if rest.is_empty() => return None,
        "ssh" | "eval" | "watch" => InnerCommand::Script(join_fields(rest)),
        "xargs" => InnerCommand::Fields(match arguments.get_value("-I") {
            Some(placeholder) => replace_placeholder(rest, &placeholder.text),
            None if arguments.has_option("-i") => replace_placeholder(rest, "{}"),
            None => [rest, &[Field::create_unknown()]].concat(),
        }),
        _ => InnerCommand::Fields(rest[rest.iter().position(|field| !field.text.contains('='))?..].to_vec()),
    };
    let directory_options = match program {
        "env" => "-C --chdir",
        "sudo" => "-D --chdir",
        _ => "--directory",
    };
    Some(Wrapper {
        command,
        directory: arguments.get_value(directory_options).cloned(),
        is_remote: is_listed("ssh docker podman nerdctl docker-compose kubectl oc", program),
    })
}

/// Advances `fields` past its options, and past the next operand if `subcommands` lists it.
fn consume_subcommand(fields: &mut &[Field], value_options: &str, subcommands: &str) -> Option<()> {
    Arguments::default().consume_options(fields, value_options);
    is_listed(subcommands, &fields.first()?.text).then(|| *fields = &fields[1..])
}

fn parse_find_action(fields: &[Field]) -> Option<Wrapper> {
    let mut actions = fields.split(|field| is_listed("-exec -execdir", &field.text)).skip(1);
    // In `-exec echo {} \; -exec cat {} \;` the first action prints a title.
    let action =
        actions.find(|action| action.first().is_some_and(|item| !is_listed("echo printf", file_name(&item.text))))?;
    let command = action.split(|field| is_listed("; +", &field.text)).next()?;
    Some(Wrapper {
        command: InnerCommand::Fields(replace_placeholder(command, "{}")),
        directory: None,
        is_remote: false,
    })
}

fn replace_placeholder(fields: &[Field], placeholder: &str) -> Vec<Field> {
    let replace_in_field = |field: &Field| match !placeholder.is_empty() && field.text.contains(placeholder) {
        true => Field { is_known: false, ..Field::from_text(&field.text.replace(placeholder, "${_}")) },
        false => field.clone(),
    };
    fields.iter().map(replace_in_field).collect()
}
