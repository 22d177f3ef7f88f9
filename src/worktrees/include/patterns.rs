//! Lists the files that `.worktreeinclude` selects. It has the syntax of `.gitignore`.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use gix_ignore::Search;
use gix_ignore::glob::pattern::Case;
use walkdir::WalkDir;

use crate::git::{self, Repo};
use crate::store::{FileText, read_text};
use crate::worktrees::trash::is_build_cache;

/// The name of the file that contains the patterns.
pub const PATTERNS_FILE: &str = ".worktreeinclude";

const MAX_PATTERNS_BYTES: u64 = 1 << 20;

/// The parsed content of a `.worktreeinclude`.
struct IncludePatterns {
    text: String,
    search: Search,
    case: Case,
}

impl IncludePatterns {
    fn read(repo: &Repo, source: &Path) -> Result<Self> {
        let FileText { text, is_truncated } =
            read_text(&source.join(PATTERNS_FILE), MAX_PATTERNS_BYTES)?;
        ensure!(!is_truncated, "the file is larger than 1 MiB");

        let config = repo.read_config(r"^core\.ignorecase$")?;
        let case = match config.get_bool("core.ignorecase") {
            Some(true) => Case::Fold,
            _ => Case::Sensitive,
        };
        Self::parse(text, case)
    }

    fn parse(text: String, case: Case) -> Result<Self> {
        let mut search = Search::default();
        search.add_patterns_buffer(text.as_bytes(), PATTERNS_FILE, None, Default::default())?;
        Ok(Self { text, search, case })
    }

    /// Returns true if `path` or one of its ancestors matches.
    ///
    /// As in git, a later pattern cannot exclude a file in a matching directory.
    fn matches(&self, path: &Path, is_directory: bool) -> bool {
        let mut directories = path
            .ancestors()
            .skip(1)
            .filter(|ancestor| !ancestor.as_os_str().is_empty());
        self.matches_itself(path, is_directory)
            || directories.any(|directory| self.matches_itself(directory, true))
    }

    fn matches_itself(&self, path: &Path, is_directory: bool) -> bool {
        let last_match = self.search.pattern_matching_relative_path(
            path.as_os_str().as_bytes().into(),
            Some(is_directory),
            self.case,
        );
        last_match.is_some_and(|last_match| !last_match.pattern.is_negative())
    }

    /// Returns true if the search should descend into `directory`.
    ///
    /// Another worktree is never searched. A build cache or a nested repository is searched only if
    /// a pattern names it, because a package's own `.env` is not the project's.
    fn should_enter(&self, source: &Path, directory: &Path) -> bool {
        let dot_git = directory.join(".git");
        if dot_git.is_file() {
            return false;
        }
        if !is_build_cache(directory) && !dot_git.exists() {
            return true;
        }

        let name = directory.file_name().unwrap_or_default().to_string_lossy();
        let is_named = self
            .text
            .lines()
            .any(|line| !line.starts_with(['#', '!']) && line.contains(&*name));
        is_named
            || directory
                .strip_prefix(source)
                .is_ok_and(|path| self.matches(path, true))
    }
}

/// Returns the ignored files of `source` that match its patterns, relative to `source`.
pub fn list_included_files(repo: &Repo, source: &Path) -> Result<Vec<PathBuf>> {
    let patterns = IncludePatterns::read(repo, source)?;
    let mut files = Vec::new();
    for root in list_search_roots(repo, source)? {
        let entries = WalkDir::new(source.join(root))
            .follow_root_links(false)
            .into_iter()
            .filter_entry(|entry| {
                !entry.file_type().is_dir() || patterns.should_enter(source, entry.path())
            });
        for entry in entries.flatten() {
            let path = entry.path().strip_prefix(source)?;
            let is_copyable = entry.file_type().is_file() || entry.file_type().is_symlink();
            if is_copyable && patterns.matches(path, false) {
                files.push(path.to_owned());
            }
        }
    }
    Ok(files)
}

/// Returns the paths in `source` under which there may be files to include.
///
/// The project directory of a bare layout is no checkout, so every file in it is untracked.
fn list_search_roots(repo: &Repo, source: &Path) -> Result<Vec<PathBuf>> {
    if git::is_checkout(source) {
        return git::list_ignored_paths(source);
    }

    let mut names = Vec::new();
    for entry in fs::read_dir(source)? {
        let entry = entry?;
        if entry.file_name() != ".git"
            && entry.file_name() != PATTERNS_FILE
            && entry.path() != repo.common_dir
        {
            names.push(entry.file_name().into());
        }
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches_file(patterns: &str, path: &str) -> bool {
        let patterns = IncludePatterns::parse(patterns.into(), Case::Sensitive).unwrap();
        patterns.matches(Path::new(path), false)
    }

    #[test]
    fn negation_excludes_file() {
        let patterns = ".env*\n!.env.production\n";

        assert!(matches_file(patterns, "api/.env.local"));
        assert!(!matches_file(patterns, "api/.env.production"));
    }

    #[test]
    fn negation_has_no_effect_in_matching_directory() {
        assert!(matches_file("certs/\n!certs/old.pem\n", "certs/old.pem"));
    }
}
