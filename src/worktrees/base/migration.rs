//! Migrates the base records of the first release, which `bases.json` keyed by branch name, to
//! git's configuration.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{BaseRecord, BaseRecords};
use crate::git::{Reflog, Refs, Repo};
use crate::store::{format_path, generate_id};

/// The content of `bases.json`.
#[derive(Deserialize)]
struct BasesV1 {
    branches: BTreeMap<String, BaseRecord>,
}

/// Migrates `bases.json` if it exists. Otherwise this costs one `stat`.
///
/// The next gwt process resumes an interrupted migration.
pub fn migrate_bases(repo: &Repo) -> Result<()> {
    let path = repo.state_dir().join("bases.json");
    if !path.exists() {
        return Ok(());
    }

    let _registry_lock = repo.lock_registry()?;
    // Another process may have migrated the file while this one waited for the lock.
    let Ok(content) = fs::read(&path) else {
        return Ok(());
    };
    migrate_file(repo, &path, &content)
        .with_context(|| format!("cannot migrate {}", format_path(&path)))
}

fn migrate_file(repo: &Repo, path: &Path, content: &[u8]) -> Result<()> {
    // The first release also read a damaged file as empty.
    if let Ok(bases) = serde_json::from_slice::<BasesV1>(content) {
        write_records(repo, &bases.branches)?;
    }
    fs::rename(path, path.with_extension("v1"))?;
    Ok(())
}

fn write_records(repo: &Repo, old_records: &BTreeMap<String, BaseRecord>) -> Result<()> {
    let refs = repo.load_refs()?;
    let history = BranchHistory::load(repo, &refs)?;
    let migrated_records = BaseRecords::new(&refs);

    for (old_name, old_record) in old_records {
        let Some(branch) = history.find_recorded_branch(old_name, old_record) else {
            continue;
        };
        if migrated_records.get(branch).is_some() {
            continue;
        }

        let mut record = old_record.clone();
        history.update_base_name(&mut record);
        record.parent = old_records.get(&old_record.name).cloned().map(Box::new);
        record.save(repo, branch)?;
    }
    Ok(())
}

/// The local branches with their reflogs, which show the renames that `bases.json` missed.
struct BranchHistory<'a> {
    names: Vec<&'a str>,
    reflogs: HashMap<String, Reflog>,
}

impl<'a> BranchHistory<'a> {
    fn load(repo: &Repo, refs: &'a Refs) -> Result<Self> {
        let names: Vec<&str> = refs.local.keys().map(String::as_str).collect();
        let reflogs = repo.read_reflogs(&names)?;
        Ok(Self { names, reflogs })
    }

    /// Returns the current name of the branch for which `record` was stored under `old_name`.
    fn find_recorded_branch(&self, old_name: &str, record: &BaseRecord) -> Option<&'a str> {
        self.list_current_names(old_name).into_iter().find(|name| {
            // gwt names a new branch's start by its commit id. An expired reflog proves nothing.
            let creation = self.reflogs.get(*name).and_then(Reflog::find_creation);
            creation.is_none_or(|start| start.revision == record.commit.as_str())
        })
    }

    /// Follows a rename of the base branch of `record`, or marks that base as deleted.
    fn update_base_name(&self, record: &mut BaseRecord) {
        let mut names = self.list_current_names(&record.name);
        if record.is_fixed || names.is_empty() {
            return;
        }
        names.retain(|name| {
            let reflog = self.reflogs.get(*name);
            reflog.is_none_or(|reflog| reflog.may_have_been_at(&record.commit))
        });
        match names[..] {
            [name] => record.name = name.into(),
            // An id that no branch has marks the base as deleted.
            _ => record.branch_id = Some(generate_id()),
        }
    }

    /// Returns the branch named `old_name`, followed by those that once had that name.
    fn list_current_names(&self, old_name: &str) -> Vec<&'a str> {
        let mut names = self.names.clone();
        names.retain(|name| {
            let reflog = self.reflogs.get(*name);
            *name == old_name || reflog.is_some_and(|reflog| reflog.was_renamed_from(old_name))
        });
        names.sort_by_key(|name| *name != old_name);
        names
    }
}
