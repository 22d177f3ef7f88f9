//! Reads the `type` and `command` fields of an agent, and diagnoses common mistakes in them.

use std::path::{Path, PathBuf};

use super::CommandKind;
use super::arguments::format_as_json_items;
use crate::config::json::{Node, Reader, quote_name};
use crate::process::check_executable;
use crate::store::{expand_home, format_path};

/// Returns the absolute path that `command` denotes in a file of the checkout at `checkout_root`.
/// Returns `None` for a relative path in the global file.
pub fn resolve_program_path(command: &str, checkout_root: Option<&Path>) -> Option<PathBuf> {
    let mut path = expand_home(command);
    if !path.is_absolute() {
        path = checkout_root?.join(path);
    }
    Some(path.components().collect())
}

/// Reads the `type` field, ignoring case.
pub fn read_command_kind(reader: &mut Reader, node: &Node, name: &str) -> Option<CommandKind> {
    let text = reader.read_nonempty_string(node, name)?.to_lowercase();
    let Ok(kind) = text.parse() else {
        return reader.report_error(
            node,
            format!("{} is not a type", quote_name(&text)),
            "Use \"command\" (a program on PATH), \"path\" (a file) or \"bunx\" (an npm package).",
        );
    };
    Some(kind)
}

/// Reads the `command` field of an entry whose `type` is `kind`.
pub fn read_command(
    reader: &mut Reader,
    node: &Node,
    name: &str,
    kind: Option<CommandKind>,
    checkout_root: Option<&Path>,
) -> Option<String> {
    let command = reader.read_nonempty_string(node, name)?;
    if let Some((program, arguments)) = command.split_once(char::is_whitespace)
        && !may_be_path_with_spaces(&command, kind, checkout_root)
    {
        let fix = if program.contains('=') {
            "Keep only the program here, and put variables in \"env\".".into()
        } else {
            let items = format_as_json_items(arguments);
            format!("Write {name}: \"{program}\", and add \"defaultArgs\": [{items}]")
        };
        return reader.report_error(node, format!("{name} contains arguments"), fix);
    }

    if kind == Some(CommandKind::Bunx) && command.starts_with('-') {
        let message = format!("{name} is an option");
        return reader.report_error(node, message, "Name an npm package.");
    }
    if is_path(&command, kind) {
        let Some(path) = resolve_program_path(&command, checkout_root) else {
            return reader.report_error(
                node,
                "a path in the global file cannot be relative",
                "Start it with / or ~/. For a program on PATH, write \"type\": \"command\".",
            );
        };
        warn_if_not_executable(reader, node, &path);
    }
    Some(command)
}

/// Returns whether `program` is a path, as opposed to a package or a name to look up on PATH.
fn is_path(program: &str, kind: Option<CommandKind>) -> bool {
    match kind {
        Some(CommandKind::Path) => true,
        Some(CommandKind::Bunx) => false,
        Some(CommandKind::Command) | None => program.contains('/'),
    }
}

/// Returns whether `command` may be one path that contains spaces, rather than a program followed
/// by arguments.
fn may_be_path_with_spaces(
    command: &str,
    kind: Option<CommandKind>,
    checkout_root: Option<&Path>,
) -> bool {
    let Some((first_word, rest)) = command.split_once(char::is_whitespace) else {
        return false;
    };
    if !is_path(first_word, kind) {
        return false;
    }
    if is_existing_file(command, checkout_root) {
        return true;
    }
    let has_option = rest.starts_with('-') || rest.contains(" -");
    !has_option && !is_existing_file(first_word, checkout_root)
}

fn is_existing_file(command: &str, checkout_root: Option<&Path>) -> bool {
    resolve_program_path(command, checkout_root).is_some_and(|path| path.is_file())
}

fn warn_if_not_executable(reader: &mut Reader, node: &Node, path: &Path) {
    let Err(reason) = check_executable(path) else {
        return;
    };
    let fix = if path.is_file() {
        "Run chmod +x on it."
    } else {
        "Correct the path, or install it there."
    };
    let message = format!("{} {reason}", format_path(path));
    reader.report_warning(node, message, "listed as not installed", fix);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relative_path_needs_a_checkout() {
        assert_eq!(resolve_program_path("./bin/agent", None), None);
        assert_eq!(
            resolve_program_path("./bin/agent", Some(Path::new("/repo"))),
            Some("/repo/bin/agent".into())
        );
    }

    #[test]
    fn spaces_belong_to_a_path_unless_options_follow() {
        let kind = Some(CommandKind::Command);
        assert!(may_be_path_with_spaces("/missing/My App/a", kind, None));
        assert!(!may_be_path_with_spaces("/missing/a --yes", kind, None));
        assert!(!may_be_path_with_spaces("/bin/sh script", kind, None));
        assert!(!may_be_path_with_spaces("aider chat", kind, None));
    }
}
