//! Requesting and recording the user's approval of what a repository defines.
//!
//! This is the only module that asks for approval.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Confirmation, Ui};
use crate::agents::AgentCatalog;
use crate::config::{ConfigPaths, Dependency, Settings, TrustStore, TrustSubject};
use crate::context::RepoContext;
use crate::error::user_error;
use crate::launch::{Role, list_headless_trust_subjects};
use crate::store::{Subdirectory, format_path};
use crate::text::{escape_control_chars, format_list};

/// The number of unapproved files that an error message names.
const MAX_NAMED_FILE_COUNT: usize = 5;

/// The result of a request for approval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approval {
    /// Nothing had to be asked.
    AlreadyApproved,
    /// The user was asked, and answered yes.
    NewlyApproved,
    /// The user was asked, and answered no.
    Declined,
}

/// The reason that a definition of the repository did not run.
#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    /// The user was asked, and answered no.
    #[error("the repository's definitions were not approved, so nothing was run")]
    Declined,
    /// Approval is needed, and no user is present to give it.
    #[error("{}", format_confirmation_required(pending_approvals))]
    ConfirmationRequired {
        /// The unapproved definitions; there is at least one.
        pending_approvals: Vec<PendingApproval>,
        /// The checkout in which to approve them, if the current one would not list them.
        checkout: Option<PathBuf>,
    },
}

fn format_confirmation_required(pending_approvals: &[PendingApproval]) -> String {
    let Some((first, others)) = pending_approvals.split_first() else {
        return String::new();
    };
    let other_lines = others
        .iter()
        .map(|other| format!("also the {}{}", other.heading, other.file_summary));
    format!(
        "the {} comes from this repository, and its current version is not approved{}{}",
        first.heading,
        first.file_summary,
        format_list(other_lines)
    )
}

impl Confirmation {
    /// Returns the definitions that the question asks to approve, if it is about trust.
    pub fn list_approvals(&self) -> &[PendingApproval] {
        match self {
            Self::Trust(pending_approvals) => pending_approvals,
            _ => &[],
        }
    }
}

/// An unapproved definition, as it was when it was read. An approval covers no later change.
#[derive(Clone, Debug, PartialEq)]
pub struct PendingApproval {
    /// The name of the definition and of its file.
    pub heading: String,
    /// The definition and the files that it runs, with secrets masked.
    pub quote: String,
    /// A suffix for `heading` that names the unapproved files that the definition runs.
    file_summary: String,
    /// The fingerprints to record, or the reason that they cannot be computed.
    fingerprints: Result<Vec<String>, String>,
}

impl PendingApproval {
    /// Returns `None` if `subject` is already approved for a launch in `working_directory`.
    pub fn new(
        store: &TrustStore,
        subject: &TrustSubject,
        working_directory: Option<&Path>,
    ) -> Option<Self> {
        let snapshot = match subject.take_snapshot(working_directory) {
            Ok(snapshot) => snapshot,
            Err(error) => {
                return Some(Self {
                    heading: format_heading(subject),
                    quote: format!("  {error:#}\n"),
                    file_summary: String::new(),
                    fingerprints: Err(format!("{error:#}")),
                });
            }
        };
        let fingerprints = snapshot.list_fingerprints();
        if store.contains_all(&fingerprints) {
            return None;
        }

        let mut files = snapshot.list_unapproved(store);
        files.retain(|file| file.path != subject.file.path);
        Some(Self {
            heading: format_heading(subject),
            quote: subject.format_for_approval(&snapshot, store),
            file_summary: summarize_files(&files, snapshot.was_approved(store)),
            fingerprints: Ok(fingerprints),
        })
    }

    /// Returns the text that the user reads before approving.
    pub fn format_description(&self) -> String {
        format!(
            "This repository defines the {}:\n{}",
            self.heading, self.quote
        )
    }

    fn get_fingerprints(&self) -> Result<&[String]> {
        self.fingerprints.as_deref().map_err(|reason| {
            user_error(
                format!("cannot approve the {}: {reason}", self.heading),
                "Make it name the scripts that it runs, rather than a large directory or glob.",
            )
        })
    }
}

fn format_heading(subject: &TrustSubject) -> String {
    let heading = format!(
        "{} in {}",
        subject.get_display_label(),
        subject.file.display_path()
    );
    escape_control_chars(&heading).into_owned()
}

/// Names the first few of the unapproved `files` of a definition, as a suffix for its heading.
fn summarize_files(files: &BTreeSet<&Dependency>, was_approved: bool) -> String {
    if files.is_empty() {
        return String::new();
    }
    let mut names: Vec<String> = files
        .iter()
        .take(MAX_NAMED_FILE_COUNT)
        .map(|file| format_path(&file.path))
        .collect();
    names.dedup();
    if files.len() > MAX_NAMED_FILE_COUNT {
        names.push(format!("and {} more", files.len() - MAX_NAMED_FILE_COUNT));
    }
    let label = if was_approved {
        "changed since your approval:"
    } else {
        "it runs"
    };
    format!(" ({label} {})", escape_control_chars(&names.join(", ")))
}

/// Returns everything that the current checkout defines and the user has not approved.
pub fn list_pending_approvals(context: &RepoContext) -> Result<Vec<PendingApproval>> {
    list_pending_approvals_in(context, &Subdirectory::default())
}

/// Like [`list_pending_approvals`], and includes what a launch in `subdirectory` would run.
pub fn list_pending_approvals_in(
    context: &RepoContext,
    subdirectory: &Subdirectory,
) -> Result<Vec<PendingApproval>> {
    let checkout = context.repo.checkout.as_deref();
    let mut subjects = list_config_subjects(context.catalog(), context.settings());
    for subject in &mut subjects {
        subject.subdirectory = subdirectory.clone();
    }
    for role in Role::load_all(&context.repo) {
        subjects.extend(role.trust_subject);
    }
    if let Some(checkout) = checkout {
        subjects.extend(list_headless_trust_subjects(
            &context.repo,
            checkout,
            subdirectory,
            None,
        )?);
    }

    let store = TrustStore::load(&context.paths);
    let unapproved = filter_unapproved(&store, &subjects, checkout);
    Ok(unapproved.into_iter().map(|(_, pending)| pending).collect())
}

fn list_config_subjects(catalog: &AgentCatalog, settings: &Settings) -> Vec<TrustSubject> {
    catalog
        .list_trust_subjects()
        .chain(settings.list_trust_subjects())
        .cloned()
        .collect()
}

/// Returns the unapproved among `subjects`. Of identical files in several checkouts, only the
/// first is returned.
fn filter_unapproved<'a>(
    store: &TrustStore,
    subjects: impl IntoIterator<Item = &'a TrustSubject>,
    working_directory: Option<&Path>,
) -> Vec<(&'a TrustSubject, PendingApproval)> {
    let mut seen_fingerprints = HashSet::new();
    let mut unapproved = Vec::new();
    for subject in subjects {
        if let Some(pending) = PendingApproval::new(store, subject, working_directory)
            && seen_fingerprints.insert(pending.fingerprints.clone())
        {
            unapproved.push((subject, pending));
        }
    }
    unapproved
}

/// Records the approval of `pending_approvals` without asking.
pub fn record_approvals(paths: &ConfigPaths, pending_approvals: &[PendingApproval]) -> Result<()> {
    let mut fingerprints = Vec::new();
    for pending in pending_approvals {
        fingerprints.extend_from_slice(pending.get_fingerprints()?);
    }
    TrustStore::add_approval(paths, fingerprints)
}

/// Shows `pending_approvals`, and records them if the user agrees. Returns true if so.
pub fn confirm_and_approve(
    paths: &ConfigPaths,
    pending_approvals: &[PendingApproval],
    ui: &dyn Ui,
) -> Result<bool> {
    if !ui.confirm(&Confirmation::Trust(pending_approvals.to_vec()))? {
        return Ok(false);
    }
    record_approvals(paths, pending_approvals)?;
    Ok(true)
}

/// Asks for the approval of those of `subjects` that are not approved.
pub fn request_approval<'a>(
    paths: &ConfigPaths,
    subjects: impl IntoIterator<Item = &'a TrustSubject>,
    working_directory: Option<&Path>,
    ui: &dyn Ui,
) -> Result<Approval> {
    let mut subjects = subjects.into_iter().peekable();
    if subjects.peek().is_none() {
        return Ok(Approval::AlreadyApproved);
    }
    let store = TrustStore::load(paths);
    let (unapproved_subjects, pending_approvals): (Vec<_>, Vec<_>) =
        filter_unapproved(&store, subjects, working_directory)
            .into_iter()
            .unzip();
    let Some(first_subject) = unapproved_subjects.first() else {
        return Ok(Approval::AlreadyApproved);
    };

    // The user is not asked for an approval that could not be recorded.
    for pending in &pending_approvals {
        pending.get_fingerprints()?;
    }
    if !ui.is_interactive() {
        let checkout = find_approval_checkout(&store, first_subject, working_directory);
        return Err(TrustError::ConfirmationRequired {
            pending_approvals,
            checkout,
        }
        .into());
    }
    if confirm_and_approve(paths, &pending_approvals, ui)? {
        Ok(Approval::NewlyApproved)
    } else {
        Ok(Approval::Declined)
    }
}

/// Returns `working_directory` if what is unapproved about `subject` is specific to it.
fn find_approval_checkout(
    store: &TrustStore,
    subject: &TrustSubject,
    working_directory: Option<&Path>,
) -> Option<PathBuf> {
    let directory = working_directory?;
    if !subject.subdirectory.is_root() {
        let roots = std::iter::once(directory).chain(subject.file.checkout_root.as_deref());
        return roots
            .map(|root| subject.subdirectory.resolve_in(root))
            .find(|path| path.is_dir());
    }
    if !directory.is_dir() {
        return None;
    }
    let is_defined_there = subject.file.checkout_root.as_deref() == Some(directory);
    if is_defined_there || store.is_approved(subject, None) {
        return Some(directory.to_owned());
    }
    None
}

/// Like [`request_approval`], but returns [`TrustError::Declined`] if the user answers no.
pub(super) fn require_approval<'a>(
    paths: &ConfigPaths,
    subjects: impl IntoIterator<Item = &'a TrustSubject>,
    working_directory: &Path,
    ui: &dyn Ui,
) -> Result<()> {
    if request_approval(paths, subjects, Some(working_directory), ui)? == Approval::Declined {
        return Err(TrustError::Declined.into());
    }
    Ok(())
}

/// Extends the approvals of gwt 0.1.0 to the main checkout's indirect files, once per repository.
pub(super) fn migrate_approvals(context: &RepoContext) -> Result<()> {
    let store = TrustStore::load(&context.paths);
    if !store.needs_migration() {
        return Ok(());
    }

    let repo = &context.repo;
    let mut worktrees = repo.list_worktrees_without_repair()?;
    worktrees.retain(|worktree| !worktree.is_missing);
    let mut subjects = Vec::new();
    for worktree in &worktrees {
        let paths = ConfigPaths::new(Some(repo.common_dir.clone()), vec![worktree.path.clone()])?;
        let catalog = AgentCatalog::load(&paths);
        subjects.extend(list_config_subjects(&catalog, &Settings::load(&paths)));
        // A launch in a checkout that cannot be scanned fails with the reason.
        let extensions =
            list_headless_trust_subjects(repo, &worktree.path, &Subdirectory::default(), None);
        subjects.extend(extensions.unwrap_or_default());
    }

    // In a bare repository, the worktree of its HEAD is the main checkout.
    let head_branch = repo.read_main_head_branch()?;
    let main_checkout = worktrees.iter().find(|worktree| {
        worktree.is_main || (head_branch.is_some() && worktree.branch() == head_branch.as_deref())
    });
    let main_path = main_checkout.map(|worktree| worktree.path.as_path());
    store.migrate(&context.paths, &subjects, main_path)
}
