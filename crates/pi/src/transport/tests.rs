//! Drives `serve` through OS pipes, as the adapter does.

use std::io::{BufRead, BufReader, PipeWriter, Write, pipe};
use std::time::Duration;

use anyhow::anyhow;
use crossbeam_channel::{Receiver, unbounded};
use serde_json::{Value, json};
use thresh_host::{Call, Level, Session};

use crate::protocol::BUILD;
use crate::{Router, serve};

/// Reached only if a test fails.
const TIMEOUT: Duration = Duration::from_secs(60);

struct TestAdapter {
    input: Option<PipeWriter>,
    messages: Receiver<Value>,
    /// The calls that the `detach` command has detached.
    detached_calls: Receiver<Call>,
}

impl TestAdapter {
    fn start() -> Self {
        let (call_sender, detached_calls) = unbounded();
        let mut router = Router::default();
        router.add_command("echo", |_, args| Ok(Some(args.into())));
        router.add_command("fail", |_, _| Err(anyhow!("cause").context("operation")));
        router.add_command("panic", |_, _| panic!("expected by the test"));
        router.add_command("input", |call, _| call.host.read_input(call, "title", ""));
        router.add_command("detach", move |call, _| {
            call_sender.send(Call::detached(call.host.clone())).unwrap();
            Ok(None)
        });
        let ((input_reader, input), (output_reader, output)) = (pipe().unwrap(), pipe().unwrap());
        std::thread::spawn(move || serve(router, BufReader::new(input_reader), output));
        let (sender, messages) = unbounded();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(output_reader).lines();
            lines.try_for_each(|line| sender.send(serde_json::from_str(&line.unwrap()).unwrap()))
        });
        let adapter = Self { input: Some(input), messages, detached_calls };
        assert_eq!(adapter.receive_message()["params"]["version"], BUILD);
        adapter
    }

    fn send_message(&self, message: &Value) {
        writeln!(self.input.as_ref().unwrap(), "{message}").unwrap();
    }

    fn receive_message(&self) -> Value {
        self.messages.recv_timeout(TIMEOUT).unwrap()
    }

    /// Calls the command `name` and returns the engine's next message.
    fn call_command(&self, id: u64, name: &str) -> Value {
        let params = json!({ "session": Session::default(), "input": { "name": name, "args": " text " } });
        self.send_message(&json!({ "id": id, "method": "command", "params": params }));
        self.receive_message()
    }

    fn assert_cancelled(&self, call_id: u64, request: &Value) {
        let cancel = json!({ "jsonrpc": "2.0", "method": "cancel", "params": { "id": request["id"] } });
        assert_eq!(self.receive_message(), cancel);
        let response = self.receive_message();
        assert_eq!((&response["id"], &response["error"]["message"]), (&json!(call_id), &json!("cancelled")));
    }
}

#[test]
fn the_engine_keeps_serving_after_errors_panics_and_invalid_messages() {
    let adapter = TestAdapter::start();
    assert_eq!(adapter.call_command(1, "fail")["error"], json!({ "code": -32000, "message": "operation: cause" }));
    assert_eq!(adapter.call_command(2, "panic")["error"]["message"], "the engine panicked in command");
    assert!(adapter.call_command(3, "missing")["error"]["message"].as_str().unwrap().contains("no \"missing\""));
    adapter.send_message(&json!("not a message"));
    assert_eq!(adapter.call_command(4, "echo"), json!({ "jsonrpc": "2.0", "id": 4, "result": "text" }));
}

#[test]
fn a_call_that_waits_for_the_host_blocks_neither_pings_nor_other_calls() {
    let adapter = TestAdapter::start();
    let request = adapter.call_command(7, "input");
    assert_eq!((&request["method"], &request["params"]["call"]), (&json!("ui/input"), &json!(7)));
    adapter.send_message(&json!({ "method": "ping" }));
    assert_eq!(adapter.receive_message()["method"], "pong");
    assert_eq!(adapter.call_command(8, "echo")["id"], 8);
    adapter.send_message(&json!({ "id": request["id"], "result": "answer" }));
    assert_eq!(adapter.receive_message(), json!({ "jsonrpc": "2.0", "id": 7, "result": "answer" }));
}

#[test]
fn a_host_error_fails_the_call() {
    let adapter = TestAdapter::start();
    let request = adapter.call_command(1, "input");
    adapter.send_message(&json!({ "id": request["id"], "error": { "message": "no dialog" } }));
    assert_eq!(adapter.receive_message()["error"]["message"], "no dialog");
}

#[test]
fn cancelling_a_call_cancels_its_host_request() {
    let adapter = TestAdapter::start();
    let request = adapter.call_command(5, "input");
    adapter.send_message(&json!({ "method": "cancel", "params": { "id": 5 } }));
    adapter.assert_cancelled(5, &request);
}

#[test]
fn end_of_input_cancels_pending_calls_and_closes_the_output() {
    let mut adapter = TestAdapter::start();
    let request = adapter.call_command(5, "input");
    adapter.input = None;
    adapter.assert_cancelled(5, &request);
    assert!(adapter.messages.recv_timeout(TIMEOUT).unwrap_err().is_disconnected());
}

#[test]
fn a_detached_call_reaches_the_host_after_its_request_has_returned() {
    let adapter = TestAdapter::start();
    assert_eq!(adapter.call_command(1, "detach")["id"], 1);
    let call = adapter.detached_calls.recv_timeout(TIMEOUT).unwrap();
    call.host.notify(Level::Info, "done");
    let expected = json!({ "call": null, "input": { "message": "done", "level": "info" } });
    assert_eq!(adapter.receive_message()["params"], expected);

    let worker = std::thread::spawn(move || call.host.confirm(&call, "title", "message").unwrap());
    let request = adapter.receive_message();
    assert_eq!((&request["method"], &request["params"]["call"]), (&json!("ui/confirm"), &Value::Null));
    adapter.send_message(&json!({ "id": request["id"], "result": true }));
    assert!(worker.join().unwrap());
}
