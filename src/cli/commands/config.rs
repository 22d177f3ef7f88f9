//! `gwt config`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Subcommand, ValueEnum};

use super::get_exit_code;
use crate::cli::console_ui::print_status;
use crate::cli::output;
use crate::cli::repo::discover_config_paths;
use crate::config::{ConfigFile, ConfigFileKind, ConfigPaths, Diagnostic};
use crate::error::user_error;
use crate::operations::Ui;
use crate::operations::edit_config::{edit_config_file, validate_files};
use crate::process::prompt_key;
use crate::store::{canonicalize_lenient, format_path};
use crate::tui::build_keymap_validator;

/// Check or edit tools.json and config.json, or print their schemas
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  gwt config edit                  your agents, in ~/.gwt/tools.json
  gwt config edit --local config   this repository's settings, in .gwt/config.json
  gwt config check                 every file that applies here
  gwt config schema > tools.schema.json")]
pub struct ConfigArgs {
    #[command(subcommand)]
    command: ConfigCommand,
}

#[derive(Subcommand)]
enum ConfigCommand {
    /// Show every problem; exit 1 on an error, and 0 on warnings alone
    Check {
        /// Read as a config.json if its name starts with "config", else as a tools.json
        /// [default: all that apply here]
        file: Option<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Open a file in $VISUAL or $EDITOR, at its first problem, and check it afterwards
    Edit {
        #[arg(default_value = "tools")]
        file: FileKindArg,
        /// The repository's file instead of the global one
        #[arg(long)]
        local: bool,
    },
    /// Print a file's JSON Schema
    Schema {
        #[arg(default_value = "tools")]
        file: FileKindArg,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum FileKindArg {
    #[value(alias = "tools.json")]
    Tools,
    #[value(alias = "config.json")]
    Config,
}

impl From<FileKindArg> for ConfigFileKind {
    fn from(kind: FileKindArg) -> Self {
        match kind {
            FileKindArg::Tools => Self::Tools,
            FileKindArg::Config => Self::Config,
        }
    }
}

/// Files of one kind that are validated together.
struct FileGroup {
    kind: ConfigFileKind,
    files: Vec<ConfigFile>,
}

/// Runs a `gwt config` subcommand. The exit code is a failure if a file has an error.
pub fn cmd_config(ui: &dyn Ui, args: ConfigArgs) -> Result<ExitCode> {
    let diagnostics = match args.command {
        ConfigCommand::Check { file, json } => check_files(ui, file.as_deref(), json)?,
        ConfigCommand::Edit { file, local } => edit_file(ui, file.into(), local)?,
        ConfigCommand::Schema { file } => {
            output::print_line(&ConfigFileKind::from(file).generate_schema())?;
            Vec::new()
        }
    };
    Ok(get_exit_code(!diagnostics.iter().any(Diagnostic::is_error)))
}

fn check_files(ui: &dyn Ui, path: Option<&Path>, as_json: bool) -> Result<Vec<Diagnostic>> {
    let paths = discover_config_paths(ui)?;
    let groups = match path {
        Some(path) => vec![classify_file(&paths, path)?],
        None => list_applicable_files(&paths),
    };

    let mut diagnostics = Vec::new();
    let mut existing_paths = Vec::new();
    for group in &groups {
        diagnostics.extend(validate_files(
            group.kind,
            &group.files,
            build_keymap_validator,
        ));
        for file in &group.files {
            if file.path.symlink_metadata().is_ok() {
                existing_paths.push(file.display_path());
            }
        }
    }

    if as_json {
        output::print_json(&diagnostics)?;
    } else if existing_paths.is_empty() {
        output::print_line("There is no file to check; `gwt config edit` creates one.")?;
    } else {
        print_status(&format!("Checked {}", existing_paths.join(", ")));
        output::print_diagnostic_report(&diagnostics)?;
    }
    Ok(diagnostics)
}

fn list_applicable_files(paths: &ConfigPaths) -> Vec<FileGroup> {
    [ConfigFileKind::Tools, ConfigFileKind::Config]
        .into_iter()
        .map(|kind| FileGroup {
            kind,
            files: paths.list_files(kind).collect(),
        })
        .collect()
}

/// Derives the kind of the file at `path` from its name. Any file but the global one is local.
fn classify_file(paths: &ConfigPaths, path: &Path) -> Result<FileGroup> {
    let path = std::path::absolute(path)?;
    if path.symlink_metadata().is_err() {
        return Err(user_error(
            format!("there is no file {}", format_path(&path)),
            "Omit FILE to check the files that apply here.",
        ));
    }

    let file_name = path.file_name().unwrap_or_default();
    let kind = if file_name.as_encoded_bytes().starts_with(b"config") {
        ConfigFileKind::Config
    } else {
        ConfigFileKind::Tools
    };
    let global_path = paths.get_global_file(kind).path;
    let checkout_root = if canonicalize_lenient(&path) == canonicalize_lenient(&global_path) {
        None
    } else {
        let mut directories = path.ancestors().skip(1);
        directories
            .find(|directory| directory.file_name() != Some(".gwt".as_ref()))
            .map(Path::to_owned)
    };
    let files = vec![ConfigFile {
        path,
        checkout_root,
    }];
    Ok(FileGroup { kind, files })
}

/// Opens the editor until the file has no error or the user gives up.
fn edit_file(ui: &dyn Ui, kind: ConfigFileKind, is_local: bool) -> Result<Vec<Diagnostic>> {
    let paths = discover_config_paths(ui)?;
    let file = if is_local {
        paths.find_local_file(kind).ok_or_else(|| {
            user_error(
                "the current directory is not in a checkout, so there is no local file",
                "Change to a checkout, or omit --local.",
            )
        })?
    } else {
        paths.get_global_file(kind)
    };

    loop {
        let diagnostics = edit_config_file(&paths, kind, &file, build_keymap_validator, ui)?;
        output::print_diagnostic_report(&diagnostics)?;
        let has_error = diagnostics.iter().any(Diagnostic::is_error);
        if !has_error || !ui.is_interactive() || !confirm_edit_again()? {
            return Ok(diagnostics);
        }
    }
}

fn confirm_edit_again() -> Result<bool> {
    let key = prompt_key("Edit it again? [Y/n] ")?;
    Ok(matches!(key, 'y' | 'Y' | '\n'))
}
