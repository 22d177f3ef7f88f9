//! Extracts the names that may refer to files from a definition or a script.
//!
//! Nothing here reads the disk. A word counts as the name of one file unless it is known to be
//! inert, like the operand of `mkdir`. It counts as a directory or a glob only where the files
//! are executed.

mod settings;
mod source_code;

use std::collections::BTreeSet;

use super::commands::{Command, is_computed};
use super::shell::{UNKNOWN_EXPANSION, parse_script, split_assignment};
use super::words::split_option;

/// Words that may precede the program in a command.
#[rustfmt::skip]
const SHELL_KEYWORDS: &[&str] = &[
    "if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "exec", "command",
    "builtin",
];
/// Programs that do not use the content of any operand.
#[rustfmt::skip]
const INERT_PROGRAMS: &[&str] = &[
    "test", "[", "[[", "mkdir", "rmdir", "rm", "touch", "chmod", "chown", "tee", "wc", "stat", "du",
    "which", "exit", "return",
];
/// Programs that are inert unless their output is used.
const PRINTING_PROGRAMS: &[&str] = &["echo", "printf", "ls"];
/// Programs and options whose next word is a working directory.
#[rustfmt::skip]
const DIRECTORY_OPTIONS: &[&str] = &[
    "cd", "pushd", "-C", "--cwd", "--chdir", "--dir", "--directory", "--prefix", "--project",
    "--workdir", "--workspace", "--add-dir", "--include-directories",
];

/// How code uses a name. The variants are ordered by how many files the name can stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    /// A directory to which later names may be relative.
    WorkingDirectory,
    /// A name that counts only if it is a single file other than prose or a log.
    File,
    /// A package.json whose `main` is executed.
    EntryPoint,
    /// Input to other commands. Becomes `Loaded` if the code executes a computed name, else `File`.
    Listed,
    /// A name that also counts if it is a directory or a glob.
    Loaded,
    /// Like `Loaded`, regardless of the extension.
    Executed,
}

/// The names and commands found in one definition or file.
#[derive(Default)]
pub struct References {
    /// Each name, once for each way in which it is used.
    pub names: BTreeSet<(String, Usage)>,
    /// The words of each command, for finding the tasks that it runs.
    pub commands: BTreeSet<Vec<String>>,
    /// Nested code that remains to be parsed.
    pending_code: Vec<PendingCode>,
    /// Whether the code has a command such as `sh "$f"` or `xargs sh`.
    executes_computed_name: bool,
}

/// What the code around a command says about it.
#[derive(Clone, Copy)]
struct CommandContext {
    max_usage: Usage,
    has_piped_input: bool,
    is_output_used: bool,
    is_function_call: bool,
    is_in_script_with_loop: bool,
}

impl CommandContext {
    fn new(max_usage: Usage) -> Self {
        Self {
            max_usage,
            has_piped_input: false,
            is_output_used: false,
            is_function_call: false,
            is_in_script_with_loop: false,
        }
    }
}

/// Shell code that has not been parsed yet.
struct PendingCode {
    text: String,
    max_usage: Usage,
    is_output_used: bool,
}

impl References {
    /// Returns whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.commands.is_empty() && self.pending_code.is_empty()
    }

    /// Parses all code added so far, including nested code. Returns `None` if the total exceeds
    /// `max_bytes`, which deep nesting causes.
    pub fn parse_pending_code(mut self, max_bytes: usize) -> Option<Self> {
        let mut remaining_bytes = max_bytes;
        while let Some(code) = self.pending_code.pop() {
            remaining_bytes = remaining_bytes.checked_sub(code.text.len())?;
            self.parse_code(&code);
        }
        self.resolve_listed_names();
        Some(self)
    }

    fn parse_code(&mut self, code: &PendingCode) {
        let script = parse_script(&code.text);
        for text in script.substitutions {
            self.pending_code.push(PendingCode {
                text,
                max_usage: code.max_usage,
                is_output_used: true,
            });
        }

        let mut context = CommandContext::new(code.max_usage);
        context.is_in_script_with_loop = script
            .commands
            .iter()
            .any(|command| command.words[0] == "do");
        for command in &script.commands {
            context.is_output_used = command.is_piped || code.is_output_used;
            context.is_function_call = command
                .words
                .iter()
                .any(|word| script.functions.contains(word));
            self.add_command(&command.words, context);
            context.has_piped_input = command.is_piped;
        }
    }

    /// Replaces each [`Usage::Listed`], which is possible only after all code has been parsed.
    fn resolve_listed_names(&mut self) {
        let usage = if self.executes_computed_name {
            Usage::Loaded
        } else {
            Usage::File
        };
        let listed_names: Vec<_> = self
            .names
            .extract_if(.., |(_, usage)| *usage == Usage::Listed)
            .collect();
        for (name, _) in listed_names {
            self.names.insert((name, usage));
        }
    }

    /// Queues the shell code `text`. No name in it gets a usage above `max_usage`.
    pub fn add_shell_code(&mut self, text: &str, max_usage: Usage) {
        self.pending_code.push(PendingCode {
            text: text.into(),
            max_usage,
            is_output_used: false,
        });
    }

    fn add_command(&mut self, all_words: &[String], mut context: CommandContext) {
        let mut words = Vec::new();
        for word in all_words {
            match split_assignment(word) {
                Some((name, value)) => self.add_assignment(name, value, context.max_usage),
                None if words.is_empty() && SHELL_KEYWORDS.contains(&word.as_str()) => {}
                None => words.push(word.as_str()),
            }
        }
        let Some(program) = words.first().copied() else {
            return;
        };
        let command = Command { words };

        // The operands of `:` are the value of a Makefile's variable.
        context.is_output_used |= command.has_exec_option() || ["for", ":"].contains(&program);
        if INERT_PROGRAMS.contains(&program)
            || (PRINTING_PROGRAMS.contains(&program) && !context.is_output_used)
        {
            return;
        }

        for glob in command.list_executed_globs() {
            self.add_name(&glob, Usage::Executed.min(context.max_usage));
        }
        if context.is_output_used && context.max_usage > Usage::File {
            for name in command.list_enumerated_names() {
                self.add_name(&name, Usage::Listed);
            }
        }
        self.add_command_words(&command, context);
        self.commands
            .insert(command.words.into_iter().map(String::from).collect());
    }

    fn add_command_words(&mut self, command: &Command, context: CommandContext) {
        let runs_shell = command.runs_shell();
        let runs_interpreter = command.runs_interpreter();
        let passes_globs_to_shell = runs_shell && !command.has_exec_option();
        let script_indices = command.list_script_indices();
        let mut executes_computed_name =
            context.has_piped_input && script_indices.contains(&command.words.len());

        let mut previous = "";
        for (index, word) in command.words.iter().copied().enumerate() {
            let (option, value) = split_option(word).unwrap_or((previous, word));
            let is_program = command.is_program_at(index);
            let is_script = script_indices.contains(&index);

            // Elsewhere, a variable in the program's position names a tool, as `$CC` does.
            let may_be_input =
                context.is_in_script_with_loop || context.has_piped_input || index > 0;
            let is_program_from_input =
                is_program && may_be_input && value.contains([UNKNOWN_EXPANSION, '{']);
            executes_computed_name |= is_computed(value) && (is_script || is_program_from_input);

            let usage = if DIRECTORY_OPTIONS.contains(&option) {
                Usage::WorkingDirectory
            } else if is_script || (is_program && value.contains(['/', '*'])) {
                Usage::Executed
            } else if value.contains('*') && passes_globs_to_shell {
                Usage::Loaded
            } else if (value.contains('*') && context.is_output_used) || context.is_function_call {
                Usage::Listed
            } else {
                Usage::File
            };
            let code_usage = if runs_shell || index == 0 {
                context.max_usage
            } else {
                Usage::File
            };
            self.add_word(value, usage.min(context.max_usage), code_usage);

            if runs_interpreter && option == "-m" {
                self.add_python_module(value);
            } else if runs_interpreter && value.contains(char::is_whitespace) {
                self.add_source_code(value);
            } else if runs_interpreter && (is_script || value != word) {
                self.add_module(value);
            }
            previous = word;
        }
        self.executes_computed_name |= executes_computed_name && context.max_usage > Usage::File;
    }

    fn add_assignment(&mut self, name: &str, value: &str, max_usage: Usage) {
        let usage = match name {
            "PATH" => Usage::Loaded,
            _ if value.contains('*') => Usage::Listed,
            _ => Usage::File,
        };
        self.add_word(value, usage.min(max_usage), Usage::File);
    }

    /// Adds `word` as a name, and as code with at most `code_usage` if it may be that.
    fn add_word(&mut self, word: &str, usage: Usage, code_usage: Usage) {
        self.add_name(word, usage);
        if word.contains(|c: char| c.is_whitespace() || ";|($".contains(c)) {
            self.add_shell_code(word, code_usage);
        } else if !word.contains("://") {
            for part in word.split([':', ',', '=']) {
                self.add_name(part.trim_start_matches('@').trim_end_matches('}'), usage);
            }
        }
    }

    /// Adds `name`, unless it is empty or too long to be a path.
    pub fn add_name(&mut self, name: &str, usage: Usage) {
        const MAX_PATH_BYTES: usize = 4096;
        if !name.is_empty() && name.len() <= MAX_PATH_BYTES {
            self.names.insert((name.into(), usage));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the highest usage of `name` in the shell code `text`.
    fn find_usage(text: &str, name: &str) -> Option<Usage> {
        let mut references = References::default();
        references.add_shell_code(text, Usage::Executed);
        let names = references.parse_pending_code(usize::MAX).unwrap().names;
        names
            .into_iter()
            .filter(|(found_name, _)| found_name == name)
            .map(|(_, usage)| usage)
            .max()
    }

    #[test]
    fn usage_depends_on_the_role_of_the_word() {
        assert_eq!(find_usage("sh x", "x"), Some(Usage::Executed));
        assert_eq!(find_usage("cat x", "x"), Some(Usage::File));
        assert_eq!(find_usage("cd x", "x"), Some(Usage::WorkingDirectory));
        assert_eq!(find_usage("mkdir x", "x"), None);
    }

    #[test]
    fn listed_files_are_loaded_only_if_a_computed_name_is_executed() {
        let executing_loop = r#"for f in hooks/*; do sh "$f"; done"#;
        let reading_loop = r#"for f in hooks/*; do cat "$f"; done"#;
        assert_eq!(find_usage(executing_loop, "hooks/*"), Some(Usage::Loaded));
        assert_eq!(find_usage(reading_loop, "hooks/*"), Some(Usage::File));
    }

    #[test]
    fn nested_code_counts_toward_the_size_limit() {
        let text = "a $(b $(c))";
        let mut references = References::default();
        references.add_shell_code(text, Usage::Executed);
        assert!(references.parse_pending_code(text.len()).is_none());
    }
}
