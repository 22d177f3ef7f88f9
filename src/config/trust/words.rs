//! Classifies single words and file names, for the analysis of commands.

use std::path::Path;

/// The extensions that an interpreter tries when it resolves a module.
#[rustfmt::skip]
pub const MODULE_EXTENSIONS: &[&str] = &[
    "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "py", "rb",
];

/// Returns the extension of `path`, or an empty string if it has none.
pub fn get_extension(path: &Path) -> &str {
    path.extension()
        .and_then(|extension| extension.to_str())
        .unwrap_or_default()
}

/// Returns whether the extension of `path` is that of an interpreted language.
pub fn is_script_path(path: &Path) -> bool {
    MODULE_EXTENSIONS.contains(&get_extension(path))
        || ["sh", "bash", "zsh", "pl", "php"].contains(&get_extension(path))
}

/// Returns the name of the program that `word` runs: `npm` for `/usr/bin/npm`.
pub fn get_program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Splits a `word` such as `--file=x` or `-Cx` into the option and its value.
pub fn split_option(word: &str) -> Option<(&str, &str)> {
    if ["-C", "-f"].iter().any(|option| word.starts_with(option)) && word.len() > 2 {
        return Some(word.split_at(2));
    }
    word.split_once('=')
        .filter(|(option, _)| option.starts_with('-'))
}
