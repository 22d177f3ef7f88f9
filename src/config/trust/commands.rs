//! Determines which words of a shell command are executed, and which are enumerated as input.

use std::collections::BTreeSet;

use super::shell::UNKNOWN_EXPANSION;
use super::words::get_program_name;

#[rustfmt::skip]
const SHELLS: &[&str] = &[
    "sh", "bash", "zsh", "dash", "ksh", "fish", "eval", "trap", "source",
];
#[rustfmt::skip]
const INTERPRETERS: &[&str] = &[
    "node", "bun", "deno", "tsx", "ts-node", "python", "ruby", "perl", "php",
];
/// Programs whose first operand is a script if it is a path, and a subcommand otherwise.
const SUBCOMMAND_RUNNERS: &[&str] = &["bun", "deno", "go", "uv"];
/// Programs that execute their operands as a command.
const WRAPPERS: &[&str] = &["env", "sudo", "nohup", "nice", "timeout", "xargs"];
const EXEC_OPTIONS: &[&str] = &["-exec", "-execdir", "--exec"];
/// An interpreter's options that take the next word, which is then not the script.
#[rustfmt::skip]
const VALUE_OPTIONS: &[&str] = &[
    "-r", "--require", "--import", "--loader", "-I", "-W", "-X", "-o", "-eo", "-euo",
];
/// Options after which an interpreter's operands belong to a tool, as in `python -m pytest tests`.
const TOOL_OPTIONS: &[&str] = &["-m", "--test", "--check", "-n"];
/// Programs and settings whose operand is a directory of files to execute.
const DIRECTORY_RUNNERS: &[&str] = &["run-parts", "core.hooksPath"];

/// Returns whether `word` is one of `programs`, also as `/usr/bin/python3.12`.
fn is_program(programs: &[&str], word: &str) -> bool {
    let name = get_program_name(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    programs.contains(&name) && (!word.contains('/') || word.contains("bin/"))
}

/// Returns whether `word` is the interpreter of a language other than shell.
pub fn is_interpreter(word: &str) -> bool {
    is_program(INTERPRETERS, word)
}

/// Returns whether the value of `word` is supplied at run time, as that of `"$f"` or `{}` is.
pub fn is_computed(word: &str) -> bool {
    !word.contains(char::is_alphanumeric)
        && (word.contains(UNKNOWN_EXPANSION) || !word.contains(['.', '*']))
}

/// A command without its keywords and assignments. It has at least one word.
pub struct Command<'a> {
    pub words: Vec<&'a str>,
}

impl Command<'_> {
    /// Returns whether the word at `index` is a shell. Any word may be one, after a wrapper such as
    /// `poetry run`.
    fn is_shell_at(&self, index: usize) -> bool {
        is_program(SHELLS, self.words[index]) || index == 0 && self.words[0] == "."
    }

    /// Returns whether any word is a shell.
    pub fn runs_shell(&self) -> bool {
        (0..self.words.len()).any(|index| self.is_shell_at(index))
    }

    /// Returns whether any word is an interpreter.
    pub fn runs_interpreter(&self) -> bool {
        self.words.iter().any(|word| is_interpreter(word))
    }

    /// Returns whether the command has an option such as the `-exec` of `find`.
    pub fn has_exec_option(&self) -> bool {
        self.words.iter().any(|word| EXEC_OPTIONS.contains(word))
    }

    /// Returns whether the word at `index` is a wrapper, or one of the options of a wrapper.
    fn is_wrapper_or_option_at(&self, index: usize) -> bool {
        let word = self.words[index];
        let is_xargs_placeholder = index > 0 && self.words[index - 1] == "-I";
        let is_option =
            word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) && !word.contains('/');
        WRAPPERS.contains(&word) || is_option || is_xargs_placeholder
    }

    /// Returns whether the word at `index` is a program: the first word other than a wrapper,
    /// either in the command or after `-exec`.
    pub fn is_program_at(&self, index: usize) -> bool {
        if self.is_wrapper_or_option_at(index) {
            return false;
        }
        for earlier_index in (0..index).rev() {
            if EXEC_OPTIONS.contains(&self.words[earlier_index]) {
                return true;
            }
            if !self.is_wrapper_or_option_at(earlier_index) {
                return false;
            }
        }
        true
    }

    /// Returns the indices of the words that a shell or an interpreter executes or preloads. For
    /// one that has no such operand, and so executes its input, the index is `words.len()`.
    pub fn list_script_indices(&self) -> BTreeSet<usize> {
        let mut indices = BTreeSet::new();
        let mut index = 0;
        for (runner_index, runner) in self.words.iter().enumerate() {
            let has_subcommands = is_program(SUBCOMMAND_RUNNERS, runner);
            let is_runner =
                has_subcommands || self.is_shell_at(runner_index) || is_interpreter(runner);
            if !is_runner || runner_index < index {
                continue;
            }
            index = runner_index + 1;
            while let Some(word) = self.words.get(index) {
                if index > runner_index + 1 && VALUE_OPTIONS.contains(&self.words[index - 1]) {
                    indices.insert(index);
                } else if TOOL_OPTIONS.contains(word)
                    || !(word.starts_with('-') || has_subcommands && *word == "run")
                {
                    break;
                }
                index += 1;
            }
            let is_script = self.words.get(index).is_none_or(|word| {
                !TOOL_OPTIONS.contains(word) && (!has_subcommands || word.contains(['/', '.']))
            });
            if is_script {
                indices.insert(index);
            }
        }
        indices
    }

    /// Returns globs for the files that the command executes by their directory, as `run-parts
    /// DIRECTORY` does.
    pub fn list_executed_globs(&self) -> Vec<String> {
        self.words
            .iter()
            .skip_while(|word| !DIRECTORY_RUNNERS.contains(&get_program_name(word)))
            .skip(1)
            .filter(|word| !word.starts_with('-'))
            .map(|directory| format!("{directory}/*"))
            .collect()
    }

    /// Returns the directories and globs whose files the command enumerates, as `find` and `git
    /// ls-files` do.
    pub fn list_enumerated_names(&self) -> Vec<String> {
        let program = get_program_name(self.words[0]);
        let arguments = &self.words[1..];
        let prints_names = arguments
            .iter()
            .any(|word| word.starts_with('-') && word.contains('l'));
        let operands = arguments
            .iter()
            .copied()
            .filter(|word| !word.starts_with('-'));
        match program {
            "find" => convert_find_arguments(arguments),
            "git" if arguments.contains(&"ls-files") => {
                let mut pathspecs: Vec<&str> = operands
                    .skip_while(|word| *word != "ls-files")
                    .skip(1)
                    .collect();
                if pathspecs.is_empty() {
                    pathspecs.push("*");
                }
                pathspecs.into_iter().map(convert_pathspec).collect()
            }
            "for" => operands.skip(2).map(String::from).collect(),
            "ls" | "fd" => operands.map(String::from).collect(),
            "grep" | "rg" if prints_names => operands.map(String::from).collect(),
            _ => Vec::new(),
        }
    }
}

/// Returns globs that match at least the files that `find` selects with `arguments`.
fn convert_find_arguments(arguments: &[&str]) -> Vec<String> {
    let operands = arguments
        .iter()
        .copied()
        .skip_while(|word| ["-H", "-L", "-P"].contains(word));
    let mut directories: Vec<&str> = operands
        .take_while(|word| !word.starts_with(['-', '(', '!']))
        .collect();
    if directories.is_empty() {
        directories.push(".");
    }
    let mut patterns = Vec::new();
    for (index, pair) in arguments.windows(2).enumerate() {
        let is_negated = index > 0 && ["!", "-not"].contains(&arguments[index - 1]);
        let is_pruned = arguments.get(index + 2) == Some(&"-prune");
        if ["-name", "-iname"].contains(&pair[0]) && !is_negated && !is_pruned {
            patterns.push(pair[1]);
        }
    }
    if patterns.is_empty() {
        patterns.push("*");
    }

    let mut globs = Vec::new();
    for directory in directories {
        for pattern in &patterns {
            globs.push(format!("{directory}/**/{pattern}"));
        }
    }
    globs
}

/// Returns a glob that matches at least what `pathspec` does, in which `*` also matches `/`.
fn convert_pathspec(pathspec: &str) -> String {
    let Some((literal_prefix, _)) = pathspec.split_once('*') else {
        return pathspec.into();
    };
    let directory = literal_prefix
        .rsplit_once('/')
        .map_or(".", |(directory, _)| directory);
    let (_, last_part) = pathspec.rsplit_once(['*', '/']).unwrap_or_default();
    format!("{directory}/**/*{last_part}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_command(text: &str) -> Command<'_> {
        Command {
            words: text.split(' ').collect(),
        }
    }

    #[test]
    fn program_follows_wrappers_and_exec() {
        let command = parse_command("timeout 5 find . -exec env ./run {}");
        let indices: Vec<_> = (0..command.words.len())
            .filter(|&index| command.is_program_at(index))
            .collect();
        assert_eq!(indices, [2, 6]);
    }

    #[test]
    fn scripts_include_preloaded_modules_but_not_the_operands_of_a_tool() {
        assert_eq!(
            parse_command("node -r hook main.js input").list_script_indices(),
            [2, 3].into()
        );
        assert_eq!(
            parse_command("python -m pytest tests").list_script_indices(),
            [].into()
        );
    }

    #[test]
    fn find_and_ls_files_are_converted_to_globs() {
        assert_eq!(
            parse_command("find a b -name *.sh ! -name x*").list_enumerated_names(),
            ["a/**/*.sh", "b/**/*.sh"]
        );
        assert_eq!(
            parse_command("git ls-files hooks/*.sh").list_enumerated_names(),
            ["hooks/**/*.sh"]
        );
    }
}
