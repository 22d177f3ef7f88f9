//! A set of paths, for finding the changes that can collide.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};

/// A sorted set of relative paths.
#[derive(Default)]
pub struct PathSet(BTreeSet<PathBuf>);

impl PathSet {
    /// Returns true if the set contains `path`, an ancestor of it or a descendant of it.
    pub fn overlaps(&self, path: &Path) -> bool {
        // Paths are ordered by component, so the descendants of `path` directly follow it.
        let bounds = (Bound::Included(path), Bound::Unbounded);
        let next_member = self.0.range::<Path, _>(bounds).next();
        next_member.is_some_and(|member| member.starts_with(path))
            || path.ancestors().any(|ancestor| self.0.contains(ancestor))
    }

    /// Returns the members of `paths` that overlap the set.
    pub fn select_overlapping<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Vec<PathBuf> {
        paths
            .into_iter()
            .filter(|path| self.overlaps(path))
            .cloned()
            .collect()
    }

    /// Returns true if any path of `other` overlaps the set.
    pub fn overlaps_set(&self, other: &Self) -> bool {
        if self.0.len() < other.0.len() {
            return other.overlaps_set(self);
        }
        other.iter().any(|path| self.overlaps(path))
    }

    /// Iterates over the paths in sorted order.
    pub fn iter(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter()
    }
}

impl FromIterator<PathBuf> for PathSet {
    fn from_iter<I: IntoIterator<Item = PathBuf>>(paths: I) -> Self {
        Self(paths.into_iter().collect())
    }
}

impl Extend<PathBuf> for PathSet {
    fn extend<I: IntoIterator<Item = PathBuf>>(&mut self, paths: I) {
        self.0.extend(paths);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_set(paths: &[&str]) -> PathSet {
        paths.iter().map(PathBuf::from).collect()
    }

    #[test]
    fn ancestors_and_descendants_overlap() {
        let set = create_set(&["src-old", "src/git"]);

        assert!(set.overlaps(Path::new("src")));
        assert!(set.overlaps(Path::new("src/git")));
        assert!(set.overlaps(Path::new("src/git/mod.rs")));
    }

    #[test]
    fn siblings_with_common_prefix_do_not_overlap() {
        let set = create_set(&["src/git"]);

        assert!(!set.overlaps(Path::new("src/gi")));
        assert!(!set.overlaps(Path::new("src/github")));
    }

    #[test]
    fn set_overlap_is_symmetric() {
        let small_set = create_set(&["src"]);
        let large_set = create_set(&["docs", "src/main.rs"]);

        assert!(small_set.overlaps_set(&large_set));
        assert!(large_set.overlaps_set(&small_set));
        assert!(!small_set.overlaps_set(&create_set(&["docs"])));
    }
}
