//! `gwt send`

use std::io::Read;

use anyhow::{Context, Result};

use crate::cli::shared_args::SessionArgs;
use crate::error::user_error;
use crate::operations::Ui;
use crate::sessions::{MAX_TEXT_BYTES, SessionManager};
use crate::store::get_user_dir;

/// Type a reply to a background agent, and press Enter
#[derive(clap::Args)]
#[command(after_help = "\
Nothing is typed into a permission dialog or a menu: answer those with `gwt attach`.

Examples:
  gwt send fix/login \"Now add a test\"
  gwt send fix/login \"\"          Enter alone
  git diff | gwt send review -")]
pub struct SendArgs {
    #[command(flatten)]
    session: SessionArgs,
    /// The reply; - reads up to 1 MiB from stdin
    #[arg(allow_hyphen_values = true)]
    text: String,
}

/// Types text into a session.
pub fn cmd_send(ui: &dyn Ui, args: SendArgs) -> Result<()> {
    let manager = SessionManager::new(&get_user_dir()?);
    let session = args.session.select_session(&manager, ui)?;
    let text = if args.text == "-" {
        read_stdin()?
    } else {
        args.text
    };
    manager.send_text(&session, &text)
}

fn read_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(MAX_TEXT_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .context("cannot read stdin")?;
    if bytes.len() > MAX_TEXT_BYTES {
        return Err(user_error(
            format!("stdin is longer than {MAX_TEXT_BYTES} bytes"),
            "Save the text in a file, and send the file's path.",
        ));
    }
    let Ok(text) = String::from_utf8(bytes) else {
        return Err(user_error(
            "stdin is not UTF-8 text",
            "Convert it, for example with iconv.",
        ));
    };
    if text.trim().is_empty() {
        return Err(user_error(
            "stdin is empty",
            "To press Enter alone, pass \"\" instead of -.",
        ));
    }
    Ok(text.trim_end_matches(['\r', '\n']).into())
}
