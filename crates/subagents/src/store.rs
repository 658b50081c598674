//! The stored form of a run: one owner-only directory beside the saved outputs, with their lifetime.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use thresh_host::agent_runtime::RunSavings;
use thresh_host::{Call, Usage};
use thresh_os::files::{read_optional, replace_atomically};
use thresh_os::private;
use thresh_output::retention::{RUN_LOCK_FILE, RUNS_DIRECTORY};

use crate::details::{RunState, RunView};
use crate::request::Scope;

pub(crate) const VERSION: u32 = 1;
const RECORD_FILE: &str = "run.json";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    #[serde(rename = "version")]
    pub version: u32,
    #[serde(rename = "id")]
    pub id: String,
    #[serde(rename = "agent")]
    pub agent: String,
    /// The redacted start of the first task.
    #[serde(rename = "task")]
    pub task_summary: String,
    /// The directory in the user's working tree, also if the run has a worktree.
    #[serde(rename = "cwd")]
    pub cwd: PathBuf,
    #[serde(rename = "model")]
    pub requested_model: Option<String>,
    #[serde(rename = "scope")]
    pub scope: Scope,
    /// The steps of a chain share the worktree of the first.
    #[serde(rename = "worktree")]
    pub worktree_id: Option<String>,
    /// One for the task, and one for each continuation.
    #[serde(rename = "turns")]
    pub turns: Vec<TurnRecord>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct TurnRecord {
    #[serde(rename = "state")]
    pub state: RunState,
    /// The result for the model. While the turn is active, its latest activity.
    #[serde(rename = "text")]
    pub text: String,
    /// True for a chain step that needs no message: the next step consumed its answer, or it was skipped.
    #[serde(rename = "silent")]
    pub is_silent: bool,
    #[serde(rename = "figures")]
    pub statistics: String,
    /// See [`RunView::lines`].
    #[serde(rename = "lines", default)]
    pub preview_lines: Vec<String>,
    #[serde(rename = "provider")]
    pub provider: String,
    #[serde(rename = "model")]
    pub model: String,
    #[serde(rename = "usage")]
    pub usage: Usage,
    /// The id of the saved diff.
    #[serde(rename = "diff")]
    pub diff_id: Option<String>,
    #[serde(rename = "savings", default)]
    pub savings: RunSavings,
}

impl RunRecord {
    pub(crate) fn latest_turn(&self) -> &TurnRecord {
        self.turns.last().expect("a record has at least one turn")
    }

    pub(crate) fn latest_turn_mut(&mut self) -> &mut TurnRecord {
        self.turns.last_mut().expect("a record has at least one turn")
    }

    pub(crate) fn build_view(&self, turn: &TurnRecord) -> RunView {
        RunView {
            id: self.id.clone(),
            state: turn.state,
            agent: self.agent.clone(),
            task: self.task_summary.clone(),
            statistics: turn.statistics.clone(),
            lines: turn.preview_lines.clone(),
        }
    }

    pub(crate) fn format_latest_key(&self) -> String {
        format!("{}:{}", self.id, self.turns.len())
    }
}

pub(crate) fn is_run_id(text: &str) -> bool {
    text.len() == 7 && text.strip_prefix('r').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

#[derive(Clone)]
pub(crate) struct RunStore(PathBuf);

/// Held while a turn is active. The operating system releases it if the engine dies.
pub(crate) struct RunLock(File);

impl Drop for RunLock {
    fn drop(&mut self) {
        // A process that is being spawned may hold a duplicate of the descriptor.
        let _ = self.0.unlock();
    }
}

impl RunStore {
    pub(crate) fn open(call: &Call) -> Result<Self> {
        Ok(Self(call.open_output_store()?.path(RUNS_DIRECTORY)))
    }

    pub(crate) fn generate_id(store: Option<&Self>) -> String {
        loop {
            let id = format!("r{:06x}", RandomState::new().hash_one(0) & 0xff_ffff);
            if store.is_none_or(|store| !store.0.join(&id).exists()) {
                return id;
            }
        }
    }

    pub(crate) fn get_history_path(&self, id: &str) -> PathBuf {
        self.0.join(id).join("session.jsonl")
    }

    /// Returns `None` if the run is locked. On a file system without locks, it always succeeds.
    pub(crate) fn try_lock(&self, id: &str) -> Result<Option<RunLock>> {
        let directory = self.0.join(id);
        private::create_dir_all(&directory).with_context(|| format!("cannot create {}", directory.display()))?;
        let file = private::create_open_options()
            .create(true)
            .write(true)
            .truncate(false)
            .open(directory.join(RUN_LOCK_FILE))?;
        Ok((!matches!(file.try_lock(), Err(TryLockError::WouldBlock))).then(|| RunLock(file)))
    }

    pub(crate) fn save_record(&self, record: &RunRecord) -> Result<()> {
        let path = self.0.join(&record.id).join(RECORD_FILE);
        replace_atomically(&path, &serde_json::to_string(record)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Returns `None` if the run has expired. An active turn without a lock holder becomes interrupted.
    pub(crate) fn load_record(&self, id: &str) -> Result<Option<RunRecord>> {
        let record = self.read_record(id)?;
        if record.as_ref().is_none_or(|record| !record.latest_turn().state.is_active()) {
            return Ok(record);
        }
        let Some(_lock) = self.try_lock(id)? else { return Ok(record) };
        let Some(mut record) = self.read_record(id)? else { return Ok(None) };
        let turn = record.latest_turn_mut();
        if turn.state.is_active() {
            turn.state = RunState::Interrupted;
            turn.text = format!("Pi or its engine exited during the run. A message continues it.\n{}", turn.text);
            let _ = self.save_record(&record);
        }
        Ok(Some(record))
    }

    pub(crate) fn read_record(&self, id: &str) -> Result<Option<RunRecord>> {
        ensure!(is_run_id(id), "\"{id}\" is not a run id");
        let path = self.0.join(id).join(RECORD_FILE);
        let Some(json) = read_optional(&path)? else { return Ok(None) };
        match serde_json::from_str::<RunRecord>(&json) {
            Ok(record) if record.version == VERSION && !record.turns.is_empty() => Ok(Some(record)),
            _ => bail!("{} is not a run record of version {VERSION}", path.display()),
        }
    }

    pub(crate) fn has_history(&self, id: &str) -> bool {
        fs::metadata(self.get_history_path(id)).is_ok_and(|metadata| metadata.len() > 0)
    }
}
