//! The repositories that gwt has been used in.
//!
//! Each has its own record, named after its git directory, so that recording a use reads one small
//! file and takes no lock.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::TrustStore;
use crate::context::RepoContext;
use crate::error::user_error;
use crate::git::Repo;
use crate::sessions::{Session, SessionManager};
use crate::store::{
    Durability, Record, RecordFormat, SECONDS_PER_DAY, compute_digest, exact_path, format_path,
    get_elapsed_secs, get_unix_time, remove_file_if_exists,
};

/// A repository that has been missing for this long is forgotten.
const MISSING_RETENTION_SECS: u64 = 30 * SECONDS_PER_DAY;

/// A repository that gwt has been used in, as `specs/state.md` describes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct KnownRepository {
    /// The common git directory.
    #[serde(rename = "repository", with = "exact_path")]
    pub common_dir: PathBuf,
    /// The project's directory, or the git directory if there is none.
    #[serde(rename = "directory", with = "exact_path")]
    pub main_directory: PathBuf,
    /// The result of [`Repo::read_identity`] when the repository was last found.
    identity: Option<String>,
    /// The Unix time at which the repository was first found to be missing.
    missing_since: Option<u64>,
    /// Set instead of deleting the record while trust.json or a session names the repository.
    #[serde(default)]
    is_forgotten: bool,
}

impl RecordFormat for KnownRepository {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Relaxed;
}

impl KnownRepository {
    /// Describes the repository at `common_dir`, without accessing it.
    pub fn from_common_dir(common_dir: &Path) -> Self {
        let is_nested = common_dir.ends_with(".git") || common_dir.ends_with(".bare");
        let project = common_dir.parent().filter(|_| is_nested);
        Self {
            common_dir: common_dir.to_owned(),
            main_directory: project.unwrap_or(common_dir).to_owned(),
            ..Self::default()
        }
    }

    /// Writes the record. gwt works without it, so a failure is only logged.
    fn save(&self, user_dir: &Path) {
        let path = get_record_path(user_dir, &self.common_dir);
        if let Err(error) = Record::new(path).create(self) {
            log::debug!("the repository was not recorded: {error:#}");
        }
    }
}

/// Returns the directory of the records. Its modification time changes whenever one does.
pub fn get_records_directory(user_dir: &Path) -> PathBuf {
    user_dir.join("repositories")
}

fn get_record_path(user_dir: &Path, common_dir: &Path) -> PathBuf {
    let digest = compute_digest([common_dir.as_os_str().as_encoded_bytes()]);
    get_records_directory(user_dir).join(format!("{digest}.json"))
}

/// Records that gwt is used in the repository of `context`. Writes nothing if that is known.
pub fn record_repository_use(context: &RepoContext) {
    let repo = &context.repo;
    let user_dir = &context.paths.user_dir;
    let path = get_record_path(user_dir, &repo.common_dir);
    let record: KnownRepository = Record::new(path).read();
    let is_known = record.common_dir == repo.common_dir && !record.is_forgotten;
    if is_known
        && repo
            .project
            .as_ref()
            .is_none_or(|project| *project == record.main_directory)
    {
        return;
    }
    let record = KnownRepository {
        main_directory: repo.main_directory().to_owned(),
        identity: Repo::read_identity(&repo.common_dir),
        ..KnownRepository::from_common_dir(&repo.common_dir)
    };
    record.save(user_dir);
}

/// Returns the repositories that have a record, an approval or a session, ordered by path.
///
/// A missing one is forgotten once it has been used at its new path, or after 30 days, unless an
/// agent is running in it.
pub fn list_known_repositories(user_dir: &Path) -> Vec<KnownRepository> {
    let sessions = SessionManager::new(user_dir).list(None);
    let mut referenced_dirs = BTreeSet::from_iter(TrustStore::list_repositories(user_dir));
    referenced_dirs.extend(sessions.iter().map(|session| session.repository.clone()));

    let mut stored_records = read_records(user_dir);
    for common_dir in &referenced_dirs {
        if !get_record_path(user_dir, common_dir).exists() {
            stored_records.push(KnownRepository::from_common_dir(common_dir));
        }
    }
    let identities: Vec<Option<String>> = stored_records
        .iter()
        .map(|record| Repo::read_identity(&record.common_dir))
        .collect();
    let present_identities: HashSet<&String> = identities.iter().flatten().collect();

    let mut repositories = Vec::new();
    for (stored_record, identity) in stored_records.iter().zip(&identities) {
        let mut record = stored_record.clone();
        if identity.is_some() {
            record.identity.clone_from(identity);
            record.missing_since = None;
        } else {
            let missing_since = *record.missing_since.get_or_insert_with(get_unix_time);
            let old_identity = record.identity.as_ref();
            record.is_forgotten |= get_elapsed_secs(missing_since) > MISSING_RETENTION_SECS
                || old_identity.is_some_and(|identity| present_identities.contains(identity));
        }

        if record.is_forgotten && !referenced_dirs.contains(&record.common_dir) {
            // The next listing tries again.
            let _ = remove_file_if_exists(&get_record_path(user_dir, &record.common_dir));
        } else if record != *stored_record {
            record.save(user_dir);
        }
        if !record.is_forgotten || find_running_session(&sessions, &record.common_dir).is_some() {
            repositories.push(record);
        }
    }
    repositories.sort_by(|a, b| a.common_dir.cmp(&b.common_dir));
    repositories
}

fn read_records(user_dir: &Path) -> Vec<KnownRepository> {
    let Ok(entries) = fs::read_dir(get_records_directory(user_dir)) else {
        return Vec::new();
    };
    let mut records = Vec::new();
    for path in entries.flatten().map(|entry| entry.path()) {
        let record: KnownRepository = Record::new(path.clone()).read();
        // This skips temporary files, and damaged records, which read as the default value.
        if path == get_record_path(user_dir, &record.common_dir) {
            records.push(record);
        }
    }
    records
}

fn find_running_session<'a>(sessions: &'a [Session], common_dir: &Path) -> Option<&'a Session> {
    sessions
        .iter()
        .find(|session| session.repository == common_dir && session.is_running())
}

/// Omits the repository at `common_dir` from the list until gwt is used in it again. Its files,
/// approvals and session records are kept.
pub fn forget_repository(user_dir: &Path, common_dir: &Path) -> Result<()> {
    let sessions = SessionManager::new(user_dir).list(Some(common_dir));
    if let Some(session) = find_running_session(&sessions, common_dir) {
        return Err(user_error(
            format!("{} is running in that repository", session.format_label()),
            format!("Stop it first: `gwt stop {}`.", session.id),
        ));
    }
    Record::new(get_record_path(user_dir, common_dir)).create(&KnownRepository {
        is_forgotten: true,
        ..KnownRepository::from_common_dir(common_dir)
    })
}

/// Fails if the git directory `common_dir` is no longer at that path.
pub fn check_repository_exists(common_dir: &Path) -> Result<()> {
    if Repo::read_identity(common_dir).is_some() {
        return Ok(());
    }
    let path = format_path(&KnownRepository::from_common_dir(common_dir).main_directory);
    let message = match common_dir.metadata() {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            format!("cannot read {path}: {error}")
        }
        _ => format!("{path} was moved or deleted"),
    };
    Err(user_error(
        message,
        "If it was moved, run gwt once in its new directory.",
    ))
}

/// Opens the repository whose git directory is `common_dir`, as if gwt were started in its main
/// checkout.
pub fn open_known_repository(common_dir: &Path) -> Result<RepoContext> {
    check_repository_exists(common_dir)?;
    let directory = KnownRepository::from_common_dir(common_dir).main_directory;
    // From a directory that is not a repository, git continues to search in its ancestors.
    let discover = |directory: &Path| -> Result<Option<Repo>> {
        let repo = Repo::discover_optional(directory)?;
        Ok(repo.filter(|repo| repo.common_dir == common_dir))
    };

    let mut repo = discover(&directory)?;
    if repo.is_none() && directory != common_dir {
        repo = discover(common_dir)?;
    }
    let Some(mut repo) = repo else {
        return Err(user_error(
            format!("{} is no longer a git repository", format_path(&directory)),
            "If it was moved, run gwt once in its new directory.",
        ));
    };
    if repo.checkout.is_none()
        && let Some(project) = repo.project.clone().filter(|project| *project != directory)
        && let Ok(Some(project_repo)) = discover(&project)
    {
        repo = project_repo;
    }
    RepoContext::from_repo(repo)
}

/// Returns a name for each of `directories`: its last component without a `.git` suffix, after as
/// many of its ancestors as make it unique.
pub fn assign_unique_names(directories: &[&Path]) -> Vec<String> {
    let mut names = Vec::new();
    for (index, directory) in directories.iter().enumerate() {
        let is_unique = |name: &String, depth| {
            let mut others = directories.iter().enumerate();
            others.all(|(other_index, other)| {
                other_index == index || format_name(other, depth) != *name
            })
        };
        let unique_name = (1..directory.components().count())
            .map(|depth| (format_name(directory, depth), depth))
            .find(|(name, depth)| is_unique(name, *depth));
        names.push(unique_name.map_or_else(|| format_path(directory), |(name, _)| name));
    }
    names
}

/// Formats the last `depth` components of `directory`, without a `.git` suffix.
pub fn format_name(directory: &Path, depth: usize) -> String {
    let skipped_count = directory.components().count().saturating_sub(depth);
    let suffix: PathBuf = directory.components().skip(skipped_count).collect();
    let name = suffix.to_string_lossy();
    name.strip_suffix(".git").unwrap_or(&name).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assign_names(directories: &[&str]) -> Vec<String> {
        assign_unique_names(&directories.iter().map(Path::new).collect::<Vec<_>>())
    }

    #[test]
    fn name_has_only_as_many_components_as_make_it_unique() {
        assert_eq!(
            assign_names(&["/a/work/shop", "/a/play/shop", "/a/api.git"]),
            ["work/shop", "play/shop", "api"]
        );
    }

    #[test]
    fn bare_repository_beside_its_clone_is_named_by_path() {
        assert_eq!(
            assign_names(&["/a/shop", "/a/shop.git"]),
            ["/a/shop", "/a/shop.git"]
        );
    }

    #[test]
    fn repository_is_forgotten_after_30_days_of_absence() {
        let temp_dir = tempfile::tempdir().unwrap();
        let user_dir = temp_dir.path();
        for (name, days) in [("recent", 29), ("expired", 31)] {
            let record = KnownRepository {
                missing_since: Some(get_unix_time() - days * SECONDS_PER_DAY),
                ..KnownRepository::from_common_dir(&user_dir.join(name))
            };
            record.save(user_dir);
        }

        let repositories = list_known_repositories(user_dir);

        assert_eq!(repositories.len(), 1);
        assert_eq!(repositories[0].common_dir, user_dir.join("recent"));
        assert_eq!(read_records(user_dir), repositories);
    }
}
