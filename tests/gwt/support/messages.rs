//! Fragments of gwt's output that tests in several modules wait for or match outside a snapshot.

/// The question that asks the user to approve what a repository defines.
pub const APPROVAL_PROMPT: &str = "Approve it?";

/// The part of the status line that shows that the terminal is attached to a session.
pub const DETACH_HINT: &str = "ctrl-q back";

/// The dashboard's summary when exactly one session waits for the user.
pub const ONE_SESSION_WAITING: &str = "1 waiting";

/// The command that every error about a missing approval suggests.
pub const TRUST_HINT: &str = "gwt trust";
