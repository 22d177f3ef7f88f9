//! `gwt shell-init`

use anyhow::Result;
use clap_complete::env::{Bash, EnvCompleter, Fish, Zsh};

use crate::cli::completion::COMPLETE_VARIABLE;
use crate::cli::output;

/// Print the shell code for `gwt cd` and for completion
#[derive(clap::Args)]
#[command(after_help = "\
It also moves your shell out of a worktree that you remove, and replaces oh-my-zsh's alias gwt.

Examples:
  eval \"$(command gwt shell-init bash)\"    at the end of ~/.bashrc
  eval \"$(command gwt shell-init zsh)\"     at the end of ~/.zshrc
  command gwt shell-init fish | source     in ~/.config/fish/config.fish")]
pub struct ShellInitArgs {
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

const POSIX_FUNCTION: &str = r#"unalias gwt 2>/dev/null || true
function gwt {
    local gwt_file gwt_code=0
    gwt_file=$(command mktemp) || { command gwt "$@"; return; }
    GWT_CD_FILE=$gwt_file command gwt "$@" || gwt_code=$?
    if [ -s "$gwt_file" ]; then builtin cd -- "$(<"$gwt_file")" || gwt_code=$?; fi
    command rm -f -- "$gwt_file"
    return "$gwt_code"
}
"#;

const ZSH_COMPLETION_SETUP: &str =
    "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -i; }\n";

const FISH_FUNCTION: &str = r#"function gwt
    set -l file (command mktemp)
    GWT_CD_FILE=$file command gwt $argv
    set -l code $status
    if test -s "$file"
        read -lz directory <$file
        cd $directory
    end
    command rm -f -- $file
    return $code
end
"#;

/// Prints the shell function and the registration of the completions.
pub fn cmd_shell_init(args: ShellInitArgs) -> Result<()> {
    let (parts, completer): (&[&str], &dyn EnvCompleter) = match args.shell {
        Shell::Bash => (&[POSIX_FUNCTION], &Bash),
        Shell::Zsh => (&[POSIX_FUNCTION, ZSH_COMPLETION_SETUP], &Zsh),
        Shell::Fish => (&[FISH_FUNCTION], &Fish),
    };
    let mut script = parts.concat().into_bytes();
    // The completer runs gwt by its path, because the name now refers to the function.
    let program = std::env::current_exe()?;
    let program = program.to_string_lossy();
    completer.write_registration(COMPLETE_VARIABLE, "gwt", "gwt", &program, &mut script)?;
    output::print_bytes(&script)
}
