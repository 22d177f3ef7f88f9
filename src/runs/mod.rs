//! Headless runs, and their records.
//!
//! Each run has a supervisor process of its own, the runner (`gwt runner ID`). Only the runner
//! starts the agent and writes the record. The process that started it, the client, follows it
//! through a [`RunnerClient`]; the client of a detached run is a scheduler process. Any other
//! process reads the record through a [`RunStore`], and reaches the runner on its control socket.

mod activity;
mod check;
mod child;
mod client;
mod control;
mod event_formatter;
mod event_reader;
mod executor;
mod limits;
mod protocol;
mod record;
mod recorder;
mod redaction;
mod runner;
mod scheduler;
mod spec;
mod store;

pub use client::{RunOutcome, RunUpdate, RunnerClient};
pub use control::interrupt_runs;
pub use event_formatter::EventFormatter;
pub use event_reader::EventReader;
pub use limits::RecordPart;
pub use record::{CheckResult, RaceRef, Run, RunState};
pub use runner::supervise_run;
pub use scheduler::{execute_in_parallel, schedule_runs, spawn_scheduler};
pub use spec::{RunOptions, RunSpec};
pub use store::RunStore;
