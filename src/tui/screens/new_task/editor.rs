//! Editing the prompt in the user's editor.

use std::io::Write;

use anyhow::{Context, Result, ensure};

use crate::error::user_error;
use crate::operations::Ui;
use crate::process::{build_editor_command, run_on_terminal};
use crate::store::{format_path, read_text};
use crate::text::format_byte_size;

const MAX_PROMPT_BYTES: u64 = 1_000_000;

/// Opens `prompt` in the editor, and returns the edited text without trailing whitespace.
pub(super) fn edit_prompt(prompt: &str, ui: &dyn Ui) -> Result<String> {
    let mut file = tempfile::Builder::new()
        .prefix("gwt-prompt-")
        .suffix(".md")
        .tempfile()
        .context("cannot create a temporary file for the prompt")?;
    file.write_all(prompt.as_bytes())?;
    let command = build_editor_command(file.path(), None)?;

    ui.acquire_terminal()?;
    let status = run_on_terminal(command)?;
    ensure!(
        !status.is_failure(),
        "the editor {status}, so the prompt is unchanged"
    );

    let content = read_text(file.path(), MAX_PROMPT_BYTES).context("cannot read the prompt")?;
    if content.is_truncated {
        let (_, path) = file.keep()?;
        return Err(user_error(
            format!(
                "the prompt is longer than {}",
                format_byte_size(MAX_PROMPT_BYTES)
            ),
            format!(
                "It is in {}; name that file in a shorter prompt.",
                format_path(&path)
            ),
        ));
    }
    Ok(content.text.trim_end().to_owned())
}
