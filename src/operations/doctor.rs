//! A health report on git, tmux, the agents, the configuration and the worktrees.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::Ui;
use super::edit_config::validate_config;
use super::trust::{list_pending_approvals, migrate_approvals};
use super::ui::warn_on_error;
use crate::agents::{Agent, AgentCatalog, CachePolicy, Environment, Prober};
use crate::config::{ConfigFileKind, ConfigPaths, Diagnostic, KeymapValidator};
use crate::context::RepoContext;
use crate::error::format_error;
use crate::git::{self, Repo};
use crate::notifications::{NotifyFailure, load_notify_failure};
use crate::process::{find_on_path, parallel_map};
use crate::sessions::get_tmux_version;
use crate::worktrees::SpareCheckout;

const MAX_PARALLEL_PROBES: usize = 8;

/// The result of `gwt doctor`. Its serialized form is specified in specs/output.md.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DoctorReport {
    /// The status of git.
    pub git: ProgramStatus,
    /// The status of tmux.
    pub tmux: ProgramStatus,
    /// The status of each agent.
    pub agents: Vec<ProgramStatus>,
    /// The diagnostics of all configuration files.
    #[serde(rename = "problems")]
    pub diagnostics: Vec<Diagnostic>,
    /// What `gwt trust` would approve, or the reason that it would fail.
    #[serde(rename = "awaitingTrust")]
    pub pending_approvals: Vec<String>,
    /// The directory of the spare checkout, if one is ready.
    #[serde(rename = "spare")]
    pub spare_directory: Option<String>,
    /// The worktrees that are not at their registered paths, each with its fix.
    pub broken_worktrees: Vec<String>,
    /// The failure of the latest run of the `notify` command.
    pub notify_failure: Option<NotifyFailure>,
}

impl DoctorReport {
    /// Returns true if git is usable and no configuration file has an error.
    pub fn is_healthy(&self) -> bool {
        self.git.problem.is_none() && !self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// The installation of a program that gwt runs.
#[derive(Serialize)]
pub struct ProgramStatus {
    /// The program's name, or the agent's id.
    pub id: String,
    /// The path of the executable, if it was found.
    pub path: Option<String>,
    /// The version that the program reports.
    pub version: Option<String>,
    /// The reason that the program cannot be used.
    pub problem: Option<String>,
}

/// Checks everything that gwt depends on in `directory`, which need not be in a repository.
pub fn run_doctor(
    directory: &Path,
    build_validator: fn() -> KeymapValidator,
    ui: &dyn Ui,
) -> Result<DoctorReport> {
    let git = build_program_status("git", git::read_version());
    let mut context = None;
    if git.problem.is_none()
        && let Some(repo) = Repo::discover_optional(directory)?
    {
        let repo_context = RepoContext::from_repo(repo)?;
        warn_on_error(migrate_approvals(&repo_context), ui);
        context = Some(repo_context);
    }
    let paths = match &context {
        Some(context) => context.paths.clone(),
        None => ConfigPaths::new(None, Vec::new())?,
    };

    let catalog = AgentCatalog::load(&paths);
    let agents = parallel_map(&catalog.agents, MAX_PARALLEL_PROBES, |agent| {
        probe_agent_status(agent, &paths, ui)
    });
    let mut diagnostics = catalog.diagnostics.clone();
    diagnostics.extend(validate_config(
        &paths,
        ConfigFileKind::Config,
        build_validator,
    ));

    let mut report = DoctorReport {
        git,
        tmux: build_program_status("tmux", get_tmux_version()),
        agents,
        diagnostics,
        pending_approvals: Vec::new(),
        spare_directory: None,
        broken_worktrees: Vec::new(),
        notify_failure: load_notify_failure(&paths),
    };
    if let Some(context) = &context {
        report.pending_approvals = list_pending_headings(context);
        report.spare_directory = SpareCheckout::load(&context.repo)
            .filter(SpareCheckout::is_ready)
            .map(|spare| spare.directory.display().to_string());
        report.broken_worktrees = list_broken_worktrees(&context.repo)?;
    }
    Ok(report)
}

fn build_program_status(name: &str, version: Result<String>) -> ProgramStatus {
    ProgramStatus {
        id: name.into(),
        path: find_on_path(name).map(|path| path.display().to_string()),
        problem: version.as_ref().err().map(format_error_line),
        version: version.ok(),
    }
}

fn probe_agent_status(agent: &Agent, paths: &ConfigPaths, ui: &dyn Ui) -> ProgramStatus {
    let problem = match &agent.program {
        Err(reason) => Some(format!("not installed: {reason}")),
        Ok(_) => agent
            .build_environment(Environment::default())
            .err()
            .map(|error| error.to_string()),
    };
    let program = agent.program.as_ref().ok();
    let prober = Prober::new(agent, paths, None).with_cancellation(ui.cancellation());
    ProgramStatus {
        id: agent.id().into(),
        path: program.map(|program| program.path.display().to_string()),
        version: prober.probe_version(CachePolicy::RefreshIfStale),
        problem,
    }
}

fn list_pending_headings(context: &RepoContext) -> Vec<String> {
    match list_pending_approvals(context) {
        Ok(approvals) => approvals
            .into_iter()
            .map(|pending| pending.heading)
            .collect(),
        Err(error) => vec![format_error_line(&error)],
    }
}

fn list_broken_worktrees(repo: &Repo) -> Result<Vec<String>> {
    let mut descriptions = Vec::new();
    for worktree in repo.list_worktrees_without_repair()? {
        if worktree.is_missing {
            let error = repo.diagnose_link(&worktree).to_error(&worktree);
            descriptions.push(format_error_line(&error));
        }
    }
    Ok(descriptions)
}

fn format_error_line(error: &anyhow::Error) -> String {
    format_error(error).replace('\n', ". ")
}
