//! The format of a config.json.
//!
//! The doc comments of these types are the descriptions in the JSON Schema. The serialized form
//! of [`UserCommand`], including the order of its fields, is hashed into stored approvals.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::config::schema::{Scalar, StringOrArray};

/// gwt's settings. A value in a repository's file overrides the global one.
#[derive(Default, JsonSchema)]
#[schemars(
    rename_all = "camelCase",
    deny_unknown_fields,
    title = "gwt config.json"
)]
pub struct SettingsFile {
    /// The branch, tag or commit that new branches start from. Default: the default branch.
    pub base: Option<String>,
    /// The start of each branch name that gwt derives from a prompt, such as me/. Default: none.
    pub branch_prefix: Option<String>,
    /// Branches that gwt never deletes, in addition to main, master, develop, trunk and release/*.
    /// A * matches any text. The lists of both files apply.
    pub long_lived_branches: Option<Vec<String>>,
    /// The path of a worktree, relative to the main checkout. Default: ../{repo}.worktrees/{branch}
    #[schemars(regex(pattern = r"\{branch\}"))]
    pub worktree_path: Option<String>,
    /// Commands that sh runs once in each new worktree, in order.
    #[schemars(with = "Option<StringOrArray>")]
    pub setup: Option<Vec<String>>,
    /// The number of days for which a removal can be undone. Global file only. Default: 14.
    #[schemars(range(min = 1))]
    pub trash_days: Option<u64>,
    /// Whether to keep a spare checkout in a large repository. Global file only. Default: true.
    pub spare: Option<bool>,
    /// The command that sh runs when a background agent or a detached run is waiting, done or
    /// failed, with GWT_EVENT, GWT_TITLE and GWT_MESSAGE set. Global file only.
    pub notify: Option<String>,
    /// Named sets of environment variables for an agent.
    /// null unsets a variable, and ${NAME} expands to the caller's variable.
    #[schemars(with = "Option<BTreeMap<String, Option<BTreeMap<String, Option<Scalar>>>>>")]
    pub profiles: Option<BTreeMap<String, Variables>>,
    /// Key bindings by command id. A key, or an array of keys, replaces the command's default keys.
    #[schemars(with = "Option<BTreeMap<String, Option<StringOrArray>>>")]
    pub keys: Option<Bindings>,
    /// Your own commands, for the palette and for `keys`.
    pub commands: Option<Vec<UserCommand>>,
}

/// Environment variables by name. `None` unsets the variable.
pub type Variables = BTreeMap<String, Option<String>>;

/// The names of the keys that are bound to each command id.
pub type Bindings = BTreeMap<String, Vec<String>>;

/// A shell command that can be run from the palette or bound to a key.
#[derive(Clone, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct UserCommand {
    /// The command's id, such as my.test. A built-in command's id replaces that command.
    pub id: String,
    /// The name shown in the palette.
    pub title: String,
    /// The command that sh runs in the selected worktree, with GWT_BRANCH and GWT_WORKTREE set.
    pub command: String,
    /// Whether to wait for a key after a success before returning to the dashboard. Default: true.
    pub wait: Option<bool>,
}
