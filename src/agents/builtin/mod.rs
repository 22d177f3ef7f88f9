//! The built-in agents, each in a module of its own.
//!
//! To add an agent, define a [`Builtin`] that overrides what differs from [`DEFAULTS`], and list it
//! in [`BUILTINS`]. If it loads files from a checkout, add those to `launch::extension_scan` too.

mod claude;
mod codelia;
mod codex;
mod copilot;
mod gemini;
mod opencode;
mod shell;
mod spec;

use std::path::PathBuf;

pub use self::spec::{Builtin, Capabilities, HeadlessSpec, ListedModel, expand_template};
use self::spec::{DEFAULTS, InstallDirectory, ModelListCommand, StaticArgs};
use super::{Environment, StreamFormat};
use crate::process::check_executable;

/// Every built-in agent, in the order in which they are displayed.
pub const BUILTINS: [&Builtin; 7] = [
    &claude::CLAUDE,
    &codex::CODEX,
    &gemini::GEMINI,
    &opencode::OPENCODE,
    &copilot::COPILOT,
    &codelia::CODELIA,
    &shell::SHELL,
];

/// The directories that are searched for the program of every built-in agent.
const SHARED_INSTALL_DIRECTORIES: [InstallDirectory; 3] = [
    // The standalone installers.
    InstallDirectory {
        variable: "HOME",
        default: "",
        subdirectory: ".local/bin",
    },
    // `bun install -g`.
    InstallDirectory {
        variable: "BUN_INSTALL",
        default: ".bun",
        subdirectory: "bin",
    },
    // npm, with a prefix in the home directory.
    InstallDirectory {
        variable: "NPM_CONFIG_PREFIX",
        default: ".npm-global",
        subdirectory: "bin",
    },
];

/// Lists the ids of the built-in agents.
pub fn list_builtin_ids() -> [&'static str; BUILTINS.len()] {
    BUILTINS.map(|builtin| builtin.id)
}

/// Returns the built-in agent with this `id`.
pub fn find_by_id(id: &str) -> Option<&'static Builtin> {
    BUILTINS.into_iter().find(|builtin| builtin.id == id)
}

fn find_by_program(program: &str) -> Option<&'static Builtin> {
    BUILTINS
        .into_iter()
        .find(|builtin| builtin.program == program)
}

/// Returns the id of the built-in agent whose executable is called `program`.
pub fn find_id_by_program(program: &str) -> Option<&'static str> {
    Some(find_by_program(program)?.id)
}

/// Returns the format of the headless output of the built-in agent `builtin_id`, if it has one.
pub fn find_stream_format(builtin_id: &str) -> Option<StreamFormat> {
    Some(find_by_id(builtin_id)?.headless.as_ref()?.stream_format)
}

/// Returns whether `args` may restrict the access of the built-in agent `id`.
///
/// An unknown option may. The result is `None` if `id` is not a built-in coding agent.
pub fn may_restrict_access(id: &str, args: &[String]) -> Option<bool> {
    let builtin = find_by_id(id).filter(|builtin| builtin.is_coding_agent())?;
    let options = builtin.option_syntax.parse_options(args);
    let is_nonrestrictive = options
        .iter()
        .all(|option| option.is_one_of(builtin.nonrestrictive_options));
    Some(!is_nonrestrictive)
}

/// Finds a built-in agent's `program` in the directories that its installers use.
///
/// Users run such a program through a shell alias, or a PATH that only their interactive shell has.
pub fn find_in_install_directories(program: &str) -> Option<PathBuf> {
    let builtin = find_by_program(program).filter(|builtin| builtin.is_coding_agent())?;
    let env = Environment::default();
    builtin
        .install_directories
        .iter()
        .chain(&SHARED_INSTALL_DIRECTORIES)
        .map(|directory| directory.resolve_path(&env).join(program))
        // A relative path would find a repository's own program.
        .find(|path| path.is_absolute() && check_executable(path).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_and_programs_are_unique() {
        for builtin in BUILTINS {
            assert_eq!(find_by_id(builtin.id).unwrap().program, builtin.program);
            assert_eq!(find_id_by_program(builtin.program), Some(builtin.id));
        }
    }

    #[test]
    fn unknown_option_may_restrict_access() {
        let check_option = |id, option: &str| may_restrict_access(id, &[option.into()]);

        assert_eq!(check_option("claude-code", "--verbose"), Some(false));
        assert_eq!(check_option("claude-code", "--unknown"), Some(true));
        assert_eq!(check_option("shell", "--unknown"), None);
    }
}
