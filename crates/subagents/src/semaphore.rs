//! Limits the number of concurrent runs across all calls.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use thresh_os::{CancellationToken, Cancelled};

#[derive(Default)]
pub(crate) struct Semaphore {
    permit_count: Mutex<usize>,
    released: Condvar,
}

pub(crate) struct Permit<'a>(&'a Semaphore);

impl Semaphore {
    pub(crate) fn acquire_permit(
        &self,
        limit: usize,
        cancellation: &CancellationToken,
    ) -> Result<Permit<'_>, Cancelled> {
        const CANCELLATION_POLL_INTERVAL: Duration = Duration::from_millis(50);
        let mut permit_count = self.permit_count.lock();
        loop {
            cancellation.check()?;
            if *permit_count < limit {
                *permit_count += 1;
                return Ok(Permit(self));
            }
            self.released.wait_for(&mut permit_count, CANCELLATION_POLL_INTERVAL);
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *self.0.permit_count.lock() -= 1;
        self.0.released.notify_all();
    }
}
