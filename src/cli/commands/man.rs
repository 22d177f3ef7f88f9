//! `gwt man`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use crate::cli::{Cli, output};
use crate::store::format_path;

/// Write the man pages into a directory
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt man ~/.cargo/share/man/man1     man looks there if ~/.cargo/bin is on PATH
  man gwt-run")]
pub struct ManArgs {
    #[arg(value_hint = clap::ValueHint::DirPath)]
    directory: PathBuf,
}

/// Writes a man page for gwt and for each subcommand.
pub fn cmd_man(args: ManArgs) -> Result<()> {
    let display_path = format_path(&args.directory);
    let command = indent_examples(Cli::command());
    std::fs::create_dir_all(&args.directory)
        .and_then(|()| clap_mangen::generate_to(command, &args.directory))
        .with_context(|| format!("cannot write the man pages to {display_path}"))?;
    output::print_line(&format!(
        "Wrote gwt.1, and a page for each command, to {display_path}"
    ))
}

/// Indents the examples of `command` and its subcommands, because man reflows unindented lines.
fn indent_examples(command: clap::Command) -> clap::Command {
    let command = command.mut_subcommands(indent_examples);
    match command.get_after_help().map(ToString::to_string) {
        Some(examples) => command.after_help(textwrap::indent(&examples, " ")),
        None => command,
    }
}
