//! Finds the files of a checkout that a definition may execute or load, directly or through other
//! files. It fails rather than return an incomplete set.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::checkout::{Checkout, find_generated_directory, is_glob};
use super::dependency::{Dependency, MAX_SCRIPT_BYTES, read_manifest, read_script};
use super::references::{References, Usage};
use super::shell::UNKNOWN_EXPANSION;
use super::tasks::{
    MakeCommand, PackageCommand, PackageScript, list_implicit_files, list_workspace_globs,
};
use super::words::{get_extension, is_script_path};

/// The most files that one definition may depend on.
const MAX_FILE_COUNT: usize = 20_000;
/// The most directory entries that are visited for one definition.
const MAX_VISITED_COUNT: usize = 2_000_000;
/// The extensions of files that a script may read or write, but does not execute.
const PROSE_EXTENSIONS: &[&str] = &["md", "log", "jsonl", "png", "jpg", "svg"];

/// The directories against which relative names are resolved.
#[derive(Clone, Default)]
struct Scope {
    /// The root, and the operands of `cd` and similar.
    working_directories: BTreeSet<PathBuf>,
    /// What a variable may hold: the directories above a script, and those that it names.
    other_directories: BTreeSet<PathBuf>,
}

impl Scope {
    fn list_directories(&self) -> Vec<PathBuf> {
        self.working_directories
            .union(&self.other_directories)
            .cloned()
            .collect()
    }
}

/// Identifies parsed code. The same code is parsed again for each set of working directories.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ParseKey {
    canonical_path: PathBuf,
    /// The part of the file, such as the name of a script. It is empty for the whole file.
    part: String,
    working_directories: BTreeSet<PathBuf>,
}

/// A breadth-first search for the dependencies of one subject.
pub struct Resolver<'a, 'root> {
    checkout: &'a mut Checkout<'root>,
    /// Where commands start: the root of the checkout, or a directory in it.
    working_directory: PathBuf,
    queue: VecDeque<(References, Scope)>,
    parsed: BTreeSet<ParseKey>,
    dependencies: BTreeSet<Dependency>,
}

impl<'a, 'root> Resolver<'a, 'root> {
    /// Creates a resolver with no references.
    pub fn new(checkout: &'a mut Checkout<'root>, working_directory: PathBuf) -> Self {
        checkout.visited_count = 0;
        Self {
            checkout,
            working_directory,
            queue: VecDeque::new(),
            parsed: BTreeSet::new(),
            dependencies: BTreeSet::new(),
        }
    }

    fn create_root_scope(&self) -> Scope {
        Scope {
            working_directories: [self.checkout.root.into(), self.working_directory.clone()].into(),
            ..Scope::default()
        }
    }

    /// Adds a definition. `file` is the file that contains it, if names may be relative to that.
    pub fn add_settings(&mut self, settings: &Value, file: Option<&Path>) {
        let mut references = References::default();
        references.add_settings("", settings);
        if references.is_empty() {
            return;
        }
        let mut scope = self.create_root_scope();
        if let Some(file) = file {
            self.add_ancestors(&mut scope, file);
        }
        self.queue.push_back((references, scope));
    }

    /// Adds the file at `path` as code.
    pub fn add_script(&mut self, path: &Path) -> Result<()> {
        self.add_file(path, &self.create_root_scope())
    }

    /// Follows every reference, and returns the dependencies.
    pub fn resolve(mut self) -> Result<BTreeSet<Dependency>> {
        while let Some((references, mut scope)) = self.queue.pop_front() {
            let mut references = references
                .parse_pending_code(MAX_SCRIPT_BYTES * 4)
                .context("the shell code is nested too deeply")?;
            self.extend_scope(&mut scope, &references);
            for command in std::mem::take(&mut references.commands) {
                for name in list_implicit_files(&command) {
                    references.add_name(&name, Usage::File);
                }
                self.add_tasks(&command, &scope)?;
            }
            self.add_named_paths(&references, &scope)?;
        }
        Ok(self.dependencies)
    }

    fn check_limits(&self, pending_count: usize) -> Result<()> {
        let file_count = self.parsed.len() + pending_count;
        ensure!(
            file_count <= MAX_FILE_COUNT && self.checkout.visited_count <= MAX_VISITED_COUNT,
            "the definition refers to more than {MAX_FILE_COUNT} files"
        );
        Ok(())
    }

    fn add_ancestors(&self, scope: &mut Scope, file: &Path) {
        // A script may resolve names against the directory of its symlink or of its target.
        for path in [file.to_owned(), file.canonicalize().unwrap_or_default()] {
            let ancestors = path
                .ancestors()
                .skip(1)
                .take_while(|ancestor| ancestor.starts_with(self.checkout.root));
            scope.other_directories.extend(ancestors.map(PathBuf::from));
        }
    }

    /// Adds the directories that `references` name, also relative to each other, as in `cd a; cd
    /// b`.
    fn extend_scope(&mut self, scope: &mut Scope, references: &References) {
        let mut pending = scope.list_directories();
        let mut visited: BTreeSet<PathBuf> = pending
            .iter()
            .flat_map(|path| path.canonicalize())
            .collect();
        while let Some(directory) = pending.pop() {
            for (name, usage) in &references.names {
                let is_working_directory = *usage == Usage::WorkingDirectory;
                if is_glob(name) && !is_working_directory || is_unspecific(name) {
                    continue;
                }
                for path in self.checkout.expand_name(&directory, name) {
                    if !path.is_dir() {
                        continue;
                    }
                    if is_working_directory {
                        scope.working_directories.insert(path.clone());
                    }
                    if path
                        .canonicalize()
                        .is_ok_and(|target| visited.insert(target))
                    {
                        scope.other_directories.insert(path.clone());
                        pending.push(path);
                    }
                }
            }
        }
    }

    fn add_named_paths(&mut self, references: &References, scope: &Scope) -> Result<()> {
        let mut paths = BTreeSet::new();
        let mut named_scripts = BTreeSet::new();
        for directory in scope.list_directories() {
            for (name, usage) in &references.names {
                if *usage == Usage::EntryPoint {
                    self.add_entry_points(&directory, name)?;
                    continue;
                }
                if !self.should_expand(name, *usage, &directory, scope) {
                    continue;
                }
                for path in self.checkout.expand_name(&directory, name) {
                    if path == self.checkout.root || is_inert(&path, name, *usage, &directory) {
                        continue;
                    }
                    if !is_glob(name) && is_script_path(&path) && !self.is_generated(&path) {
                        named_scripts.insert(path);
                    } else {
                        paths.insert(path);
                    }
                }
                self.check_limits(paths.len())?;
            }
        }

        // A script that is named explicitly counts even if git ignores it.
        for path in &named_scripts {
            self.add_file(path, scope)?;
        }
        self.add_trees(paths.into_iter().collect(), scope)
    }

    /// Returns whether `name`, resolved in `directory`, is specific enough for its `usage` to
    /// denote dependencies.
    fn should_expand(&self, name: &str, usage: Usage, directory: &Path, scope: &Scope) -> bool {
        if usage == Usage::WorkingDirectory || usage < Usage::Loaded && is_glob(name) {
            return false;
        }
        if !is_unspecific(name) {
            return true;
        }
        // At the root, `*` is the whole project, which only a search from there can mean.
        let is_root_search = name.starts_with("./**/") && scope.working_directories.len() == 1;
        name.ends_with('*') && (directory != self.checkout.root || is_root_search)
    }

    /// Adds the `main` module of each package.json that `name` denotes in `directory`.
    fn add_entry_points(&mut self, directory: &Path, name: &str) -> Result<()> {
        if is_glob(name) {
            return Ok(());
        }
        for path in self.checkout.expand_name(directory, name) {
            let scope = self.create_task_scope(path.parent().unwrap_or(directory));
            if self.mark_parsed(&path, "#main", &scope)?
                && let Some(main) = read_manifest(&path)?["main"].as_str()
            {
                let mut references = References::default();
                references.add_name(main, Usage::File);
                references.add_module(main);
                self.queue.push_back((references, scope));
            }
        }
        Ok(())
    }

    fn is_generated(&self, path: &Path) -> bool {
        find_generated_directory(path.strip_prefix(self.checkout.root).unwrap_or(path)).is_some()
    }

    /// Adds the files at and below `paths`, except those that git ignores.
    fn add_trees(&mut self, mut paths: Vec<PathBuf>, scope: &Scope) -> Result<()> {
        let mut visited = BTreeSet::new();
        while !paths.is_empty() {
            self.check_limits(paths.len())?;
            let ignored = self.checkout.find_ignored(&paths);
            for path in std::mem::take(&mut paths) {
                if ignored.contains(&path) {
                    continue;
                }
                let Ok(target) = path.canonicalize() else {
                    continue;
                };
                if !target.is_dir() || !target.starts_with(self.checkout.root) {
                    self.add_file(&path, scope)?;
                } else if visited.insert(target) {
                    paths.extend(self.checkout.list_children(&path));
                }
            }
        }
        Ok(())
    }

    /// Records that `part` of the file at `path` is parsed in `scope`. Returns false if it already
    /// was.
    fn mark_parsed(&mut self, path: &Path, part: &str, scope: &Scope) -> Result<bool> {
        self.check_limits(0)?;
        Ok(self.parsed.insert(ParseKey {
            canonical_path: path.canonicalize().unwrap_or_else(|_| path.into()),
            part: part.into(),
            working_directories: scope.working_directories.clone(),
        }))
    }

    fn record_file(&mut self, path: &Path) {
        self.dependencies.insert(Dependency::for_file(path));
    }

    fn add_file(&mut self, path: &Path, scope: &Scope) -> Result<()> {
        self.record_file(path);
        if self.mark_parsed(path, "", scope)?
            && let Some(text) = read_script(path)?
        {
            let mut references = References::default();
            references.add_file_content(path, &text);
            let mut scope = scope.clone();
            self.add_ancestors(&mut scope, path);
            self.queue.push_back((references, scope));
        }
        Ok(())
    }

    fn add_tasks(&mut self, command: &[String], scope: &Scope) -> Result<()> {
        let package_command = PackageCommand::parse(command);
        let make_command = MakeCommand::parse(command);
        if package_command.is_none() && make_command.is_none() {
            return Ok(());
        }
        // After `cd "$(dirname "$0")"`, any directory in scope may be the current one.
        for directory in scope.list_directories() {
            if let Some(package_command) = &package_command {
                self.add_package(package_command, &directory)?;
            }
            if let Some(make_command) = &make_command {
                self.add_makefiles(make_command, &command.join(" "), &directory)?;
            }
        }
        Ok(())
    }

    fn create_task_scope(&self, directory: &Path) -> Scope {
        let mut scope = self.create_root_scope();
        scope.working_directories.insert(directory.into());
        scope
    }

    fn add_package(&mut self, command: &PackageCommand, directory: &Path) -> Result<()> {
        let manifest_path = directory.join("package.json");
        let mut manifest_paths = vec![manifest_path.clone()];
        if command.is_recursive() {
            let pnpm_text =
                read_script(&directory.join("pnpm-workspace.yaml"))?.unwrap_or_default();
            let pnpm_manifest = serde_saphyr::from_str(&pnpm_text).unwrap_or_default();
            for manifest in [read_manifest(&manifest_path)?, pnpm_manifest] {
                for glob in list_workspace_globs(&manifest) {
                    let name = format!("{glob}/package.json");
                    manifest_paths.extend(self.checkout.expand_name(directory, &name));
                }
            }
        }
        for path in manifest_paths.into_iter().filter(|path| path.is_file()) {
            let manifest = read_manifest(&path)?;
            if manifest.is_null() {
                // The package manager may accept what gwt cannot parse.
                self.record_file(&path);
            }
            let scope = self.create_task_scope(path.parent().unwrap_or(directory));
            for script in command.select_scripts(&manifest) {
                if self.mark_parsed(&path, script.name, &scope)? {
                    self.add_package_script(&path, &script, &scope);
                }
            }
        }
        Ok(())
    }

    fn add_package_script(&mut self, manifest_path: &Path, script: &PackageScript, scope: &Scope) {
        self.dependencies.insert(Dependency {
            path: manifest_path.into(),
            script_name: Some(script.name.into()),
        });
        let mut references = References::default();
        references.add_shell_code(script.code, Usage::Executed);
        // A package manager puts node_modules/.bin on PATH.
        for word in script.code.split_whitespace() {
            if !word.contains(['/', '*']) {
                references.add_name(&format!("node_modules/.bin/{word}"), Usage::File);
            }
        }
        self.queue.push_back((references, scope.clone()));
    }

    fn add_makefiles(
        &mut self,
        command: &MakeCommand,
        command_line: &str,
        directory: &Path,
    ) -> Result<()> {
        let scope = self.create_task_scope(directory);
        for name in &command.file_names {
            for path in self.checkout.expand_name(directory, name) {
                if !path.is_file() {
                    continue;
                }
                self.record_file(&path);
                if self.mark_parsed(&path, command_line, &scope)? {
                    let makefile = read_script(&path)?.unwrap_or_default();
                    let mut references = References::default();
                    for (code, usage) in command.select_code(&makefile) {
                        references.add_shell_code(&code, usage);
                    }
                    self.queue.push_back((references, scope.clone()));
                }
            }
        }
        Ok(())
    }
}

/// Returns whether `path`, which `name` denotes in `directory`, is neither executed nor loaded.
fn is_inert(path: &Path, name: &str, usage: Usage, directory: &Path) -> bool {
    if path.is_dir() {
        // `.` and `..` are given to programs as the project to work on.
        let is_current_or_ancestor =
            directory.starts_with(path) && !name.contains(char::is_alphanumeric);
        return usage < Usage::Loaded || is_current_or_ancestor;
    }
    PROSE_EXTENSIONS.contains(&get_extension(path)) && !is_glob(name) && usage != Usage::Executed
}

/// Returns whether `name` consists of wildcards and unknown expansions alone, as `$1` and `$DIR/*`
/// do.
fn is_unspecific(name: &str) -> bool {
    let has_wildcard = name.contains(['*', '?', UNKNOWN_EXPANSION]) || name.starts_with(['{', '[']);
    let is_bracketed = name.starts_with(['{', '[']) && name.ends_with(['}', ']']);
    has_wildcard && (is_bracketed || !name.contains(char::is_alphanumeric))
}
