//! The tool and the command that this feature registers.

use thresh_host::context::TOOL;
use thresh_host::{CommandSpec, Feature, ToolSpec};

use crate::anchors::Arguments;

pub fn describe_feature() -> Feature {
    let tool = ToolSpec::new::<Arguments>(
        TOOL,
        "anchor(name,summary): checkpoint finished work, folding earlier calls. view: list anchors. \
                      pivot(target,carryover): return to one. recall(keyword): search past sessions' anchors.",
    );
    let command =
        CommandSpec { name: "context", description: "Show what fills the context window, and what folding saved" };
    Feature { name: "context", tools: vec![tool], commands: vec![command] }
}
