//! Resolving, creating and moving local branches.

use anyhow::Result;

use super::{Branch, Oid, Repo};

impl Repo {
    /// Returns the commit of the local branch `name`, if it exists.
    pub fn find_branch_tip(&self, name: &str) -> Result<Option<Oid>> {
        self.resolve_commit(&format!("refs/heads/{name}"))
    }

    /// Returns the branch that the HEAD of the common directory names, from any worktree.
    pub fn read_main_head_branch(&self) -> Result<Option<String>> {
        let full_name = self
            .git()
            .env("GIT_DIR", &self.common_dir)
            .args(["symbolic-ref", "--quiet", "HEAD"])
            .read_optional_text()?
            .unwrap_or_default();
        Ok(full_name.strip_prefix("refs/heads/").map(String::from))
    }

    /// Creates the branch `name` with no upstream, regardless of `branch.autoSetupMerge`.
    pub fn create_branch(&self, name: &str, start_point: &Oid) -> Result<()> {
        self.git()
            .args(["branch", "--no-track", "--", name])
            .arg(start_point)
            .run()
    }

    /// Creates the branch `name` at the remote branch `upstream`, and makes it track that.
    pub fn create_tracking_branch(&self, name: &str, upstream: &Branch) -> Result<()> {
        let full_name = upstream.full_name();
        let remotes = self.list_remotes()?;
        if remotes.iter().any(|remote| remote.fetches_into(&full_name)) {
            return self
                .git()
                .args(["branch", "--track", "--", name, &full_name])
                .run();
        }

        // git does not track a ref that no fetch refspec covers, as in a single-branch clone.
        self.git()
            .args(["branch", "--no-track", "--", name, &full_name])
            .run()?;
        if let Some(remote_name) = upstream.remote_name() {
            let merge_ref = format!("refs/heads/{}", upstream.local_name());
            self.set_branch_config(name, "remote", remote_name)?;
            self.set_branch_config(name, "merge", &merge_ref)?;
        }
        Ok(())
    }

    /// Moves the branch `name` to `new_tip`, and fails unless it is at `expected_tip`.
    ///
    /// If `expected_tip` is `None`, the branch must not exist.
    pub fn move_branch(
        &self,
        name: &str,
        expected_tip: Option<&Oid>,
        new_tip: &Oid,
        reflog_message: &str,
    ) -> Result<()> {
        self.git()
            .args(["update-ref", "-m", reflog_message])
            .arg(format!("refs/heads/{name}"))
            .arg(new_tip)
            .arg(expected_tip.map_or("", Oid::as_str))
            .run()
    }
}
