//! git's rules for branch names.
//!
//! They are implemented here, not by `git check-ref-format`, so that a name can be validated on
//! each keystroke and the error can name the rule.

use crate::error::user_error;
use crate::text::truncate_end;

/// Each component of a name is a file name, to which git appends `.lock`.
const MAX_COMPONENT_BYTES: usize = 250;
const MAX_DISPLAYED_NAME_WIDTH: usize = 60;

/// The rule that a branch name violates.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BranchNameError {
    #[error("the name cannot contain a space")]
    ContainsSpace,
    #[error("the name cannot contain {0:?}")]
    InvalidCharacter(char),
    #[error("the name is empty")]
    Empty,
    #[error("the name is reserved by git")]
    Reserved,
    #[error("the name cannot start with a dash")]
    LeadingDash,
    #[error("the name cannot end with a dot")]
    TrailingDot,
    #[error("the name cannot contain two consecutive dots")]
    ConsecutiveDots,
    #[error("the name cannot contain @{{")]
    ReflogSyntax,
    #[error("a slash needs a word on each side")]
    EmptyComponent,
    #[error("no path component can start with a dot")]
    HiddenComponent,
    #[error("no path component can end with .lock")]
    LockSuffix,
    #[error("the name is too long")]
    TooLong,
}

/// Like [`validate_branch_name`], but the error quotes `name` and has a hint.
pub fn check_branch_name(name: &str) -> anyhow::Result<()> {
    validate_branch_name(name).map_err(|error| {
        let name = truncate_end(name, MAX_DISPLAYED_NAME_WIDTH);
        user_error(
            format!("\"{name}\" is not a valid branch name: {error}"),
            "Use a name such as fix/login.",
        )
    })
}

/// Returns the first rule that the branch name `name` violates, if any.
pub fn validate_branch_name(name: &str) -> Result<(), BranchNameError> {
    match name.chars().find(|character| is_forbidden(*character)) {
        Some(' ') => return Err(BranchNameError::ContainsSpace),
        Some(character) => return Err(BranchNameError::InvalidCharacter(character)),
        None => {}
    }

    let has_component = |predicate: fn(&str) -> bool| name.split('/').any(predicate);
    if name.is_empty() {
        Err(BranchNameError::Empty)
    } else if name == "HEAD" || name == "@" {
        Err(BranchNameError::Reserved)
    } else if name.starts_with('-') {
        Err(BranchNameError::LeadingDash)
    } else if name.ends_with('.') {
        Err(BranchNameError::TrailingDot)
    } else if name.contains("..") {
        Err(BranchNameError::ConsecutiveDots)
    } else if name.contains("@{") {
        Err(BranchNameError::ReflogSyntax)
    } else if has_component(str::is_empty) {
        Err(BranchNameError::EmptyComponent)
    } else if has_component(|component| component.starts_with('.')) {
        Err(BranchNameError::HiddenComponent)
    } else if has_component(|component| component.ends_with(".lock")) {
        Err(BranchNameError::LockSuffix)
    } else if has_component(|component| component.len() > MAX_COMPONENT_BYTES) {
        Err(BranchNameError::TooLong)
    } else {
        Ok(())
    }
}

fn is_forbidden(character: char) -> bool {
    character.is_ascii_control() || " ~^:?*[\\".contains(character)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::git::command::Git;

    #[test]
    fn validation_names_violated_rule() {
        let cases = [
            ("a b", BranchNameError::ContainsSpace),
            ("a~b", BranchNameError::InvalidCharacter('~')),
            ("", BranchNameError::Empty),
            ("HEAD", BranchNameError::Reserved),
            ("-a", BranchNameError::LeadingDash),
            ("a.", BranchNameError::TrailingDot),
            ("a..b", BranchNameError::ConsecutiveDots),
            ("a@{1}", BranchNameError::ReflogSyntax),
            ("a//b", BranchNameError::EmptyComponent),
            ("a/.b", BranchNameError::HiddenComponent),
            ("a.lock/b", BranchNameError::LockSuffix),
            (&"a".repeat(251), BranchNameError::TooLong),
        ];
        for (name, expected) in cases {
            assert_eq!(validate_branch_name(name), Err(expected), "{name:?}");
        }
    }

    #[test]
    fn validation_matches_git_check_ref_format() {
        let fragments = [
            "a", "b", "é", "/", ".", ".lock", "@", "{", "-", " ", "~", "$", "\u{7f}",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut name = String::from("x");
            for _ in 0..rng.usize(1..5) {
                name += fragments[rng.usize(..fragments.len())];
            }

            let git_result = Git::new(Path::new("/"))
                .args(["check-ref-format", &format!("refs/heads/{name}")])
                .run();

            assert_eq!(
                validate_branch_name(&name).is_ok(),
                git_result.is_ok(),
                "{name:?}"
            );
        }
    }
}
