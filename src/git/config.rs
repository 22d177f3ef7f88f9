//! git's configuration: many keys read by one process, and writes that wait for the file's lock.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Repo;
use super::command::Git;

const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
const LOCK_RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// A subset of git's configuration. In its keys, section and variable names are in lower case.
#[derive(Clone, Default, PartialEq)]
pub struct Config {
    /// Keys and values, in git's order.
    entries: Vec<(String, String)>,
    last_index_by_key: HashMap<String, usize>,
}

impl Config {
    /// Reads the keys that match the regular expression `key_pattern`.
    pub(super) fn read(git: Git, key_pattern: &str) -> Result<Self> {
        Self::read_with_options(git, &[], key_pattern)
    }

    /// Like [`Self::read`], with `options` that select a file or a scope, such as `--local`.
    pub(super) fn read_with_options(git: Git, options: &[&str], key_pattern: &str) -> Result<Self> {
        let listing = git
            .arg("config")
            .args(options)
            .args(["-z", "--get-regexp", key_pattern])
            .read_optional_text()?;
        Ok(Self::parse(&listing.unwrap_or_default()))
    }

    /// Parses the output of `git config -z`.
    pub(super) fn parse(listing: &str) -> Self {
        let mut config = Self::default();
        for record in listing.split_terminator('\0') {
            let (key, value) = parse_config_record(record);
            let index = config.entries.len();
            config.last_index_by_key.insert(key.into(), index);
            config.entries.push((key.into(), value.into()));
        }
        config
    }

    /// Returns the last value of `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, value) = &self.entries[*self.last_index_by_key.get(key)?];
        Some(value)
    }

    /// Returns the last value of `key`, or `None` if it is unset or is not a boolean.
    pub fn get_bool(&self, key: &str) -> Option<bool> {
        match self.get(key)?.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" | "" => Some(false),
            _ => None,
        }
    }

    /// Returns every key and value, in git's order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Returns the subsection and the value of each key `section.SUBSECTION.variable`.
    pub fn list_subsections(&self, section: &str, variable: &str) -> Vec<(&str, &str)> {
        let prefix = format!("{section}.");
        let suffix = format!(".{variable}");
        self.iter()
            .filter_map(|(key, value)| {
                let subsection = key.strip_prefix(&prefix)?.strip_suffix(&suffix)?;
                Some((subsection, value))
            })
            .collect()
    }
}

/// Splits a record of `git config -z` into its key and value. A key without a value is true.
pub(super) fn parse_config_record(record: &str) -> (&str, &str) {
    record.split_once('\n').unwrap_or((record, "true"))
}

impl Repo {
    /// Reads the keys that match the regular expression `key_pattern`.
    pub fn read_config(&self, key_pattern: &str) -> Result<Config> {
        Config::read(self.git(), key_pattern)
    }

    /// Returns the value of `key`, if it is set.
    pub fn read_config_value(&self, key: &str) -> Result<Option<String>> {
        self.git()
            .args(["config", "--get", key])
            .read_optional_text()
    }

    /// Sets `branch.BRANCH.variable`, which git renames and deletes together with the branch.
    pub fn set_branch_config(&self, branch: &str, variable: &str, value: &str) -> Result<()> {
        let key = format!("branch.{branch}.{variable}");
        self.write_config(&["--replace-all", "--", &key, value])
    }

    /// Runs `git config` with `args` on the repository's own config file.
    ///
    /// git fails immediately while another process holds the file's lock, so the command is
    /// retried until [`LOCK_TIMEOUT`].
    pub(super) fn write_config(&self, args: &[&str]) -> Result<()> {
        let deadline = Instant::now() + LOCK_TIMEOUT;
        loop {
            let mut git = self.git().env("LC_ALL", "C").arg("config").args(args);
            let output = git.output()?;
            if output.status.success() {
                return Ok(());
            }

            let stderr = String::from_utf8_lossy(&output.stderr);
            if !stderr.contains("could not lock config file") || Instant::now() >= deadline {
                return Err(git.build_error(&output));
            }
            std::thread::sleep(LOCK_RETRY_INTERVAL);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_value_wins() {
        let config = Config::parse("a.b\nfirst\0a.b\nsecond\nline\0");

        assert_eq!(config.get("a.b"), Some("second\nline"));
    }

    #[test]
    fn booleans_follow_git_syntax() {
        let config = Config::parse("a.implicit\0a.empty\n\0a.word\nYes\0a.other\nonly\0");

        assert_eq!(config.get_bool("a.implicit"), Some(true));
        assert_eq!(config.get_bool("a.empty"), Some(false));
        assert_eq!(config.get_bool("a.word"), Some(true));
        assert_eq!(config.get_bool("a.other"), None);
        assert_eq!(config.get_bool("a.unset"), None);
    }

    #[test]
    fn subsection_may_contain_dots() {
        let config = Config::parse("branch.v1.2.remote\norigin\0branch.v1.2.merge\nx\0");

        assert_eq!(
            config.list_subsections("branch", "remote"),
            [("v1.2", "origin")]
        );
    }
}
