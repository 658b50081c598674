//! Sends messages to the adapter and matches its replies to pending requests.

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::RawValue;

pub(crate) type Reply = Result<Box<RawValue>, String>;

pub(crate) struct Connection {
    output: Mutex<Box<dyn Write + Send>>,
    next_id: AtomicU64,
    pending_requests: Mutex<HashMap<u64, Sender<Reply>>>,
}

impl Connection {
    pub(crate) fn new(output: impl Write + Send + 'static) -> Self {
        Self { output: Mutex::new(Box::new(output)), next_id: AtomicU64::new(0), pending_requests: Mutex::default() }
    }

    /// Ignores write errors: they mean that Pi has exited, which the reader detects as EOF.
    pub(crate) fn send(&self, message: &impl Serialize) {
        if let Ok(mut line) = serde_json::to_vec(message) {
            line.push(b'\n');
            let mut output = self.output.lock();
            let _ = output.write_all(&line).and_then(|()| output.flush());
        }
    }

    /// Returns a new request id and the channel that receives its reply.
    pub(crate) fn register_request(&self) -> (u64, Receiver<Reply>) {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, receiver) = bounded(1);
        self.pending_requests.lock().insert(id, sender);
        (id, receiver)
    }

    pub(crate) fn deliver_reply(&self, id: u64, reply: Reply) {
        if let Some(sender) = self.pending_requests.lock().remove(&id) {
            let _ = sender.send(reply);
        }
    }

    pub(crate) fn unregister_request(&self, id: u64) {
        self.pending_requests.lock().remove(&id);
    }
}
