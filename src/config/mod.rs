//! Finds, reads, validates and edits tools.json and config.json.
//!
//! Each exists in two layers: a global file in the user's directory, and a local file in the
//! repository, which takes precedence. Loading never fails: an invalid part is skipped and
//! reported as a [`Diagnostic`]. A local definition that can run code has a [`TrustSubject`],
//! and must not take effect until the [`TrustStore`] approves it.

mod json;
mod paths;
mod schema;
mod settings;
pub mod tools;
mod trust;
mod values;

pub use json::{Diagnostic, DiagnosticKind};
pub use paths::{ConfigFile, ConfigFileKind, ConfigLayer, ConfigPaths};
pub use settings::{KeymapValidator, Profile, Settings, UserCommand};
pub use trust::{Dependency, FileSettings, IgnoreRule, TrustGated, TrustStore, TrustSubject};
