//! Threads for work that mostly waits for child processes.
//!
//! A panic on a scoped thread is propagated to the caller.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle, ScopedJoinHandle};

use super::sys;

/// Returns the results of `work` for `items`, in the same order.
///
/// The items are started in order, on up to `max_threads` threads including the calling one.
pub fn parallel_map<T: Sync, R: Send>(
    items: &[T],
    max_threads: usize,
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next_index = AtomicUsize::new(0);
    let mut results = thread::scope(|scope| {
        let workers: Vec<_> = (1..max_threads.min(items.len()))
            .map(|_| scope.spawn(|| map_remaining_items(items, &next_index, &work)))
            .collect();
        let mut results = map_remaining_items(items, &next_index, &work);
        for worker in workers {
            results.extend(join_or_resume_panic(worker));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Claims items through `next_index` until none remains. Returns each index with its result.
fn map_remaining_items<T, R>(
    items: &[T],
    next_index: &AtomicUsize,
    work: impl Fn(&T) -> R,
) -> Vec<(usize, R)> {
    let mut results = Vec::new();
    loop {
        let index = next_index.fetch_add(1, Ordering::Relaxed);
        let Some(item) = items.get(index) else {
            return results;
        };
        results.push((index, work(item)));
    }
}

/// Runs `first` on the calling thread and `second` on another, and returns both results.
pub fn join<A, B: Send>(first: impl FnOnce() -> A, second: impl FnOnce() -> B + Send) -> (A, B) {
    thread::scope(|scope| {
        let worker = scope.spawn(second);
        let first_result = first();
        (first_result, join_or_resume_panic(worker))
    })
}

fn join_or_resume_panic<T>(worker: ScopedJoinHandle<'_, T>) -> T {
    worker
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Spawns a thread that may start programs while another thread has the terminal.
///
/// Its children do not receive Ctrl-C, which is meant for the foreground program. Nor do they
/// receive Ctrl-Z: a child that is stopped before its `exec` blocks its thread in `vfork`, and then
/// gwt can neither stop nor continue.
pub fn spawn_worker<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    thread::spawn(|| {
        sys::block_terminal_signals();
        work()
    })
}

/// Lowers the priority of the calling thread and its future children below that of the UI thread.
///
/// It does nothing outside Linux, where a priority applies to the whole process.
pub fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(5);
}

/// Returns the number of CPU cores that gwt may use.
pub fn get_core_count() -> usize {
    static CORE_COUNT: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(2, usize::from));
    *CORE_COUNT
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn parallel_map_keeps_order_of_concurrent_items() {
        let barrier = Barrier::new(3);

        let results = parallel_map(&[1, 2, 3, 4, 5, 6], 3, |number| {
            barrier.wait();
            number * 10
        });

        assert_eq!(results, [10, 20, 30, 40, 50, 60]);
    }
}
