//! Selects the files of a worktree that its branch has changed, compared with the main checkout.

use std::collections::BTreeSet;
use std::path::Path;

use crate::config::{Dependency, IgnoreRule, TrustSubject};
use crate::git::read_merge_base_files;

/// Returns the `subjects` in `worktree` that are, or depend on, a changed file.
///
/// A file is changed if it matches neither the version in `main_checkout` nor the merge base.
pub fn select_changed(
    subjects: Vec<TrustSubject>,
    worktree: &Path,
    main_checkout: Option<&Path>,
) -> Vec<TrustSubject> {
    // The first pass finds a superset of the dependencies, and usually leaves no subject for the
    // second.
    let candidates =
        select_by_ignore_rule(subjects, worktree, main_checkout, IgnoreRule::Generated);
    select_by_ignore_rule(candidates, worktree, main_checkout, IgnoreRule::Git)
}

fn select_by_ignore_rule(
    subjects: Vec<TrustSubject>,
    worktree: &Path,
    main_checkout: Option<&Path>,
    ignore_rule: IgnoreRule,
) -> Vec<TrustSubject> {
    let dependencies_by_subject = TrustSubject::list_dependencies(&subjects, worktree, ignore_rule);
    let mut changed_files: BTreeSet<&Dependency> =
        dependencies_by_subject.iter().flatten().flatten().collect();
    if let Some(main_checkout) = main_checkout {
        changed_files
            .retain(|dependency| !matches_main_checkout(dependency, worktree, main_checkout));
    }
    remove_merge_base_versions(&mut changed_files, worktree);

    let mut changed_subjects = Vec::new();
    for (subject, dependencies) in subjects.into_iter().zip(&dependencies_by_subject) {
        let is_changed = match dependencies {
            Some(files) => files.iter().any(|file| changed_files.contains(file)),
            // The dependencies are unknown, so any of them may have changed.
            None => true,
        };
        if is_changed {
            changed_subjects.push(subject);
        }
    }
    changed_subjects
}

fn matches_main_checkout(dependency: &Dependency, worktree: &Path, main_checkout: &Path) -> bool {
    let main_version = Dependency {
        path: main_checkout.join(get_relative_path(dependency, worktree)),
        ..dependency.clone()
    };
    main_version.compute_digest() == dependency.compute_digest()
}

fn remove_merge_base_versions(changed_files: &mut BTreeSet<&Dependency>, worktree: &Path) {
    if changed_files.is_empty() {
        return;
    }

    let candidates: Vec<&Dependency> = changed_files.iter().copied().collect();
    let paths: Vec<&Path> = candidates
        .iter()
        .map(|file| get_relative_path(file, worktree))
        .collect();
    // Without a merge base, every difference counts.
    let contents = read_merge_base_files(worktree, &paths).unwrap_or_default();
    for (dependency, content) in candidates.into_iter().zip(contents) {
        if content.is_some_and(|content| dependency.matches_content(&content)) {
            changed_files.remove(dependency);
        }
    }
}

fn get_relative_path<'a>(dependency: &'a Dependency, worktree: &Path) -> &'a Path {
    dependency
        .path
        .strip_prefix(worktree)
        .unwrap_or(&dependency.path)
}
