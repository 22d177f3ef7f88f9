//! An agent's own settings files, which gwt reads to keep them from widening a permission level.
//!
//! gwt never writes these files. [`AgentSettings`] does not implement `Debug`, because a file may
//! contain API keys.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Environment;
use super::builtin::Builtin;
use crate::git::{Repo, find_git_dir};
use crate::store::{Subdirectory, canonicalize_lenient, read_text};

const MAX_FILE_BYTES: u64 = 4 << 20;

/// The directories of a repository from which an agent may load settings.
pub struct Checkouts<'a> {
    /// The worktree in which the agent runs.
    worktree: &'a Path,
    /// The agent's working directory in `worktree`.
    subdirectory: &'a Subdirectory,
    /// The main checkout, as agents derive it from the common git directory.
    main: PathBuf,
}

impl<'a> Checkouts<'a> {
    fn new(worktree: &'a Path, subdirectory: &'a Subdirectory, common_directory: &Path) -> Self {
        let main = match common_directory.parent() {
            Some(parent) if common_directory.ends_with(".git") => parent,
            _ => common_directory,
        };
        Self {
            worktree,
            subdirectory,
            main: main.into(),
        }
    }

    /// Follows the `.git` file of `worktree`. Without one, `worktree` is the main checkout.
    fn discover(worktree: &'a Path, subdirectory: &'a Subdirectory) -> Self {
        let common_directory =
            find_common_directory(worktree).unwrap_or_else(|| worktree.join(".git"));
        Self::new(worktree, subdirectory, &common_directory)
    }

    /// Returns the agent's working directory.
    pub fn get_cwd(&self) -> PathBuf {
        self.subdirectory.resolve_in(self.worktree)
    }

    /// Lists the directories from the root of the worktree down to the working directory.
    pub fn list_worktree_directories(&self) -> Vec<PathBuf> {
        self.subdirectory.list_from(self.worktree)
    }

    /// Lists the counterparts of [`Self::list_worktree_directories`] in the main checkout.
    pub fn list_main_directories(&self) -> Vec<PathBuf> {
        self.subdirectory.list_from(&self.main)
    }
}

fn find_common_directory(worktree: &Path) -> Option<PathBuf> {
    let git_directory = find_git_dir(worktree)?;
    let relative_path = std::fs::read_to_string(git_directory.join("commondir")).ok()?;
    Some(canonicalize_lenient(
        &git_directory.join(relative_path.trim_end()),
    ))
}

/// Who controls a settings file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SettingsScope {
    /// The user, since the file is outside the worktree.
    User,
    /// The repository, since the file is in the worktree.
    Repository,
    /// An administrator.
    Managed,
}

/// One parsed settings file of an agent.
#[derive(Clone)]
pub struct AgentSettings {
    pub(super) path: PathBuf,
    pub(super) content: Value,
    pub(super) scope: SettingsScope,
}

impl AgentSettings {
    /// Loads the file at `path`. Returns `None` if it is missing or invalid, in which case the
    /// agent cannot apply it either.
    pub(super) fn load(path: PathBuf, scope: SettingsScope) -> Option<Self> {
        let text = read_text(&path, MAX_FILE_BYTES).ok()?.text;
        Self::parse(path, &text, scope)
    }

    /// Parses `text` as TOML or as JSON with comments, according to the extension of `path`.
    fn parse(path: PathBuf, text: &str, scope: SettingsScope) -> Option<Self> {
        let content = if has_extension(&path, "toml") {
            toml::from_str(text).ok()?
        } else {
            parse_jsonc(text)?
        };
        Some(Self {
            path,
            content,
            scope,
        })
    }

    /// Creates a settings file of the user's that has `content`.
    #[cfg(test)]
    pub fn stub_user_file(content: Value) -> Self {
        Self {
            path: "/stub/settings.json".into(),
            content,
            scope: SettingsScope::User,
        }
    }

    /// Returns whether the file is in the worktree.
    pub(super) fn is_from_repository(&self) -> bool {
        self.scope == SettingsScope::Repository
    }

    /// Returns whether the file is an administrator's.
    pub(super) fn is_managed(&self) -> bool {
        self.scope == SettingsScope::Managed
    }
}

/// Loads the settings files that `builtin` would read in `subdirectory` of `worktree` with `env`.
pub(super) fn load_settings(
    builtin: &Builtin,
    env: &Environment,
    worktree: &Path,
    subdirectory: &Subdirectory,
) -> Vec<AgentSettings> {
    let paths = (builtin.list_settings_files)(env, &Checkouts::discover(worktree, subdirectory));
    let mut settings = Vec::new();
    for path in paths {
        let scope = if path.starts_with(worktree) {
            SettingsScope::Repository
        } else {
            SettingsScope::User
        };
        settings.extend(AgentSettings::load(path, scope));
    }
    settings.extend(load_managed_settings(builtin, env));
    settings
}

/// Returns what [`load_settings`] will load once `revision` is checked out at `worktree`.
///
/// `find_changed_file` maps a relative path to the uncommitted version that will replace it.
pub(super) fn predict_settings(
    builtin: &Builtin,
    env: &Environment,
    repo: &Repo,
    worktree: &Path,
    subdirectory: &Subdirectory,
    revision: &str,
    find_changed_file: impl Fn(&Path) -> Option<PathBuf>,
) -> Vec<AgentSettings> {
    let paths = (builtin.list_settings_files)(
        env,
        &Checkouts::new(worktree, subdirectory, &repo.common_dir),
    );
    let relative_paths: Vec<_> = paths
        .iter()
        .filter_map(|path| path.strip_prefix(worktree).ok())
        .collect();
    // The launch reads the checked-out files, so a failure here affects only the preview.
    let mut committed_contents = repo
        .read_committed_files(revision, &relative_paths)
        .unwrap_or_default()
        .into_iter();

    let mut settings = Vec::new();
    for path in paths {
        let Ok(relative_path) = path.strip_prefix(worktree) else {
            settings.extend(AgentSettings::load(path, SettingsScope::User));
            continue;
        };
        let committed_content = committed_contents.next().flatten();
        if let Some(source) = find_changed_file(relative_path) {
            settings.extend(AgentSettings::load(source, SettingsScope::Repository));
        } else if let Some(content) = committed_content {
            let text = String::from_utf8_lossy(&content);
            settings.extend(AgentSettings::parse(path, &text, SettingsScope::Repository));
        }
    }
    settings.extend(load_managed_settings(builtin, env));
    settings
}

fn load_managed_settings(builtin: &Builtin, env: &Environment) -> Vec<AgentSettings> {
    (builtin.list_managed_files)(env)
        .into_iter()
        .filter_map(|path| AgentSettings::load(path, SettingsScope::Managed))
        .collect()
}

/// Returns whether the extension of `path` is exactly `extension`.
pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual == extension)
}

/// Parses JSON that may contain comments and trailing commas.
pub(super) fn parse_jsonc(text: &str) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default()).ok()
}

/// Lists the elements of `value`, or nothing if it is not an array.
pub(super) fn list_elements(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Lists the strings in `value`, or nothing if it is not an array.
pub(super) fn list_strings(value: &Value) -> impl Iterator<Item = &str> {
    list_elements(value).filter_map(Value::as_str)
}
