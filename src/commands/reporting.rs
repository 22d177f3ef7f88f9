//! The interfaces through which the registry reports errors and warnings.

/// The importance of a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    Info,
    Warning,
    Error,
}

/// A record of messages that the user can read later.
pub trait Log {
    /// Appends `message` to the log.
    fn log(&self, severity: Severity, message: &str);
}

/// A display for the most recent message.
pub trait StatusSink {
    /// Shows `message` in place of the previous one.
    fn show(&self, severity: Severity, message: &str);
}
