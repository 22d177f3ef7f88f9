//! The launch wizard.

mod agent_step;
mod approval;
mod launch_step;
mod option_steps;

use serde_json::{Value, json};

use crate::support::agent_entry;

/// Returns an agent that has a model, a continue mode and a permission level to select.
fn build_aider_entry() -> Value {
    agent_entry(
        "aider",
        json!({
            "displayName": "Aider",
            "defaultArgs": ["--quiet"],
            "modeArgs": {"continue": ["--restore"]},
            "permissionSkipArgs": ["--yes"],
            "promptArgs": ["--say", "{prompt}"],
            "env": {"WHO": "local"},
            "models": [{"id": "o3", "label": "OpenAI o3", "arg": "--model o3"}],
        }),
    )
}
