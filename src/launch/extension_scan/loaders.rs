//! The paths in a checkout from which each built-in agent loads files.

use std::collections::BTreeSet;
use std::path::Path;

use super::prompt::CommandSyntax;
use crate::agents::{Agent, AgentSource};

/// What one built-in agent loads.
pub struct Loader {
    builtin_id: &'static str,
    /// The files and directories, relative to the checkout.
    paths: &'static [&'static str],
    /// Whether an interactive launch asks to trust a directory. The answer extends to worktrees.
    pub has_trust_dialog: bool,
}

static LOADERS: [Loader; 6] = [
    Loader {
        builtin_id: "claude-code",
        paths: &[".claude", ".mcp.json"],
        has_trust_dialog: true,
    },
    Loader {
        builtin_id: "codex-cli",
        paths: &[".codex", ".agents"],
        has_trust_dialog: true,
    },
    Loader {
        builtin_id: "gemini-cli",
        paths: &[".gemini", ".agents", ".env"],
        has_trust_dialog: true,
    },
    Loader {
        builtin_id: "copilot",
        paths: &[
            ".github/agents",
            ".github/copilot",
            ".github/extensions",
            ".github/hooks",
            ".github/skills",
            ".github/lsp.json",
            ".github/mcp.json",
            ".mcp.json",
            ".vscode/mcp.json",
            ".agents",
            ".claude/agents",
            ".claude/commands",
            ".claude/hooks",
            ".claude/skills",
            ".claude/settings.json",
            ".claude/settings.local.json",
        ],
        has_trust_dialog: true,
    },
    Loader {
        builtin_id: "opencode",
        paths: &[
            ".opencode",
            "opencode.json",
            "opencode.jsonc",
            "tui.json",
            "tui.jsonc",
            ".agents",
            ".claude/skills",
        ],
        has_trust_dialog: false,
    },
    Loader {
        builtin_id: "codelia",
        paths: &[".codelia", ".agents"],
        has_trust_dialog: false,
    },
];

impl Loader {
    /// Returns whether the agent loads the file at `relative_path`.
    fn covers_path(&self, relative_path: &Path) -> bool {
        self.paths
            .iter()
            .any(|path| relative_path.starts_with(path))
    }

    /// Lists the paths that the agent reads from the main checkout when it runs in `worktree`.
    fn list_main_checkout_paths(&self, worktree: &Path) -> Vec<&'static str> {
        match self.builtin_id {
            "claude-code" => {
                let mut paths = vec![
                    ".claude/agents",
                    ".claude/commands",
                    ".claude/output-styles",
                    ".claude/skills",
                ];
                paths.retain(|path| !worktree.join(path).is_dir());
                paths.push(".claude/settings.local.json");
                paths
            }
            "codex-cli" if worktree.join(".codex").is_dir() => {
                vec![".codex/config.toml", ".codex/hooks.json"]
            }
            _ => Vec::new(),
        }
    }
}

/// Returns the loaders that may apply to `agent`, or all of them if it is `None`.
pub fn select_loaders(agent: Option<&Agent>) -> Vec<&'static Loader> {
    let builtin_id = agent.and_then(Agent::builtin_id);
    let is_builtin = agent.is_some_and(|agent| agent.source == AgentSource::Builtin);
    if is_builtin && builtin_id == Some("shell") {
        return Vec::new();
    }

    match LOADERS
        .iter()
        .find(|loader| Some(loader.builtin_id) == builtin_id)
    {
        Some(loader) => vec![loader],
        // A custom agent that extends none of them may wrap any of them.
        None => LOADERS.iter().collect(),
    }
}

/// Lists the paths that any of `loaders` reads from the checkout in which it runs.
pub fn list_paths(loaders: &[&Loader]) -> BTreeSet<&'static Path> {
    loaders
        .iter()
        .flat_map(|loader| loader.paths)
        .map(Path::new)
        .collect()
}

/// Lists the paths that any of `loaders` reads from `main_checkout` when it runs in `worktree`.
pub fn list_main_checkout_paths(
    loaders: &[&Loader],
    worktree: &Path,
    main_checkout: &Path,
) -> BTreeSet<&'static Path> {
    // Agents also search the ancestors of their working directory.
    if worktree.starts_with(main_checkout) {
        return list_paths(loaders);
    }
    loaders
        .iter()
        .flat_map(|loader| loader.list_main_checkout_paths(worktree))
        .map(Path::new)
        .collect()
}

/// Returns whether any of `loaders` searches subdirectories for skills. Only Claude Code does.
pub fn loads_nested_skills(loaders: &[&Loader]) -> bool {
    loaders
        .iter()
        .any(|loader| loader.builtin_id == "claude-code")
}

/// Returns the broadest syntax in which any of `loaders` finds commands at `relative_path`.
///
/// OpenCode expands the embedded commands of the commands and skills that it loads.
pub fn select_command_syntax(loaders: &[&Loader], relative_path: &Path) -> CommandSyntax {
    let directory = relative_path.iter().nth(1).unwrap_or_default();
    let is_template = ["command", "commands", "skill", "skills"]
        .iter()
        .any(|name| directory.eq_ignore_ascii_case(name));
    let is_loaded_by_opencode = loaders
        .iter()
        .any(|loader| loader.builtin_id == "opencode" && loader.covers_path(relative_path));
    if is_template && is_loaded_by_opencode {
        CommandSyntax::Anywhere
    } else {
        CommandSyntax::WordStart
    }
}
