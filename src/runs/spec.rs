//! Everything that a runner needs, so that it reads no configuration and makes no trust decision.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Run;
use crate::git::Repo;
use crate::launch::LaunchPlan;
use crate::process::ProcessSpec;
use crate::store::exact_path;
use crate::text::Redactor;

/// The options of a run that are not part of its launch plan.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunOptions {
    /// The time limit of the agent, and separately of the check.
    pub timeout: Option<Duration>,
    /// The command that runs after the agent has succeeded.
    pub check: Option<ProcessSpec>,
    /// Whether the conversation may have had turns since its last recorded run.
    pub follows_interactive_turns: bool,
}

/// One run, as a client passes it to a runner.
///
/// It contains secrets, so it travels only through the runner's socket. Outside Linux, an upgrade
/// can pair two versions of gwt; the runner then rejects a field that it would otherwise ignore.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RunSpec {
    /// The initial record. Its id is not serialized, and is the runner's argument instead.
    pub(super) run: Run,
    #[serde(with = "exact_path")]
    common_dir: PathBuf,
    pub(super) agent: ProcessSpec,
    pub(super) stdin: Option<String>,
    /// The built-in agent whose JSON stream the output is. `None` for plain text.
    pub(super) stream_format_id: Option<String>,
    pub(super) redactor: Redactor,
    /// The content of `plan.json`.
    pub(super) redacted_plan: Value,
    pub(super) options: RunOptions,
}

impl RunSpec {
    /// Describes the run of `plan` in `repo` that is recorded as `run`.
    pub fn new(repo: &Repo, run: Run, plan: &LaunchPlan, options: RunOptions) -> Self {
        Self {
            run,
            common_dir: repo.common_dir.clone(),
            agent: ProcessSpec::from_command(&plan.to_command()),
            stdin: plan.stdin.clone(),
            stream_format_id: plan.stream_format.and(plan.builtin_id).map(String::from),
            redactor: plan.build_redactor(),
            redacted_plan: plan.to_json(),
            options,
        }
    }

    /// Returns the initial record.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// Returns the repository, for access to its state directory only.
    pub(super) fn get_repo(&self) -> Repo {
        Repo {
            common_dir: self.common_dir.clone(),
            checkout: None,
            project: None,
        }
    }
}
