//! The recorded base of a branch.
//!
//! It is stored under `branch.NAME` in git's configuration, which git renames and deletes together
//! with the branch.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::error::user_error;
use crate::git::{Oid, Refs, Repo};
use crate::store::{generate_id, get_unix_time};
use crate::text::find_similar_name;

/// The variable that holds a branch's [`BaseRecord`] as JSON.
const BASE_VARIABLE: &str = "gwtbase";

/// The variable that identifies a base branch across renames.
const ID_VARIABLE: &str = "gwtid";

/// If more consecutive ancestors than this are deleted, the user has to name the merge target.
const MAX_RECORDED_ANCESTORS: usize = 4;

/// The state of a parent when a branch was created from it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ParentState {
    /// The parent had commits that its own base lacked.
    Open,
    /// The parent had been merged.
    Merged,
}

/// Where the name of a base came from. An error mentions a source that is not obvious.
#[derive(Clone, Copy, PartialEq)]
pub enum BaseSource {
    /// The user gave it for this operation.
    Argument,
    /// It is the `base` setting.
    Config,
    /// gwt derived it from the repository.
    Repository,
}

/// The base from which a branch was created.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BaseRecord {
    /// A local or remote branch, or any other revision as it was typed.
    pub name: String,
    /// The commit at which the branch was created.
    pub commit: Oid,
    /// Whether the base is a tag or a commit rather than a branch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_fixed: bool,
    /// The Unix time at which the branch was created.
    pub created_at: u64,
    /// The id of the base, if that is a local branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch_id: Option<String>,
    /// The state of the base, if that is a parent in a stack and had commits of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial_state: Option<ParentState>,
    /// The last commit shared with the merged parent from which the branch was moved to this base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inherited_commit: Option<Oid>,
    /// The base's own record, which is used once the base has been deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Box<BaseRecord>>,
}

impl BaseRecord {
    /// Returns the record for a branch that is created now from the revision `name`.
    pub fn resolve(repo: &Repo, refs: &Refs, name: &str, source: BaseSource) -> Result<Self> {
        let Some(branch) = refs.find_branch(name) else {
            let Some(commit) = repo.resolve_commit(name)? else {
                return Err(build_unknown_base_error(refs, name, source));
            };
            return Ok(Self::from_revision(name, &commit));
        };

        let mut record = Self::new(&branch.name, &branch.tip);
        if branch.is_remote {
            return Ok(record);
        }
        record.branch_id = refs
            .get_branch_config(&branch.name, ID_VARIABLE)
            .map(String::from);
        if let Some(json) = refs.get_branch_config(&branch.name, BASE_VARIABLE)
            && let Some(mut parent) = parse_record(json)
        {
            parent.truncate_ancestors(MAX_RECORDED_ANCESTORS);
            record.parent = Some(Box::new(parent));
        }
        Ok(record)
    }

    fn new(name: &str, commit: &Oid) -> Self {
        Self {
            name: name.into(),
            commit: commit.clone(),
            is_fixed: false,
            created_at: get_unix_time(),
            branch_id: None,
            initial_state: None,
            inherited_commit: None,
            parent: None,
        }
    }

    /// Returns the record for a `revision` that is not a branch.
    fn from_revision(revision: &str, commit: &Oid) -> Self {
        // A relative revision will mean another commit later, so the commit id is recorded instead.
        let is_relative = revision.starts_with("HEAD") || revision.contains('@');
        let name = if is_relative {
            commit.as_str()
        } else {
            revision
        };
        Self {
            is_fixed: true,
            ..Self::new(name, commit)
        }
    }

    /// Returns true if the user chose the parent after it was merged. The branch then stays on it.
    pub fn is_pinned(&self) -> bool {
        self.initial_state == Some(ParentState::Merged)
    }

    /// Stores this record as the base of `branch`. The caller holds the registry lock.
    pub fn save(&self, repo: &Repo, branch: &str) -> Result<()> {
        let mut record = self.clone();
        if self.branch_id.is_none() && !self.is_fixed && repo.find_branch_tip(&self.name)?.is_some()
        {
            record.branch_id = Some(get_or_create_branch_id(repo, &self.name)?);
        }
        repo.set_branch_config(branch, BASE_VARIABLE, &serde_json::to_string(&record)?)
    }

    /// Shortens the chain of records that starts with this one to `max_length`.
    fn truncate_ancestors(&mut self, max_length: usize) {
        match &mut self.parent {
            Some(parent) if max_length > 1 => parent.truncate_ancestors(max_length - 1),
            _ => self.parent = None,
        }
    }
}

fn parse_record(json: &str) -> Option<BaseRecord> {
    serde_json::from_str(json).ok()
}

fn get_or_create_branch_id(repo: &Repo, branch: &str) -> Result<String> {
    if let Some(id) = repo.read_config_value(&format!("branch.{branch}.{ID_VARIABLE}"))? {
        return Ok(id);
    }
    let id = generate_id();
    repo.set_branch_config(branch, ID_VARIABLE, &id)?;
    Ok(id)
}

fn build_unknown_base_error(refs: &Refs, name: &str, source: BaseSource) -> anyhow::Error {
    let source_clause = match source {
        BaseSource::Config => ", set in config.json,",
        BaseSource::Argument | BaseSource::Repository => "",
    };
    let branch_names = refs.local.keys().chain(refs.remote.keys());
    let hint = match find_similar_name(name, branch_names.map(String::as_str)) {
        Some(suggestion) => format!("Did you mean \"{suggestion}\"?"),
        None => "Name a branch, tag or commit; `git fetch` downloads new ones.".into(),
    };
    user_error(
        format!("the base \"{name}\"{source_clause} is not a branch, tag or commit"),
        hint,
    )
}

/// The base records of all local branches.
#[derive(Default, PartialEq)]
pub struct BaseRecords {
    by_branch: BTreeMap<String, BaseRecord>,
    /// Renaming a branch over another keeps the configuration of both.
    conflicting_branches: BTreeSet<String>,
    /// `git branch --copy` gives several branches one id.
    branches_by_id: HashMap<String, Vec<String>>,
}

impl BaseRecords {
    /// Parses the records in the branch configuration of `refs`. Invalid ones are skipped.
    pub fn new(refs: &Refs) -> Self {
        let mut records = Self::default();
        for (branch, json) in refs.list_branch_config(BASE_VARIABLE) {
            if let Some(record) = parse_record(json) {
                records.insert(branch, record);
            }
        }
        for (branch, id) in refs.list_branch_config(ID_VARIABLE) {
            let branches = records.branches_by_id.entry(id.into()).or_default();
            branches.push(branch.into());
        }
        records
    }

    fn insert(&mut self, branch: &str, record: BaseRecord) {
        if let Some(previous) = self.by_branch.get(branch)
            && previous.name != record.name
        {
            self.conflicting_branches.insert(branch.into());
        }
        self.by_branch.insert(branch.into(), record);
    }

    /// Returns the record of the local `branch`.
    pub fn get(&self, branch: &str) -> Option<&BaseRecord> {
        self.by_branch.get(branch)
    }

    /// Returns true if `branch` has several records that name different bases.
    pub fn has_conflicting_records(&self, branch: &str) -> bool {
        self.conflicting_branches.contains(branch)
    }

    /// Iterates over the branch names and their records, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &BaseRecord)> {
        self.by_branch
            .iter()
            .map(|(branch, record)| (branch.as_str(), record))
    }

    /// Returns true if the local base branch of `record` still exists, under any name.
    pub fn has_branch_for(&self, record: &BaseRecord) -> bool {
        record
            .branch_id
            .as_ref()
            .is_some_and(|id| self.branches_by_id.contains_key(id))
    }

    /// Returns the names of the local branches that have `id`.
    pub(super) fn list_branches_with_id(&self, id: &str) -> &[String] {
        self.branches_by_id.get(id).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_record(name: &str) -> BaseRecord {
        BaseRecord::new(name, &"abc123".into())
    }

    #[test]
    fn stored_format_round_trips() {
        let json = r#"{"name":"api","commit":"abc","createdAt":7,"initialState":"merged"}"#;

        let record = parse_record(json).unwrap();

        assert!(record.is_pinned());
        assert_eq!(serde_json::to_string(&record).unwrap(), json);
    }

    #[test]
    fn relative_revision_is_recorded_as_commit_id() {
        let commit = Oid::from("abc123");

        assert_eq!(BaseRecord::from_revision("HEAD~2", &commit).name, "abc123");
        assert_eq!(BaseRecord::from_revision("x@{1}", &commit).name, "abc123");
        assert_eq!(BaseRecord::from_revision("v1.0", &commit).name, "v1.0");
    }

    #[test]
    fn truncation_keeps_nearest_ancestors() {
        let mut parent = create_record("parent");
        parent.parent = Some(Box::new(create_record("grandparent")));
        let mut record = create_record("child");
        record.parent = Some(Box::new(parent));

        record.truncate_ancestors(2);

        let parent = record.parent.unwrap();
        assert_eq!(parent.name, "parent");
        assert_eq!(parent.parent, None);
    }

    #[test]
    fn records_conflict_only_if_bases_differ() {
        let mut records = BaseRecords::default();
        records.insert("fix", create_record("main"));
        records.insert("fix", create_record("main"));
        assert!(!records.has_conflicting_records("fix"));

        records.insert("fix", create_record("develop"));
        assert!(records.has_conflicting_records("fix"));
    }
}
