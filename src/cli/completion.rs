//! The candidates for shell completion. Only git is run, and an error yields no candidates.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::Once;

use anyhow::Result;
use clap_complete::{ArgValueCandidates, CompletionCandidate};

use super::console_ui::ConsoleUi;
use super::repo::{discover_config_paths, discover_repo};
use crate::agents::{AgentCatalog, CachePolicy, Prober};
use crate::config::Settings;
use crate::launch::Role;
use crate::runs::RunStore;
use crate::store::expand_home;
use crate::worktrees::trash;

/// The variable through which a shell requests completions.
pub const COMPLETE_VARIABLE: &str = "GWT_COMPLETE";

const MAX_RUN_COUNT: usize = 50;

fn build_completer(list_names: fn() -> Result<Vec<String>>) -> ArgValueCandidates {
    ArgValueCandidates::new(move || {
        static ENTER_DIRECTORIES: Once = Once::new();
        ENTER_DIRECTORIES.call_once(enter_directory_arguments);
        list_names()
            .unwrap_or_default()
            .into_iter()
            .filter(|name| is_shell_safe(name))
            .map(CompletionCandidate::new)
            .collect()
    })
}

/// Applies each `-C` of the command line that is being completed.
fn enter_directory_arguments() {
    // The shell passes `--`, the program's name, and the words as they were typed.
    let words = std::env::args_os().skip_while(|word| word != "--").skip(2);
    let mut words = words.map(|word| word.to_string_lossy().into_owned());
    while let Some(option) = words.next()
        && let Some(value) = option.strip_prefix("-C")
    {
        let word = match value {
            "" => words.next().unwrap_or_default(),
            _ => value.to_owned(),
        };
        let directory = match shlex::split(&word).as_deref() {
            Some([unquoted]) => expand_home(unquoted),
            _ => word.into(),
        };
        // The command itself reports a directory that does not exist.
        let _ = std::env::set_current_dir(directory);
    }
}

/// bash inserts a candidate unquoted, so `$(…)` in a branch's name would be executed.
fn is_shell_safe(name: &str) -> bool {
    name.chars()
        .all(|character| character.is_alphanumeric() || "-_./@+=,:".contains(character))
}

/// Completes the names of local branches.
pub fn complete_local_branches() -> ArgValueCandidates {
    build_completer(|| Ok(discover_repo()?.load_refs()?.local.into_keys().collect()))
}

/// Completes the names of local branches, and of remote branches without their remote.
pub fn complete_branches() -> ArgValueCandidates {
    build_completer(|| {
        let refs = discover_repo()?.load_refs()?;
        let branches = refs.local.values().chain(refs.remote.values());
        let names: BTreeSet<&str> = branches.map(|branch| branch.local_name()).collect();
        Ok(names.into_iter().map(String::from).collect())
    })
}

/// Completes the names of local and remote-tracking branches.
pub fn complete_bases() -> ArgValueCandidates {
    build_completer(|| {
        let refs = discover_repo()?.load_refs()?;
        Ok(refs
            .local
            .into_keys()
            .chain(refs.remote.into_keys())
            .collect())
    })
}

/// Completes the names of the entries in the trash.
pub fn complete_trash_entries() -> ArgValueCandidates {
    build_completer(|| {
        let entries = trash::list_entries(&discover_repo()?);
        Ok(entries.into_iter().map(|entry| entry.name).collect())
    })
}

/// Completes the ids of agents.
pub fn complete_agents() -> ArgValueCandidates {
    build_completer(|| {
        let catalog = AgentCatalog::load(&discover_config_paths(&ConsoleUi::new())?);
        Ok(catalog
            .agents
            .iter()
            .map(|agent| agent.id().into())
            .collect())
    })
}

/// Completes the names of roles.
pub fn complete_roles() -> ArgValueCandidates {
    build_completer(|| {
        let roles = Role::load_all(&discover_repo()?);
        Ok(roles.into_iter().map(|role| role.id).collect())
    })
}

/// Completes the ids and the branches of recent runs.
pub fn complete_runs() -> ArgValueCandidates {
    build_completer(|| {
        let store = RunStore::new(&discover_repo()?);
        let runs = store.iter().take(MAX_RUN_COUNT);
        Ok(runs.flat_map(|run| [run.format_branch(), run.id]).collect())
    })
}

/// Completes the names of races.
pub fn complete_races() -> ArgValueCandidates {
    build_completer(|| {
        let store = RunStore::new(&discover_repo()?);
        Ok(store
            .iter()
            .filter_map(|run| Some(run.race?.name))
            .collect())
    })
}

/// Completes the names of profiles.
pub fn complete_profiles() -> ArgValueCandidates {
    build_completer(|| {
        let settings = Settings::load(&discover_config_paths(&ConsoleUi::new())?);
        Ok(settings
            .profiles
            .into_iter()
            .map(|profile| profile.name)
            .collect())
    })
}

/// Completes the models of the agent that the command line names, or else of all agents.
pub fn complete_models() -> ArgValueCandidates {
    build_completer(|| {
        let paths = discover_config_paths(&ConsoleUi::new())?;
        let catalog = AgentCatalog::load(&paths);
        let agents = match find_agent_argument().map(|name| catalog.find_agent(&name)) {
            Some(Ok(agent)) => std::slice::from_ref(agent),
            _ => &catalog.agents,
        };

        let mut model_ids = Vec::new();
        for agent in agents {
            let probed = Prober::new(agent, &paths, None).probe_models(CachePolicy::CacheOnly);
            model_ids.extend(agent.list_models(&probed).into_iter().map(|model| model.id));
        }
        Ok(model_ids)
    })
}

/// Returns the value of `--agent` on the command line that is being completed.
fn find_agent_argument() -> Option<String> {
    let words: Vec<OsString> = std::env::args_os().collect();
    let index = words
        .iter()
        .position(|word| word == "-a" || word == "--agent")?;
    words.get(index + 1)?.to_str().map(String::from)
}
