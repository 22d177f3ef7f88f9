//! Trust: what a repository defines takes effect only after the user has approved exactly that.
//!
//! An approval is a set of fingerprints: one of the definition's value, and one for each file in
//! the repository that the definition depends on. It therefore applies in every worktree and
//! survives reformatting, but is invalidated by a change to any code that would run.
//!
//! The dependencies are found by static analysis. [`shell`], [`commands`], [`tasks`] and
//! [`references`] extract names from code without reading the disk, and [`resolver`] follows those
//! names through a [`checkout`].

mod checkout;
mod commands;
mod dependency;
mod fingerprint;
mod gated;
mod references;
mod resolver;
mod shell;
mod store;
mod subject;
mod tasks;
mod words;

pub use checkout::IgnoreRule;
pub use dependency::Dependency;
pub use gated::{LocalValue, TrustGated};
pub use store::TrustStore;
pub use subject::{FileSettings, TrustSubject};
