//! Admission control: bounds the memory and threads of calls that run the selector.
//!
//! Each class of call has its own queue, so that a call never waits behind one that waits for it: a curate call
//! passes its curator model prompt through a nested `expand`. Other calls, such as subagents, are never queued.

use std::collections::VecDeque;

use serde::Deserialize;
use thresh_curation::BaselineResult;
use thresh_host::expand;

use crate::protocol::EngineMethod;
use crate::router::RunTool;

/// A call's weight is its estimated peak memory in megabytes.
const MIN_WEIGHT: usize = 8;
/// The selector prefilters a large input, so its memory has a bound that does not depend on the input's size.
const MAX_WEIGHT: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum CallClass {
    Curate,
    Expand,
    Fetch,
}

impl CallClass {
    /// The total weight of the calls of this class that may run at once.
    pub(super) fn capacity(self) -> usize {
        match self {
            Self::Curate => 3 * MAX_WEIGHT,
            Self::Expand => MAX_WEIGHT,
            Self::Fetch => 8 * MIN_WEIGHT,
        }
    }
}

/// Returns the class and weight of a call, or `None` if it starts at once.
pub(super) fn classify_call(method: &str, params: &str) -> Option<(CallClass, usize)> {
    #[derive(Deserialize)]
    struct Params {
        input: Input,
    }
    #[derive(Deserialize)]
    struct Input {
        name: Option<String>,
        /// If false, the whole output is within Pi's limit of 50 KB.
        truncated: Option<bool>,
    }
    if ![BaselineResult::NAME, RunTool::NAME].contains(&method) {
        return None;
    }
    let Params { input } = serde_json::from_str(params).ok()?;
    match (method, input.name.as_deref()) {
        (BaselineResult::NAME, _) if input.truncated == Some(false) => Some((CallClass::Curate, MIN_WEIGHT)),
        (BaselineResult::NAME, _) => Some((CallClass::Curate, MAX_WEIGHT)),
        (_, Some(expand::TOOL)) => Some((CallClass::Expand, MAX_WEIGHT)),
        (_, Some("web_fetch")) => Some((CallClass::Fetch, MIN_WEIGHT)),
        _ => None,
    }
}

/// A first-in, first-out queue that admits jobs while their total weight is within a capacity.
pub(super) struct AdmissionQueue<Job> {
    free_capacity: usize,
    waiting: VecDeque<(usize, Job)>,
}

impl<Job> AdmissionQueue<Job> {
    pub(super) fn new(capacity: usize) -> Self {
        Self { free_capacity: capacity, waiting: VecDeque::new() }
    }

    /// Returns `job` if it may start now, and otherwise queues it. `weight` must not exceed the capacity.
    pub(super) fn submit(&mut self, weight: usize, job: Job) -> Option<Job> {
        if self.waiting.is_empty() && weight <= self.free_capacity {
            self.free_capacity -= weight;
            return Some(job);
        }
        self.waiting.push_back((weight, job));
        None
    }

    /// Frees `weight`, and returns the jobs that may start now.
    pub(super) fn release(&mut self, weight: usize) -> Vec<Job> {
        self.free_capacity += weight;
        let mut admitted = Vec::new();
        while let Some((weight, job)) = self.waiting.pop_front_if(|(weight, _)| *weight <= self.free_capacity) {
            self.free_capacity -= weight;
            admitted.push(job);
        }
        admitted
    }

    /// Removes the first waiting job that matches `predicate`. The jobs behind it start at the next release.
    pub(super) fn remove(&mut self, predicate: impl Fn(&Job) -> bool) -> Option<Job> {
        let index = self.waiting.iter().position(|(_, job)| predicate(job))?;
        self.waiting.remove(index).map(|(_, job)| job)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn light_jobs_do_not_overtake_a_heavy_one() {
        let mut queue = AdmissionQueue::new(10);
        let admitted =
            [(6, 'a'), (10, 'b'), (1, 'c'), (1, 'd'), (1, 'e')].map(|(weight, job)| queue.submit(weight, job));
        assert_eq!(admitted, [Some('a'), None, None, None, None]);
        assert_eq!(queue.remove(|job| *job == 'd'), Some('d'));
        assert_eq!(queue.release(6), ['b']);
        assert_eq!(queue.release(10), ['c', 'e']);
    }

    #[test]
    fn only_calls_that_run_the_selector_are_queued() {
        let classify = |method, input| classify_call(method, &format!(r#"{{"input":{input}}}"#));
        assert_eq!(classify(BaselineResult::NAME, r#"{"truncated":true}"#), Some((CallClass::Curate, MAX_WEIGHT)));
        assert_eq!(classify(BaselineResult::NAME, r#"{"truncated":false}"#), Some((CallClass::Curate, MIN_WEIGHT)));
        assert_eq!(classify(RunTool::NAME, r#"{"name":"expand"}"#), Some((CallClass::Expand, MAX_WEIGHT)));
        assert_eq!(classify(RunTool::NAME, r#"{"name":"subagent"}"#), None);
    }
}
