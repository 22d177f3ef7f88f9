//! The stored approvals, and their migration from gwt 0.1.0.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::TrustSubject;
use super::fingerprint::UNVERIFIABLE;
use crate::config::ConfigPaths;
use crate::error::user_error;
use crate::store::{Record, RecordFormat};

/// Marks a repository whose approvals cover indirect files. It is stored among the fingerprints,
/// because gwt 0.1.0 preserves those when it rewrites the record, and drops an unknown field.
const MIGRATED_MARKER: &str = "covers-indirect-files";

/// The content of trust.json.
#[derive(Default, Serialize, Deserialize)]
struct TrustRecord {
    /// The approved fingerprints, by the escaped path of the repository's common git directory.
    repositories: BTreeMap<String, BTreeSet<String>>,
}

impl RecordFormat for TrustRecord {
    const VERSION: u32 = 1;
}

/// The fingerprints that the user had approved in one repository when this was loaded.
pub struct TrustStore {
    fingerprints: BTreeSet<String>,
}

impl TrustStore {
    /// Loads the approvals of the repository in `paths`. Outside a repository, there are none.
    pub fn load(paths: &ConfigPaths) -> Self {
        let fingerprints = get_repository_key(paths)
            .ok()
            .and_then(|key| {
                open_record(&paths.user_dir)
                    .read()
                    .repositories
                    .remove(&key)
            })
            .unwrap_or_default();
        Self { fingerprints }
    }

    /// Returns the common git directory of each repository that has approvals in `user_dir`.
    pub fn list_repositories(user_dir: &Path) -> Vec<PathBuf> {
        let repositories = open_record(user_dir).read().repositories;
        let keys = repositories.keys();
        keys.filter_map(|key| parse_repository_key(key)).collect()
    }

    /// Returns whether `subject` is approved, with its files as they are now, for a launch in
    /// `cwd`.
    pub fn is_approved(&self, subject: &TrustSubject, cwd: Option<&Path>) -> bool {
        self.contains_all(&subject.compute_fingerprints(cwd))
    }

    /// Returns whether all of `fingerprints` are approved.
    pub fn contains_all(&self, fingerprints: &[String]) -> bool {
        fingerprints
            .iter()
            .all(|fingerprint| self.contains(fingerprint))
    }

    /// Returns whether `fingerprint` is approved.
    pub(super) fn contains(&self, fingerprint: &str) -> bool {
        self.fingerprints.contains(fingerprint)
    }

    /// Stores `fingerprints` as approved. The caller computes them before it asks the user, so that
    /// a change made while the prompt is open is not approved.
    pub fn add_approval(paths: &ConfigPaths, mut fingerprints: Vec<String>) -> Result<()> {
        if fingerprints
            .iter()
            .any(|fingerprint| fingerprint == UNVERIFIABLE)
        {
            return Err(user_error(
                "cannot approve a definition whose files cannot all be checked",
                "`gwt trust` names the limit that it exceeds.",
            ));
        }
        fingerprints.push(MIGRATED_MARKER.into());
        let key = get_repository_key(paths)?;
        open_record(&paths.user_dir).update(|record| {
            let approved = record.repositories.entry(key).or_default();
            approved.extend(fingerprints);
        })
    }

    /// Revokes all approvals of the repository, and returns whether there were any.
    pub fn revoke_all(paths: &ConfigPaths) -> Result<bool> {
        let key = get_repository_key(paths)?;
        open_record(&paths.user_dir).update(|record| record.repositories.remove(&key).is_some())
    }

    /// Returns whether all approvals are from gwt 0.1.0, and so cover only direct dependencies.
    pub fn needs_migration(&self) -> bool {
        !self.fingerprints.is_empty() && !self.contains(MIGRATED_MARKER)
    }

    /// For each of `subjects` that gwt 0.1.0 would accept, approves its indirect dependencies as
    /// they are in `main_checkout`. That version ran them without asking.
    pub fn migrate(
        &self,
        paths: &ConfigPaths,
        subjects: &[TrustSubject],
        main_checkout: Option<&Path>,
    ) -> Result<()> {
        let mut fingerprints = vec![MIGRATED_MARKER.to_owned()];
        let mut migrated = BTreeSet::new();
        for subject in subjects {
            let direct_fingerprints = subject.take_direct_snapshot(None).list_fingerprints();
            if self.contains_all(&direct_fingerprints)
                && migrated.insert(direct_fingerprints)
                && let Some(root) = main_checkout
                && let Some(subject) = subject.relocate_to_checkout(root)
                && let Ok(indirect_files) =
                    subject.list_indirect_files(&subject.take_direct_snapshot(None), root)
            {
                fingerprints.extend(indirect_files.into_iter().map(|file| file.fingerprint));
            }
        }

        let key = get_repository_key(paths)?;
        open_record(&paths.user_dir).update(|record| {
            // Another process may have migrated or revoked the approvals since they were loaded.
            if let Some(approved) = record.repositories.get_mut(&key)
                && *approved == self.fingerprints
            {
                approved.extend(fingerprints);
            }
        })
    }
}

fn open_record(user_dir: &Path) -> Record<TrustRecord> {
    Record::new(user_dir.join("trust.json"))
}

fn get_repository_key(paths: &ConfigPaths) -> Result<String> {
    let git_common_dir = paths
        .git_common_dir
        .as_ref()
        .context("there is no repository here")?;
    let bytes = git_common_dir.as_os_str().as_encoded_bytes();
    Ok(bytes.escape_ascii().to_string())
}

/// Reverses [`get_repository_key`]. Returns `None` unless `key` is an escaped absolute path.
fn parse_repository_key(key: &str) -> Option<PathBuf> {
    let mut bytes = Vec::new();
    let mut input = key.bytes();
    while let Some(byte) = input.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        bytes.push(match input.next()? {
            b't' => b'\t',
            b'r' => b'\r',
            b'n' => b'\n',
            b'x' => {
                let digits = [input.next()?, input.next()?];
                u8::from_str_radix(str::from_utf8(&digits).ok()?, 16).ok()?
            }
            literal => literal,
        });
    }
    Some(PathBuf::from(OsString::from_vec(bytes))).filter(|path| path.is_absolute())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repository_key_is_parsed_back_to_its_path() {
        let bytes = b"/a b/\xc3\xa9\xff\n\t\r'\"\\x41/.git";

        let path = parse_repository_key(&bytes.escape_ascii().to_string());

        assert_eq!(path, Some(OsString::from_vec(bytes.to_vec()).into()));
    }

    #[test]
    fn malformed_repository_key_is_skipped() {
        for key in ["relative", "/a\\", "/a\\x4", "/a\\xzz"] {
            assert_eq!(parse_repository_key(key), None, "{key}");
        }
    }
}
