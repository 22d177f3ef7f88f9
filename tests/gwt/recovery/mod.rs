//! Recovery from crashes and interruptions, and records that earlier releases wrote.

mod add;
mod corrupt_records;
mod delegate;
mod killed_commands;
mod released_records;
mod remove;
mod revive;
mod runner;
mod write_errors;
