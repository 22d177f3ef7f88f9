//! The locations of the configuration files that apply in a directory.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::store::{Durability, canonicalize_lenient, format_path, get_user_dir, write_atomically};

/// The directory of a checkout that contains its local files.
const LOCAL_DIRECTORY: &str = ".gwt";

/// Whether a file belongs to the user or to a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConfigLayer {
    /// The file is in the user's directory, and is trusted.
    Global,
    /// The file is in a checkout, and takes precedence over the global file.
    Local,
}

/// One of the two configuration formats.
#[derive(Clone, Copy, PartialEq)]
pub enum ConfigFileKind {
    /// tools.json, which defines agents.
    Tools,
    /// config.json, which contains all other settings.
    Config,
}

impl ConfigFileKind {
    fn file_name(self) -> &'static str {
        match self {
            Self::Tools => "tools.json",
            Self::Config => "config.json",
        }
    }
}

/// The location of a configuration file, which may not exist.
#[derive(Clone, Debug, PartialEq)]
pub struct ConfigFile {
    pub path: PathBuf,
    /// The checkout that a local file belongs to, or `None` for a global file.
    pub checkout_root: Option<PathBuf>,
}

impl ConfigFile {
    /// Returns the layer that the file belongs to.
    pub fn layer(&self) -> ConfigLayer {
        if self.checkout_root.is_some() {
            ConfigLayer::Local
        } else {
            ConfigLayer::Global
        }
    }

    /// Creates the file with `content`. A global file is private to the user. A local file gets
    /// the default permissions, like any other file in the repository.
    pub(super) fn create(&self, content: &[u8]) -> Result<()> {
        if self.layer() == ConfigLayer::Local
            && let Some(directory) = self.path.parent()
        {
            // `write_atomically` keeps the permissions of an existing file.
            std::fs::create_dir_all(directory)?;
            std::fs::File::create_new(&self.path)?;
        }
        write_atomically(&self.path, content, Durability::Synced)
    }

    /// Formats the path for a message. A local file below the current directory is relative to it.
    pub fn display_path(&self) -> String {
        if self.layer() == ConfigLayer::Local
            && let Ok(current_directory) = std::env::current_dir()
            && let Ok(relative_path) = self.path.strip_prefix(current_directory)
        {
            return relative_path.display().to_string();
        }
        format_path(&self.path)
    }
}

/// The directories in which configuration files are looked up.
#[derive(Clone, Debug)]
pub struct ConfigPaths {
    pub user_dir: PathBuf,
    /// The repository's common git directory, under which its approvals are stored.
    pub(super) git_common_dir: Option<PathBuf>,
    /// The checkouts that may contain local files, the nearest first.
    checkout_roots: Vec<PathBuf>,
}

impl ConfigPaths {
    /// Creates the paths for a repository. `checkout_roots` are searched in order for local files.
    pub fn new(git_common_dir: Option<PathBuf>, mut checkout_roots: Vec<PathBuf>) -> Result<Self> {
        let user_dir = get_user_dir()?;
        // In a repository of dotfiles, `.gwt` is the user's directory, whose files are global.
        let canonical_user_dir = canonicalize_lenient(&user_dir);
        checkout_roots
            .retain(|root| canonicalize_lenient(&root.join(LOCAL_DIRECTORY)) != canonical_user_dir);
        Ok(Self {
            user_dir,
            git_common_dir,
            checkout_roots,
        })
    }

    /// Returns the global file of `kind`.
    pub fn get_global_file(&self, kind: ConfigFileKind) -> ConfigFile {
        ConfigFile {
            path: self.user_dir.join(kind.file_name()),
            checkout_root: None,
        }
    }

    /// Returns the nearest local file of `kind`, or else the location at which to create one.
    /// Returns `None` outside a repository.
    pub fn find_local_file(&self, kind: ConfigFileKind) -> Option<ConfigFile> {
        let root = self
            .checkout_roots
            .iter()
            .find(|root| get_local_path(root, kind).symlink_metadata().is_ok())
            .or(self.checkout_roots.last())?;
        Some(ConfigFile {
            path: get_local_path(root, kind),
            checkout_root: Some(root.clone()),
        })
    }

    /// Returns the global and the local file of `kind`, in increasing order of precedence.
    pub fn list_files(&self, kind: ConfigFileKind) -> impl Iterator<Item = ConfigFile> + use<> {
        std::iter::once(self.get_global_file(kind)).chain(self.find_local_file(kind))
    }
}

fn get_local_path(checkout_root: &Path, kind: ConfigFileKind) -> PathBuf {
    checkout_root.join(LOCAL_DIRECTORY).join(kind.file_name())
}
