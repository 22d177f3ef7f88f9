//! Resolves the `type` and `command` of an agent's entry to an executable. Nothing is run.

use std::path::{Path, PathBuf};

use super::builtin::find_in_install_directories;
use crate::config::tools::{CommandKind, resolve_program_path};
use crate::process::{check_executable, find_on_path};
use crate::store::format_path;

/// An executable that starts an agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// The path of the agent, or of the package runner.
    pub path: PathBuf,
    /// The arguments of the package runner, which precede those of the agent.
    pub args: Vec<String>,
}

impl Program {
    /// Returns the program for `command`, or the reason why it is not installed.
    ///
    /// A relative path is resolved against `checkout_root`, which only a local entry has.
    pub fn find(
        kind: CommandKind,
        command: &str,
        checkout_root: Option<&Path>,
    ) -> Result<Self, String> {
        match kind {
            CommandKind::Bunx => Self::find_package_runner(command),
            CommandKind::Command if !command.contains('/') => {
                let path = find_on_path(command)
                    .or_else(|| find_in_install_directories(command))
                    .ok_or_else(|| format!("{command} is not on PATH"))?;
                Ok(Self::new(path, &[]))
            }
            CommandKind::Command | CommandKind::Path => {
                let path =
                    resolve_program_path(command, checkout_root).ok_or("its path is relative")?;
                check_executable(&path)
                    .map_err(|reason| format!("{} {reason}", format_path(&path)))?;
                Ok(Self::new(path, &[]))
            }
        }
    }

    fn find_package_runner(package: &str) -> Result<Self, String> {
        if let Some(path) = find_on_path("bunx") {
            Ok(Self::new(path, &[package]))
        } else if let Some(path) = find_on_path("npx") {
            Ok(Self::new(path, &["-y", package]))
        } else {
            Err("neither bunx nor npx is on PATH".into())
        }
    }

    fn new(path: PathBuf, args: &[&str]) -> Self {
        Self {
            path,
            args: args.iter().map(|&arg| arg.to_owned()).collect(),
        }
    }

    /// Returns whether the program is a package runner, which may download the agent first.
    pub fn is_package(&self) -> bool {
        !self.args.is_empty()
    }
}
