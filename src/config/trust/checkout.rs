//! Resolves names to the paths of one checkout, through variables, globs and symlinks.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use wildmatch::WildMatch;

use super::shell::UNKNOWN_EXPANSION;
use crate::git::{filter_ignored_paths, has_committed_path};
use crate::store::expand_home;

/// Directories that a package manager or a compiler writes, and that differ between worktrees.
const GENERATED_DIRECTORIES: &[&str] = &["node_modules", ".venv", "venv", "target", "vendor"];

/// Returns the outermost generated directory at or above `relative_path`.
pub fn find_generated_directory(relative_path: &Path) -> Option<&Path> {
    relative_path
        .ancestors()
        .filter(|path| has_generated_name(path))
        .last()
}

fn has_generated_name(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| GENERATED_DIRECTORIES.contains(&name.to_string_lossy().as_ref()))
}

/// Returns whether `name` can match several paths. Braces without a comma are a placeholder, such
/// as `{branch}`.
pub fn is_glob(name: &str) -> bool {
    strip_unknown_prefix(name).contains(['*', '?', '[', UNKNOWN_EXPANSION])
        || name.contains('{') && name.contains(',')
}

/// Converts `$ROOT/a` to `a`, since the variable may be any directory that the caller tries.
fn strip_unknown_prefix(name: &str) -> &str {
    name.strip_prefix(UNKNOWN_EXPANSION)
        .and_then(|rest| rest.strip_prefix('/'))
        .unwrap_or(name)
}

/// Returns a pattern that matches at least the file names that the shell pattern `component` does.
fn widen_pattern(component: &str) -> WildMatch {
    let mut pattern = component.replace(UNKNOWN_EXPANSION, "*");
    if let Some(start) = pattern.find(['[', '{'])
        && let Some(end) = pattern.rfind([']', '}'])
        && start < end
    {
        pattern.replace_range(start..=end, "*");
    }
    WildMatch::new_case_insensitive(&pattern)
}

/// The entries of a directory, by their lower-case names, since a file system may ignore case.
type Listing = HashMap<String, Vec<OsString>>;

/// Which paths count as ignored.
#[derive(Clone, Copy)]
pub enum IgnoreRule {
    /// Those that git ignores. git reads its whole index for each query.
    Git,
    /// Only those in a generated directory that is not committed. This is fast in any repository.
    Generated,
}

/// A checkout in which names are resolved, with a cache of its directory listings.
pub struct Checkout<'a> {
    pub root: &'a Path,
    ignore_rule: IgnoreRule,
    /// Whether each generated directory is committed.
    committed_directories: HashMap<PathBuf, bool>,
    /// Most words name no file, and a cached listing shows that without a system call.
    listings: HashMap<PathBuf, Rc<Listing>>,
    /// The number of directory entries visited so far.
    pub visited_count: usize,
}

impl<'a> Checkout<'a> {
    /// Creates a view of the checkout at `root`, with an empty cache.
    pub fn new(root: &'a Path, ignore_rule: IgnoreRule) -> Self {
        Self {
            root,
            ignore_rule,
            committed_directories: HashMap::new(),
            listings: HashMap::new(),
            visited_count: 0,
        }
    }

    fn get_listing(&mut self, directory: &Path) -> Rc<Listing> {
        if let Some(listing) = self.listings.get(directory) {
            return Rc::clone(listing);
        }
        let mut listing = Listing::new();
        for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if name != ".git" {
                listing
                    .entry(name.to_string_lossy().to_lowercase())
                    .or_default()
                    .push(name);
            }
        }
        let listing = Rc::new(listing);
        self.listings.insert(directory.into(), Rc::clone(&listing));
        listing
    }

    /// Returns the sorted entries of `directory`, except `.git`.
    pub fn list_children(&mut self, directory: &Path) -> Vec<PathBuf> {
        let mut children: Vec<PathBuf> = self
            .get_listing(directory)
            .values()
            .flatten()
            .map(|name| directory.join(name))
            .collect();
        children.sort();
        self.visited_count += children.len();
        children
    }

    /// Returns the existing paths of the checkout that `name` denotes in `directory`. Symlinks are
    /// not resolved.
    pub fn expand_name(&mut self, directory: &Path, name: &str) -> Vec<PathBuf> {
        let name = strip_unknown_prefix(name);
        let path = expand_home(name);
        let (start, relative_path) = match path.strip_prefix(self.root) {
            Ok(relative_path) => (self.root, relative_path),
            Err(_) if path.is_absolute() => return Vec::new(),
            Err(_) => (directory, path.as_path()),
        };
        let mut paths = vec![start.to_owned()];
        for component in relative_path.components() {
            if component == Component::CurDir {
                continue;
            }
            let component = component.as_os_str().to_string_lossy();
            paths = paths
                .iter()
                .flat_map(|parent| self.expand_component(parent, &component))
                .collect();
        }
        paths.retain(|path| self.contains_path(path));
        paths
    }

    fn expand_component(&mut self, parent: &Path, component: &str) -> Vec<PathBuf> {
        if component == ".." {
            return match parent.parent() {
                Some(grandparent) if !parent.is_symlink() && !parent.ends_with("..") => {
                    vec![grandparent.into()]
                }
                _ => vec![parent.join("..")],
            };
        }
        if self
            .get_listing(parent)
            .contains_key(&component.to_lowercase())
        {
            return vec![parent.join(component)];
        }
        if !is_glob(component) || !self.contains_path(parent) {
            return Vec::new();
        }
        if component == "**" {
            return self.list_subdirectories(parent);
        }
        let pattern = widen_pattern(component);
        let mut children = self.list_children(parent);
        children.retain(|child| {
            pattern.matches(&child.file_name().unwrap_or_default().to_string_lossy())
        });
        children
    }

    /// Returns `directory` and the directories below it that git does not ignore.
    fn list_subdirectories(&mut self, directory: &Path) -> Vec<PathBuf> {
        let mut directories = Vec::new();
        let mut level = vec![directory.to_owned()];
        while !level.is_empty() {
            let mut children: Vec<PathBuf> = level
                .iter()
                .flat_map(|parent| self.list_children(parent))
                .collect();
            children.retain(|child| {
                child
                    .symlink_metadata()
                    .is_ok_and(|metadata| metadata.is_dir())
            });
            let ignored = self.find_ignored(&children);
            children.retain(|child| !ignored.contains(child));
            directories.append(&mut level);
            level = children;
        }
        directories
    }

    /// Returns whether `path` exists in the checkout, or is reached through a symlink in it.
    fn contains_path(&self, path: &Path) -> bool {
        path.starts_with(self.root) && path.exists()
    }

    /// Returns the path that git knows for `path`, relative to the root: the first symlink on the
    /// way, if there is one. Returns `None` inside a submodule, for which git does not answer.
    fn find_git_path(&self, path: &Path) -> Option<PathBuf> {
        let mut prefix = self.root.to_owned();
        for component in path.strip_prefix(self.root).ok()?.components() {
            if prefix != self.root && prefix.join(".git").exists() {
                return None;
            }
            prefix.push(component);
            if prefix.is_symlink() {
                return Some(prefix.strip_prefix(self.root).ok()?.into());
            }
        }
        // The canonical path has the letter case in which the file is stored.
        let canonical_path = prefix.canonicalize().ok()?;
        Some(canonical_path.strip_prefix(self.root).ok()?.into())
    }

    fn is_uncommitted_output(&mut self, git_path: &Path) -> bool {
        find_generated_directory(git_path).is_some_and(|directory| {
            let entry = self.committed_directories.entry(directory.into());
            !*entry.or_insert_with(|| has_committed_path(self.root, directory).unwrap_or(true))
        })
    }

    /// Returns those of `paths` that are ignored, and that therefore come from no commit.
    pub fn find_ignored(&mut self, paths: &[PathBuf]) -> BTreeSet<PathBuf> {
        let git_paths: Vec<(PathBuf, &PathBuf)> = paths
            .iter()
            .filter_map(|path| Some((self.find_git_path(path)?, path)))
            .collect();
        if git_paths.is_empty() {
            return BTreeSet::new();
        }
        let query: Vec<PathBuf> = git_paths
            .iter()
            .map(|(git_path, _)| git_path.clone())
            .collect();
        let ignored: BTreeSet<PathBuf> = match self.ignore_rule {
            // If git fails, every file needs approval.
            IgnoreRule::Git => filter_ignored_paths(self.root, &query)
                .unwrap_or_default()
                .into_iter()
                .collect(),
            IgnoreRule::Generated => query
                .into_iter()
                .filter(|path| self.is_uncommitted_output(path))
                .collect(),
        };
        git_paths
            .into_iter()
            .filter(|(git_path, _)| ignored.contains(git_path))
            .map(|(_, path)| path.clone())
            .collect()
    }
}
