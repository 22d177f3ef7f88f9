//! Determines what a task runner executes for a command such as `npm run build` or `make setup`.

use std::collections::BTreeSet;

use serde_json::Value;
use wildmatch::WildMatch;

use super::references::Usage;
use super::shell::UNKNOWN_EXPANSION;
use super::words::{get_program_name, split_option};

#[rustfmt::skip]
const PACKAGE_MANAGERS: &[&str] = &[
    "npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all", "turbo", "lerna",
];
const INSTALL_COMMANDS: &[&str] = &["install", "i", "ci", "add", "update", "rebuild"];
/// The scripts that an installation runs, each with its `pre` and `post` script.
const INSTALL_SCRIPTS: &[&str] = &["install", "prepare", "prepublish", "dependencies"];
/// What `npm start` runs if the manifest has no `start` script.
const DEFAULT_START_SCRIPT: &str = "node server.js";
/// Options, subcommands and programs that run scripts in workspace packages.
#[rustfmt::skip]
const RECURSIVE_WORDS: &[&str] = &[
    "-r", "--recursive", "--workspaces", "-ws", "--workspace", "-w", "--filter", "-F", "workspace",
    "workspaces", "turbo", "lerna",
];
const MAKEFILE_NAMES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
const JUSTFILE_NAMES: &[&str] = &["justfile", "Justfile", ".justfile"];
const MAKE_CONDITIONALS: &[&str] = &["ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"];

/// Programs, and the files that they execute without being given their names.
const IMPLICIT_FILES: [(&[&str], &[&str]); 13] = [
    (
        PACKAGE_MANAGERS,
        &[
            ".npmrc",
            ".yarnrc",
            ".yarnrc.yml",
            ".pnpmfile.cjs",
            "bunfig.toml",
        ],
    ),
    (&["npx", "bunx"], &[".npmrc", "bunfig.toml"]),
    (
        &["task"],
        &[
            "Taskfile.yml",
            "Taskfile.yaml",
            "taskfile.yml",
            "taskfile.yaml",
        ],
    ),
    (&["rake"], &["Rakefile", "rakefile", "Rakefile.rb"]),
    (&["bundle"], &["Gemfile"]),
    (&["composer"], &["composer.json"]),
    (&["deno"], &["deno.json", "deno.jsonc"]),
    (&["mise"], &["mise.toml", ".mise.toml"]),
    (&["direnv"], &[".envrc"]),
    (&["pip", "pip3", "uv", "poetry"], &["setup.py"]),
    (
        &["cargo"],
        &["build.rs", ".cargo/config.toml", ".cargo/config"],
    ),
    (
        &["pre-commit", "lefthook"],
        &[".pre-commit-config.yaml", "lefthook.yml"],
    ),
    (
        &["compose", "docker-compose"],
        &[
            "compose.yaml",
            "compose.yml",
            "docker-compose.yaml",
            "docker-compose.yml",
        ],
    ),
];

/// Returns the words after the first of `programs` in `command`, or `None` if it runs none of them.
fn find_arguments<'a>(command: &'a [String], programs: &[&str]) -> Option<&'a [String]> {
    let index = command
        .iter()
        .position(|word| programs.contains(&get_program_name(word)))?;
    Some(&command[index + 1..])
}

/// Returns the files that `command` may execute without naming them.
pub fn list_implicit_files(command: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for (programs, file_names) in IMPLICIT_FILES {
        if find_arguments(command, programs).is_some() {
            names.extend(file_names.iter().copied().map(String::from));
        }
    }
    // A repository can commit a program in place of the installed one.
    for package in find_arguments(command, &["npx", "bunx"]).unwrap_or_default() {
        names.push(format!("node_modules/.bin/{package}"));
    }
    names
}

/// A script of a package.json.
pub struct PackageScript<'a> {
    pub name: &'a str,
    pub code: &'a str,
}

/// A package manager's invocation.
pub struct PackageCommand<'a> {
    command: &'a [String],
    arguments: &'a [String],
}

impl<'a> PackageCommand<'a> {
    /// Parses `command`, or returns `None` if it runs no package manager.
    pub fn parse(command: &'a [String]) -> Option<Self> {
        let runs_node_script = command.iter().any(|word| word == "--run");
        let programs = if runs_node_script {
            &["node"]
        } else {
            PACKAGE_MANAGERS
        };
        let arguments = find_arguments(command, programs)?;
        Some(Self { command, arguments })
    }

    fn is_install(&self) -> bool {
        self.arguments.iter().all(|word| word.starts_with('-'))
            || self
                .arguments
                .iter()
                .any(|word| INSTALL_COMMANDS.contains(&word.as_str()))
    }

    /// Returns whether the command also runs the scripts of workspace packages.
    pub fn is_recursive(&self) -> bool {
        self.is_install()
            || self.command.iter().any(|word| {
                let option = word.split('=').next().unwrap_or(word);
                RECURSIVE_WORDS.contains(&option)
            })
    }

    /// Returns the scripts of `manifest`, a package.json, that the command runs.
    pub fn select_scripts<'m>(&self, manifest: &'m Value) -> Vec<PackageScript<'m>> {
        let mut scripts = Vec::new();
        for (name, code) in manifest["scripts"].as_object().into_iter().flatten() {
            let main_name = name
                .strip_prefix("pre")
                .or(name.strip_prefix("post"))
                .unwrap_or(name);
            if self.runs_script(name) || self.runs_script(main_name) {
                scripts.push(PackageScript {
                    name,
                    code: code.as_str().unwrap_or_default(),
                });
            }
        }
        if self.runs_script("start") && !manifest["scripts"]["start"].is_string() {
            scripts.push(PackageScript {
                name: "start",
                code: DEFAULT_START_SCRIPT,
            });
        }
        scripts
    }

    fn runs_script(&self, name: &str) -> bool {
        if self.is_install() && INSTALL_SCRIPTS.contains(&name) {
            return true;
        }
        self.arguments.iter().any(|word| {
            (word == "t" && name == "test")
                || (word == "restart" && matches!(name, "stop" | "start"))
                || WildMatch::new(&word.replace(UNKNOWN_EXPANSION, "*")).matches(name)
        })
    }
}

/// Returns the directory globs of the workspace packages that a package.json or pnpm-workspace.yaml
/// lists.
pub fn list_workspace_globs(manifest: &Value) -> impl Iterator<Item = &str> {
    let lists = [
        &manifest["workspaces"],
        &manifest["workspaces"]["packages"],
        &manifest["packages"],
    ];
    lists
        .into_iter()
        .filter_map(Value::as_array)
        .flatten()
        .filter_map(Value::as_str)
}

/// An invocation of make or just.
pub struct MakeCommand<'a> {
    /// The names under which the makefile may exist.
    pub file_names: Vec<&'a str>,
    arguments: &'a [String],
}

/// A rule, a variable or a directive, with the indented lines after it.
struct MakefileEntry {
    /// The targets or the variable that it defines.
    names: Vec<String>,
    is_rule: bool,
    /// Whether it is evaluated for every target, or its own targets are computed.
    is_unconditional: bool,
    /// The prerequisites of a rule.
    prerequisites: String,
    code: String,
}

impl<'a> MakeCommand<'a> {
    /// Parses `command`, or returns `None` if it runs neither make nor just.
    pub fn parse(command: &'a [String]) -> Option<Self> {
        let (arguments, default_names) = match find_arguments(command, &["make", "gmake"]) {
            Some(arguments) => (arguments, MAKEFILE_NAMES),
            None => (find_arguments(command, &["just"])?, JUSTFILE_NAMES),
        };
        let mut file_names = default_names.to_vec();
        let mut previous = "";
        for word in arguments {
            let (option, value) = split_option(word).unwrap_or((previous, word));
            if ["-f", "--file", "--makefile", "--justfile"].contains(&option) {
                file_names.push(value);
            }
            previous = word;
        }
        Some(Self {
            file_names,
            arguments,
        })
    }

    /// Returns the shell code that `makefile` contains for this command's targets, their
    /// prerequisites and the variables that they use.
    pub fn select_code(&self, makefile: &str) -> Vec<(String, Usage)> {
        let mut entries = parse_makefile(makefile);
        let mut used_names: BTreeSet<String> = self.arguments.iter().cloned().collect();
        used_names.extend(["SHELL".into(), "PATH".into(), ".DEFAULT_GOAL".into()]);
        let mut rule_names = entries
            .iter()
            .filter(|entry| entry.is_rule)
            .flat_map(|entry| &entry.names);
        if !rule_names.clone().any(|name| self.arguments.contains(name)) {
            // Without a target, the first rule that is not special is run.
            used_names.extend(rule_names.find(|name| !name.starts_with('.')).cloned());
        }

        let mut selected = Vec::new();
        loop {
            let used_entries: Vec<MakefileEntry> = entries
                .extract_if(.., |entry| {
                    entry.is_unconditional
                        || entry.names.iter().any(|name| used_names.contains(name))
                })
                .collect();
            if used_entries.is_empty() {
                return selected;
            }
            for entry in used_entries {
                for (code, usage) in [
                    (entry.prerequisites, Usage::File),
                    (entry.code, Usage::Executed),
                ] {
                    let words = code.split(|c: char| c.is_whitespace() || "$(){}\"',;".contains(c));
                    used_names.extend(words.map(String::from));
                    // To a shell, `$(NAME)` is an expansion too, and `$(shell x)` is a command
                    // that runs `x`.
                    selected.push((code.replace("$$", "$").replace("$(MAKE)", "make"), usage));
                }
            }
        }
    }
}

fn parse_makefile(makefile: &str) -> Vec<MakefileEntry> {
    let mut entries: Vec<MakefileEntry> = Vec::new();
    let mut is_in_define = false;
    for line in makefile.replace("\\\n", " ").lines() {
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        }
        // A conditional may stand in the middle of a recipe.
        let first_word = line.split_whitespace().next().unwrap_or_default();
        let is_conditional = MAKE_CONDITIONALS.contains(&first_word);
        match entries.last_mut() {
            Some(entry) if is_in_define || is_conditional || line.starts_with([' ', '\t']) => {
                entry.code += &format!("\n{}", line.trim_start_matches([' ', '\t', '@', '-', '+']));
            }
            _ => entries.push(parse_entry(line)),
        }
        is_in_define = first_word == "define" || (is_in_define && first_word != "endef");
    }
    entries
}

fn parse_entry(line: &str) -> MakefileEntry {
    let (head, tail) = line.split_at(line.find([':', '=']).unwrap_or(line.len()));
    let is_rule = tail.starts_with(':') && !tail.trim_start_matches(':').starts_with('=');
    let is_define = line.starts_with("define ");
    let names = head
        .split_whitespace()
        .map(|name| name.trim_matches(['?', '+', '!', '@']).into())
        .collect();
    let is_directive = tail.is_empty() && !is_define;
    let is_evaluated = line.contains("$(shell") || line.contains('`') || head.ends_with('!');
    let is_unconditional = if is_rule {
        head.contains(['%', '$'])
    } else {
        is_directive || is_evaluated
    };

    // `:` is the shell's null command, which makes the words after it operands.
    let value = format!(": {}", tail.trim_start_matches([':', '=']));
    let mut entry = MakefileEntry {
        names,
        is_rule,
        is_unconditional,
        prerequisites: String::new(),
        code: String::new(),
    };
    if is_directive {
        entry.code = line.into();
    } else if is_rule {
        entry.prerequisites = value;
    } else {
        entry.code = value;
    }
    entry
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn split_words(text: &str) -> Vec<String> {
        text.split(' ').map(String::from).collect()
    }

    fn select_script_names(command: &str) -> Vec<String> {
        let manifest = json!({
            "scripts": {"prebuild": "a", "build": "b", "postinstall": "c", "test": "d"},
        });
        let words = split_words(command);
        let scripts = PackageCommand::parse(&words)
            .unwrap()
            .select_scripts(&manifest);
        scripts.iter().map(|script| script.name.into()).collect()
    }

    #[test]
    fn package_command_selects_its_script_and_hooks() {
        assert_eq!(select_script_names("npm run build"), ["prebuild", "build"]);
        assert_eq!(select_script_names("npm ci"), ["postinstall"]);
    }

    #[test]
    fn make_selects_the_recipes_of_the_target_and_its_prerequisites() {
        let makefile = "all:\n\t./all\nsetup: deps\n\t./setup\ndeps:\n\t@./deps\n";
        let words = split_words("make setup");
        let mut selected = MakeCommand::parse(&words).unwrap().select_code(makefile);
        selected.retain(|(_, usage)| *usage == Usage::Executed);
        let recipes: Vec<_> = selected.iter().map(|(code, _)| code.trim()).collect();
        assert_eq!(recipes, ["./setup", "./deps"]);
    }
}
