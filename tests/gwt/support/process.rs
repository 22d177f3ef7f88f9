//! Waiting for processes and sending them signals.

use std::process::{Child, Command, Output};

use super::wait::get_timeout;

/// Waits until `child` has exited and its output is closed.
///
/// A script may run many commands, so it gets three times the timeout of one condition.
#[track_caller]
pub fn wait_for_output(child: Child) -> Output {
    let pid = child.id().to_string();
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));

    let Ok(output) = receiver.recv_timeout(get_timeout() * 3) else {
        if is_process_alive(&pid) {
            send_signal(&pid, "KILL");
        }
        panic!("timed out waiting for process {pid} and its output");
    };
    output
}

/// Sends the signal `name`, such as `TERM`, to `pid`. A negative `pid` names a process group.
#[track_caller]
pub fn send_signal(pid: &str, name: &str) {
    let status = Command::new("sh")
        .args(["-c", "kill -s \"$0\" -- \"$1\"", name, pid.trim()])
        .status()
        .unwrap();
    assert!(status.success(), "failed to send SIG{name} to {pid}");
}

/// Returns whether process `pid` exists and is not a zombie.
pub fn is_process_alive(pid: &str) -> bool {
    let output = Command::new("ps")
        .args(["-o", "stat=", "-p", pid.trim()])
        .output()
        .unwrap();
    let state = output.stdout.trim_ascii().first();
    state.is_some_and(|letter| *letter != b'Z')
}
