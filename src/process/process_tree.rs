//! Terminating the descendants of a process, including those that have left its process group.
//!
//! A notifier or the scheduler of detached runs is not part of the tree of the process that started
//! it, although a subreaper adopts it.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getpid, kill_process};

use super::{read_command_line, sys};

/// The first arguments of the gwt process that executes detached runs.
pub const SCHEDULER_ARGS: [&str; 2] = ["runner", "--scheduler"];
/// The arguments of the gwt process that runs the `notify` command.
///
/// They identify the process, so no other program may plausibly have them.
pub const NOTIFIER_ARGS: [&str; 1] = ["gwt-notifier"];

/// How long processes have to exit before SIGKILL, and for how long SIGKILL is then repeated.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// An interactive shell ignores SIGTERM but not SIGHUP, and a stopped process needs SIGCONT.
const TERMINATION_SIGNALS: [Signal; 3] = [Signal::TERM, Signal::HUP, Signal::CONT];

/// The role of a process that supervises one agent and has no unrelated children.
///
/// On Linux, a descendant whose parent exits becomes a child of this process, and so remains in its
/// process tree.
pub struct Subreaper(());

impl Subreaper {
    /// Makes this process a subreaper for the rest of its life.
    pub fn enable() -> Self {
        #[cfg(target_os = "linux")]
        if let Err(error) = rustix::process::set_child_subreaper(Some(getpid())) {
            log::warn!("cannot become a subreaper: {error}");
        }
        Self(())
    }

    /// Terminates every descendant of this process.
    pub fn kill_descendants(&self) {
        kill_process_tree(getpid());
    }
}

/// Terminates `root` and its descendants, except for this process.
///
/// The caller must know that the id `root` has not been reused.
pub fn kill_process_tree(root: Pid) {
    kill_trees(vec![root.as_raw_pid()]);
}

/// Returns `root` and those of its descendants that [`kill_process_tree`] would terminate.
pub fn list_process_tree(root: u32) -> Vec<u32> {
    let pids = select_trees(&list_live_processes(), &[root as i32], is_independent);
    pids.into_iter().map(|pid| pid as u32).collect()
}

/// Returns true if `pid` is a scheduler or a notifier.
fn is_independent(pid: i32) -> bool {
    // Both lead their process sessions, so few command lines have to be read.
    if sys::get_session_id(pid) != Some(pid) {
        return false;
    }
    let command_line = read_command_line(pid as u32);
    let args = command_line.get(1..).unwrap_or_default();
    args == NOTIFIER_ARGS
        || args
            .get(..SCHEDULER_ARGS.len())
            .is_some_and(|args| args == SCHEDULER_ARGS)
}

/// Terminates the members of the process session that `leader` started, and their descendants.
///
/// `leader` may have exited: its id is not reused while the session has a member.
pub fn kill_process_session(leader: Pid) {
    let members = list_live_processes()
        .into_iter()
        .map(|process| process.pid)
        .filter(|pid| sys::get_session_id(*pid) == Some(leader.as_raw_pid()))
        .collect();
    kill_trees(members);
}

/// Signals `pids` and their descendants until all have exited. A process that was found once is
/// tracked even after its parent has exited.
fn kill_trees(mut pids: Vec<i32>) {
    let started_at = Instant::now();
    let mut signaled_pids = HashSet::new();
    loop {
        pids = select_trees(&list_live_processes(), &pids, is_independent);
        let targets: Vec<Pid> = pids
            .iter()
            .filter_map(|pid| Pid::from_raw(*pid))
            .filter(|pid| *pid != getpid())
            .collect();
        if targets.is_empty() || started_at.elapsed() > GRACE_PERIOD * 2 {
            return;
        }

        for pid in targets {
            if started_at.elapsed() > GRACE_PERIOD {
                let _ = kill_process(pid, Signal::KILL);
            } else if signaled_pids.insert(pid) {
                for signal in TERMINATION_SIGNALS {
                    let _ = kill_process(pid, signal);
                }
            }
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// A process that is not a zombie.
#[derive(Debug, PartialEq)]
struct LiveProcess {
    pid: i32,
    parent_pid: i32,
}

impl LiveProcess {
    /// Parses `fields`, which start with the state and the parent's id. A zombie gives `None`.
    fn parse(pid: &str, fields: &str) -> Option<Self> {
        let mut fields = fields.split_whitespace();
        if fields.next()?.starts_with('Z') {
            return None;
        }
        Some(Self {
            pid: pid.parse().ok()?,
            parent_pid: fields.next()?.parse().ok()?,
        })
    }
}

/// Returns those of `roots` that are in `processes`, and their descendants, without the subtree of
/// any process that `is_excluded`.
fn select_trees(
    processes: &[LiveProcess],
    roots: &[i32],
    is_excluded: fn(i32) -> bool,
) -> Vec<i32> {
    let mut children: HashMap<i32, Vec<i32>> = HashMap::new();
    let mut pending = Vec::new();
    for process in processes {
        let siblings = children.entry(process.parent_pid).or_default();
        siblings.push(process.pid);
        if roots.contains(&process.pid) {
            pending.push(process.pid);
        }
    }

    let mut selected = Vec::new();
    while let Some(pid) = pending.pop() {
        if is_excluded(pid) {
            continue;
        }
        pending.extend(children.remove(&pid).unwrap_or_default());
        if !selected.contains(&pid) {
            selected.push(pid);
        }
    }
    selected
}

#[cfg(target_os = "linux")]
fn list_live_processes() -> Vec<LiveProcess> {
    let Ok(entries) = std::fs::read_dir("/proc") else {
        return Vec::new();
    };
    entries
        .flatten()
        .filter_map(|entry| read_live_process(entry.file_name().to_str()?))
        .collect()
}

/// Reads the entry of `/proc` called `name`, if it is a process.
#[cfg(target_os = "linux")]
fn read_live_process(name: &str) -> Option<LiveProcess> {
    if !name.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let stat = std::fs::read(format!("/proc/{name}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The command name is in parentheses, and may itself contain any character.
    let (_, fields) = stat.rsplit_once(')')?;
    LiveProcess::parse(name, fields)
}

#[cfg(not(target_os = "linux"))]
fn list_live_processes() -> Vec<LiveProcess> {
    const PS_PATH: &str = "/bin/ps";
    let mut command = std::process::Command::new(PS_PATH);
    command.args(["-A", "-o", "pid=,stat=,ppid=,comm="]);
    let _log = super::SubprocessLog::start(&command);
    let Ok(output) = command.output() else {
        return Vec::new();
    };
    String::from_utf8_lossy(&output.stdout)
        .lines()
        // ps lists itself as a child of this process.
        .filter(|line| !line.ends_with(PS_PATH))
        .filter_map(|line| line.trim_start().split_once(' '))
        .filter_map(|(pid, fields)| LiveProcess::parse(pid, fields))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select_sorted(roots: &[i32]) -> Vec<i32> {
        let processes = [(2, 1), (3, 2), (4, 3), (5, 1), (7, 6), (8, 5), (9, 8)]
            .map(|(pid, parent_pid)| LiveProcess { pid, parent_pid });
        let mut pids = select_trees(&processes, roots, |pid| pid == 8);
        pids.sort();
        pids
    }

    #[test]
    fn tree_has_descendants_but_no_siblings() {
        assert_eq!(select_sorted(&[2]), [2, 3, 4]);
    }

    #[test]
    fn excluded_subtree_is_not_selected() {
        assert_eq!(select_sorted(&[5]), [5]);
    }

    #[test]
    fn nested_roots_are_selected_once() {
        assert_eq!(select_sorted(&[2, 3]), [2, 3, 4]);
    }

    #[test]
    fn exited_root_selects_nothing() {
        assert_eq!(select_sorted(&[6]), [0; 0]);
    }

    #[test]
    fn zombie_is_not_live() {
        assert_eq!(LiveProcess::parse("7", " Z 1 7"), None);
        assert_eq!(
            LiveProcess::parse("7", " Ss 1 7"),
            Some(LiveProcess {
                pid: 7,
                parent_pid: 1
            })
        );
    }
}
