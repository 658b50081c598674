//! Runs the ACP library's async connection on a dedicated thread and exposes it through channels.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use agent_client_protocol::v1::schema::{
    RequestPermissionRequest, RequestPermissionResponse, SessionNotification, SessionUpdate,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{Agent, Client, Error, JsonRpcRequest, Lines, UntypedMessage};
use agent_client_protocol::{on_receive_notification, on_receive_request};
use anyhow::{Context, Result};
use crossbeam_channel::{Receiver, bounded, unbounded};
use futures::channel::{mpsc, oneshot};

/// Maximum total output of an agent in one session.
pub(crate) const MAX_RECEIVED_BYTES: u64 = 256 << 20;

pub(crate) enum IncomingMessage {
    Update(Box<SessionUpdate>),
    PermissionRequest(Box<RequestPermissionRequest>, Box<Responder<RequestPermissionResponse>>),
}

pub(crate) struct AgentConnection {
    pub peer: ConnectionTo<Agent>,
    pub incoming: Receiver<IncomingMessage>,
    limit_exceeded: Arc<AtomicBool>,
    _shutdown_sender: oneshot::Sender<()>,
}

impl AgentConnection {
    pub(crate) fn new(stdin: ChildStdin, stdout: ChildStdout) -> Result<Self> {
        let limit_exceeded = Arc::new(AtomicBool::new(false));
        let outgoing = futures::sink::unfold(stdin, async |mut stdin, line: String| {
            stdin.write_all((line + "\n").as_bytes()).map(|()| stdin)
        });
        let transport = Lines::new(Box::pin(outgoing), spawn_line_reader(stdout, Arc::clone(&limit_exceeded)));
        let (update_sender, incoming) = unbounded();
        let permission_sender = update_sender.clone();
        let (connection_sender, connection) = bounded(1);
        let (shutdown_sender, shutdown_receiver) = oneshot::channel();
        let client = Client
            .v1()
            .on_receive_notification(
                // Untyped, so that an update kind that the library does not know is ignored.
                async move |message: UntypedMessage, _| {
                    if message.method == "session/update"
                        && let Ok(SessionNotification { update, .. }) = serde_json::from_value(message.params)
                    {
                        let _ = update_sender.send(IncomingMessage::Update(Box::new(update)));
                    }
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    let _ = permission_sender
                        .send(IncomingMessage::PermissionRequest(Box::new(request), Box::new(responder)));
                    Ok(())
                },
                on_receive_request!(),
            )
            .on_receive_request(
                async |_: UntypedMessage, responder, _| responder.respond_with_error(Error::method_not_found()),
                on_receive_request!(),
            );
        std::thread::Builder::new().spawn(move || {
            futures::executor::block_on(client.connect_with(transport, async |connection| {
                let _ = connection_sender.send(connection);
                let _ = shutdown_receiver.await;
                Ok(())
            }))
        })?;
        let connection = connection.recv().context("the ACP connection did not start")?;
        Ok(Self { peer: connection, incoming, limit_exceeded, _shutdown_sender: shutdown_sender })
    }

    /// Sends `request` and returns the reply channel, which closes without a reply if the connection fails.
    pub(crate) fn send_request<R: JsonRpcRequest>(&self, request: R) -> Receiver<Result<R::Response, Error>> {
        let (sender, reply) = bounded(1);
        let _ = self.peer.send_request(request).on_receiving_result(async move |result| {
            let _ = sender.send(result);
            Ok(())
        });
        reply
    }

    pub(crate) fn has_exceeded_limit(&self) -> bool {
        self.limit_exceeded.load(Ordering::Relaxed)
    }
}

/// Streams the JSON lines of `stdout`. Agents also print banners and logs there, which are skipped.
fn spawn_line_reader(
    stdout: ChildStdout,
    limit_exceeded: Arc<AtomicBool>,
) -> mpsc::UnboundedReceiver<io::Result<String>> {
    let (sender, lines) = mpsc::unbounded();
    std::thread::spawn(move || {
        let mut limited_stdout = stdout.take(MAX_RECEIVED_BYTES);
        for line in BufReader::new(&mut limited_stdout).split(b'\n').map_while(Result::ok) {
            if line.trim_ascii_start().starts_with(b"{") {
                let _ = sender.unbounded_send(Ok(String::from_utf8_lossy_owned(line)));
            }
        }
        limit_exceeded.store(limited_stdout.limit() == 0, Ordering::Relaxed);
    });
    lines
}
