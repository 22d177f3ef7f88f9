//! Detects whether a worktree is in use.
//!
//! An agent that gwt launched holds the worktree's usage lock in shared mode, and a removal or a
//! merge holds it exclusively. Any other process is found through the process table.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::error::{ProcessSummary, WorktreeInUse};
use crate::git::{Repo, Worktree};
use crate::process::{ProcessInDirectory, ProcessRole, ProcessTable};
use crate::store::{Lock, compute_digest};

const LOCK_ATTEMPT_COUNT: usize = 4;
const LOCK_RETRY_DELAY: Duration = Duration::from_millis(5);

/// A process that started this recently, such as the git of a shell prompt, is given time to exit.
const NEW_PROCESS_SECONDS: u64 = 2;
const EXIT_TIMEOUT: Duration = Duration::from_millis(250);
const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(10);

fn get_lock_path(repo: &Repo, worktree: &Path) -> PathBuf {
    let digest = compute_digest([worktree.as_os_str().as_encoded_bytes()]);
    let file_name = format!("use-{}", &digest[..16]);
    repo.state_dir().join("locks").join(file_name)
}

/// Marks `worktree` as in use until the returned lock is dropped.
pub fn lock_worktree_shared(repo: &Repo, worktree: &Path) -> Result<Lock> {
    Lock::acquire_shared(&get_lock_path(repo, worktree))
}

/// Returns true if a process holds the usage lock of `worktree`.
pub fn is_in_use(repo: &Repo, worktree: &Path) -> bool {
    let lock_path = get_lock_path(repo, worktree);
    lock_path.exists() && matches!(Lock::try_acquire_exclusive(&lock_path), Ok(None))
}

/// Prevents agents from starting in `worktree` until the returned lock is dropped.
///
/// Fails with [`WorktreeInUse::ByAgent`] if one is running.
fn lock_worktree_exclusive(repo: &Repo, worktree: &Worktree) -> Result<Lock> {
    let lock_path = get_lock_path(repo, &worktree.path);
    // `is_in_use` in another process, such as a dashboard, holds the lock briefly.
    for _ in 0..LOCK_ATTEMPT_COUNT {
        if let Some(lock) = Lock::try_acquire_exclusive(&lock_path)? {
            return Ok(lock);
        }
        thread::sleep(LOCK_RETRY_DELAY);
    }
    let name = worktree.label();
    Err(WorktreeInUse::ByAgent { name }.into())
}

/// Finds the processes that run in a worktree. The process table is read once, on first use.
pub struct ProcessCheck {
    table: OnceLock<Option<ProcessTable>>,
    /// Whether the caller and idle shells count as using a worktree.
    includes_shells: bool,
    /// The background agents that are ignored, with everything else under their hosts.
    ignored_agent_pids: Vec<u32>,
}

impl ProcessCheck {
    /// Returns a check for a worktree that the user named. It ignores the caller and idle shells.
    pub fn for_removal() -> Self {
        Self {
            table: OnceLock::new(),
            includes_shells: false,
            ignored_agent_pids: Vec::new(),
        }
    }

    /// Returns a check for a worktree that gwt selected. It counts every process.
    pub fn for_cleaning() -> Self {
        Self {
            includes_shells: true,
            ..Self::for_removal()
        }
    }

    /// Like [`Self::for_removal`], but as if the background agents `agent_pids` had been stopped.
    ///
    /// A plan that ignores an agent holds no usage lock. It predicts a refusal, and must not be
    /// executed.
    pub fn ignoring_agents(agent_pids: Vec<u32>) -> Self {
        Self {
            ignored_agent_pids: agent_pids,
            ..Self::for_removal()
        }
    }

    /// Locks `worktree` exclusively, unless an ignored agent holds its lock.
    pub(super) fn lock_worktree(&self, repo: &Repo, worktree: &Worktree) -> Result<Option<Lock>> {
        if !self.ignored_agent_pids.is_empty() {
            return Ok(None);
        }
        lock_worktree_exclusive(repo, worktree).map(Some)
    }

    /// Returns true if a process is known to run in `worktree`.
    pub fn has_processes(&self, worktree: &Path) -> bool {
        self.list_processes(self.get_table(), worktree)
            .is_ok_and(|processes| !processes.is_empty())
    }

    /// Fails with [`WorktreeInUse::ByProcesses`] if a process runs in `worktree`.
    pub fn check_unused(&self, worktree: &Worktree) -> Result<()> {
        let mut processes = self.list_processes(self.get_table(), &worktree.path)?;
        let deadline = Instant::now() + EXIT_TIMEOUT;
        while !processes.is_empty() && processes.iter().all(is_new) && Instant::now() < deadline {
            thread::sleep(EXIT_POLL_INTERVAL);
            processes = self.list_processes(ProcessTable::read().as_ref(), &worktree.path)?;
        }
        if processes.is_empty() {
            return Ok(());
        }

        let processes = processes
            .into_iter()
            .map(|process| ProcessSummary {
                name: process.name,
                pid: process.pid,
            })
            .collect();
        let error = WorktreeInUse::ByProcesses {
            name: worktree.label(),
            processes,
        };
        Err(error.into())
    }

    fn get_table(&self) -> Option<&ProcessTable> {
        self.table.get_or_init(ProcessTable::read).as_ref()
    }

    fn list_processes(
        &self,
        table: Option<&ProcessTable>,
        worktree: &Path,
    ) -> Result<Vec<ProcessInDirectory>> {
        let table =
            table.context("cannot list processes to check whether the worktree is in use")?;
        let mut processes = table.list_in_directory(worktree);
        processes.retain(|process| self.includes_shells || process.role == ProcessRole::Other);
        for agent_pid in &self.ignored_agent_pids {
            processes.retain(|process| !table.descends_from_parent_of(process.pid, *agent_pid));
        }
        Ok(processes)
    }
}

fn is_new(process: &ProcessInDirectory) -> bool {
    process.run_time_seconds <= NEW_PROCESS_SECONDS
}
