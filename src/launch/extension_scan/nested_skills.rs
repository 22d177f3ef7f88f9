//! Finds the `.claude/skills` directories below a checkout's root.
//!
//! Claude Code loads one as soon as it reads a file in the directory that contains it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::git::{Oid, Repo, list_changed_paths, list_commit_paths, list_matching_paths};
use crate::store::{Durability, Record, RecordFormat};

/// The skill directories of `commit`, and those of the commits that were cached before it.
#[derive(Default, Serialize, Deserialize)]
struct DirectoryCache {
    commit: Option<Oid>,
    directories: BTreeSet<PathBuf>,
}

impl RecordFormat for DirectoryCache {
    const VERSION: u32 = 1;
    const DURABILITY: Durability = Durability::Relaxed;
}

/// Lists the nested skill directories that git does not ignore, relative to `checkout`.
pub fn list_directories(checkout: &Path) -> Result<BTreeSet<PathBuf>> {
    let paths = list_matching_paths(checkout, &[":(icase)*.claude", ":(icase)*.claude/skills*"])?;
    Ok(select_directories(&paths))
}

/// Lists a superset of the nested skill directories in `commit`.
///
/// Only the difference from the cached commit is read, so the time does not grow with the
/// repository.
pub fn list_committed_directories(
    repo: &Repo,
    checkout: &Path,
    commit: &Oid,
) -> Result<BTreeSet<PathBuf>> {
    let record: Record<DirectoryCache> =
        Record::new(repo.state_dir().join("cache/nested-skills.json"));
    let mut cache = record.read();
    if cache.commit.as_ref() == Some(commit) {
        return Ok(cache.directories);
    }

    // The cached commit may have been pruned, in which case the whole tree is listed.
    let changed_paths = cache
        .commit
        .and_then(|cached_commit| list_changed_paths(checkout, &cached_commit, commit).ok());
    let paths = match changed_paths {
        Some(paths) => paths,
        None => list_commit_paths(checkout, commit)?,
    };
    cache.directories.extend(select_directories(&paths));
    cache.commit = Some(commit.clone());

    // Any writer's version is valid, and a cache that cannot be written only costs time.
    if let Err(error) = record.create(&cache) {
        log::debug!("cannot write the cache of nested skill directories: {error:#}");
    }
    Ok(cache.directories)
}

/// Returns the `skills` directory in each nested `.claude` that is or contains one of `paths`.
///
/// A path that ends in `.claude` may be a symlink to a directory that has skills.
fn select_directories(paths: &[PathBuf]) -> BTreeSet<PathBuf> {
    paths
        .iter()
        .flat_map(|path| path.ancestors())
        .filter(|path| is_nested_claude_directory(path))
        .map(|path| path.join("skills"))
        .collect()
}

fn is_nested_claude_directory(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.eq_ignore_ascii_case(".claude") && path.parent() != Some(Path::new(""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_nested_directories_are_selected() {
        let paths = [".claude/skills/a", "web/.claude/skills/b", "api/.CLAUDE"].map(PathBuf::from);

        let expected = ["api/.CLAUDE/skills", "web/.claude/skills"].map(PathBuf::from);
        assert_eq!(select_directories(&paths), BTreeSet::from(expected));
    }
}
