//! Cooperative cancellation.
//!
//! ```
//! let token = thresh_os::CancellationToken::new();
//! let worker_token = token.clone();
//! token.cancel();
//! assert!(worker_token.check().is_err());
//! ```

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, TryRecvError, bounded, select};
use parking_lot::Mutex;

/// Clones share one state. Cancellation is permanent.
#[derive(Debug, Clone)]
pub struct CancellationToken {
    trigger: Arc<Mutex<Option<Sender<()>>>>,
    signal: Receiver<()>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("cancelled")]
pub struct Cancelled;

impl CancellationToken {
    pub fn new() -> Self {
        let (trigger, signal) = bounded(0);
        Self { trigger: Arc::new(Mutex::new(Some(trigger))), signal }
    }

    pub fn cancel(&self) {
        self.trigger.lock().take();
    }

    pub fn is_cancelled(&self) -> bool {
        self.signal.try_recv() == Err(TryRecvError::Disconnected)
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    /// Returns a channel for `select!` that becomes ready on cancellation.
    pub fn signal(&self) -> &Receiver<()> {
        &self.signal
    }

    pub fn sleep(&self, duration: Duration) -> Result<(), Cancelled> {
        match self.signal.recv_timeout(duration) {
            Err(RecvTimeoutError::Timeout) => Ok(()),
            _ => Err(Cancelled),
        }
    }

    /// Runs the uninterruptible `task` on a thread, and returns early on cancellation.
    /// The thread keeps running, so `task` needs its own timeout.
    pub fn run_cancellable<T: Send + 'static>(
        &self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Cancelled> {
        self.check()?;
        let (running_guard, finished) = bounded::<()>(0);
        let worker = std::thread::spawn(move || {
            let _running_guard = running_guard;
            task()
        });
        select! {
            recv(finished) -> _ => Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
            recv(self.signal) -> _ => Err(Cancelled),
        }
    }
}

impl Default for CancellationToken {
    fn default() -> Self {
        Self::new()
    }
}
