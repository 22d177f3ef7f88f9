//! The user's editor, from `VISUAL` or `EDITOR`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{check_executable, find_on_path};
use crate::error::user_error;

/// The editors that are tried, in this order, if neither variable is set.
const DEFAULT_EDITORS: [&str; 3] = ["nano", "vim", "vi"];
const VS_CODE_EDITORS: [&str; 5] = ["code", "code-insiders", "codium", "cursor", "windsurf"];
/// The editors that take `+LINE` before the file.
const PLUS_LINE_EDITORS: [&str; 8] = [
    "vi",
    "vim",
    "nvim",
    "emacs",
    "emacsclient",
    "micro",
    "kak",
    "joe",
];

/// Returns the command that opens `path` in the user's editor.
///
/// `position` is a line and a column. It is ignored if the editor's syntax for it is unknown.
pub fn build_editor_command(path: &Path, position: Option<(usize, usize)>) -> Result<Command> {
    let words = split_editor_setting(&read_editor_setting().unwrap_or_default());
    let Some((name, configured_args)) = words.split_first() else {
        return Err(user_error(
            "no editor was found",
            "Set VISUAL or EDITOR to one, such as: export EDITOR=nano",
        ));
    };
    let Some(program) = resolve_program(name) else {
        return Err(user_error(
            format!("the editor \"{name}\" is not on PATH"),
            "Set VISUAL or EDITOR to one that is.",
        ));
    };

    let file_name = name.rsplit('/').next().unwrap_or(name);
    let mut command = Command::new(program);
    command
        .args(configured_args)
        .args(build_file_args(file_name, path, position));
    Ok(command)
}

fn read_editor_setting() -> Option<String> {
    for variable in ["VISUAL", "EDITOR"] {
        if let Ok(value) = std::env::var(variable)
            && !value.trim().is_empty()
        {
            return Some(value);
        }
    }
    DEFAULT_EDITORS
        .into_iter()
        .find(|name| find_on_path(name).is_some())
        .map(String::from)
}

/// Splits `setting` like a shell, unless all of it is the path of an executable.
fn split_editor_setting(setting: &str) -> Vec<String> {
    if setting.starts_with('/') && check_executable(Path::new(setting)).is_ok() {
        return vec![setting.to_owned()];
    }
    shlex::split(setting).unwrap_or_default()
}

fn resolve_program(name: &str) -> Option<PathBuf> {
    if !name.contains('/') {
        return find_on_path(name);
    }
    if let Some(relative_path) = name.strip_prefix("~/")
        && let Some(home) = dirs::home_dir()
    {
        return Some(home.join(relative_path));
    }
    Some(name.into())
}

/// Returns the arguments with which `editor` opens `path` at `position`.
fn build_file_args(editor: &str, path: &Path, position: Option<(usize, usize)>) -> Vec<OsString> {
    let is_vs_code = VS_CODE_EDITORS.contains(&editor);
    let is_graphical = is_vs_code || matches!(editor, "subl" | "zed");
    let mut args: Vec<OsString> = Vec::new();
    let mut file = OsString::from(path);

    // A graphical editor returns immediately by default, but gwt validates a file on return.
    if is_graphical && !path.is_dir() {
        args.push("--wait".into());
    }
    if let Some((line, column)) = position {
        if editor == "nano" {
            args.push(format!("+{line},{column}").into());
        } else if PLUS_LINE_EDITORS.contains(&editor) {
            args.push(format!("+{line}").into());
        } else if is_graphical || matches!(editor, "hx" | "helix") {
            if is_vs_code {
                args.push("--goto".into());
            }
            file.push(format!(":{line}:{column}"));
        }
    }
    args.push(file);
    args
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_args(editor: &str) -> Vec<OsString> {
        build_file_args(editor, Path::new("a.json"), Some((3, 7)))
    }

    #[test]
    fn position_uses_syntax_of_editor() {
        assert_eq!(build_args("nano"), ["+3,7", "a.json"]);
        assert_eq!(build_args("nvim"), ["+3", "a.json"]);
        assert_eq!(build_args("hx"), ["a.json:3:7"]);
        assert_eq!(build_args("zed"), ["--wait", "a.json:3:7"]);
        assert_eq!(build_args("code"), ["--wait", "--goto", "a.json:3:7"]);
    }

    #[test]
    fn unknown_editor_gets_no_position() {
        assert_eq!(build_args("ed"), ["a.json"]);
    }

    #[test]
    fn graphical_editor_does_not_wait_for_directory() {
        assert_eq!(build_file_args("code", Path::new("/"), None), ["/"]);
    }
}
