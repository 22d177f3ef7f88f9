//! Extracts references from the content of a file, in shell or in another language.
//!
//! Other languages are not parsed. Their imports and string literals are found line by line.

use std::path::Path;

use super::{References, Usage};
use crate::config::trust::commands::is_interpreter;
use crate::config::trust::words::{MODULE_EXTENSIONS, get_extension};

/// Fragments of calls that list a directory.
#[rustfmt::skip]
const DIRECTORY_LISTING_CALLS: &[&str] = &[
    "readdir", "listdir", "scandir", "iterdir", "glob(", "globSync(", "Dir[",
];
/// Fragments of calls that execute or load a file.
#[rustfmt::skip]
const EXECUTING_CALLS: &[&str] = &[
    "subprocess", "child_process", "system(", "exec(", "spawn(", "eval", "importlib", "runpy",
    "__import__", "import(", "load(",
];

/// The extensions of non-shell code, in addition to [`MODULE_EXTENSIONS`].
const OTHER_SOURCE_EXTENSIONS: &[&str] = &["pl", "php", "lua", "go", "rs", "json", "jsonc", "toml"];
/// The extensions of files that name no further files to execute.
#[rustfmt::skip]
const DATA_EXTENSIONS: &[&str] = &[
    "md", "log", "jsonl", "lock", "sql", "csv", "tsv", "html", "css", "svg", "xml", "map", "patch",
];
/// Manifests name a project's sources, but reading one does not execute them.
#[rustfmt::skip]
const MANIFEST_NAMES: &[&str] = &[
    "package.json", "package-lock.json", "pnpm-lock.yaml", "tsconfig.json", "Cargo.toml",
    "pyproject.toml",
];

impl References {
    /// Adds the names in `text`, the content of the file at `path`.
    pub fn add_file_content(&mut self, path: &Path, text: &str) {
        let extension = get_extension(path);
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let shebang = text
            .lines()
            .next()
            .filter(|line| line.starts_with("#!"))
            .unwrap_or_default();
        if (DATA_EXTENSIONS.contains(&extension) && shebang.is_empty())
            || MANIFEST_NAMES.contains(&file_name.as_ref())
        {
            return;
        }
        let is_source = MODULE_EXTENSIONS.contains(&extension)
            || OTHER_SOURCE_EXTENSIONS.contains(&extension)
            || shebang.split([' ', '/']).any(is_interpreter);
        if is_source {
            self.add_source_code(text);
        } else if ["yml", "yaml"].contains(&extension) {
            for line in text.lines() {
                let value = line.split_once(": ").map_or(line, |(_, value)| value);
                self.add_shell_code(value, Usage::File);
            }
        } else {
            self.add_shell_code(text, Usage::Executed);
        }
    }

    /// Adds the imports and string literals of a program in a language other than shell.
    pub(super) fn add_source_code(&mut self, text: &str) {
        let usage = if may_execute_directories(text) {
            Usage::Loaded
        } else {
            Usage::File
        };
        let mut open_parenthesis_count = 0;
        let mut continues_import = false;
        for line in text.lines().map(str::trim) {
            if line.starts_with("//") || line.starts_with('#') {
                continue;
            }
            self.add_python_imports(line);
            let is_import = continues_import || contains_any(line, &["import", "require", "from "]);
            if is_import {
                open_parenthesis_count += line.matches('(').count();
                open_parenthesis_count =
                    open_parenthesis_count.saturating_sub(line.matches(')').count());
            }
            continues_import = open_parenthesis_count > 0 || line.ends_with(" from");

            for quote in ['"', '\'', '`'] {
                let literals: Vec<&str> = line.split(quote).skip(1).step_by(2).collect();
                for literal in &literals {
                    self.add_name(literal.trim_start_matches('/'), usage);
                    self.add_shell_code(literal, Usage::File);
                    if is_import {
                        self.add_module(literal);
                        self.add_name(&format!("node_modules/{literal}"), Usage::Loaded);
                    }
                }
                // As in `spawn("npm", ["run", "build"])`.
                self.commands
                    .insert(literals.into_iter().map(String::from).collect());
            }

            // A path may also be part of a template or of a literal that spans lines.
            for token in line.split(|c: char| !c.is_alphanumeric() && !"_-./@".contains(c)) {
                if token.contains('.') {
                    self.add_name(token.trim_start_matches('/'), Usage::File);
                }
            }
        }
    }

    fn add_python_imports(&mut self, line: &str) {
        for statement in line.split(';').map(str::trim) {
            let from_import = statement
                .strip_prefix("from ")
                .and_then(|rest| rest.split_once(" import "));
            let plain_import = statement.strip_prefix("import ").map(|names| ("", names));
            let Some((package, names)) = from_import.or(plain_import) else {
                continue;
            };
            if names.contains('(') && !names.contains(')') {
                // The names continue on later lines, and may include any module of the package.
                let directory = package.trim_matches('.').replace('.', "/");
                self.add_name(&format!("{directory}/*.py"), Usage::Loaded);
            }
            for name in names.split(',') {
                let name = name
                    .trim_matches([' ', '(', ')'])
                    .split(' ')
                    .next()
                    .unwrap_or_default();
                self.add_python_module(&format!("{package}.{name}"));
            }
        }
    }

    /// Adds the module `a.b` and each package above it.
    pub(super) fn add_python_module(&mut self, dotted_name: &str) {
        let mut path = String::from(".");
        for part in dotted_name.split('.').filter(|part| !part.is_empty()) {
            path = format!("{path}/{part}");
            for suffix in [".py", "/__init__.py", "/__main__.py"] {
                self.add_name(&format!("{path}{suffix}"), Usage::File);
            }
        }
    }

    /// Adds the files that an interpreter tries for a `name` without an extension.
    pub fn add_module(&mut self, name: &str) {
        // TypeScript imports `x.ts` as `x.js`.
        let stem = name.strip_suffix(".js").unwrap_or(name);
        for extension in MODULE_EXTENSIONS {
            self.add_name(&format!("{stem}.{extension}"), Usage::File);
            self.add_name(&format!("{name}/index.{extension}"), Usage::File);
        }
        self.add_name(&format!("{name}/__main__.py"), Usage::File);
        self.add_name(&format!("{name}/package.json"), Usage::EntryPoint);
    }
}

fn contains_any(text: &str, fragments: &[&str]) -> bool {
    fragments.iter().any(|fragment| text.contains(fragment))
}

/// Returns whether the program `text` may execute the files of a directory that it names.
fn may_execute_directories(text: &str) -> bool {
    let has_computed_require = text.split("require").skip(1).any(|rest| {
        rest.starts_with(['(', ' ']) && !rest[1..].trim_start().starts_with(['"', '\''])
    });
    contains_any(text, DIRECTORY_LISTING_CALLS)
        && (contains_any(text, EXECUTING_CALLS) || has_computed_require)
}
