//! Chooses the directory of a new worktree from the `worktreePath` template.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result};

use crate::error::user_error;
use crate::git::{Repo, Worktree};
use crate::store::{canonicalize_lenient, expand_home, format_path};

const DEFAULT_TEMPLATE: &str = "../{repo}.worktrees/{branch}";

/// The default for a project directory that contains a bare repository and its worktrees.
const BARE_PROJECT_TEMPLATE: &str = "{branch}";

/// The `.gitignore` of a root inside a checkout. Its exact content identifies it as gwt's.
const GITIGNORE_CONTENT: &str = "# gwt keeps worktrees here.\n*\n";

/// The highest number that is appended to a directory name to make it unique.
const MAX_NAME_SUFFIX: u32 = 999;

/// A template for worktree paths, resolved against one repository.
#[derive(Clone, Debug)]
pub struct PathTemplate {
    /// The directory that contains all the worktrees.
    pub root: PathBuf,
    /// The rest of a worktree's path, which contains `{branch}`.
    pattern: String,
    /// The paths of the registered worktrees, which are taken even if their directory is missing.
    registered_paths: Vec<PathBuf>,
    /// Whether `root` would show in the `git status` of some checkout.
    is_in_checkout: bool,
}

impl PathTemplate {
    /// Resolves `template`, or else the default template, relative to the main checkout.
    pub fn new(repo: &Repo, worktrees: &[Worktree], template: Option<&str>) -> Self {
        let project_directory = repo.main_directory();
        let is_bare_project =
            repo.project.is_some() && !worktrees.iter().any(|worktree| worktree.is_main);
        let template = match template {
            Some(template) => template,
            None if is_bare_project => BARE_PROJECT_TEMPLATE,
            None => DEFAULT_TEMPLATE,
        };

        let repo_name = repo.name();
        let (root, pattern) = split_template(template);
        let root = expand_home(&root.replace("{repo}", &repo_name));
        let root = canonicalize_lenient(&project_directory.join(root));

        // A bare project's directory has a `.git`, but no working tree.
        let is_in_checkout = root.ancestors().any(|directory| {
            directory.join(".git").exists() && !(is_bare_project && directory == project_directory)
        });
        Self {
            root,
            pattern: pattern.replace("{repo}", &repo_name),
            registered_paths: worktrees
                .iter()
                .map(|worktree| worktree.path.clone())
                .collect(),
            is_in_checkout,
        }
    }

    /// Returns the path for `branch`, or a free one beside it if that path is taken.
    pub fn find_free_path(&self, branch: &str) -> PathBuf {
        let flat_name = branch.replace('/', "-");
        let numbered_names = (2..=MAX_NAME_SUFFIX).map(|number| format!("{flat_name}-{number}"));
        [branch.to_owned(), flat_name.clone()]
            .into_iter()
            .chain(numbered_names)
            .map(|name| self.expand_pattern(&name))
            .find(|path| self.is_free(path))
            .unwrap_or_else(|| self.expand_pattern(branch))
    }

    /// Returns true if the path that the template gives `branch` exists or is registered.
    pub(super) fn is_path_taken(&self, branch: &str) -> bool {
        let path = self.expand_pattern(branch);
        (path.exists() && !self.is_free(&path)) || self.is_occupied(&path)
    }

    fn expand_pattern(&self, name: &str) -> PathBuf {
        self.root.join(self.pattern.replace("{branch}", name))
    }

    /// Returns true if a worktree at `path` would overwrite nothing and nest with no other.
    fn is_free(&self, path: &Path) -> bool {
        for directory in path.ancestors() {
            if directory == self.root {
                break;
            }
            if self.is_occupied(directory) {
                return false;
            }
        }

        let contains_worktree = self
            .registered_paths
            .iter()
            .any(|registered_path| registered_path.starts_with(path));
        let has_files = fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some());
        !contains_worktree && !has_files
    }

    /// Returns true if `path` is a file, a symlink, a checkout or a registered worktree.
    fn is_occupied(&self, path: &Path) -> bool {
        path.symlink_metadata()
            .is_ok_and(|metadata| !metadata.is_dir())
            || path.join(".git").exists()
            || self.registered_paths.iter().any(|other| other == path)
    }

    /// Creates the root directory if it is missing, and hides it from an enclosing checkout.
    pub(super) fn create_root(&self) -> Result<()> {
        self.try_create_root().map_err(|error| {
            user_error(
                format!("cannot create {}: {error}", format_path(&self.root)),
                "Make it writable, or set \"worktreePath\" in ~/.gwt/config.json to a writable \
                 directory.",
            )
        })
    }

    fn try_create_root(&self) -> io::Result<()> {
        if self.root.exists() {
            return Ok(());
        }
        fs::create_dir_all(&self.root)?;
        if self.is_in_checkout {
            fs::write(self.root.join(".gitignore"), GITIGNORE_CONTENT)?;
        }
        Ok(())
    }

    /// Removes the ancestors of `path`, up to and including the root, that are empty or contain
    /// only gwt's `.gitignore`.
    pub(super) fn remove_empty_parents(&self, path: &Path) -> Result<()> {
        for directory in path.ancestors().skip(1) {
            if !directory.starts_with(&self.root) {
                break;
            }
            let gitignore = directory.join(".gitignore");
            if fs::read_dir(directory).is_ok_and(|entries| entries.count() == 1)
                && fs::read(&gitignore).is_ok_and(|content| content == GITIGNORE_CONTENT.as_bytes())
            {
                fs::remove_file(&gitignore)
                    .with_context(|| format!("cannot delete {}", format_path(&gitignore)))?;
            }
            // This fails for a directory that is not empty.
            let _ = fs::remove_dir(directory);
        }
        Ok(())
    }
}

/// Splits `template` before the first path component that contains `{branch}`.
fn split_template(template: &str) -> (&str, &str) {
    if let Some(placeholder_index) = template.find("{branch}")
        && let Some(slash_index) = template[..placeholder_index].rfind('/')
    {
        return template.split_at(slash_index + 1);
    }
    ("", template)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_template(root: &Path, registered_names: &[&str]) -> PathTemplate {
        PathTemplate {
            root: root.into(),
            pattern: "{branch}".into(),
            registered_paths: registered_names
                .iter()
                .map(|name| root.join(name))
                .collect(),
            is_in_checkout: true,
        }
    }

    #[test]
    fn template_splits_before_branch_component() {
        assert_eq!(
            split_template("../trees/wt-{branch}/src"),
            ("../trees/", "wt-{branch}/src")
        );
        assert_eq!(split_template("{branch}/src"), ("", "{branch}/src"));
    }

    #[test]
    fn branch_keeps_slashes_if_path_is_free() {
        let root = tempfile::tempdir().unwrap();

        let path = create_template(root.path(), &[]).find_free_path("fix/login");

        assert_eq!(path, root.path().join("fix/login"));
    }

    #[test]
    fn name_is_flattened_to_avoid_nesting() {
        let root = tempfile::tempdir().unwrap();

        let path = create_template(root.path(), &["fix"]).find_free_path("fix/login");

        assert_eq!(path, root.path().join("fix-login"));
    }

    #[test]
    fn name_is_numbered_if_file_exists() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("fix"), "").unwrap();

        let path = create_template(root.path(), &[]).find_free_path("fix");

        assert_eq!(path, root.path().join("fix-2"));
    }

    #[test]
    fn unused_root_is_removed_with_its_gitignore() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().join("trees");
        let template = create_template(&root, &[]);
        template.create_root().unwrap();

        template.remove_empty_parents(&root.join("fix")).unwrap();

        assert!(!root.exists());
        assert!(directory.path().exists());
    }
}
