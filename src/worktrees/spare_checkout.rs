//! A spare checkout, which a large repository keeps ready so that a new worktree need not wait for
//! its files to be written.
//!
//! The spare is not used whenever the result might differ from a fresh checkout.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::git::{Checkout, Oid, Repo, UnregisteredCheckout};
use crate::process::join;
use crate::store::{
    Durability, Lock, compute_digest, exact_path, remove_directory, remove_file_if_exists,
    wait_for_next_second, write_atomically,
};

/// The number of tracked files below which a checkout is fast enough without a spare.
pub const SPARE_MIN_FILE_COUNT: u32 = 10_000;

/// The directory in the worktree root that contains the spare checkouts.
const CONTAINER_NAME: &str = ".gwt-spare";

/// The `ctime` of a file, in seconds and nanoseconds.
type ChangeTime = (i64, i64);

/// Where a spare checkout is needed, and of which commit.
pub struct SpareRequest {
    /// The directory in which new worktrees are created.
    pub worktree_root: PathBuf,
    /// The commit to check out.
    pub commit: Oid,
}

/// The record of a repository's spare checkout.
#[derive(Serialize, Deserialize)]
pub struct SpareCheckout {
    /// The directory that contains the files.
    #[serde(rename = "folder", with = "exact_path")]
    pub directory: PathBuf,
    /// The state of the complete files, or `None` while they are being written or moved.
    #[serde(rename = "ready")]
    manifest: Option<Manifest>,
}

/// What a complete spare checkout contains, and under which conditions it was written.
#[derive(Serialize, Deserialize)]
struct Manifest {
    commit: Oid,
    /// The fingerprint of the settings that affect what git writes.
    #[serde(rename = "conditions")]
    fingerprint: String,
    /// Each directory with its change time, which reveals a file that was added or deleted.
    #[serde(rename = "folders")]
    directories: Vec<(PathBuf, ChangeTime)>,
}

/// What a new directory gets from the umask, its creator and its file system.
#[derive(PartialEq)]
struct DirectoryAttributes {
    mode: u32,
    user_id: u32,
    group_id: u32,
    device_id: u64,
}

impl DirectoryAttributes {
    fn read(directory: &Path) -> Option<Self> {
        let metadata = directory.metadata().ok()?;
        Some(Self {
            mode: metadata.mode(),
            user_id: metadata.uid(),
            group_id: metadata.gid(),
            device_id: metadata.dev(),
        })
    }
}

impl SpareCheckout {
    /// Returns true if `repo` has a spare checkout, or the remains of one, without reading its record.
    pub fn has_state(repo: &Repo) -> bool {
        get_state_directory(repo).exists()
    }

    /// Returns the spare checkout of `repo`, if it has one.
    pub fn load(repo: &Repo) -> Option<Self> {
        let content = fs::read(get_record_path(repo)).ok()?;
        let spare: Self = serde_json::from_slice(&content).ok()?;
        // A copy of a repository has the original's record.
        if !spare.directory.ends_with(get_directory_name(repo)) {
            return None;
        }
        Some(spare)
    }

    /// Returns true if all files have been written.
    pub fn is_ready(&self) -> bool {
        self.manifest.is_some() && self.directory.exists()
    }

    /// Moves the spare's files into the new, empty worktree at `path`, which is at `commit`.
    ///
    /// Returns false if the caller still has to write the files.
    pub(super) fn move_into_worktree(
        repo: &Repo,
        checkout: &Checkout,
        path: &Path,
        commit: &Oid,
    ) -> bool {
        if !get_record_path(repo).exists() {
            return false;
        }
        let Ok(Some(_lock)) = Lock::try_acquire_exclusive(&get_lock_path(repo)) else {
            return false;
        };
        let Some(mut spare) = Self::load(repo) else {
            return false;
        };
        if DirectoryAttributes::read(&spare.directory) != DirectoryAttributes::read(path)
            || !spare.is_reusable(repo, commit, || checkout.compute_fingerprint())
        {
            return false;
        }

        spare.manifest = None;
        let result = spare
            .save(repo)
            .and_then(|()| checkout.adopt_files(&spare.to_unregistered_checkout(repo)));
        if let Err(error) = &result {
            log::warn!("cannot use the spare checkout: {error:#}");
        }
        result.is_ok()
    }

    /// Creates, replaces or deletes the spare checkout, so that it matches a request.
    ///
    /// `get_request` is called under the lock. It returns `None` if there should be no spare.
    pub fn refresh(
        repo: &Repo,
        get_request: impl FnOnce() -> Result<Option<SpareRequest>>,
    ) -> Result<()> {
        let _lock = Lock::acquire_exclusive(&get_lock_path(repo))?;
        let Some(SpareRequest {
            worktree_root,
            commit,
        }) = get_request()?
        else {
            return Self::delete_existing(repo);
        };

        let directory = worktree_root
            .join(CONTAINER_NAME)
            .join(get_directory_name(repo));
        if let Some(spare) = Self::load(repo)
            && spare.directory == directory
            && spare.is_reusable(repo, &commit, || repo.compute_checkout_fingerprint(&commit))
        {
            return Ok(());
        }
        Self::delete_existing(repo)?;

        let Some(fingerprint) = repo.compute_checkout_fingerprint(&commit)? else {
            return Ok(());
        };
        let mut spare = Self {
            directory,
            manifest: None,
        };
        let result = spare.populate(repo, commit, fingerprint);
        if result.is_err() {
            spare.delete_files()?;
            remove_directory(&get_state_directory(repo))?;
        }
        result
    }

    fn delete_existing(repo: &Repo) -> Result<()> {
        if let Some(spare) = Self::load(repo) {
            spare.delete_files()?;
        }
        remove_directory(&get_state_directory(repo))
    }

    /// Returns true if the files are intact, and git would write them the same way for `commit`.
    fn is_reusable(
        &self,
        repo: &Repo,
        commit: &Oid,
        compute_fingerprint: impl FnOnce() -> Result<Option<String>> + Send,
    ) -> bool {
        let Some(manifest) = &self.manifest else {
            return false;
        };
        let (has_valid_files, fingerprint) = join(
            || {
                manifest.matches_directories(&self.directory)
                    && matches!(
                        repo.has_attribute_changes(&manifest.commit, commit),
                        Ok(false)
                    )
            },
            compute_fingerprint,
        );
        has_valid_files && matches!(fingerprint, Ok(Some(actual)) if actual == manifest.fingerprint)
    }

    /// Writes the files of `commit`. The record is saved first, so that a kill leaks no directory.
    fn populate(&mut self, repo: &Repo, commit: Oid, fingerprint: String) -> Result<()> {
        self.save(repo)?;
        remove_directory(&self.directory)?;
        fs::create_dir_all(&self.directory)?;
        fs::write(self.directory.with_file_name(".gitignore"), "*\n")?;

        let checkout = self.to_unregistered_checkout(repo);
        checkout.write_files(repo, &commit)?;
        let directories = list_directories(&self.directory)?;

        // git rereads the files whose timestamp is not older than that of the index.
        wait_for_next_second();
        checkout.refresh_index(repo)?;

        self.manifest = Some(Manifest {
            commit,
            fingerprint,
            directories,
        });
        self.save(repo)
    }

    /// Deletes the files, and the container if no other repository has a spare in it.
    fn delete_files(&self) -> Result<()> {
        // A record that names any other directory must not cause its deletion.
        let container = match self.directory.parent() {
            Some(parent) if parent.ends_with(CONTAINER_NAME) => parent,
            _ => return Ok(()),
        };
        remove_directory(&self.directory)?;
        if fs::read_dir(container).is_ok_and(|entries| entries.count() == 1) {
            remove_file_if_exists(&container.join(".gitignore"))?;
            let _ = fs::remove_dir(container);
        }
        Ok(())
    }

    fn save(&self, repo: &Repo) -> Result<()> {
        let content = serde_json::to_vec(self)?;
        write_atomically(&get_record_path(repo), &content, Durability::Relaxed)
    }

    fn to_unregistered_checkout(&self, repo: &Repo) -> UnregisteredCheckout {
        UnregisteredCheckout {
            directory: self.directory.clone(),
            index_path: get_state_directory(repo).join("index"),
        }
    }
}

impl Manifest {
    /// Returns true if no directory under `root` has changed since the manifest was created.
    fn matches_directories(&self, root: &Path) -> bool {
        self.directories
            .iter()
            .all(|(path, change_time)| read_change_time(&root.join(path)) == Some(*change_time))
    }
}

/// Returns the directory that contains the spare's record and index.
fn get_state_directory(repo: &Repo) -> PathBuf {
    repo.state_dir().join("spare")
}

fn get_record_path(repo: &Repo) -> PathBuf {
    get_state_directory(repo).join("spare.json")
}

fn get_lock_path(repo: &Repo) -> PathBuf {
    repo.state_dir().join("locks/spare")
}

/// Returns a name derived from the path of `repo`, because repositories may share a worktree root.
fn get_directory_name(repo: &Repo) -> String {
    compute_digest([repo.common_dir.as_os_str().as_encoded_bytes()])[..12].into()
}

fn read_change_time(path: &Path) -> Option<ChangeTime> {
    let metadata = path.symlink_metadata().ok()?;
    Some((metadata.ctime(), metadata.ctime_nsec()))
}

/// Returns `root` and each directory under it, relative to `root`, with their change times.
fn list_directories(root: &Path) -> Result<Vec<(PathBuf, ChangeTime)>> {
    let walk = WalkDir::new(root)
        .into_iter()
        .filter_entry(|entry| entry.file_type().is_dir());
    let mut directories = Vec::new();
    for entry in walk {
        let path = entry?.into_path();
        let change_time = read_change_time(&path)
            .with_context(|| format!("the directory {} has been deleted", path.display()))?;
        directories.push((path.strip_prefix(root)?.to_owned(), change_time));
    }
    Ok(directories)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_format_round_trips() {
        let json = concat!(
            r#"{"folder":"/trees/.gwt-spare/0123","#,
            r#""ready":{"commit":"abc","conditions":"def","folders":[["src",[1,2]]]}}"#
        );

        let spare: SpareCheckout = serde_json::from_str(json).unwrap();

        assert_eq!(serde_json::to_string(&spare).unwrap(), json);
    }

    #[test]
    fn directory_outside_container_is_not_deleted() {
        let directory = tempfile::tempdir().unwrap();
        let spare = SpareCheckout {
            directory: directory.path().into(),
            manifest: None,
        };

        spare.delete_files().unwrap();

        assert!(directory.path().exists());
    }
}
