//! A cancellable parallel map. Its threads end with the call, so an idle engine keeps none.

use std::sync::atomic::{AtomicUsize, Ordering};

use thresh_os::{CancellationToken, Cancelled};

/// Each thread buffers one file, so this also bounds memory.
const MAX_THREAD_COUNT: usize = 8;

pub(crate) fn count_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREAD_COUNT)
}

/// Returns the results of `convert` that are not `None`, in the order of `items`. Each thread has its own `State`.
pub(crate) fn filter_map_parallel<'a, Item: Sync, State: Default, Output: Send>(
    items: &'a [Item],
    cancellation: &CancellationToken,
    convert: impl Fn(&mut State, &'a Item) -> Option<Output> + Sync,
) -> Result<Vec<Output>, Cancelled> {
    let next_index = AtomicUsize::new(0);
    let run_worker = || {
        let mut state = State::default();
        std::iter::repeat_with(|| next_index.fetch_add(1, Ordering::Relaxed))
            .take_while(|index| *index < items.len() && !cancellation.is_cancelled())
            .filter_map(|index| Some((index, convert(&mut state, &items[index])?)))
            .collect::<Vec<_>>()
    };
    let mut outputs = std::thread::scope(|scope| {
        let workers: Vec<_> = (1..count_threads().min(items.len())).map(|_| scope.spawn(run_worker)).collect();
        let mut outputs = run_worker();
        for worker in workers {
            outputs.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        outputs
    });
    cancellation.check()?;
    outputs.sort_unstable_by_key(|(index, _)| *index);
    Ok(outputs.into_iter().map(|(_, output)| output).collect())
}
