//! Configures the output store from the session, and removes expired outputs.

use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use thresh_output::{OutputStore, SizeLimits, StoreConfig, register_temporary_directory, retention};

use crate::expand::{self, ExpandSettings};
use crate::{Call, Session, read_settings};

const SWEEP_INTERVAL: Duration = Duration::from_secs(15 * 60);

impl Session {
    /// The limits at which Pi truncates a tool result. The command line uses them too.
    pub fn size_limits(&self) -> SizeLimits {
        SizeLimits { max_lines: 2000, max_bytes: 50 * 1024 }
    }

    fn open_output_store(&self) -> Result<OutputStore> {
        let ExpandSettings { max_days, max_megabytes } = read_settings(&self.settings)?;
        let register_directory =
            || self.file.is_none().then(|| register_temporary_directory(&self.agent_dir, &self.process));
        Ok(OutputStore::new(StoreConfig {
            agent_directory: self.agent_dir.clone(),
            session_directory: self.output_directory.clone().or_else(register_directory),
            max_days: max_days.get(),
            max_megabytes,
            size_limits: self.size_limits(),
            can_expand: self.is_tool_active(expand::TOOL),
        }))
    }
}

impl Call {
    /// Fails if `thresh.expand` is invalid.
    pub fn open_output_store(&self) -> Result<OutputStore> {
        self.session.open_output_store()
    }

    /// Deletes the outputs older than `thresh.expand.maxDays`.
    pub fn remove_expired_outputs(&self) -> Result<()> {
        // Pi replaces an unreadable settings file with the defaults, which may delete what the user meant to keep.
        self.read_user_settings::<ExpandSettings>()?;
        retention::remove_expired(&self.session.agent_dir, self.read_settings::<ExpandSettings>()?.max_days.get())
    }
}

/// Runs [`Call::remove_expired_outputs`] on a background thread: when started, then periodically until dropped.
#[derive(Default)]
pub struct OutputSweeper(Mutex<Option<Sender<()>>>);

impl OutputSweeper {
    /// Does nothing if already started. The session settings of `call` apply for the sweeper's lifetime.
    pub fn start(&self, call: &Call) {
        self.0.lock().get_or_insert_with(|| {
            let (stop_sender, stop_receiver) = channel();
            let call = call.clone();
            let _ = std::thread::Builder::new().spawn(move || {
                loop {
                    let _ = call.remove_expired_outputs();
                    if stop_receiver.recv_timeout(SWEEP_INTERVAL) != Err(RecvTimeoutError::Timeout) {
                        break;
                    }
                }
            });
            stop_sender
        });
    }
}
