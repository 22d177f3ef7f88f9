//! Computes the fingerprints of a trust subject.
//!
//! Fingerprints are stored, so a change to what is hashed here, or to its order, revokes users'
//! approvals. A *direct* dependency is a file that a word of the definition names, which is all
//! that gwt 0.1.0 covered. An *indirect* one is any other file that the [`Resolver`] finds.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::checkout::Checkout;
use super::resolver::Resolver;
use super::subject::SubjectKind;
use super::{Dependency, IgnoreRule, TrustStore, TrustSubject};
use crate::store::{compute_digest, expand_home};

/// The only fingerprint of a subject whose dependencies cannot be determined. It is never stored.
pub(super) const UNVERIFIABLE: &str = "unverifiable";

/// The keys whose values are displayed and never executed.
const DISPLAY_KEYS: [&str; 4] = ["id", "displayName", "label", "title"];
/// The prefixes that stand for the root of the checkout in a path.
const ROOT_PREFIXES: [&str; 4] = ["$PWD/", "${PWD}/", "$GWT_WORKTREE/", "${GWT_WORKTREE}/"];

/// The fingerprints of a subject, computed from its files at one point in time.
pub struct TrustSnapshot {
    definition_fingerprint: String,
    files: Vec<FileFingerprint>,
}

/// A dependency, with the fingerprint of its content as a part of one subject.
pub(super) struct FileFingerprint {
    dependency: Dependency,
    pub fingerprint: String,
}

/// A file that a word of a definition names.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NamedFile {
    word: String,
    path: PathBuf,
}

impl TrustSnapshot {
    /// Returns the fingerprints that an approval of this snapshot consists of.
    pub fn list_fingerprints(&self) -> Vec<String> {
        let mut fingerprints = vec![self.definition_fingerprint.clone()];
        fingerprints.extend(self.files.iter().map(|file| file.fingerprint.clone()));
        fingerprints
    }

    /// Returns whether the definition was approved with any version of its dependencies.
    pub fn was_approved(&self, store: &TrustStore) -> bool {
        store.contains(&self.definition_fingerprint)
    }

    /// Returns the dependencies that this snapshot covers.
    pub(super) fn list_dependencies(&self) -> BTreeSet<&Dependency> {
        self.files.iter().map(|file| &file.dependency).collect()
    }

    /// Returns the dependencies whose content in this snapshot is not approved.
    pub fn list_unapproved(&self, store: &TrustStore) -> BTreeSet<&Dependency> {
        self.files
            .iter()
            .filter(|file| !store.contains(&file.fingerprint))
            .map(|file| &file.dependency)
            .collect()
    }
}

impl TrustSubject {
    /// Returns the fingerprints that must be approved for a launch in `cwd`.
    pub fn compute_fingerprints(&self, cwd: Option<&Path>) -> Vec<String> {
        match self.take_snapshot(cwd) {
            Ok(snapshot) => snapshot.list_fingerprints(),
            Err(_) => vec![UNVERIFIABLE.into()],
        }
    }

    /// Reads the files that the subject depends on for a launch in `cwd`. Fails if there are too
    /// many, or if a script is too large to analyze.
    pub fn take_snapshot(&self, cwd: Option<&Path>) -> Result<TrustSnapshot> {
        let mut snapshot = self.take_direct_snapshot(cwd);
        let mut roots = BTreeSet::new();
        roots.extend(self.file.checkout_root.as_deref());
        // The names in a whole file are resolved only in the checkout that contains it.
        if !self.is_whole_file() {
            roots.extend(cwd);
        }
        for root in roots {
            let indirect_files = self.list_indirect_files(&snapshot, root)?;
            snapshot.files.extend(indirect_files);
        }
        Ok(snapshot)
    }

    /// Returns the fingerprints of the definition and of its direct dependencies.
    pub(super) fn take_direct_snapshot(&self, cwd: Option<&Path>) -> TrustSnapshot {
        let definition_fingerprint = compute_digest([&self.label, &self.content.to_string()]);
        let mut files = Vec::new();
        for NamedFile { word, path } in self.list_named_files(cwd) {
            let dependency = Dependency::for_file(&path);
            let fingerprint =
                compute_digest([&definition_fingerprint, &word, &dependency.compute_digest()]);
            files.push(FileFingerprint {
                dependency,
                fingerprint,
            });
        }
        TrustSnapshot {
            definition_fingerprint,
            files,
        }
    }

    /// Returns the files that the subject's words name, relative to the checkout that contains it
    /// and to `cwd`, where the program will resolve a relative argument.
    fn list_named_files(&self, cwd: Option<&Path>) -> BTreeSet<NamedFile> {
        let mut files = BTreeSet::new();
        if self.is_whole_file() {
            files.insert(NamedFile {
                word: self.content.as_str().unwrap_or_default().into(),
                path: self.file.path.clone(),
            });
            return files;
        }

        let mut words = BTreeSet::new();
        collect_words(&self.content, &mut words);
        for root in self.file.checkout_root.as_deref().into_iter().chain(cwd) {
            for word in &words {
                let mut spellings = vec![word.clone()];
                if !self.subdirectory.is_root() {
                    spellings.push(format!("{}/{}", self.subdirectory, strip_root_prefix(word)));
                }
                for word in spellings {
                    if let Some(path) = find_checkout_file(root, &word) {
                        files.insert(NamedFile { word, path });
                    }
                }
            }
        }
        files
    }

    /// Returns the subject's dependencies in the checkout at `root` that `snapshot` lacks.
    pub(super) fn list_indirect_files(
        &self,
        snapshot: &TrustSnapshot,
        root: &Path,
    ) -> Result<Vec<FileFingerprint>> {
        let mut checkout = Checkout::new(root, IgnoreRule::Git);
        let mut dependencies = self.resolve_dependencies(&mut checkout)?;
        for file in &snapshot.files {
            dependencies.remove(&file.dependency);
        }

        let mut files = Vec::new();
        for dependency in dependencies {
            let relative_path = dependency.path.strip_prefix(root)?;
            let script_name = dependency.script_name.as_deref().unwrap_or_default();
            let fingerprint = compute_digest([
                snapshot.definition_fingerprint.as_bytes(),
                relative_path.as_os_str().as_encoded_bytes(),
                script_name.as_bytes(),
                dependency.compute_digest().as_bytes(),
            ]);
            files.push(FileFingerprint {
                dependency,
                fingerprint,
            });
        }
        Ok(files)
    }

    /// Returns, for each of `subjects`, its own file and the files in the checkout at `root` that
    /// it may execute or load, or `None` if there are too many.
    pub fn list_dependencies(
        subjects: &[Self],
        root: &Path,
        ignore_rule: IgnoreRule,
    ) -> Vec<Option<BTreeSet<Dependency>>> {
        let mut checkout = Checkout::new(root, ignore_rule);
        let mut results = Vec::new();
        for subject in subjects {
            let mut result = subject.resolve_dependencies(&mut checkout).ok();
            if let Some(dependencies) = &mut result {
                dependencies.insert(Dependency::for_file(&subject.file.path));
            }
            results.push(result);
        }
        results
    }

    fn resolve_dependencies(&self, checkout: &mut Checkout) -> Result<BTreeSet<Dependency>> {
        // An agent may run a command at the root, whatever its own working directory is.
        let root = checkout.root;
        let mut dependencies = self.resolve_from(checkout, root.into())?;
        if !self.subdirectory.is_root() {
            dependencies.extend(self.resolve_from(checkout, self.subdirectory.resolve_in(root))?);
        }
        Ok(dependencies)
    }

    fn resolve_from(
        &self,
        checkout: &mut Checkout,
        working_directory: PathBuf,
    ) -> Result<BTreeSet<Dependency>> {
        let mut resolver = Resolver::new(checkout, working_directory);
        match &self.kind {
            SubjectKind::Definition | SubjectKind::Variables => {
                resolver.add_settings(&self.content, None);
            }
            SubjectKind::Settings(settings) => {
                resolver.add_settings(&settings.values, Some(&self.file.path));
            }
            SubjectKind::Script => resolver.add_script(&self.file.path)?,
        }
        resolver.resolve()
    }
}

/// Adds to `words` each part of the strings in `value` that may be a path.
///
/// Stored fingerprints contain these words, so how they are split must not change.
fn collect_words(value: &Value, words: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => {
            let assigned_value = text.split_once('=').map_or("", |(_, value)| value);
            let parts = text.split(|c: char| c.is_whitespace() || "=;&|<>()\"'".contains(c));
            words.insert(text.clone());
            words.insert(assigned_value.into());
            words.extend(parts.map(String::from));
            words.extend(shlex::split(text).unwrap_or_default());
        }
        Value::Array(items) => {
            for item in items {
                collect_words(item, words);
            }
        }
        Value::Object(fields) => {
            for (key, field) in fields {
                if !DISPLAY_KEYS.contains(&key.as_str()) {
                    collect_words(field, words);
                }
            }
        }
        _ => {}
    }
}

fn strip_root_prefix(word: &str) -> &str {
    ROOT_PREFIXES
        .iter()
        .find_map(|prefix| word.strip_prefix(prefix))
        .unwrap_or(word)
}

/// Returns the path that `word` denotes, if it is a regular file in the checkout at `root`.
fn find_checkout_file(root: &Path, word: &str) -> Option<PathBuf> {
    let name = strip_root_prefix(word);
    let path: PathBuf = root.join(expand_home(name)).components().collect();
    // A symlink whose target is outside the checkout is an indirect dependency.
    let target = path.canonicalize().ok()?;
    (target.starts_with(root) && target.is_file()).then_some(path)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::config::ConfigFile;

    fn get_local_file(root: &Path) -> ConfigFile {
        let root = root.canonicalize().unwrap();
        ConfigFile {
            path: root.join(".gwt/config.json"),
            checkout_root: Some(root),
        }
    }

    #[test]
    fn stored_fingerprints_are_stable() {
        let checkout = tempfile::tempdir().unwrap();
        std::fs::write(checkout.path().join("a.sh"), "sh b.sh\n").unwrap();
        std::fs::write(checkout.path().join("b.sh"), "true\n").unwrap();
        let file = get_local_file(checkout.path());
        let subject = TrustSubject::for_definition(&file, "\"setup\"", &["sh a.sh"]).unwrap();
        assert_eq!(
            subject.compute_fingerprints(None),
            [
                "b61ecfe9aeb97be93915ee45e44aadb293cfb17c2379ff1c69206b29907abffb",
                "1655daa18e498647757ae0eb654c09fbad3071e361298d3901c2f11bfa32db77",
                "1e4559493bdd2a6ecf6bd5b8e65c65f7374f0b4d60776409956b15ae6ab4764b",
            ]
        );
    }

    #[test]
    fn null_fields_do_not_affect_the_fingerprint() {
        let checkout = tempfile::tempdir().unwrap();
        let file = get_local_file(checkout.path());
        assert_eq!(
            TrustSubject::for_definition(&file, "a", &json!({"x": {"y": null}, "z": null})),
            TrustSubject::for_definition(&file, "a", &json!({"x": {}}))
        );
    }
}
