//! Background runs under random messages, stops, waits and engine kills.

use std::collections::BTreeMap;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const RUNS_PER_CASE: usize = 20;

#[derive(Debug, Clone, Copy)]
enum Operation {
    Nothing,
    Message,
    Stop,
    Poll,
    KillEngine,
}

/// An engine, and the adapter's part of the delivery.
struct TestSession {
    directory: tempfile::TempDir,
    host: Arc<ScriptedHost>,
    engine: Arc<Subagents>,
    results: BTreeMap<String, String>,
    counted_tokens: u64,
}

fn copy_directory(source: &Path, destination: &Path) {
    std::fs::create_dir_all(destination).unwrap();
    for entry in std::fs::read_dir(source).into_iter().flatten().flatten() {
        let destination = destination.join(entry.file_name());
        if entry.path().is_dir() {
            copy_directory(&entry.path(), &destination);
        } else {
            // The temporary file of an atomic write may be gone.
            let _ = std::fs::copy(entry.path(), destination);
        }
    }
}

impl TestSession {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let host = ScriptedRuntime::default().create_host(directory.path(), RUNS_PER_CASE * 2);
        Self { directory, host, engine: Arc::default(), results: BTreeMap::new(), counted_tokens: 0 }
    }

    fn create_call(&self) -> Call {
        Call::detached(self.host.clone())
    }

    fn call_tool(&mut self, arguments: Value) -> Result<ToolReply> {
        let reply = self.engine.run_tool(&self.create_call(), serde_json::from_value(arguments)?)?;
        for key in reply.details["delivered"].as_array().into_iter().flatten() {
            self.deliver_result(key.as_str().unwrap(), &reply.text);
        }
        Ok(reply)
    }

    fn deliver_result(&mut self, key: &str, text: &str) {
        assert_eq!(self.results.insert(key.into(), text.into()), None, "{key} was delivered twice");
        self.host.runs.lock().delivered_keys.push(key.into());
    }

    fn poll(&mut self) -> u32 {
        let status = self.engine.poll_background(&self.create_call(), None).unwrap();
        status.results.iter().for_each(|result| self.deliver_result(&result.key, &result.text));
        for cost in status.costs {
            assert!(!self.host.runs.lock().counted_keys.contains(&cost.key), "{} was counted twice", cost.key);
            self.host.runs.lock().counted_keys.push(cost.key);
            self.counted_tokens += cost.usage.input;
        }
        status.active_count
    }

    fn stop_all_runs(&self) {
        let ids = self.host.runs.lock().ids.clone();
        let handles: Vec<_> = ids.iter().filter_map(|id| self.engine.get_handle(id)).collect();
        handles.iter().for_each(|handle| handle.stop_turn(true));
        wait_until(|| handles.iter().all(|handle| handle.ended.is_cancelled()));
    }

    /// Continues with a new engine on a copy of the files, which has neither the locks nor any later write.
    fn kill_engine(&mut self) {
        let agent_dir = tempfile::tempdir_in(self.directory.path()).unwrap().keep();
        copy_directory(&self.host.session.agent_dir.join("thresh"), &agent_dir.join("thresh"));
        self.stop_all_runs();
        let (session, runs) = (Session { agent_dir, ..self.host.session.clone() }, self.host.runs.lock().clone());
        self.host = Arc::new(ScriptedHost { session, runtime: self.host.runtime.clone(), runs: Mutex::new(runs) });
        self.engine = Arc::default();
    }
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out");
        std::thread::sleep(Duration::from_millis(2));
    }
}

fn create_operation_strategy() -> impl Strategy<Value = Operation> {
    prop_oneof![
        2 => Just(Operation::Nothing),
        4 => Just(Operation::Message),
        2 => Just(Operation::Stop),
        2 => Just(Operation::Poll),
        1 => Just(Operation::KillEngine),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn every_turn_of_200_runs_is_delivered_and_counted_once(
        steps in prop::collection::vec((any::<bool>(), create_operation_strategy(), any::<prop::sample::Index>()), RUNS_PER_CASE),
    ) {
        let mut session = TestSession::new();
        let mut accepted_messages = Vec::new();
        for (index, (is_idle, operation, target)) in steps.into_iter().enumerate() {
            let task = format!("{} {index}", if is_idle { "idle" } else { "task" });
            session.call_tool(json!({ "agent": "planner", "task": task, "background": true })).unwrap();
            let id = target.get(&session.host.runs.lock().ids).clone();
            match operation {
                Operation::Nothing => {}
                Operation::Message => {
                    let text = format!("message {index}.");
                    match session.call_tool(json!({ "action": "message", "id": id, "task": text, "background": true })) {
                        Ok(_) => accepted_messages.push((id, text)),
                        Err(error) => prop_assert!(error.to_string().contains("never received its task"), "{error}"),
                    }
                }
                Operation::Stop => drop(session.call_tool(json!({ "action": "stop", "id": id })).unwrap()),
                Operation::Poll => _ = session.poll(),
                Operation::KillEngine => session.kill_engine(),
            }
        }
        session.stop_all_runs();
        wait_until(|| session.poll() == 0);
        wait_until(|| session.host.runtime.process_count.load(Ordering::SeqCst) == 0);

        let mut started_keys = session.host.runs.lock().background_keys.clone();
        started_keys.sort();
        prop_assert_eq!(Vec::from_iter(session.results.keys().cloned()), started_keys);
        for (id, text) in accepted_messages {
            let expected_parts = [&format!("done {text}"), " is stopped.", " is interrupted.", "before it read"];
            let mut results = session.results.iter().filter(|(key, _)| key.starts_with(&id));
            prop_assert!(results.any(|(_, result)| expected_parts.iter().any(|part| result.contains(part))), "{text} was lost");
        }
        let answer_count: usize = session.results.values().map(|result| result.matches("\ndone ").count()).sum();
        prop_assert!(session.counted_tokens >= 10 * answer_count as u64);
    }
}

#[test]
fn an_unknown_id_lists_the_known_runs() {
    let mut session = TestSession::new();
    session.call_tool(json!({ "agent": "planner", "task": "first" })).unwrap();
    let id = session.host.runs.lock().ids[0].clone();
    let error = session.call_tool(json!({ "action": "wait", "id": "../r1" })).unwrap_err();
    assert_eq!(error.to_string(), format!("unknown run id \"../r1\". Known runs:\n{id} planner (done): first"));
}

#[test]
fn a_background_chain_delivers_only_its_last_answer() {
    let mut session = TestSession::new();
    let chain = ["a", "<{previous}>"].map(|task| json!({ "agent": "planner", "task": task }));
    session.call_tool(json!({ "chain": chain, "background": true })).unwrap();
    wait_until(|| session.poll() == 0);
    let answers: Vec<_> = session.results.values().filter_map(|result| result.lines().nth(1)).collect();
    assert_eq!((answers, session.counted_tokens), (vec!["done <done a>"], 20));
}

#[test]
fn a_record_of_version_1_opens_and_a_newer_one_is_refused() {
    let mut session = TestSession::new();
    let usage = serde_json::to_string(&Usage::default()).unwrap();
    for (id, version) in [("r000001", 1), ("r000002", 2)] {
        let directory = session.directory.path().join("thresh/originals/runs-v1").join(id);
        std::fs::create_dir_all(&directory).unwrap();
        let record = format!(
            r#"{{"version":{version},"id":"{id}","agent":"scout","task":"t","cwd":"/","model":null,"scope":"user","worktree":null,
            "turns":[{{"state":"done","text":"answer","silent":false,"figures":"","provider":"p","model":"m","usage":{usage},"diff":null}}]}}"#
        );
        std::fs::write(directory.join("run.json"), record).unwrap();
        session.host.runs.lock().ids.push(id.into());
    }
    let mut wait_for_run = |id| session.call_tool(json!({ "action": "wait", "id": id }));
    assert_eq!(wait_for_run("r000001").unwrap().text, "Subagent r000001 (scout: t) is done.\nanswer");
    assert!(wait_for_run("r000002").unwrap_err().to_string().ends_with("is not a run record of version 1"));
}
