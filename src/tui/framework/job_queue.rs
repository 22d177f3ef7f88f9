//! Read-only jobs whose results are discarded when they are no longer needed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::{Job, JobKind, ScreenContext};
use crate::process::{CancellationToken, spawn_worker};

/// Read-only jobs that run in parallel and are cancelled together. Dropping the group cancels it.
#[derive(Default)]
pub struct JobGroup {
    token: CancellationToken,
}

impl JobGroup {
    /// Starts `work` at once.
    pub fn spawn<M: Send + 'static>(
        &self,
        context: &ScreenContext<M>,
        work: impl FnOnce(&mut Job<M>) -> Result<()> + Send + 'static,
    ) {
        context
            .create_job(JobKind::Read, self.token.clone())
            .spawn(work);
    }
}

impl Drop for JobGroup {
    fn drop(&mut self) {
        self.token.cancel();
    }
}

type Task = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct QueueState {
    is_running: bool,
    pending_task: Option<Task>,
}

/// Read-only jobs that run one at a time. A new job replaces the one that is waiting to start.
///
/// Dropping the queue cancels it.
#[derive(Default)]
pub struct LatestJobQueue {
    group: JobGroup,
    state: Arc<Mutex<QueueState>>,
}

impl LatestJobQueue {
    /// Runs `work` after the running job, unless another job is submitted before then.
    pub fn submit<M: Send + 'static>(
        &self,
        context: &ScreenContext<M>,
        work: impl FnOnce(&mut Job<M>) -> Result<()> + Send + 'static,
    ) {
        let mut job = context.create_job(JobKind::Read, self.group.token.clone());
        self.submit_task(Box::new(move || job.run(work)));
    }

    /// Cancels the jobs that were submitted so far and discards their results.
    pub fn cancel(&mut self) {
        self.group = JobGroup::default();
    }

    fn submit_task(&self, task: Task) {
        let mut state = lock_state(&self.state);
        state.pending_task = Some(task);
        if state.is_running {
            return;
        }
        state.is_running = true;

        let state = Arc::clone(&self.state);
        spawn_worker(move || {
            while let Some(task) = take_pending_task(&state) {
                task();
            }
        });
    }
}

fn lock_state(state: &Mutex<QueueState>) -> MutexGuard<'_, QueueState> {
    state.lock().unwrap_or_else(PoisonError::into_inner)
}

fn take_pending_task(state: &Mutex<QueueState>) -> Option<Task> {
    let mut state = lock_state(state);
    state.is_running = state.pending_task.is_some();
    state.pending_task.take()
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::channel;

    use super::*;

    #[test]
    fn only_latest_pending_task_runs() {
        let queue = LatestJobQueue::default();
        let (result_sender, results) = channel();
        let (unblock_sender, unblock) = channel::<()>();
        let first_sender = result_sender.clone();
        queue.submit_task(Box::new(move || {
            first_sender.send(1).unwrap();
            unblock.recv().unwrap();
        }));
        assert_eq!(results.recv(), Ok(1));

        for number in [2, 3, 4] {
            let sender = result_sender.clone();
            queue.submit_task(Box::new(move || sender.send(number).unwrap()));
        }
        drop(result_sender);
        unblock_sender.send(()).unwrap();

        assert_eq!(results.iter().collect::<Vec<_>>(), [4]);
    }

    #[test]
    fn cancel_affects_only_earlier_jobs() {
        let mut queue = LatestJobQueue::default();
        let earlier_token = queue.group.token.clone();

        queue.cancel();

        assert!(earlier_token.is_cancelled());
        assert!(!queue.group.token.is_cancelled());
    }

    #[test]
    fn drop_cancels_jobs() {
        let queue = LatestJobQueue::default();
        let token = queue.group.token.clone();

        drop(queue);

        assert!(token.is_cancelled());
    }
}
