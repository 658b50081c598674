//! Converts the ACP messages of a turn to listener events.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, MessageId, PermissionOptionKind as OptionKind, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome, SessionUpdate, ToolCallId,
    ToolCallStatus, ToolCallUpdate, ToolKind,
};
use thresh_os::CancellationToken;

use crate::connection::IncomingMessage;

/// Receives the updates of a turn and decides its permission requests.
pub trait Listener {
    fn on_update(&mut self, update: Update);
    fn is_allowed(&mut self, permission: &PermissionRequest) -> bool;
}

#[derive(Debug, PartialEq)]
pub enum Update<'a> {
    Text(&'a str),
    Thought(&'a str),
    ToolStarted(&'a str),
    ToolFailed(&'a str),
    /// The cumulative cost of the turn in USD.
    Cost(f64),
}

/// A tool call for which the agent requests permission.
#[derive(Debug, Clone, Default)]
pub struct PermissionRequest {
    pub kind: ToolKind,
    pub title: String,
    /// The arguments as JSON, or else the affected paths.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TurnOutcome {
    Finished,
    /// The agent reached its token limit or model request limit.
    LimitReached,
}

pub(crate) struct PromptState<'a> {
    /// `None` before the prompt: updates are discarded and permission requests are denied.
    listener: Option<&'a mut dyn Listener>,
    cancellation: &'a CancellationToken,
    /// The last known state of each tool call, because updates omit unchanged fields.
    tool_calls: HashMap<ToolCallId, PermissionRequest>,
    /// The agent's startup banner, which is excluded from the answer.
    pub banner: Option<&'a str>,
    pub has_answer_text: bool,
    /// The id of the message being streamed, and whether a thought chunk has followed its last text chunk.
    current_message: Option<(Option<MessageId>, bool)>,
}

impl<'a> PromptState<'a> {
    pub(crate) fn new(listener: Option<&'a mut (dyn Listener + '_)>, cancellation: &'a CancellationToken) -> Self {
        let listener = listener.map(|listener| listener as _);
        Self {
            listener,
            cancellation,
            tool_calls: HashMap::new(),
            banner: None,
            has_answer_text: false,
            current_message: None,
        }
    }

    pub(crate) fn handle_message(&mut self, incoming: IncomingMessage) {
        match incoming {
            IncomingMessage::Update(update) => self.handle_update(*update),
            IncomingMessage::PermissionRequest(request, responder) => {
                let _ = responder.respond(RequestPermissionResponse::new(self.decide_permission(*request)));
            }
        }
    }

    fn notify_listener(&mut self, update: Update) {
        if let Some(listener) = &mut self.listener {
            listener.on_update(update);
        }
    }

    fn handle_update(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(ContentChunk {
                content: ContentBlock::Text(block), message_id, ..
            }) if self.banner != Some(&block.text) => {
                // Separates messages, so that a verdict at the start of the second remains at the start of a line.
                if self
                    .current_message
                    .replace((message_id.clone(), false))
                    .is_some_and(|previous| previous != (message_id, false))
                {
                    self.notify_listener(Update::Text("\n\n"));
                }
                self.has_answer_text |= !block.text.trim().is_empty();
                self.notify_listener(Update::Text(&block.text));
            }
            SessionUpdate::AgentThoughtChunk(ContentChunk { content: ContentBlock::Text(block), .. }) => {
                self.current_message.iter_mut().for_each(|(_, has_thought)| *has_thought = true);
                self.notify_listener(Update::Thought(&block.text));
            }
            SessionUpdate::ToolCall(tool_call) => drop(self.merge_tool_call(tool_call.into())),
            SessionUpdate::ToolCallUpdate(tool_call) => drop(self.merge_tool_call(tool_call)),
            SessionUpdate::UsageUpdate(usage) => {
                if let Some(cost) = usage.cost.filter(|cost| cost.currency.eq_ignore_ascii_case("usd")) {
                    self.notify_listener(Update::Cost(cost.amount));
                }
            }
            _ => {}
        }
    }

    fn merge_tool_call(&mut self, ToolCallUpdate { tool_call_id, fields, .. }: ToolCallUpdate) -> PermissionRequest {
        let previous = self.tool_calls.remove(&tool_call_id);
        let is_new = previous.is_none();
        let previous = previous.unwrap_or_default();
        let paths = fields.locations.into_iter().flatten().map(|location| location.path.display().to_string());
        let detail =
            fields.raw_input.map(|input| input.to_string()).or(paths.reduce(|joined, path| joined + "\n" + &path));
        let tool_call = PermissionRequest {
            kind: fields.kind.unwrap_or(previous.kind),
            title: fields.title.unwrap_or(previous.title),
            detail: detail.unwrap_or(previous.detail),
        };
        if is_new {
            self.notify_listener(Update::ToolStarted(&tool_call.title));
        }
        match fields.status {
            Some(ToolCallStatus::Failed) => self.notify_listener(Update::ToolFailed(&tool_call.title)),
            Some(ToolCallStatus::Completed) => drop(self.tool_calls.insert(tool_call_id, PermissionRequest::default())),
            _ => drop(self.tool_calls.insert(tool_call_id, tool_call.clone())),
        }
        tool_call
    }

    /// Prefers the `*Once` options, because an agent may persist an `*Always` choice beyond this phase.
    fn decide_permission(&mut self, request: RequestPermissionRequest) -> RequestPermissionOutcome {
        let tool_call = self.merge_tool_call(request.tool_call);
        let is_allowed = !self.cancellation.is_cancelled()
            && self.listener.as_mut().is_some_and(|listener| listener.is_allowed(&tool_call));
        let preferred_kinds = if is_allowed {
            [OptionKind::AllowOnce, OptionKind::AllowAlways]
        } else {
            [OptionKind::RejectOnce, OptionKind::RejectAlways]
        };
        match preferred_kinds.iter().find_map(|kind| request.options.iter().find(|option| option.kind == *kind)) {
            Some(option) if !self.cancellation.is_cancelled() => {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
            }
            _ => RequestPermissionOutcome::Cancelled,
        }
    }
}
