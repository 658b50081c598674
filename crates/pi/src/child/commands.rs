//! Serializes commands for Pi's RPC input.

use serde_json::{Value, json};
use thresh_host::agent_runtime::{ChildCommand, DialogResponse};

use super::messages::{CONFIGURE_COMMAND, CommandLineKey, ConfigureChild};

pub(super) const CONFIGURE_REQUEST_ID: &str = "configure";
pub(super) const MESSAGE_REQUEST_ID: &str = "message";
pub(super) const TASK_REQUEST_ID: &str = "task";

/// Returns the first request to a child, to which it responds with its tools once it has started.
pub(super) fn create_handshake() -> Value {
    json!({ "type": "prompt", "message": format!("/{CONFIGURE_COMMAND}") })
}

pub(super) fn serialize_command(command: ChildCommand, key: Option<&CommandLineKey>) -> Value {
    let create_prompt = |id: &str, message: String| json!({ "type": "prompt", "id": id, "message": message, "streamingBehavior": "followUp" });
    match command {
        ChildCommand::Configure(config) => {
            let request = json!(ConfigureChild { config: *config, key: key.cloned() });
            create_prompt(CONFIGURE_REQUEST_ID, format!("/{CONFIGURE_COMMAND} {request}"))
        }
        // Without the prefix, Pi would run a task that starts with a slash as a command.
        ChildCommand::Prompt(task) => create_prompt(TASK_REQUEST_ID, format!("Task: {task}")),
        ChildCommand::Steer(text) => {
            let message = format!("Message: {text}");
            json!({ "type": "prompt", "id": MESSAGE_REQUEST_ID, "message": message, "streamingBehavior": "steer" })
        }
        ChildCommand::Restore(path) => {
            json!({ "type": "prompt", "message": format!("/{CONFIGURE_COMMAND} {}", json!(path.to_string_lossy())) })
        }
        ChildCommand::RespondToDialog { id, response } => {
            let (field, value) = match response {
                DialogResponse::Confirmed(is_confirmed) => ("confirmed", json!(is_confirmed)),
                DialogResponse::Text(text) => ("value", json!(text)),
                DialogResponse::Dismissed => ("cancelled", json!(true)),
            };
            json!({ "type": "extension_ui_response", "id": id, field: value })
        }
    }
}
