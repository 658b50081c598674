//! The loop that reads the adapter's messages.

use std::collections::HashMap;
use std::io::{BufRead, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use crossbeam_channel::{Sender, bounded};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use thresh_host::{Call, Session};
use thresh_os::{CancellationToken, Cancelled};

use super::admission::{AdmissionQueue, CallClass, classify_call};
use crate::Router;
use crate::connection::Connection;
use crate::host::PiHost;
use crate::protocol::BUILD;

/// The time that cancelled calls get to terminate their child processes after Pi exits.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);
const CALL_FAILED: i32 = -32000;

#[derive(Deserialize)]
struct IncomingMessage {
    id: Option<u64>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
    result: Option<Box<RawValue>>,
    error: Option<ErrorObject>,
}

#[derive(Deserialize)]
struct ErrorObject {
    message: String,
}

#[derive(Deserialize)]
struct CallParams {
    session: Session,
    input: Box<RawValue>,
}

#[derive(Deserialize)]
struct CancelParams {
    id: u64,
}

#[derive(Serialize)]
struct SuccessResponse<'a> {
    jsonrpc: &'static str,
    id: u64,
    result: &'a RawValue,
}

struct Job {
    id: u64,
    method: String,
    params: Box<RawValue>,
    cancellation: CancellationToken,
    /// The class and weight of a call that is subject to admission control.
    admission: Option<(CallClass, usize)>,
    /// Dropped when the call ends. `serve` waits for that.
    shutdown_guard: Sender<()>,
}

struct Server {
    router: Router,
    connection: Arc<Connection>,
    host: Arc<PiHost>,
    /// Every unanswered call, queued ones included.
    pending_calls: Mutex<HashMap<u64, CancellationToken>>,
    queues: Mutex<HashMap<CallClass, AdmissionQueue<Job>>>,
}

/// Handles calls until `input` reaches EOF, then cancels the pending calls.
pub fn serve(router: Router, input: impl BufRead, output: impl Write + Send + 'static) {
    thresh_os::memory::use_one_heap();
    let connection = Arc::new(Connection::new(output));
    connection.send(&json!({ "jsonrpc": "2.0", "method": "hello", "params": { "version": BUILD } }));
    let host = Arc::new(PiHost::new(Arc::clone(&connection)));
    let server =
        Arc::new(Server { router, host, connection, pending_calls: Mutex::default(), queues: Mutex::default() });
    let (shutdown_guard, all_calls_finished) = bounded::<()>(0);
    for line in input.split(b'\n').map_while(Result::ok) {
        match serde_json::from_slice(&line) {
            Ok(message) => server.handle_message(message, &shutdown_guard),
            Err(error) => eprintln!("thresh serve: not a JSON-RPC message: {error}"),
        }
    }
    server.queues.lock().clear();
    server.pending_calls.lock().values().for_each(CancellationToken::cancel);
    drop(shutdown_guard);
    let _ = all_calls_finished.recv_timeout(SHUTDOWN_TIMEOUT);
}

impl Server {
    fn handle_message(self: &Arc<Self>, message: IncomingMessage, shutdown_guard: &Sender<()>) {
        let params = message.params.unwrap_or_default();
        match (message.method.as_deref(), message.id) {
            // Answered on the reader thread, so that a missing `pong` means that the whole engine is unresponsive.
            (Some("ping"), _) => self.connection.send(&json!({ "jsonrpc": "2.0", "method": "pong" })),
            (Some("cancel"), _) => {
                if let Ok(CancelParams { id }) = serde_json::from_str(params.get()) {
                    self.cancel(id);
                }
            }
            (Some(method), Some(id)) => {
                let (admission, cancellation) = (classify_call(method, params.get()), CancellationToken::new());
                self.submit(Job {
                    id,
                    method: method.to_owned(),
                    params,
                    cancellation,
                    admission,
                    shutdown_guard: shutdown_guard.clone(),
                });
            }
            (None, Some(id)) => {
                let reply = message.error.map_or(Ok(message.result.unwrap_or_default()), |error| Err(error.message));
                self.connection.deliver_reply(id, reply);
            }
            (_, None) => {}
        }
    }

    /// Starts `job`, or queues it and notifies the adapter, which suspends the call's timeout until `started`.
    fn submit(self: &Arc<Self>, job: Job) {
        self.pending_calls.lock().insert(job.id, job.cancellation.clone());
        let Some((class, weight)) = job.admission else { return self.start_job(job) };
        let id = job.id;
        // Held while notifying, so that `queued` precedes `started`.
        let mut queues = self.queues.lock();
        match queues.entry(class).or_insert_with(|| AdmissionQueue::new(class.capacity())).submit(weight, job) {
            Some(job) => {
                drop(queues);
                self.start_job(job);
            }
            None => self.notify("queued", id),
        }
    }

    fn cancel(&self, id: u64) {
        self.pending_calls.lock().get(&id).map(CancellationToken::cancel);
        let queued_job = self.queues.lock().values_mut().find_map(|queue| queue.remove(|job| job.id == id));
        if queued_job.is_some() {
            self.send_response(id, Err(Cancelled.into()));
        }
    }

    fn start_job(self: &Arc<Self>, job: Job) {
        let Job { id, method, params, cancellation, admission, shutdown_guard } = job;
        let server = Arc::clone(self);
        let spawn_result = std::thread::Builder::new().spawn(move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| server.run_call(id, &method, &params, cancellation)));
            server.send_response(id, outcome.unwrap_or_else(|_| Err(anyhow!("the engine panicked in {method}"))));
            drop(params);
            server.release(admission);
            if server.pending_calls.lock().is_empty() {
                thresh_os::memory::trim_heap();
            }
            // In this order, so that the features' state is dropped before the process exits.
            drop(server);
            drop(shutdown_guard);
        });
        if let Err(error) = spawn_result {
            self.send_response(id, Err(error).context("the engine could not start a thread"));
            self.release(admission);
        }
    }

    /// Frees the capacity of a finished call, and starts the queued calls that now fit.
    fn release(self: &Arc<Self>, admission: Option<(CallClass, usize)>) {
        let admitted = admission.and_then(|(class, weight)| Some(self.queues.lock().get_mut(&class)?.release(weight)));
        for job in admitted.into_iter().flatten() {
            self.notify("started", job.id);
            self.start_job(job);
        }
    }

    fn notify(&self, method: &str, id: u64) {
        self.connection.send(&json!({ "jsonrpc": "2.0", "method": method, "params": { "id": id } }));
    }

    fn run_call(
        &self,
        id: u64,
        method: &str,
        params: &RawValue,
        cancellation: CancellationToken,
    ) -> Result<Box<RawValue>> {
        let CallParams { session, input } = serde_json::from_str(params.get()).context("invalid call params")?;
        let session = Arc::new(session);
        self.host.update_session(Arc::clone(&session));
        let call = Call { host: self.host.clone(), session, id: Some(id), cancellation };
        self.router.dispatch(&call, method, input)
    }

    fn send_response(&self, id: u64, outcome: Result<Box<RawValue>>) {
        self.pending_calls.lock().remove(&id);
        match outcome {
            Ok(result) => self.connection.send(&SuccessResponse { jsonrpc: "2.0", id, result: &result }),
            Err(error) => self.connection.send(
                &json!({ "jsonrpc": "2.0", "id": id, "error": { "code": CALL_FAILED, "message": format!("{error:#}") } }),
            ),
        }
    }
}
