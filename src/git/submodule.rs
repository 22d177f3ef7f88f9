//! The submodules of a new worktree, cloned from the user's own checkout instead of the network.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::Checkout;
use super::command::Git;
use super::find_git_dir;

/// An entry of `.gitmodules`.
struct Submodule {
    name: String,
    /// The path relative to the superproject.
    path: PathBuf,
}

impl Checkout<'_> {
    /// Clones the submodules that the user has checked out, and returns the paths of the others.
    pub fn populate_submodules(&self) -> Result<Vec<PathBuf>> {
        let mut sources: Vec<PathBuf> = self.repo.checkout.iter().cloned().collect();
        if self.path.join(".gitmodules").exists() {
            sources.extend(self.repo.list_source_checkouts()?);
        }
        self.populate_recursively(self.path, &sources)
    }

    /// Clones the submodules of `superproject` from `sources`, which are other checkouts of it.
    ///
    /// Returns the paths, relative to the worktree, of the submodules that were not populated.
    fn populate_recursively(
        &self,
        superproject: &Path,
        sources: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
        let mut unpopulated_paths = Vec::new();
        for submodule in list_declared_submodules(superproject)? {
            let destination = superproject.join(&submodule.path);
            let submodule_sources: Vec<PathBuf> = sources
                .iter()
                .map(|source| source.join(&submodule.path))
                .filter(|source| *source != destination && source.join(".git").exists())
                .collect();

            if let Some(source) = submodule_sources.first()
                && self
                    .clone_submodule(superproject, &submodule, source)
                    .is_ok()
            {
                unpopulated_paths
                    .extend(self.populate_recursively(&destination, &submodule_sources)?);
            } else if let Ok(relative_path) = destination.strip_prefix(self.path) {
                unpopulated_paths.push(relative_path.to_owned());
            }
        }
        Ok(unpopulated_paths)
    }

    fn clone_submodule(
        &self,
        superproject: &Path,
        submodule: &Submodule,
        source: &Path,
    ) -> Result<()> {
        let name = &submodule.name;
        let update_result = self
            .git_writing_files(superproject)?
            .env("GIT_ALLOW_PROTOCOL", "file")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .config(&format!("submodule.{name}.url"), source)
            .config(&format!("submodule.{name}.active"), "true")
            .args(["submodule", "--quiet", "update", "--checkout", "--"])
            .arg(&submodule.path)
            .run();

        // Even a clone that lacks the recorded commit must fetch from and push to the real origin.
        let origin_url = Git::new(source)
            .args(["config", "--get", "remote.origin.url"])
            .read_optional_text()?;
        let destination = superproject.join(&submodule.path);
        if let Some(origin_url) = origin_url
            && destination.join(".git").exists()
        {
            Git::new(&destination)
                .args(["config", "--", "remote.origin.url", &origin_url])
                .run()?;
        }
        update_result?;
        self.complete_interrupted_checkout(&destination)
    }

    /// Writes the missing files of the submodule at `path`, if its checkout was interrupted.
    ///
    /// git writes the index last, and `submodule update` checks only HEAD. Existing files are kept.
    fn complete_interrupted_checkout(&self, path: &Path) -> Result<()> {
        let Some(git_dir) = find_git_dir(path) else {
            return Ok(());
        };
        let index_path = git_dir.join("index");
        if index_path.exists() {
            return Ok(());
        }

        let new_index_path = git_dir.join("index.gwt-new");
        let git = || {
            anyhow::Ok(
                self.git_writing_files(path)?
                    .env("GIT_INDEX_FILE", &new_index_path),
            )
        };
        git()?.args(["read-tree", "HEAD"]).run()?;
        let missing_paths = git()?.args(["ls-files", "--deleted", "-z"]).read_paths()?;
        git()?
            .args(["checkout-index", "--index", "-z", "--stdin"])
            .stdin_paths(&missing_paths)?
            .run()?;
        Ok(std::fs::rename(&new_index_path, index_path)?)
    }
}

/// Returns the submodules in the `.gitmodules` of `checkout` whose paths exist inside it.
fn list_declared_submodules(checkout: &Path) -> Result<Vec<Submodule>> {
    if !checkout.join(".gitmodules").is_file() {
        return Ok(Vec::new());
    }

    let listing = Git::new(checkout)
        .args(["config", "--file=.gitmodules", "-z", "--get-regexp"])
        .arg(r"^submodule\..*\.path$")
        .read_optional_text()?
        .unwrap_or_default();
    Ok(listing
        .split('\0')
        .filter_map(parse_submodule)
        .filter(|submodule| is_inside_checkout(checkout, &submodule.path))
        .collect())
}

/// Parses a record of `git config -z` for a key `submodule.NAME.path`.
fn parse_submodule(record: &str) -> Option<Submodule> {
    let (key, path) = record.split_once('\n')?;
    let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
    Some(Submodule {
        name: name.into(),
        path: path.into(),
    })
}

/// Returns true if `relative_path` exists below `checkout`, and involves no symlink or `..`.
fn is_inside_checkout(checkout: &Path, relative_path: &Path) -> bool {
    let is_normalized = relative_path
        .components()
        .all(|component| matches!(component, Component::Normal(_)));
    let path = checkout.join(relative_path);
    is_normalized
        && path != checkout
        && path
            .canonicalize()
            .is_ok_and(|canonical_path| canonical_path == path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn submodule_path_must_be_below_checkout() {
        let temp_dir = tempfile::tempdir().unwrap();
        let checkout = temp_dir.path().canonicalize().unwrap();
        std::fs::create_dir(checkout.join("lib")).unwrap();
        std::os::unix::fs::symlink("lib", checkout.join("symlink")).unwrap();

        assert!(is_inside_checkout(&checkout, Path::new("lib")));
        for path in ["", ".", "..", "lib/..", "/", "symlink", "missing"] {
            assert!(!is_inside_checkout(&checkout, Path::new(path)), "{path:?}");
        }
    }
}
