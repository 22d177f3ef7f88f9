//! A directory that is named relative to the root of a checkout, so that it applies to any of them.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A relative UTF-8 path without `.` or `..`. The default is the root itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "PathBuf")]
pub struct Subdirectory(PathBuf);

impl TryFrom<PathBuf> for Subdirectory {
    type Error = anyhow::Error;

    fn try_from(path: PathBuf) -> anyhow::Result<Self> {
        let is_normal = |component| matches!(component, Component::Normal(_));
        anyhow::ensure!(
            path.components().all(is_normal) && path.to_str().is_some(),
            "{} is not a relative UTF-8 path inside a worktree",
            path.display()
        );
        Ok(Self(path.components().collect()))
    }
}

impl fmt::Display for Subdirectory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(formatter)
    }
}

impl Subdirectory {
    /// Returns the relative path, which is empty for the root.
    pub fn as_path(&self) -> &Path {
        &self.0
    }

    /// Returns true if this is the root itself.
    pub fn is_root(&self) -> bool {
        self.0.as_os_str().is_empty()
    }

    /// Returns the path of this directory in the checkout at `root`.
    pub fn resolve_in(&self, root: &Path) -> PathBuf {
        root.components().chain(self.0.components()).collect()
    }

    /// Lists `root`, this directory in it, and the directories between them, outermost first.
    pub fn list_from(&self, root: &Path) -> Vec<PathBuf> {
        let mut directory = root.to_owned();
        let mut directories = vec![directory.clone()];
        for name in &self.0 {
            directory.push(name);
            directories.push(directory.clone());
        }
        directories
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_path_cannot_leave_the_root() {
        for json in [r#""../x""#, r#""/x""#, r#""a/../../x""#] {
            assert!(
                serde_json::from_str::<Subdirectory>(json).is_err(),
                "{json}"
            );
        }
    }

    #[test]
    fn root_resolves_without_trailing_slash() {
        let path = Subdirectory::default().resolve_in(Path::new("/shop"));

        assert_eq!(path.as_os_str(), "/shop");
    }
}
