//! The base of a branch: the branch that it started from, is compared with, and is merged into.
//!
//! In a stack, the base is itself a branch that will be merged, and is called the parent.

mod children;
mod default_branch;
mod long_lived;
mod migration;
mod record;
mod resolution;
mod selection;

pub use children::move_children;
pub use default_branch::find_default_branch;
pub use long_lived::LongLivedBranches;
pub use migration::migrate_bases;
pub use record::{BaseRecord, BaseRecords, BaseSource, ParentState};
pub use resolution::ResolvedBase;
pub use selection::{check_requested_base, select_base};
