//! Rate-limits DuckDuckGo searches across the user's processes, because its bot check blocks the whole IP address.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use thresh_os::private;

use crate::settings::DuckDuckGoSettings;
const VERSION: u32 = 1;
const MINUTE_MS: u64 = 60_000;
const WINDOW_MS: u64 = 10 * MINUTE_MS;
const MAX_PAUSE_MS: u64 = 120 * MINUTE_MS;
/// After an idle period, this many searches have been observed to succeed at a fifth of `seconds_apart`.
const BURST_SIZE: usize = 3;
const MAX_LOCK_ATTEMPTS: u32 = 200;
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// Timestamps are Unix milliseconds.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub(super) struct RateLimiter {
    #[serde(rename = "version")]
    version: u32,
    /// The times of searches within `WINDOW_MS`, including reserved future ones, in ascending order.
    #[serde(rename = "turns")]
    request_times: Vec<u64>,
    #[serde(rename = "pausedUntil")]
    paused_until: u64,
    /// The number of bot checks since the last successful search.
    #[serde(rename = "strikes")]
    bot_check_count: u32,
}

impl RateLimiter {
    /// Applies `modify` to the state file under a lock. Falls back to per-process state if the file is unavailable.
    pub(super) fn update<T>(agent_dir: &Path, modify: impl FnOnce(&mut Self, u64) -> T) -> T {
        static PROCESS_STATE: Mutex<Option<RateLimiter>> = Mutex::new(None);
        let mut process_state = PROCESS_STATE.lock();
        let mut file = open_locked_file(&agent_dir.join("thresh"));
        let stored = file.as_mut().and_then(|file| {
            let mut json = Vec::new();
            file.read_to_end(&mut json).ok()?;
            serde_json::from_slice::<Self>(&json).ok().filter(|limiter| limiter.version == VERSION)
        });
        let limiter = stored.or(process_state.take()).unwrap_or(Self { version: VERSION, ..Self::default() });
        let limiter = process_state.insert(limiter);
        let now = jiff::Timestamp::now().as_millisecond().max(0) as u64;
        limiter.remove_expired(now);
        let result = modify(limiter, now);
        if let (Some(mut file), Ok(json)) = (file, serde_json::to_vec(limiter)) {
            let _ = file.set_len(0).and(file.rewind()).and(file.write_all(&json));
        }
        result
    }

    /// Drops expired timestamps, and those far in the future, which remain after the system clock is set back.
    fn remove_expired(&mut self, now: u64) {
        self.request_times.retain(|request_time| request_time.abs_diff(now) < WINDOW_MS);
        if self.paused_until > now + MAX_PAUSE_MS {
            self.paused_until = 0;
        }
    }

    /// Reserves the next request time and returns the delay until it. If that exceeds `max_delay`, reserves nothing and
    /// returns it as the error.
    pub(super) fn reserve_request(
        &mut self,
        now: u64,
        settings: &DuckDuckGoSettings,
        max_delay: Duration,
    ) -> Result<Duration, Duration> {
        let interval_ms =
            u64::from(settings.seconds_apart) * if self.request_times.len() < BURST_SIZE { 200 } else { 1_000 };
        let after_last = self.request_times.last().map(|last| last + interval_ms);
        let after_window =
            self.request_times.iter().nth_back(settings.per_ten_minutes.get() - 1).map(|oldest| oldest + WINDOW_MS);
        let request_time = after_last.max(after_window).unwrap_or(now).max(now).max(self.paused_until);
        let delay = Duration::from_millis(request_time - now);
        if delay > max_delay {
            return Err(delay);
        }
        self.request_times.push(request_time);
        Ok(delay)
    }

    pub(super) fn remaining_pause(&self, now: u64) -> Option<Duration> {
        (self.paused_until > now).then(|| Duration::from_millis(self.paused_until - now))
    }

    /// Pauses searches for `retry_after`, or else with exponential backoff. Returns the remaining pause.
    pub(super) fn start_pause(&mut self, now: u64, retry_after: Option<Duration>) -> Duration {
        self.remaining_pause(now).unwrap_or_else(|| {
            let duration = retry_after.unwrap_or(Duration::from_millis(WINDOW_MS << self.bot_check_count.min(4)));
            let duration = duration.min(Duration::from_millis(MAX_PAUSE_MS));
            (self.paused_until, self.bot_check_count) =
                (now + duration.as_millis() as u64, self.bot_check_count.saturating_add(1));
            duration
        })
    }

    pub(super) fn reset_backoff(&mut self) {
        self.bot_check_count = 0;
    }
}

/// Opens and locks the state file. Gives up after `MAX_LOCK_ATTEMPTS`, so that a suspended lock holder cannot block
/// other processes.
fn open_locked_file(directory: &Path) -> Option<File> {
    private::create_dir_all(directory).ok()?;
    let file = private::create_open_options()
        .read(true)
        .write(true)
        .create(true)
        .open(directory.join("duckduckgo.json"))
        .ok()?;
    (0..MAX_LOCK_ATTEMPTS)
        .any(|_| file.try_lock().map_err(|_| std::thread::sleep(LOCK_RETRY_INTERVAL)).is_ok())
        .then_some(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: u64 = 1_800_000_000_000;

    #[test]
    fn burst_is_followed_by_full_interval_then_window_limit() {
        let (mut limiter, settings) = (RateLimiter::default(), DuckDuckGoSettings::default());
        let mut reserve =
            || limiter.reserve_request(START, &settings, Duration::from_secs(100)).map(|delay| delay.as_secs());
        let delays: Vec<u64> = (0..10).map(|_| reserve().unwrap()).collect();
        assert_eq!(delays, [0, 2, 4, 14, 24, 34, 44, 54, 64, 74]);
        assert_eq!([reserve(), reserve()], [Err(Duration::from_secs(600)); 2]);
    }

    #[test]
    fn pause_doubles_until_a_search_succeeds() {
        let mut limiter = RateLimiter::default();
        let pause_on_day = |limiter: &mut RateLimiter, day: u64| {
            limiter.start_pause(START + day * 1_440 * MINUTE_MS, None).as_secs() / 60
        };
        assert_eq!([0, 0, 1, 2, 3, 4, 5].map(|day| pause_on_day(&mut limiter, day)), [10, 10, 20, 40, 80, 120, 120]);
        limiter.reset_backoff();
        assert_eq!(pause_on_day(&mut limiter, 6), 10);
    }

    #[test]
    fn clock_rollback_does_not_block_searches() {
        let mut limiter =
            RateLimiter { request_times: vec![2 * START], paused_until: 2 * START, ..RateLimiter::default() };
        limiter.remove_expired(START);
        assert_eq!(limiter.reserve_request(START, &DuckDuckGoSettings::default(), Duration::ZERO), Ok(Duration::ZERO));
    }
}
