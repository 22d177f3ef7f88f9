//! Loads, parses and saves the text of a configuration file.
//!
//! A save keeps the file's encoding, and never overwrites a change that another program made.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::Context;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::diagnostic::{RawDiagnostic, locate_diagnostics};
use super::{Diagnostic, Node, Reader, syntax};
use crate::config::ConfigFile;
use crate::error::user_error;
use crate::store::{Durability, write_atomically};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// The text of a file. A file that does not exist has an empty text.
#[derive(Clone, Default, PartialEq)]
pub struct Source {
    pub text: String,
    /// The encoding that the file's byte order mark names, if it has one.
    bom_encoding: Option<&'static Encoding>,
}

/// The result of parsing a file.
pub struct Parsed<T> {
    /// `None` if the file is empty, or is ignored because of an error.
    pub value: Option<T>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The reason that a file's bytes are unavailable.
#[derive(Debug, thiserror::Error)]
enum ReadError {
    #[error("the file is a broken symlink")]
    BrokenSymlink,
    #[error("the path is a directory, not a file")]
    Directory,
    #[error("the path is a pipe, socket or device, not a file")]
    SpecialFile,
    #[error("the file is larger than 1 MiB")]
    TooLarge,
    #[error("the file cannot be read: {0}")]
    Io(#[from] io::Error),
}

impl ReadError {
    fn get_fix(&self) -> &'static str {
        match self {
            Self::BrokenSymlink => "Fix or delete the symlink.",
            Self::Directory | Self::SpecialFile => "Replace it with a JSON file.",
            Self::TooLarge => "Shorten it.",
            Self::Io(_) => "Check its permissions.",
        }
    }
}

impl Source {
    /// Creates a source for `text`, in UTF-8 without a byte order mark.
    pub fn from_text(text: String) -> Self {
        Self {
            text,
            bom_encoding: None,
        }
    }

    /// Reads and decodes `file`, which is UTF-8 unless a byte order mark says otherwise.
    pub fn load(file: &ConfigFile) -> Result<Self, Box<Diagnostic>> {
        let bytes = read_bytes(&file.path).map_err(|error| {
            let raw = RawDiagnostic::new_error(None, error.to_string(), error.get_fix());
            locate_load_error(file, "", raw)
        })?;

        let (text, _, has_malformed_bytes) = UTF_8.decode(&bytes);
        if has_malformed_bytes {
            let raw = RawDiagnostic::new_error(
                text.find(char::REPLACEMENT_CHARACTER),
                "this character is in an encoding other than UTF-8",
                "Save the file as UTF-8.",
            );
            return Err(locate_load_error(file, &text, raw));
        }
        Ok(Self {
            text: text.into(),
            bom_encoding: Encoding::for_bom(&bytes).map(|(encoding, _)| encoding),
        })
    }

    /// Writes `new_text` to `file` in this source's encoding. Fails if the content of `file` is no
    /// longer this source.
    pub fn save_replacement(&self, file: &ConfigFile, new_text: &str) -> anyhow::Result<()> {
        let path = file.display_path();
        if !Self::load(file).is_ok_and(|current| current == *self) {
            return Err(user_error(
                format!("{path} has changed on disk since it was read, so nothing was saved"),
                "Make the change again.",
            ));
        }
        let bytes = encode_text(new_text, self.bom_encoding);
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(user_error(
                format!("{path} would be larger than 1 MiB"),
                "Shorten it.",
            ));
        }

        let Ok(metadata) = file.path.metadata() else {
            return file
                .create(&bytes)
                .with_context(|| format!("cannot create {path}"));
        };
        if metadata.permissions().readonly() {
            return Err(user_error(
                format!("{path} is read-only"),
                "Run chmod u+w on it.",
            ));
        }
        write_atomically(&file.path, &bytes, Durability::Synced)
    }

    /// Parses the text and converts its root value with `read_root`. Diagnostics refer to `file`.
    pub fn parse<T>(
        &self,
        file: &ConfigFile,
        read_root: impl FnOnce(&mut Reader, &Node) -> Option<T>,
    ) -> Parsed<T> {
        let mut reader = Reader::default();
        let mut value = None;
        match syntax::parse_text(&self.text) {
            Ok(Some(root)) => value = read_root(&mut reader, &root),
            Ok(None) => {}
            Err(diagnostic) => reader.report(*diagnostic),
        }
        Parsed {
            value: if reader.has_failed() { None } else { value },
            diagnostics: locate_diagnostics(file, &self.text, reader.into_diagnostics()),
        }
    }
}

/// Loads `file` and parses it as [`Source::parse`] does.
pub fn read_file<T>(
    file: &ConfigFile,
    read_root: impl FnOnce(&mut Reader, &Node) -> Option<T>,
) -> Parsed<T> {
    match Source::load(file) {
        Ok(source) => source.parse(file, read_root),
        Err(diagnostic) => Parsed {
            value: None,
            diagnostics: vec![*diagnostic],
        },
    }
}

fn locate_load_error(file: &ConfigFile, text: &str, raw: RawDiagnostic) -> Box<Diagnostic> {
    Box::new(locate_diagnostics(file, text, vec![raw]).remove(0))
}

/// Returns the content of the regular file at `path`, which is empty if there is no such path.
fn read_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    let metadata = match path.metadata() {
        Ok(metadata) => metadata,
        Err(_) if path.is_symlink() => return Err(ReadError::BrokenSymlink),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        Err(error) => return Err(error.into()),
    };
    if metadata.is_dir() {
        return Err(ReadError::Directory);
    }
    if !metadata.is_file() {
        return Err(ReadError::SpecialFile);
    }

    let mut bytes = Vec::new();
    File::open(path)?
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge);
    }
    Ok(bytes)
}

/// Encodes `text` in `bom_encoding` with a byte order mark, or else in UTF-8 without one.
fn encode_text(text: &str, bom_encoding: Option<&'static Encoding>) -> Vec<u8> {
    let Some(encoding) = bom_encoding else {
        return text.into();
    };
    // encoding_rs has no UTF-16 encoder.
    let text = format!("\u{feff}{text}");
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into()
    }
}

#[cfg(test)]
impl<T> Parsed<T> {
    /// Parses `text` as the content of a global file.
    pub fn from_text(text: &str, read_root: impl FnOnce(&mut Reader, &Node) -> Option<T>) -> Self {
        let file = ConfigFile {
            path: "/config.json".into(),
            checkout_root: None,
        };
        Source::from_text(text.into()).parse(&file, read_root)
    }

    /// Returns each diagnostic as `effect: message`.
    pub fn list_problems(&self) -> Vec<String> {
        self.diagnostics
            .iter()
            .map(|diagnostic| format!("{}: {}", diagnostic.effect, diagnostic.message))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn get_file(directory: &tempfile::TempDir) -> ConfigFile {
        ConfigFile {
            path: directory.path().join("config.json"),
            checkout_root: None,
        }
    }

    #[test]
    fn save_keeps_the_encoding() {
        let directory = tempfile::tempdir().unwrap();
        let file = get_file(&directory);
        let cases: [(&[u8], &[u8]); 4] = [
            (b"1", b"2"),
            (b"\xef\xbb\xbf1", b"\xef\xbb\xbf2"),
            (b"\xff\xfe1\0", b"\xff\xfe2\0"),
            (b"\xfe\xff\x001", b"\xfe\xff\x002"),
        ];
        for (original, expected) in cases {
            fs::write(&file.path, original).unwrap();
            let source = Source::load(&file).unwrap();
            assert_eq!(source.text, "1");
            source.save_replacement(&file, "2").unwrap();
            assert_eq!(fs::read(&file.path).unwrap(), expected);
        }
    }

    #[test]
    fn save_keeps_a_file_that_was_written_after_the_load() {
        let directory = tempfile::tempdir().unwrap();
        let file = get_file(&directory);
        let source = Source::load(&file).unwrap();
        fs::write(&file.path, "1").unwrap();
        assert!(source.save_replacement(&file, "2").is_err());
        assert_eq!(fs::read_to_string(&file.path).unwrap(), "1");
    }

    #[test]
    fn broken_symlink_is_an_error() {
        let directory = tempfile::tempdir().unwrap();
        let file = get_file(&directory);
        std::os::unix::fs::symlink("missing", &file.path).unwrap();
        assert_eq!(
            read_file(&file, |_, _| Some(())).list_problems(),
            ["file ignored: the file is a broken symlink"]
        );
    }
}
