//! The running processes and their working directories, for checks that a worktree is unused.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind,
};

const SHELLS: [&str; 12] = [
    "sh", "ash", "dash", "bash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu", "elvish",
];
/// The shell options whose value is the next argument.
const SHELL_OPTIONS_WITH_VALUE: [&str; 6] = [
    "--init-file",
    "--rcfile",
    "--init-command",
    "--execute",
    "-C",
    "-o",
];

/// How a process relates to this gwt and to the user.
#[derive(Clone, Copy, PartialEq)]
pub enum ProcessRole {
    /// An ancestor of this gwt, or a part of its pipeline.
    Caller,
    /// An interactive shell. A command that it runs is a process of its own.
    IdleShell,
    /// Any other process.
    Other,
}

/// A process that [`ProcessTable::list_in_directory`] found.
pub struct ProcessInDirectory {
    /// The process id.
    pub pid: u32,
    /// The name of the executable.
    pub name: String,
    /// How the process relates to this gwt.
    pub role: ProcessRole,
    /// The time since the process started.
    pub run_time_seconds: u64,
}

/// A snapshot of the running processes.
pub struct ProcessTable(System);

impl ProcessTable {
    /// Reads the process table. Returns `None` if the system does not let gwt list processes.
    pub fn read() -> Option<Self> {
        let mut system = System::new().ok()?;
        let fields = ProcessRefreshKind::nothing()
            .without_tasks()
            .with_cwd(UpdateKind::Always);
        let process_count =
            system.refresh_processes_specifics(ProcessesToUpdate::All, false, fields);
        (process_count > 0).then_some(Self(system))
    }

    /// Returns the processes whose working directory is in `directory`, other than gwt's own.
    pub fn list_in_directory(&self, directory: &Path) -> Vec<ProcessInDirectory> {
        let mut processes: Vec<&Process> = self.0.processes().values().collect();
        processes.retain(|process| process.cwd().is_some_and(|cwd| cwd.starts_with(directory)));
        // A tmux server only inherited the directory. Its panes are separate processes.
        processes.retain(|process| {
            !self.is_part_of_gwt(process)
                && !self.is_git_maintenance(process)
                && process.name() != "tmux: server"
        });
        processes.sort_by_key(|process| process.pid());
        let callers = self.list_callers(&processes);
        let mut found = Vec::new();
        for process in processes {
            let role = if callers.contains(&process.pid()) {
                ProcessRole::Caller
            } else if is_idle_shell(process) {
                ProcessRole::IdleShell
            } else {
                ProcessRole::Other
            };
            let name = process.name().to_string_lossy().into_owned();
            found.push(ProcessInDirectory {
                pid: process.pid().as_u32(),
                name,
                role,
                run_time_seconds: process.run_time(),
            });
        }
        found
    }

    /// Returns the id of the parent of `pid`.
    pub fn get_parent_pid(&self, pid: u32) -> Option<u32> {
        Some(self.0.process(Pid::from_u32(pid))?.parent()?.as_u32())
    }

    /// Returns `pid` and its ancestors, nearest first.
    pub fn list_ancestor_pids(&self, pid: u32) -> Vec<u32> {
        let process = self.0.process(Pid::from_u32(pid)).into_iter();
        let ancestors = process.flat_map(|process| self.walk_ancestors(process));
        ancestors.map(|ancestor| ancestor.pid().as_u32()).collect()
    }

    /// Returns true if `pid` descends from the parent of `child_pid`, or is that parent.
    pub fn descends_from_parent_of(&self, pid: u32, child_pid: u32) -> bool {
        self.get_parent_pid(child_pid)
            .is_some_and(|parent_pid| self.list_ancestor_pids(pid).contains(&parent_pid))
    }

    fn get_own_process(&self) -> Option<&Process> {
        self.0.process(Pid::from_u32(std::process::id()))
    }

    fn get_parent(&self, process: &Process) -> Option<&Process> {
        self.0.process(process.parent()?)
    }

    /// Iterates over `process` and its ancestors. The count is bounded because the table is not
    /// read atomically, so parent ids could form a cycle.
    fn walk_ancestors<'a>(&'a self, process: &'a Process) -> impl Iterator<Item = &'a Process> {
        std::iter::successors(Some(process), |process| self.get_parent(process))
            .take(self.0.processes().len())
    }

    /// Returns true for this gwt, and for a git that any gwt has started, such as the status check
    /// of a dashboard.
    fn is_part_of_gwt(&self, process: &Process) -> bool {
        let Some(own) = self.get_own_process() else {
            return false;
        };
        if process.pid() == own.pid() {
            return true;
        }
        // Until it has executed git, a child has the name of its parent.
        if process.name() == own.name() && self.has_parent_named(process, own.name()) {
            return true;
        }
        self.walk_ancestors(process)
            .any(|ancestor| ancestor.name() == "git" && self.has_parent_named(ancestor, own.name()))
    }

    fn has_parent_named(&self, process: &Process, name: &OsStr) -> bool {
        self.get_parent(process)
            .is_some_and(|parent| parent.name() == name)
    }

    /// Returns true for the processes that git detaches after a commit. They work on the
    /// repository, and not on the worktree's files.
    fn is_git_maintenance(&self, process: &Process) -> bool {
        const SUBCOMMANDS: [&str; 3] = ["gc", "maintenance", "fsmonitor--daemon"];
        let mut gits = self
            .walk_ancestors(process)
            .take_while(|ancestor| ancestor.name() == "git");
        gits.any(|git| {
            read_command_line(git.pid().as_u32())
                .get(1)
                .is_some_and(|argument| SUBCOMMANDS.iter().any(|name| argument == name))
        })
    }

    /// Returns the ancestors of this gwt, and those of `candidates` that are in its pipeline.
    fn list_callers(&self, candidates: &[&Process]) -> HashSet<Pid> {
        if candidates.is_empty() {
            return HashSet::new();
        }
        let Some(own) = self.get_own_process() else {
            return HashSet::new();
        };
        let mut callers: HashSet<Pid> = self.walk_ancestors(own).map(Process::pid).collect();
        let mut pipeline = vec![own.pid()];
        while let Some(member) = pipeline.pop() {
            for candidate in candidates {
                let is_connected = is_piped(member, candidate.pid())
                    || is_piped(candidate.pid(), member)
                    || candidate.parent() == own.parent()
                        && is_in_group_of(candidate.pid(), own.pid());
                if is_connected && callers.insert(candidate.pid()) {
                    pipeline.push(candidate.pid());
                }
            }
        }
        callers
    }
}

/// Returns true if `reader`'s stdin is `writer`'s stdout or stderr. Always false outside Linux.
fn is_piped(writer: Pid, reader: Pid) -> bool {
    let Some(input) = read_descriptor_target(reader, 0) else {
        return false;
    };
    input.to_string_lossy().starts_with("pipe:")
        && [1, 2]
            .into_iter()
            .any(|output| read_descriptor_target(writer, output).as_ref() == Some(&input))
}

fn read_descriptor_target(pid: Pid, descriptor: u8) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{pid}/fd/{descriptor}")).ok()
}

/// Returns true if `pid` is in the process group that `leader` leads. An interactive shell puts a
/// pipeline in the process group of its first command.
fn is_in_group_of(pid: Pid, leader: Pid) -> bool {
    let convert = |pid: Pid| rustix::process::Pid::from_raw(pid.as_u32().try_into().ok()?);
    convert(pid).is_some_and(|pid| rustix::process::getpgid(Some(pid)).ok() == convert(leader))
}

fn is_idle_shell(process: &Process) -> bool {
    if !SHELLS.iter().any(|shell| process.name() == *shell) {
        return false;
    }
    // macOS reports a sleeping process as running.
    let is_busy = cfg!(target_os = "linux") && process.status() == ProcessStatus::Run;
    let reads_script = Path::new(&format!("/proc/{}/fd/0", process.pid())).is_file();
    !is_busy && !reads_script && has_no_script(&read_command_line(process.pid().as_u32()))
}

/// Returns the program and arguments of the process `pid`, or nothing if it has exited.
pub fn read_command_line(pid: u32) -> Vec<OsString> {
    let pid = Pid::from_u32(pid);
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    let fields = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cmd(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, fields);
    system
        .process(pid)
        .map(|process| process.cmd().to_vec())
        .unwrap_or_default()
}

/// Returns true if a shell with `command_line` has neither a script nor a `-c` command.
fn has_no_script(command_line: &[OsString]) -> bool {
    let mut arguments = command_line
        .iter()
        .skip(1)
        .map(|argument| argument.to_string_lossy());
    while let Some(argument) = arguments.next() {
        if SHELL_OPTIONS_WITH_VALUE.contains(&&*argument) {
            arguments.next();
        } else if !argument.starts_with(['-', '+']) {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(command_line: &str) -> Vec<OsString> {
        command_line.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn option_value_is_not_a_script() {
        assert!(has_no_script(&split("bash --rcfile init.sh -i")));
    }

    #[test]
    fn operand_is_a_script() {
        assert!(!has_no_script(&split("bash build.sh")));
        assert!(!has_no_script(&split("sh -c make")));
    }
}
