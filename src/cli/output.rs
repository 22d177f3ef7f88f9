//! Results on stdout: text, tables and JSON.
//!
//! A closed stdout is not an error. The command finishes its work, and its exit status reports that
//! work.

use std::borrow::Cow;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use serde::Serialize;

use super::console_ui::print_error;
use crate::agents::AnswerBuffer;
use crate::config::Diagnostic;
use crate::text::{
    escape_chunk, escape_control_chars, escape_lines, is_control_char, measure_width, pad_to_width,
    pluralize,
};

const BUFFER_BYTES: usize = 64 << 10;

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Returns true if a write has found that the reader closed stdout.
pub fn is_closed() -> bool {
    IS_CLOSED.load(Ordering::Relaxed)
}

fn write_unless_closed(write: impl FnOnce() -> io::Result<()>) -> Result<()> {
    if is_closed() {
        return Ok(());
    }
    match write() {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            IS_CLOSED.store(true, Ordering::Relaxed);
            Ok(())
        }
        result => Ok(result?),
    }
}

/// Prints `bytes` without escaping them.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    write_unless_closed(|| {
        let mut stdout = io::stdout();
        stdout.write_all(bytes)?;
        stdout.flush()
    })
}

/// Prints `text`, escaped, and a line break.
pub fn print_line(text: &str) -> Result<()> {
    print_bytes((escape_lines(text) + "\n").as_bytes())
}

/// Prints `text`, escaped, without adding a line break.
pub fn print_chunk(text: &str) -> Result<()> {
    print_bytes(escape_chunk(text).as_bytes())
}

/// Prints `path`: escaped on a terminal, and byte for byte elsewhere.
pub fn print_path(path: &Path) -> Result<()> {
    if io::stdout().is_terminal() {
        return print_line(&escape_control_chars(&path.to_string_lossy()));
    }
    print_bytes(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat())
}

/// Prints an agent's `answer`: escaped on a terminal, and unchanged elsewhere.
pub fn print_answer(answer: &AnswerBuffer) -> Result<()> {
    let escape: EscapeFn = if io::stdout().is_terminal() {
        |text| escape_chunk(text).into()
    } else {
        |text| text.into()
    };
    print_escaped(escape, |writer| write!(writer, "{answer}"))
}

/// Prints `value` as indented JSON.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print_escaped(escape_json_controls, |writer| {
        Ok(serde_json::to_writer_pretty(writer, value)?)
    })
}

/// Prints `value` as one line of JSON.
pub fn print_json_line(value: &impl Serialize) -> Result<()> {
    print_escaped(escape_json_controls, |writer| {
        Ok(serde_json::to_writer(writer, value)?)
    })
}

type EscapeFn = fn(&str) -> Cow<str>;

/// A writer to stdout that escapes each write, which must consist of whole characters.
struct EscapingWriter {
    stdout: BufWriter<StdoutLock<'static>>,
    escape: EscapeFn,
    ends_with_newline: bool,
}

impl Write for EscapingWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(bytes);
        self.stdout.write_all((self.escape)(&text).as_bytes())?;
        if let Some(last_byte) = bytes.last() {
            self.ends_with_newline = *last_byte == b'\n';
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }
}

/// Streams what `write` writes through `escape`, and adds a final line break if it is missing.
fn print_escaped(
    escape: EscapeFn,
    write: impl FnOnce(&mut EscapingWriter) -> io::Result<()>,
) -> Result<()> {
    write_unless_closed(|| {
        let mut writer = EscapingWriter {
            stdout: BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock()),
            escape,
            ends_with_newline: false,
        };
        write(&mut writer)?;
        if !writer.ends_with_newline {
            writer.stdout.write_all(b"\n")?;
        }
        writer.flush()
    })
}

/// Escapes the control characters above U+001F, which `serde_json` leaves as they are.
fn escape_json_controls(json: &str) -> Cow<'_, str> {
    if !json.contains(is_unescaped_control) {
        return json.into();
    }
    let mut escaped = String::new();
    for character in json.chars() {
        if is_unescaped_control(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

fn is_unescaped_control(character: char) -> bool {
    character >= '\x7f' && is_control_char(character)
}

/// Prints all of `diagnostics`, and the numbers of errors and warnings.
pub fn print_diagnostic_report(diagnostics: &[Diagnostic]) -> Result<()> {
    let mut report = String::new();
    let mut error_count = 0;
    let mut warning_count = 0;
    for diagnostic in diagnostics {
        report += &format!("{diagnostic}\n\n");
        if diagnostic.is_error() {
            error_count += diagnostic.problem_count;
        } else {
            warning_count += diagnostic.problem_count;
        }
    }

    if error_count + warning_count == 0 {
        return print_line("No problems in the configuration.");
    }
    let errors = pluralize(error_count, "error");
    let warnings = pluralize(warning_count, "warning");
    print_line(&format!("{report}{errors}, {warnings}"))
}

/// Prints each message or error of `results` as it is produced, and returns a failure code if there
/// was an error.
pub fn print_results(results: impl Iterator<Item = Result<String>>) -> ExitCode {
    let mut exit_code = ExitCode::SUCCESS;
    for result in results {
        if let Err(error) = result.and_then(|message| print_line(&message)) {
            print_error(&error);
            exit_code = ExitCode::FAILURE;
        }
    }
    exit_code
}

/// Prints `rows` under `header`, in aligned columns.
pub fn print_table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let mut all_rows = vec![header.map(String::from)];
    all_rows.extend(rows);
    let mut column_widths = [0; N];
    for row in &all_rows {
        for (cell, width) in row.iter().zip(&mut column_widths) {
            *width = measure_width(cell).max(*width);
        }
    }

    let mut lines = Vec::new();
    for row in &all_rows {
        let cells: Vec<String> = row
            .iter()
            .zip(column_widths)
            .map(|(cell, width)| pad_to_width(cell, width))
            .collect();
        lines.push(cells.join("  ").trim_end().to_owned());
    }
    print_line(&lines.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_escapes_c1_controls_and_keeps_other_text() {
        assert_eq!(
            escape_json_controls("\"é\u{9b}\x7f\""),
            "\"é\\u009b\\u007f\""
        );
    }
}
