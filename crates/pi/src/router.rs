//! Maps methods, tools and commands to their handlers.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use thresh_host::{Call, ToolReply};
use ts_rs::TS;

use crate::protocol::{EngineMethod, methods};

methods! {
    engine {
        "tool": RunTool => ToolReply,
        "command": RunCommand => Option<String>,
        "command/arguments": CompleteArguments => Vec<String>,
    }
    host {}
}

#[derive(Debug, Deserialize, TS)]
pub(crate) struct RunTool {
    pub name: String,
    #[ts(type = "unknown")]
    pub args: Value,
}

/// Runs a slash command. Its output is shown to the user and never to the model.
#[derive(Debug, Deserialize, TS)]
pub(crate) struct RunCommand {
    pub name: String,
    pub args: String,
}

/// Requests completions of the argument prefix `typed` for the slash command `name`.
#[derive(Debug, Deserialize, TS)]
pub(crate) struct CompleteArguments {
    pub name: String,
    pub typed: String,
}

type Handlers<I, O> = HashMap<&'static str, Box<dyn Fn(&Call, I) -> Result<O> + Send + Sync>>;
type Observer = Box<dyn Fn(&Call) + Send + Sync>;

/// Handlers own their feature's state, which is dropped when the engine exits.
#[derive(Default)]
pub struct Router {
    observers: Vec<Observer>,
    methods: Handlers<Box<RawValue>, Box<RawValue>>,
    tools: Handlers<RunTool, ToolReply>,
    commands: Handlers<String, Option<String>>,
    arguments: Handlers<(), Vec<String>>,
}

impl Router {
    pub fn add_method<M: EngineMethod>(
        &mut self,
        handler: impl Fn(&Call, M) -> Result<M::Output> + Send + Sync + 'static,
    ) {
        let handler = move |call: &Call, input: Box<RawValue>| Ok(to_raw_value(&handler(call, parse_input(&input)?)?)?);
        self.methods.insert(M::NAME, Box::new(handler));
    }

    /// Like [`Router::add_method`], for one of several handlers that share `state`.
    pub fn add_stateful_method<S: Send + Sync + 'static, M: EngineMethod>(
        &mut self,
        state: &Arc<S>,
        handler: impl Fn(&S, &Call, M) -> Result<M::Output> + Send + Sync + 'static,
    ) {
        let state = Arc::clone(state);
        self.add_method(move |call, input| handler(&state, call, input));
    }

    /// Registers the tool `name`. An error from `handler` becomes a failed tool result.
    pub fn add_tool<A: DeserializeOwned>(
        &mut self,
        name: &'static str,
        handler: impl Fn(&Call, A) -> Result<ToolReply> + Send + Sync + 'static,
    ) {
        let handler = move |call: &Call, run: RunTool| {
            handler(call, serde_path_to_error::deserialize(run.args).context("invalid arguments")?)
        };
        self.tools.insert(name, Box::new(handler));
    }

    /// Registers the slash command `name`. `handler` receives the trimmed arguments and returns text for the user.
    pub fn add_command(
        &mut self,
        name: &'static str,
        handler: impl Fn(&Call, &str) -> Result<Option<String>> + Send + Sync + 'static,
    ) {
        self.commands.insert(name, Box::new(move |call, args| handler(call, args.trim())));
    }

    /// Registers a command that takes no arguments and returns a report.
    pub fn add_report_command(
        &mut self,
        name: &'static str,
        handler: impl Fn(&Call) -> Result<String> + Send + Sync + 'static,
    ) {
        self.add_command(name, move |call, arguments| {
            anyhow::ensure!(arguments.is_empty(), "the command accepts no arguments");
            handler(call).map(Some)
        });
    }

    /// Registers `list` as the source of argument completions for `command`.
    pub fn add_completions(
        &mut self,
        command: &'static str,
        list: impl Fn(&Call) -> Vec<String> + Send + Sync + 'static,
    ) {
        self.arguments.insert(command, Box::new(move |call, ()| Ok(list(call))));
    }

    /// Runs `observer` before the handler of every call. It must not block.
    pub fn observe_calls(&mut self, observer: impl Fn(&Call) + Send + Sync + 'static) {
        self.observers.push(Box::new(observer));
    }

    pub(crate) fn dispatch(&self, call: &Call, method: &str, input: Box<RawValue>) -> Result<Box<RawValue>> {
        self.observers.iter().for_each(|observer| observer(call));
        match method {
            RunTool::NAME => {
                let run: RunTool = parse_input(&input)?;
                Ok(to_raw_value(&get_handler(&self.tools, &run.name)?(call, run)?)?)
            }
            RunCommand::NAME => {
                let run: RunCommand = parse_input(&input)?;
                Ok(to_raw_value(&get_handler(&self.commands, &run.name)?(call, run.args)?)?)
            }
            CompleteArguments::NAME => {
                let CompleteArguments { name, typed } = parse_input(&input)?;
                let mut completions = self.arguments.get(&*name).map_or(Ok(Vec::new()), |list| list(call, ()))?;
                // Enter accepts a visible completion, so none is returned for an argument that is already valid.
                let is_complete = typed.is_empty() || completions.contains(&typed);
                completions.retain(|argument| !is_complete && argument.starts_with(&typed));
                Ok(to_raw_value(&completions)?)
            }
            _ => get_handler(&self.methods, method)?(call, input),
        }
    }
}

fn parse_input<M: EngineMethod>(input: &RawValue) -> Result<M> {
    serde_json::from_str(input.get()).with_context(|| format!("invalid input for {}", M::NAME))
}

fn get_handler<'a, H>(handlers: &'a HashMap<&'static str, H>, name: &str) -> Result<&'a H> {
    handlers.get(name).with_context(|| format!("this build of the engine has no \"{name}\"; build it again"))
}
