//! A checkout that is not registered with git: files and an index that a new worktree can adopt.
//!
//! Adopting it has to give the same files as a normal checkout. So a fingerprint covers everything
//! besides the commit that affects them, and there is no fingerprint where that is unknowable.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command::Git;
use super::config::parse_config_record;
use super::index::copy_index;
use super::{Checkout, Oid, Repo};
use crate::store::{compute_digest, expand_home};

/// With one of these enabled, a checkout is more than its commit's files, or git can miss an edit.
const INCOMPATIBLE_KEYS: [&str; 3] = ["core.sparsecheckout", "core.splitindex", "core.ignorestat"];

/// A directory of checked-out files, and the index that describes them.
pub struct UnregisteredCheckout {
    pub directory: PathBuf,
    pub index_path: PathBuf,
}

impl UnregisteredCheckout {
    /// Writes the files of `commit` into the directory, which has to be empty.
    pub fn write_files(&self, repo: &Repo, commit: &Oid) -> Result<()> {
        self.git(&repo.common_dir)
            .args(["read-tree", "--reset", "-u", "--no-recurse-submodules"])
            .arg(commit)
            .run()
    }

    /// Updates the stat data in the index. Fails if a file has been edited.
    pub fn refresh_index(&self, repo: &Repo) -> Result<()> {
        self.git(&repo.common_dir)
            .args(["update-index", "--ignore-submodules", "--refresh"])
            .run()
    }

    /// Returns a command on this checkout that detects changes by the complete stat data.
    fn git(&self, git_dir: &Path) -> Git {
        Git::new(&self.directory)
            .env("GIT_DIR", git_dir)
            .env("GIT_WORK_TREE", &self.directory)
            .env("GIT_INDEX_FILE", &self.index_path)
            .config("core.fsmonitor", "false")
            .config("core.untrackedCache", "false")
            .config("core.trustctime", "true")
            .config("core.checkStat", "default")
            .offline()
            .without_hooks()
    }
}

impl Repo {
    /// Returns the fingerprint of the settings that affect a checkout of `commit`.
    ///
    /// Returns `None` if the checkout may run a filter, whose output can depend on anything.
    pub fn compute_checkout_fingerprint(&self, commit: &Oid) -> Result<Option<String>> {
        let output = self
            .git()
            .offline()
            .args(["grep", "--quiet", "--no-recurse-submodules", "-F", "filter"])
            .args([commit.as_str(), "--", ":(glob,top)**/.gitattributes"])
            .output()?;
        let has_no_match = output.status.code() == Some(1);
        if !has_no_match {
            return Ok(None);
        }
        compute_settings_fingerprint(self.git(), &self.common_dir)
    }

    /// Returns true if any `.gitattributes` file differs between `old_commit` and `new_commit`.
    pub fn has_attribute_changes(&self, old_commit: &Oid, new_commit: &Oid) -> Result<bool> {
        if old_commit == new_commit {
            return Ok(false);
        }
        let paths = self
            .git()
            .offline()
            .args(["diff-tree", "-r", "-z", "--name-only", "--no-renames"])
            .args([old_commit, new_commit])
            .read_paths()?;
        Ok(paths.iter().any(|path| path.ends_with(".gitattributes")))
    }
}

impl Checkout<'_> {
    /// Returns the fingerprint of this worktree's settings, to compare with one from
    /// [`Repo::compute_checkout_fingerprint`].
    pub fn compute_fingerprint(&self) -> Result<Option<String>> {
        compute_settings_fingerprint(Git::new(self.path), &self.repo.common_dir)
    }

    /// Resets `source` to this worktree's commit, and moves its files and index here.
    ///
    /// The reset also rewrites any file that has been modified. After a failure or an interruption
    /// at any step, [`Self::write_files`] can still complete the checkout.
    pub fn adopt_files(&self, source: &UnregisteredCheckout) -> Result<()> {
        source
            .git(&self.admin_dir)
            .stdin(self.lock.clone_for_child()?)
            .args(["reset", "--hard", "--quiet", "--no-recurse-submodules"])
            .run()?;

        // A directory can be renamed only over an empty one.
        let git_file = self.path.join(".git");
        fs::copy(&git_file, source.directory.join(".git"))?;
        fs::remove_file(git_file)?;
        if let Err(error) = fs::rename(&source.directory, self.path) {
            self.recreate_directory()?;
            return Err(error.into());
        }

        // The admin directory may be on another file system.
        let new_index_path = self.admin_dir.join("index.gwt-new");
        if fs::rename(&source.index_path, &new_index_path).is_err() {
            copy_index(&source.index_path, &new_index_path)?;
        }
        fs::rename(new_index_path, self.admin_dir.join("index"))?;
        Ok(())
    }
}

/// Returns a digest of the config and the attribute files outside the commit that affect a
/// checkout, or `None` if they do not determine its result. The digest is stored.
fn compute_settings_fingerprint(git: Git, common_dir: &Path) -> Result<Option<String>> {
    let listing = git
        .args(["config", "-z", "--get-regexp"])
        .arg(r"^(core|index|feature|attr)\.")
        .read_optional_text()?
        .unwrap_or_default();
    let settings: Vec<(&str, &str)> = listing
        .split('\0')
        .map(parse_config_record)
        .filter(|(key, _)| !["core.bare", "core.worktree"].contains(key))
        .collect();
    if INCOMPATIBLE_KEYS
        .iter()
        .any(|key| is_enabled(&settings, key))
    {
        return Ok(None);
    }

    let global_attributes_path = get_global_attributes_path(&settings);
    let has_other_attribute_source = global_attributes_path.is_relative()
        || get_last_value(&settings, "attr.tree").is_some()
        || std::env::var_os("GIT_ATTR_SOURCE").is_some();
    if has_other_attribute_source {
        return Ok(None);
    }

    let attribute_paths = [
        global_attributes_path,
        common_dir.join("info/attributes"),
        "/etc/gitattributes".into(),
    ];
    let attributes = attribute_paths
        .map(|path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned());
    if attributes.iter().any(|content| content.contains("filter")) {
        return Ok(None);
    }
    Ok(Some(compute_digest([format!(
        "{settings:?} {attributes:?}"
    )])))
}

fn get_last_value<'a>(settings: &[(&str, &'a str)], key: &str) -> Option<&'a str> {
    let (_, value) = settings.iter().rfind(|(name, _)| *name == key)?;
    Some(value)
}

/// Returns true if `key` is set to anything that is not certain to be false.
fn is_enabled(settings: &[(&str, &str)], key: &str) -> bool {
    get_last_value(settings, key).is_some_and(|value| !["false", "no", "off", "0"].contains(&value))
}

fn get_global_attributes_path(settings: &[(&str, &str)]) -> PathBuf {
    if let Some(path) = get_last_value(settings, "core.attributesfile") {
        return expand_home(path);
    }
    let config_home = match std::env::var_os("XDG_CONFIG_HOME") {
        Some(path) => PathBuf::from(path),
        None => expand_home("~/.config"),
    };
    config_home.join("git/attributes")
}
