//! Finds role files, and resolves a name to one of them.
//!
//! The files of the current checkout take precedence over those of the main checkout, and those
//! over the user's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use walkdir::WalkDir;

use super::front_matter::FrontMatter;
use super::parser::ParsedRole;
use crate::agents::Environment;
use crate::error::user_error;
use crate::git::Repo;
use crate::store::{canonicalize_lenient, format_path, read_text};
use crate::text::format_suggestion;

/// A role's body is passed as an argument, which is limited to 128 KiB.
const MAX_FILE_KIB: u64 = 100;
const MAX_DIRECTORY_ENTRIES: usize = 10_000;

/// A role file that has been read but not parsed.
pub struct RoleFile {
    /// The absolute path.
    pub path: PathBuf,
    /// The checkout that contains the file, or `None` for a file of the user's.
    pub checkout_root: Option<PathBuf>,
    /// The `name` in the front matter, or else `stem`.
    pub name: String,
    /// The file name without `.md` or `.agent.md`.
    stem: String,
    /// The path relative to the `agents` directory.
    relative_path: String,
    /// The text, or the reason why it cannot be read.
    text: Result<String, String>,
}

impl RoleFile {
    /// Reads the file at `path` in `directory`. Returns `None` unless it is named like a role file.
    fn read(path: &Path, directory: &Path, checkout_root: Option<&Path>) -> Option<Self> {
        let file_name = path.file_name()?.to_str()?;
        let stem = file_name.strip_suffix(".md")?.trim_end_matches(".agent");

        let content = read_text(path, MAX_FILE_KIB << 10);
        // An oversized file still has its name, so that it is reported and not silently replaced.
        let name = content
            .as_ref()
            .ok()
            .and_then(|file| parse_name(&file.text));
        let text = match content {
            Ok(file) if file.is_truncated => {
                Err(format!("the file is larger than {MAX_FILE_KIB} KiB"))
            }
            Ok(file) => Ok(file.text),
            Err(error) => Err(format!("{error:#}")),
        };

        Some(Self {
            path: path.into(),
            checkout_root: checkout_root.map(Path::to_owned),
            name: name.unwrap_or_else(|| stem.into()),
            stem: stem.into(),
            relative_path: path.strip_prefix(directory).ok()?.to_string_lossy().into(),
            text,
        })
    }

    /// Parses the file. An error names the file and describes the expected format.
    pub fn parse(&self) -> Result<ParsedRole> {
        let result = match &self.text {
            Ok(text) => ParsedRole::parse(&self.stem, text),
            Err(reason) => Err(anyhow!("{reason}")),
        };
        result.map_err(|error| {
            user_error(
                format!(
                    "cannot use the role in {}: {error:#}",
                    format_path(&self.path)
                ),
                "Fix the file. It starts with a line of ---, then lines such as \
                 `tools: Read, Grep`, then --- and the instructions.",
            )
        })
    }

    /// Lists the strings that `--role` finds it by.
    fn list_keys(&self) -> [&str; 3] {
        [&self.stem, &self.name, &self.relative_path]
    }
}

fn parse_name(text: &str) -> Option<String> {
    let (front_matter, _) = FrontMatter::split(text).ok()?;
    front_matter.get_string("name").ok()?
}

/// Every role file that applies in a repository.
pub struct RoleIndex {
    /// The files in order of precedence. Those of one directory are sorted by path.
    files: Vec<RoleFile>,
    /// The indices in `files` of the files that have each key.
    indices_by_key: BTreeMap<String, Vec<usize>>,
}

impl RoleIndex {
    /// Reads the role files of `repo` and of the user.
    pub fn load(repo: &Repo) -> Result<Self> {
        let mut roots: Vec<_> = [&repo.checkout, &repo.project]
            .into_iter()
            .flatten()
            .collect();
        roots.dedup();

        let mut files = Vec::new();
        for root in roots {
            files.extend(read_directory(&root.join(".claude/agents"), Some(root))?);
        }
        let user_directory = Environment::default()
            .get_directory("CLAUDE_CONFIG_DIR", ".claude")
            .join("agents");
        files.extend(read_directory(&user_directory, None)?);

        let mut indices_by_key: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (index, file) in files.iter().enumerate() {
            for key in file.list_keys() {
                let indices = indices_by_key.entry(key.into()).or_default();
                if indices.last() != Some(&index) {
                    indices.push(index);
                }
            }
        }
        Ok(Self {
            files,
            indices_by_key,
        })
    }

    /// Lists the files in order of precedence.
    pub fn list_files(&self) -> impl Iterator<Item = &RoleFile> {
        self.files.iter()
    }

    fn list_matches(&self, key: &str) -> impl Iterator<Item = &RoleFile> {
        self.indices_by_key
            .get(key)
            .into_iter()
            .flatten()
            .map(|index| &self.files[*index])
    }

    /// Lists the files that `key` could mean, in the first directory that has any.
    fn list_candidates(&self, key: &str) -> Vec<&RoleFile> {
        let Some(first) = self.list_matches(key).next() else {
            return Vec::new();
        };
        let candidates: Vec<_> = self
            .list_matches(key)
            .filter(|file| file.checkout_root == first.checkout_root)
            .collect();
        // Claude Code looks a role up by `name` alone, and the last file with that name wins.
        match candidates.iter().rfind(|file| file.name == key) {
            Some(file) => vec![file],
            None => candidates,
        }
    }

    /// Returns the file that `key` refers to, or an error if there is not exactly one.
    pub fn find_file(&self, key: &str) -> Result<&RoleFile> {
        match self.list_candidates(key).as_slice() {
            [file] => Ok(file),
            [] => Err(user_error(
                format!("there is no role \"{key}\""),
                self.suggest_role(key),
            )),
            files => {
                let ids: Vec<_> = files.iter().filter_map(|file| self.get_id(file)).collect();
                Err(user_error(
                    format!("several role files are named {key}.md"),
                    format!("Name one of these: {}.", ids.join(", ")),
                ))
            }
        }
    }

    /// Returns the hint for the unknown `key`.
    fn suggest_role(&self, key: &str) -> String {
        if self.files.is_empty() {
            return "Write it as .claude/agents/NAME.md, in the repository or in your home \
                    directory."
                .into();
        }
        format_suggestion(key, self.files.iter().filter_map(|file| self.get_id(file)))
    }

    /// Returns the first key that resolves to `file`, or `None` if other files shadow every key.
    pub fn get_id<'a>(&self, file: &'a RoleFile) -> Option<&'a str> {
        file.list_keys().into_iter().find(|key| {
            let candidates = self.list_candidates(key);
            candidates.len() == 1 && std::ptr::eq(candidates[0], file)
        })
    }

    /// Lists the other files in the directory tree of `file` that have its name.
    pub fn list_duplicates(&self, file: &RoleFile) -> impl Iterator<Item = &RoleFile> {
        self.list_matches(&file.name).filter(|other| {
            other.checkout_root == file.checkout_root
                && other.name == file.name
                && other.path != file.path
        })
    }

    /// Lists the user's files that share a key with `file`.
    pub fn list_replaced_user_files(&self, file: &RoleFile) -> impl Iterator<Item = &RoleFile> {
        let matches = file
            .list_keys()
            .into_iter()
            .flat_map(|key| self.list_matches(key));
        matches.filter(|other| file.checkout_root.is_some() && other.checkout_root.is_none())
    }
}

/// Reads the role files in `directory` and its subdirectories.
fn read_directory(directory: &Path, checkout_root: Option<&Path>) -> Result<Vec<RoleFile>> {
    let entries: Vec<_> = WalkDir::new(directory)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        // A repository's symlink must not send a file of the user's to a model.
        .filter_entry(|entry| {
            checkout_root.is_none_or(|root| canonicalize_lenient(entry.path()).starts_with(root))
        })
        .take(MAX_DIRECTORY_ENTRIES + 1)
        .collect();
    if entries.len() > MAX_DIRECTORY_ENTRIES {
        return Err(user_error(
            format!(
                "{} has more than {MAX_DIRECTORY_ENTRIES} entries",
                format_path(directory)
            ),
            "Move the files that are not roles to another directory.",
        ));
    }

    Ok(entries
        .iter()
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
        .filter_map(|entry| RoleFile::read(entry.path(), directory, checkout_root))
        .collect())
}
