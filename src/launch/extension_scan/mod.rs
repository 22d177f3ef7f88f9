//! Finds the files in a checkout that an agent would load and that the user has to approve.
//!
//! These are settings, hooks, plugins, MCP servers, rules and environment variables. A file needs
//! approval unless it is known to be inert.

mod branch_changes;
mod classification;
mod dotenv;
mod files;
mod inert_keys;
mod loaders;
mod nested_skills;
mod prompt;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::classification::{COMMANDS_KEY, Classification, classify_file};
use self::files::{find_ignored, list_files};
use self::loaders::{
    Loader, list_main_checkout_paths, list_paths, loads_nested_skills, select_command_syntax,
    select_loaders,
};
use crate::agents::Agent;
use crate::config::{ConfigFile, FileSettings, TrustSubject};
use crate::git::{Repo, Worktree};
use crate::process::{get_core_count, parallel_map};
use crate::store::Subdirectory;

/// This label is hashed into the stored fingerprints: changing it revokes every such approval.
const SUBJECT_LABEL: &str = "hook, plugin or MCP server";

/// A file that is not known to be inert.
struct Extension {
    checkout_root: PathBuf,
    /// The directory in the checkout from which the agent loads the file.
    directory: PathBuf,
    /// The path relative to `directory`.
    relative_path: PathBuf,
    /// The settings that are not inert, or `None` for a script or a file that cannot be parsed.
    settings: Option<FileSettings>,
}

impl Extension {
    fn to_trust_subject(&self) -> Option<TrustSubject> {
        let file = ConfigFile {
            path: self.directory.join(&self.relative_path),
            checkout_root: Some(self.checkout_root.clone()),
        };
        TrustSubject::for_file(&file, SUBJECT_LABEL, self.settings.clone())
    }

    /// Of the skills that agents share, OpenCode and Codelia use only the prompt.
    fn affects_agents_without_dialog(&self) -> bool {
        let path = &self.relative_path;
        if !path.starts_with(".agents") && !path.starts_with(".claude") {
            return true;
        }
        match &self.settings {
            Some(settings) => settings.values.get(COMMANDS_KEY).is_some(),
            None => path.extension().is_some_and(|extension| extension == "md"),
        }
    }
}

/// Lists the files that `agent` would load in a headless run in `checkout`, which has no dialog.
///
/// If `agent` is `None`, the result has the files of every agent.
pub fn list_headless_trust_subjects(
    repo: &Repo,
    checkout: &Path,
    subdirectory: &Subdirectory,
    agent: Option<&Agent>,
) -> Result<Vec<TrustSubject>> {
    let loaders = select_loaders(agent);
    let mut extensions =
        find_loaded_extensions(&loaders, checkout, subdirectory, repo.project.as_deref())?;
    if loads_nested_skills(&loaders) {
        let directories = nested_skills::list_directories(checkout)?;
        extensions.extend(find_nested_skills(checkout, &directories)?);
    }
    Ok(convert_to_trust_subjects(&extensions, subdirectory))
}

/// Lists the files that an interactive `agent` would load in `worktree` without asking the user.
pub fn list_interactive_trust_subjects(
    repo: &Repo,
    worktree: &Worktree,
    subdirectory: &Subdirectory,
    agent: &Agent,
) -> Result<Vec<TrustSubject>> {
    let main_checkout = repo.project.as_deref();
    let (with_dialog, without_dialog): (Vec<_>, Vec<_>) = select_loaders(Some(agent))
        .into_iter()
        .partition(|loader| loader.has_trust_dialog);

    let mut extensions =
        find_loaded_extensions(&without_dialog, &worktree.path, subdirectory, main_checkout)?;
    extensions.retain(Extension::affects_agents_without_dialog);
    let mut subjects = convert_to_trust_subjects(&extensions, subdirectory);

    if main_checkout != Some(&worktree.path) {
        subjects.extend(list_branch_changes(
            repo,
            &with_dialog,
            worktree,
            subdirectory,
        )?);
    }
    Ok(subjects)
}

fn convert_to_trust_subjects(
    extensions: &[Extension],
    subdirectory: &Subdirectory,
) -> Vec<TrustSubject> {
    extensions
        .iter()
        .filter_map(Extension::to_trust_subject)
        .map(|subject| subject.with_subdirectory(subdirectory))
        .collect()
}

/// Finds what `loaders` read when they run in `checkout`, including files of `main_checkout`.
fn find_loaded_extensions(
    loaders: &[&Loader],
    checkout: &Path,
    subdirectory: &Subdirectory,
    main_checkout: Option<&Path>,
) -> Result<Vec<Extension>> {
    let mut extensions = find_checkout_extensions(loaders, checkout, subdirectory)?;
    if let Some(main_checkout) = main_checkout
        && main_checkout != checkout
    {
        let directories = subdirectory.list_from(checkout);
        let main_directories = subdirectory.list_from(main_checkout);
        for (directory, main_directory) in directories.iter().zip(&main_directories) {
            let paths = list_main_checkout_paths(loaders, directory, main_directory);
            extensions.extend(find_extensions(
                loaders,
                main_checkout,
                main_directory,
                paths,
            )?);
        }
    }
    Ok(extensions)
}

/// Finds what `loaders` read in `subdirectory` of `root` and in its ancestors up to `root`.
fn find_checkout_extensions(
    loaders: &[&Loader],
    root: &Path,
    subdirectory: &Subdirectory,
) -> Result<Vec<Extension>> {
    let mut extensions = Vec::new();
    for directory in subdirectory.list_from(root) {
        extensions.extend(find_extensions(
            loaders,
            root,
            &directory,
            list_paths(loaders),
        )?);
    }
    Ok(extensions)
}

/// Lists the files that the branch in `worktree` has added or changed, or whose scripts it has.
///
/// An agent's own trust dialog covers the main checkout, and is not repeated for a worktree.
fn list_branch_changes(
    repo: &Repo,
    loaders: &[&Loader],
    worktree: &Worktree,
    subdirectory: &Subdirectory,
) -> Result<Vec<TrustSubject>> {
    let root = worktree.path.as_path();
    let mut extensions = find_checkout_extensions(loaders, root, subdirectory)?;
    if let Some(head_commit) = &worktree.commit
        && loads_nested_skills(loaders)
    {
        let directories = nested_skills::list_committed_directories(repo, root, head_commit)?;
        extensions.extend(find_nested_skills(root, &directories)?);
    }

    let subjects = convert_to_trust_subjects(&extensions, subdirectory);
    let mut subjects = branch_changes::select_changed(subjects, root, repo.project.as_deref());

    let relative_paths = subjects
        .iter()
        .filter_map(|subject| subject.file.path.strip_prefix(root).ok())
        .map(Path::to_owned)
        .collect();
    let ignored_paths = find_ignored(root, relative_paths);
    subjects.retain(|subject| {
        let relative_path = subject.file.path.strip_prefix(root);
        !relative_path.is_ok_and(|path| ignored_paths.contains(path))
    });
    Ok(subjects)
}

fn find_nested_skills(root: &Path, directories: &BTreeSet<PathBuf>) -> Result<Vec<Extension>> {
    let paths = directories.iter().map(PathBuf::as_path).collect();
    find_extensions(&[], root, root, paths)
}

/// Finds the files at and below `paths` that need approval. `paths` are relative to `directory`,
/// which is in the checkout at `root`.
fn find_extensions(
    loaders: &[&Loader],
    root: &Path,
    directory: &Path,
    paths: BTreeSet<&Path>,
) -> Result<Vec<Extension>> {
    let relative_paths = Vec::from_iter(list_files(directory, paths)?);
    let classifications = parallel_map(&relative_paths, get_core_count(), |path| {
        classify_file(directory, path, select_command_syntax(loaders, path))
    });

    let mut extensions = Vec::new();
    let mut exemptible_paths = Vec::new();
    for (relative_path, classification) in relative_paths.into_iter().zip(classifications) {
        let Classification::NeedsApproval {
            settings,
            is_exempt_if_ignored,
        } = classification
        else {
            continue;
        };
        if is_exempt_if_ignored {
            exemptible_paths.push(relative_path.clone());
        }
        extensions.push(Extension {
            checkout_root: root.into(),
            directory: directory.into(),
            relative_path,
            settings,
        });
    }

    let exempt_paths = find_ignored(directory, exemptible_paths);
    extensions.retain(|extension| !exempt_paths.contains(&extension.relative_path));
    Ok(extensions)
}
