//! The log that `GWT_LOG` enables. Every record is redacted and escaped.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use env_logger::fmt::Formatter;

use crate::store::{create_private_dir, format_path, get_user_dir};
use crate::text::{escape_control_chars, redact};

/// A filter in the syntax of `env_logger`, such as `debug`.
const FILTER_VARIABLE: &str = "GWT_LOG";
/// The file to append the log to, instead of stderr.
const FILE_VARIABLE: &str = "GWT_LOG_FILE";

/// Installs the logger if `GWT_LOG` is set.
pub fn init_logger(is_dashboard: bool) -> Result<()> {
    let filter = std::env::var(FILTER_VARIABLE).unwrap_or_default();
    if filter.is_empty() {
        return Ok(());
    }
    let mut builder = env_logger::Builder::new();
    builder.parse_filters(&filter).format(write_record);
    if let Some(path) = select_log_file(is_dashboard)? {
        builder.target(env_logger::Target::Pipe(Box::new(open_log_file(&path)?)));
    }
    Ok(builder.try_init()?)
}

/// Returns the file to log to, or `None` for stderr.
fn select_log_file(is_dashboard: bool) -> Result<Option<PathBuf>> {
    if let Some(path) = std::env::var_os(FILE_VARIABLE)
        && !path.is_empty()
    {
        return Ok(Some(path.into()));
    }
    // Records on the terminal would overwrite the dashboard.
    if is_dashboard && io::stderr().is_terminal() {
        let user_dir = get_user_dir()?;
        create_private_dir(&user_dir)?;
        return Ok(Some(user_dir.join("gwt.log")));
    }
    Ok(None)
}

fn open_log_file(path: &Path) -> Result<File> {
    File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)
        .with_context(|| format!("cannot open the log file {}", format_path(path)))
}

fn write_record(formatter: &mut Formatter, record: &log::Record) -> io::Result<()> {
    writeln!(
        formatter,
        "{} {:<5} [{}] {}",
        humantime::format_rfc3339_millis(std::time::SystemTime::now()),
        record.level(),
        std::process::id(),
        escape_control_chars(&redact(&record.args().to_string()))
    )
}
