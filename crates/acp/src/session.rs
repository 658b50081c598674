//! An agent process and its ACP session: handshake, configuration, prompt and failure reporting.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, Implementation, InitializeRequest, NewSessionRequest, NewSessionResponse, PromptRequest,
    SessionConfigKind, SessionConfigOption, SessionConfigOptionCategory as Category, SessionConfigSelectOption,
    SessionConfigSelectOptions, SessionId, SetSessionConfigOptionRequest, StopReason,
};
use agent_client_protocol::{Error, ErrorCode, JsonRpcRequest, UntypedMessage, is_incoming_transport_closed};
use anyhow::{Result, anyhow, bail, ensure};
use crossbeam_channel::{Receiver, after, bounded, never, select_biased};
use serde::Deserialize;
use serde_json::json;
use thresh_os::{CancellationToken, Cancelled, CapturedStream, Child, ExitReason, Pipes, capture_stream};
use thresh_secrets::redact;

use crate::agents::Agent;
use crate::connection::{AgentConnection, MAX_RECEIVED_BYTES};
use crate::turn::{Listener, PromptState, TurnOutcome};

const SETUP_REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// Time allowed for an agent to stop after `session/cancel`, or to exit after closing its stdout.
const SHUTDOWN_GRACE_PERIOD: Duration = Duration::from_millis(500);
const MAX_STDERR_BYTES: usize = 64 << 10;
const MAX_STDERR_LINES: usize = 12;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AvailableModel {
    model_id: String,
    #[serde(default)]
    name: String,
}

pub struct Session {
    name: String,
    connection: AgentConnection,
    child: Child,
    stderr: Receiver<CapturedStream>,
    cancellation: CancellationToken,
    id: SessionId,
    options: Vec<SessionConfigOption>,
    /// The models of an agent that uses `session/set_model` instead of a config option, as Gemini CLI does.
    available_models: Vec<AvailableModel>,
    auth_method_names: Vec<String>,
    banner: Option<String>,
}

impl Session {
    pub fn open(agent: &Agent, cwd: &Path, cancellation: &CancellationToken) -> Result<Self> {
        // The child gets its own token, so that the agent receives `session/cancel` before it is killed.
        let (child, Pipes { stdin, stdout, stderr: pipe }) =
            Child::spawn(agent.build_command(cwd), None, &CancellationToken::new())?;
        let (sender, stderr) = bounded(1);
        std::thread::spawn(move || sender.send(capture_stream(pipe, MAX_STDERR_BYTES)));
        let mut session = Self {
            name: agent.name.clone(),
            connection: AgentConnection::new(stdin, stdout)?,
            child,
            stderr,
            cancellation: cancellation.clone(),
            id: SessionId::new(""),
            options: Vec::new(),
            available_models: Vec::new(),
            auth_method_names: Vec::new(),
            banner: None,
        };
        let client_info = Implementation::new("thresh", env!("CARGO_PKG_VERSION"));
        let initialize_response =
            session.request_and_wait(InitializeRequest::new(ProtocolVersion::V1).client_info(client_info))?;
        let version = initialize_response.protocol_version;
        ensure!(version == ProtocolVersion::V1, "the ACP agent {} uses protocol version {version}, not 1", agent.name);
        session.auth_method_names =
            initialize_response.auth_methods.iter().map(|method| method.name().to_owned()).collect();
        // Untyped, because the library's schema has no `models` field.
        let response = session.request_and_wait(UntypedMessage::new("session/new", NewSessionRequest::new(cwd))?)?;
        let models = response["models"]["availableModels"].as_array().into_iter().flatten();
        session.available_models = models.filter_map(|model| AvailableModel::deserialize(model).ok()).collect();
        let session_response = NewSessionResponse::deserialize(response)
            .map_err(|error| session.terminate_with_error(&format!("sent an invalid session/new response: {error}")))?;
        // pi-acp declares its startup banner here, and later sends it as the first message chunk.
        session.banner =
            session_response.meta.and_then(|meta| Some(meta.get("piAcp")?["startupInfo"].as_str()?.to_owned()));
        session.id = session_response.session_id;
        session.options = session_response.config_options.unwrap_or_default();
        Ok(session)
    }

    pub fn list_models(&self) -> Vec<String> {
        let choices: Vec<_> = self.iter_choices(&Category::Model).map(|(_, choice)| choice.value.to_string()).collect();
        if choices.is_empty() {
            self.available_models.iter().map(|model| model.model_id.clone()).collect()
        } else {
            choices
        }
    }

    pub fn set_model(&mut self, model: &str) -> Result<()> {
        match (self.set_option(&Category::Model, model)? || self.set_available_model(model)?, self.list_models()) {
            (true, _) => Ok(()),
            (false, available_models) if available_models.is_empty() => {
                bail!("the ACP agent {} offers no choice of model, so \"{model}\" cannot be set", self.name)
            }
            (false, available_models) => {
                bail!(
                    "the ACP agent {} does not offer the model \"{model}\". It offers: {}",
                    self.name,
                    available_models.join(", ")
                )
            }
        }
    }

    /// Sets the thinking level. Ignores a `level` that the agent does not support, as Pi does for a model.
    pub fn set_thinking_level(&mut self, level: &str) -> Result<()> {
        self.set_option(&Category::ThoughtLevel, level).map(drop)
    }

    /// Runs one turn. Fails if the agent sends no message for `idle_timeout`.
    pub fn prompt(self, text: String, idle_timeout: Duration, listener: &mut dyn Listener) -> Result<TurnOutcome> {
        // Untyped, so that a `stopReason` that the library does not know does not fail a completed turn.
        let request = PromptRequest::new(self.id.clone(), vec![text.into()]);
        let reply = self.connection.send_request(UntypedMessage::new("session/prompt", request)?);
        let mut turn = PromptState::new(Some(listener), &self.cancellation);
        turn.banner = self.banner.as_deref();
        let result = self.wait_for_reply(&reply, idle_timeout, &mut turn);
        if self.cancellation.is_cancelled() {
            let _ = self.connection.peer.send_notification(CancelNotification::new(self.id.clone()));
            self.connection.incoming.try_iter().for_each(|incoming| turn.handle_message(incoming));
            let _ = reply.recv_timeout(SHUTDOWN_GRACE_PERIOD);
            return Err(Cancelled.into());
        }
        match serde_json::from_value(result?["stopReason"].clone()).unwrap_or(StopReason::EndTurn) {
            StopReason::Refusal => Err(self.terminate_with_error("refused the task")),
            StopReason::Cancelled => Err(self.terminate_with_error("cancelled the turn unprompted")),
            // Agents report a failed model request as a turn without text.
            _ if !turn.has_answer_text => {
                Err(self.terminate_with_error("ended its turn with an empty answer; check its sign-in and its model"))
            }
            StopReason::EndTurn => Ok(TurnOutcome::Finished),
            _ => Ok(TurnOutcome::LimitReached),
        }
    }

    fn iter_choices(
        &self,
        category: &Category,
    ) -> impl Iterator<Item = (&SessionConfigOption, &SessionConfigSelectOption)> {
        // `category` is optional; agents that omit it give the model option the id `model`.
        let is_in_category = move |option: &&SessionConfigOption| match &option.category {
            Some(option_category) => option_category == category,
            None => *category == Category::Model && &*option.id.0 == "model",
        };
        self.options.iter().filter(is_in_category).flat_map(|option| {
            let choices: Vec<_> = match &option.kind {
                SessionConfigKind::Select(select) => match &select.options {
                    SessionConfigSelectOptions::Ungrouped(choices) => choices.iter().collect(),
                    SessionConfigSelectOptions::Grouped(groups) => {
                        groups.iter().flat_map(|group| &group.options).collect()
                    }
                    _ => Vec::new(),
                },
                _ => Vec::new(),
            };
            choices.into_iter().map(move |choice| (option, choice))
        })
    }

    /// Selects the choice whose value, or else display name, equals `requested`. Returns false if there is none.
    fn set_option(&mut self, category: &Category, requested: &str) -> Result<bool> {
        let by_value = self.iter_choices(category).find(|(_, choice)| choice.value.0.eq_ignore_ascii_case(requested));
        let found = by_value
            .or_else(|| self.iter_choices(category).find(|(_, choice)| choice.name.eq_ignore_ascii_case(requested)));
        let Some((option, choice)) = found else { return Ok(false) };
        let request = SetSessionConfigOptionRequest::new(self.id.clone(), option.id.clone(), choice.value.clone());
        self.options = self.request_and_wait(request)?.config_options;
        Ok(true)
    }

    /// Selects the entry of `available_models` whose id, or else name, equals `requested`. Returns false if there is none.
    fn set_available_model(&self, requested: &str) -> Result<bool> {
        let by_id = self.available_models.iter().find(|model| model.model_id.eq_ignore_ascii_case(requested));
        let found =
            by_id.or_else(|| self.available_models.iter().find(|model| model.name.eq_ignore_ascii_case(requested)));
        let Some(model) = found else { return Ok(false) };
        let params = json!({ "sessionId": self.id, "modelId": model.model_id });
        self.request_and_wait(UntypedMessage::new("session/set_model", params)?).map(|_| true)
    }

    fn request_and_wait<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response> {
        self.wait_for_reply(
            &self.connection.send_request(request),
            SETUP_REQUEST_TIMEOUT,
            &mut PromptState::new(None, &self.cancellation),
        )
    }

    fn wait_for_reply<T>(
        &self,
        reply: &Receiver<Result<T, Error>>,
        idle_timeout: Duration,
        turn: &mut PromptState,
    ) -> Result<T> {
        let mut incoming = self.connection.incoming.clone();
        let reply = loop {
            select_biased! {
                recv(self.cancellation.signal()) -> _ => return Err(Cancelled.into()),
                recv(incoming) -> message => match message {
                    Ok(message) => turn.handle_message(message),
                    Err(_) => incoming = never(),
                },
                recv(reply) -> reply => break reply,
                recv(after(idle_timeout)) -> _ => return Err(self.terminate_with_error(&format!("sent nothing for {} s", idle_timeout.as_secs()))),
            }
        };
        incoming.try_iter().for_each(|message| turn.handle_message(message));
        match reply {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(error)) if !is_incoming_transport_closed(&error) && !self.child.has_exited() => {
                Err(self.terminate_with_rpc_error(&error))
            }
            _ => Err(self.terminate_with_disconnect_error()),
        }
    }

    fn terminate_with_rpc_error(&self, error: &Error) -> anyhow::Error {
        let data = error.data.as_ref().filter(|data| !data.is_null() && **data != json!({}));
        let error_message = data.map_or(error.message.clone(), |data| format!("{} {data}", error.message));
        if error.code != ErrorCode::AUTH_REQUIRED {
            return self.terminate_with_error(&format!("answered: {error_message}"));
        }
        let auth_methods = if self.auth_method_names.is_empty() {
            String::new()
        } else {
            format!(" ({})", self.auth_method_names.join("; "))
        };
        self.terminate_with_error(&format!("needs you to sign in, in its own program{auth_methods}: {}", error.message))
    }

    fn terminate_with_disconnect_error(&self) -> anyhow::Error {
        if self.connection.has_exceeded_limit() {
            return self.terminate_with_error(&format!("sent more than {} MB", MAX_RECEIVED_BYTES >> 20));
        }
        match self.child.terminate_after(SHUTDOWN_GRACE_PERIOD) {
            ExitReason::Exited(code) => {
                self.terminate_with_error(&format!("exited with status {code} before it had answered"))
            }
            _ => self.terminate_with_error("closed its output before it had answered"),
        }
    }

    /// Terminates the agent and returns an error with `reason` and the last lines of its stderr.
    fn terminate_with_error(&self, reason: &str) -> anyhow::Error {
        self.child.terminate();
        let stderr = self.stderr.recv_timeout(SHUTDOWN_GRACE_PERIOD).unwrap_or_default().to_string_lossy();
        // Redacted before truncation, which could leave part of a secret unrecognized.
        let stderr = redact(&stderr);
        let lines: Vec<&str> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
        let last_lines =
            lines[lines.len().saturating_sub(MAX_STDERR_LINES)..].iter().map(|line| format!("\n{line:.300}"));
        // The agent may print an inherited API key, and this error is stored in the Pi session.
        anyhow!(redact(&format!("the ACP agent {} {reason}{}", self.name, last_lines.collect::<String>())).into_owned())
    }
}
