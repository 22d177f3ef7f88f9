//! Locating the user's hooks.
//!
//! git resolves a relative `core.hooksPath` in each worktree, so hooks that are generated into an
//! ignored directory exist only in the checkout where they were generated.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Repo;
use super::command::{Git, path_from_bytes, split_records};

/// The hook configuration that affects the creation of a worktree.
#[derive(Clone)]
pub struct HookSettings {
    /// False only if it is certain that `post-checkout` would run nothing.
    pub may_have_checkout_hook: bool,
    /// `core.hooksPath`, if it is relative to the worktree.
    pub relative_path: Option<PathBuf>,
}

impl Repo {
    /// Reads the hook configuration that affects the creation of a worktree.
    pub fn read_hook_settings(&self) -> Result<HookSettings> {
        // A conditional include may apply in the new worktree and not in this one.
        let config = self.read_config(r"^(core\.hookspath|hook\.|includeif\.)")?;
        let may_have_checkout_hook =
            config.iter().next().is_some() || self.common_dir.join("hooks/post-checkout").exists();
        let relative_path = config
            .get("core.hookspath")
            .filter(|path| !path.is_empty() && !path.starts_with(['/', '~', '%']))
            .map(PathBuf::from);
        Ok(HookSettings {
            may_have_checkout_hook,
            relative_path,
        })
    }

    /// Returns the hooks directory of the user's own checkout, never one from another branch.
    pub(super) fn find_user_hooks(&self) -> Result<PathBuf> {
        let Some(hooks_path) = read_hooks_path(self.git())? else {
            return Ok(self.common_dir.join("hooks"));
        };

        let source_checkouts = self.list_source_checkouts()?;
        for checkout in self.checkout.iter().chain(&source_checkouts) {
            let directory = checkout.join(&hooks_path);
            if directory.is_dir() {
                return Ok(directory);
            }
        }
        Ok(self.common_dir.join(hooks_path))
    }

    /// Returns the user's hooks directory, if git would find none in `worktree`.
    pub(super) fn find_fallback_hooks(&self, worktree: &Path) -> Result<Option<PathBuf>> {
        match read_hooks_path(Git::new(worktree))? {
            Some(path) if path.is_relative() && !worktree.join(&path).is_dir() => {
                self.find_user_hooks().map(Some)
            }
            _ => Ok(None),
        }
    }
}

fn read_hooks_path(git: Git) -> Result<Option<PathBuf>> {
    let output = git
        .args(["config", "-z", "--type=path", "--get", "core.hooksPath"])
        .read_optional_bytes()?
        .unwrap_or_default();
    Ok(split_records(&output).next().map(path_from_bytes))
}
