//! The reasons for which a removal or a merge does not delete a branch.

use std::fmt;

/// The reason why a branch is not deleted. It is displayed as a phrase that can follow a colon.
#[derive(Clone, Debug, PartialEq)]
pub enum KeepReason {
    /// The branch is the default branch or the configured base.
    DefaultBranch,
    /// The branch matches a pattern of long-lived branches.
    LongLived,
    /// The branch is checked out in the main checkout.
    MainCheckout,
    /// The branch is a direct or indirect base of `child`.
    BaseOf { child: String },
    /// The branch has never had a commit of its own.
    New,
    /// The branch was merged, and its work was then reverted in its base.
    Reverted,
    /// The branch has work that its base lacks.
    Unmerged,
}

impl fmt::Display for KeepReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DefaultBranch => write!(f, "default branch"),
            Self::LongLived => write!(f, "long-lived branch"),
            Self::MainCheckout => write!(f, "in the main checkout"),
            Self::BaseOf { child } => write!(f, "base of branch \"{child}\""),
            Self::New => write!(f, "new, not merged"),
            Self::Reverted => write!(f, "work was reverted"),
            Self::Unmerged => write!(f, "not merged"),
        }
    }
}
