//! How a child process exited.

use std::fmt;
use std::os::unix::process::ExitStatusExt;

use rustix::process::WaitStatus;
use signal_hook::consts::SIGINT;

/// The exit code of a process, or the signal that terminated it.
///
/// It is displayed as the predicate of a sentence, such as "exited with code 3".
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExitStatus {
    /// The process exited with this code.
    Exited(i32),
    /// The process was terminated by this signal.
    Signaled(i32),
}

impl ExitStatus {
    /// Converts the result of `wait`. Returns `None` if the process has only stopped.
    pub fn from_wait_status(status: WaitStatus) -> Option<Self> {
        match status.exit_status() {
            Some(code) => Some(Self::Exited(code)),
            None => status.terminating_signal().map(Self::Signaled),
        }
    }

    /// Returns the status that a shell would report.
    pub fn code(self) -> u8 {
        match self {
            Self::Exited(code) => code as u8,
            Self::Signaled(signal) => 128 + signal as u8,
        }
    }

    /// Returns true unless the process succeeded or the user interrupted it with Ctrl-C.
    pub fn is_failure(self) -> bool {
        self.code() != 0 && self.code() != Self::Signaled(SIGINT).code()
    }
}

impl From<std::process::ExitStatus> for ExitStatus {
    fn from(status: std::process::ExitStatus) -> Self {
        match status.code() {
            Some(code) => Self::Exited(code),
            None => Self::Signaled(status.signal().unwrap_or(0)),
        }
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(0) => write!(f, "finished"),
            _ if !self.is_failure() => write!(f, "was interrupted"),
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Signaled(signal) => {
                let name = signal_hook::low_level::signal_name(signal);
                write!(f, "was killed by {}", name.unwrap_or("a signal"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use signal_hook::consts::SIGKILL;

    use super::*;

    #[test]
    fn signal_code_is_offset_by_128() {
        assert_eq!(ExitStatus::Signaled(SIGKILL).code(), 137);
    }

    #[test]
    fn ctrl_c_is_not_a_failure() {
        assert!(!ExitStatus::Signaled(SIGINT).is_failure());
        assert!(!ExitStatus::Exited(130).is_failure());
    }

    #[test]
    fn display_names_code_or_signal() {
        assert_eq!(ExitStatus::Exited(0).to_string(), "finished");
        assert_eq!(ExitStatus::Exited(3).to_string(), "exited with code 3");
        assert_eq!(ExitStatus::Exited(130).to_string(), "was interrupted");
        assert_eq!(
            ExitStatus::Signaled(SIGKILL).to_string(),
            "was killed by SIGKILL"
        );
    }
}
