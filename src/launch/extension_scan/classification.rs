//! Decides whether a file that an agent loads needs the user's approval.
//!
//! A file is inert if it runs nothing, widens no permission and sends nothing elsewhere. A file
//! that is not known to be inert, or that cannot be parsed, needs approval.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Map, Value};
use wildmatch::WildMatch;

use super::dotenv;
use super::inert_keys::{
    CLAUDE_KEYS, CODELIA_KEYS, CODEX_KEYS, FRONT_MATTER_KEYS, GEMINI_KEYS, InertKeys,
    OPENCODE_KEYS, SKILL_METADATA_KEYS, remove_inert_keys,
};
use super::prompt::{CommandSyntax, extract_between, list_commands, parse_front_matter};
use crate::config::FileSettings;
use crate::store::{FileText, read_text};

/// The key under which the shell commands in a prompt are added to its settings.
pub const COMMANDS_KEY: &str = "embedded commands";
const MAX_PARSED_BYTES: u64 = 1 << 20;

/// OpenCode substitutes the first two in the raw text of a JSON file, and parsers disagree on
/// whether the others end a comment.
const AMBIGUOUS_JSON_STRINGS: [&str; 4] = ["{file:", "{env:", "\u{2028}", "\u{2029}"];
/// Claude Code writes these to settings.local.json when the user answers its dialogs.
const CLAUDE_PERSONAL_KEYS: [&str; 3] = [
    "permissions",
    "enabledMcpjsonServers",
    "enableAllProjectMcpServers",
];
/// An agent may load these entries of a skill's directory, as it does those of a plugin.
const PLUGIN_ENTRIES: [&str; 7] = [
    "agents",
    "bin",
    "commands",
    "hooks",
    "monitors",
    "mcp.json",
    "settings.json",
];

/// How a file is read, with the keys that are inert in it.
#[derive(Clone, Copy)]
enum Format {
    Inert,
    /// Code, or input to code.
    Executable,
    /// Permission rules, which execute none of the files that they name.
    Rules,
    /// Nothing that an agent is known to load. It may be a log or a cache.
    Unknown,
    Json(InertKeys),
    Toml(InertKeys),
    Yaml(InertKeys),
    Markdown(InertKeys),
    GeminiCommand,
    Dotenv,
}

/// The formats of the lower-case paths that match each pattern. The first match applies.
const FORMATS: &[(&[&str], Format)] = &[
    (
        &[
            "*/.gitignore",
            "*/.gitkeep",
            "*/.ds_store",
            "*/license",
            "*/license.txt",
            "*.png",
            "*.jpg",
            "*.gif",
            "*.svg",
        ],
        Format::Inert,
    ),
    (
        &[
            ".gemini/config.yaml",
            ".opencode/themes/*.json",
            ".claude/docs/*",
            ".claude/plans/*",
        ],
        Format::Inert,
    ),
    (&["*/__pycache__/*", "*.log"], Format::Unknown),
    (&[".opencode/*.md"], Format::Markdown(OPENCODE_KEYS)),
    (&["*.md"], Format::Markdown(FRONT_MATTER_KEYS)),
    (&[".env", ".gemini/.env"], Format::Dotenv),
    (
        &[
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".github/copilot/settings*.json",
        ],
        Format::Json(CLAUDE_KEYS),
    ),
    (
        &[".codex/config.toml", ".codex/agents/*.toml"],
        Format::Toml(CODEX_KEYS),
    ),
    (&[".gemini/settings.json"], Format::Json(GEMINI_KEYS)),
    (&[".gemini/commands/*.toml"], Format::GeminiCommand),
    (
        &[
            "opencode.json*",
            "tui.json*",
            ".opencode/opencode.json*",
            ".opencode/tui.json*",
        ],
        Format::Json(OPENCODE_KEYS),
    ),
    (&[".codelia/config.json"], Format::Json(CODELIA_KEYS)),
    (
        &[
            "*mcp.json",
            "*lsp.json",
            "*/hooks.json",
            "*/plugin.json",
            ".github/hooks/*.json",
        ],
        Format::Json(&[]),
    ),
    (
        &[
            "*/hooks/*",
            "*/extensions/*",
            "*/plugin/*",
            "*/plugins/*",
            "*/tool/*",
            "*/tools/*",
        ],
        Format::Executable,
    ),
    (&["*/rules/*", "*/policies/*"], Format::Rules),
    (&["*/agents/openai.yaml"], Format::Yaml(SKILL_METADATA_KEYS)),
    (&["*.txt"], Format::Inert),
];

static FORMAT_PATTERNS: LazyLock<Vec<(WildMatch, Format)>> = LazyLock::new(|| {
    let mut compiled_patterns = Vec::new();
    for (patterns, format) in FORMATS {
        for pattern in *patterns {
            compiled_patterns.push((WildMatch::new(pattern), *format));
        }
    }
    compiled_patterns
});

/// Whether a file needs approval.
pub enum Classification {
    /// The file has no effect that the user has to approve.
    Inert,
    /// The file is not known to be inert.
    NeedsApproval {
        /// The settings that are not inert. `None` for a script, or a file that cannot be parsed.
        settings: Option<FileSettings>,
        /// If git ignores the file, the user or an agent wrote it, and it needs no approval.
        is_exempt_if_ignored: bool,
    },
}

fn require_approval(settings: Option<FileSettings>) -> Classification {
    Classification::NeedsApproval {
        settings,
        is_exempt_if_ignored: false,
    }
}

/// Classifies the regular file at `relative_path` in the checkout at `root`.
pub fn classify_file(root: &Path, relative_path: &Path, syntax: CommandSyntax) -> Classification {
    if is_skill_resource(root, relative_path) {
        return Classification::Inert;
    }
    let path = root.join(relative_path);
    if path.metadata().is_ok_and(|metadata| metadata.len() == 0) {
        return Classification::Inert;
    }

    let lowercase_path = relative_path.to_string_lossy().to_lowercase();
    let format = detect_format(&lowercase_path);
    let settings = match format {
        Format::Inert => return Classification::Inert,
        Format::Executable => return require_approval(None),
        Format::Rules => return require_approval(Some(FileSettings::new(Map::new()))),
        Format::Unknown => {
            return Classification::NeedsApproval {
                settings: None,
                is_exempt_if_ignored: true,
            };
        }
        Format::Dotenv => read_whole_text(&path).map(|text| dotenv::parse_settings(&text)),
        format => read_active_settings(&path, format, syntax).map(FileSettings::new),
    };
    let Some(settings) = settings else {
        return require_approval(None);
    };

    let keys: Vec<&str> = settings
        .values
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key.as_str())
        .collect();
    if keys.is_empty() {
        return Classification::Inert;
    }

    let is_personal = lowercase_path.ends_with("/settings.local.json")
        && keys.iter().all(|key| CLAUDE_PERSONAL_KEYS.contains(key));
    let is_exempt_if_ignored = is_personal || matches!(format, Format::Dotenv);
    Classification::NeedsApproval {
        settings: Some(settings),
        is_exempt_if_ignored,
    }
}

fn detect_format(lowercase_path: &str) -> Format {
    FORMAT_PATTERNS
        .iter()
        .find(|(pattern, _)| pattern.matches(lowercase_path))
        .map_or(Format::Unknown, |(_, format)| *format)
}

/// Returns whether the file is one that a skill offers to the model.
///
/// The model needs the usual permission to run such a file. A skill with a manifest, such as
/// `.claude-plugin`, is a plugin instead.
fn is_skill_resource(root: &Path, relative_path: &Path) -> bool {
    let names: Vec<String> = relative_path
        .iter()
        .map(|name| name.to_string_lossy().to_lowercase())
        .collect();
    let agent_directory_index = names
        .iter()
        .position(|name| name.starts_with('.'))
        .unwrap_or(names.len());
    let [_, skills_directory, _, inner_names @ ..] = &names[agent_directory_index..] else {
        return false;
    };
    let (Some(first_name), Some(file_name)) = (inner_names.first(), inner_names.last()) else {
        return false;
    };

    let is_in_skill = matches!(skills_directory.as_str(), "skill" | "skills");
    let is_plugin_entry =
        first_name.starts_with('.') || PLUGIN_ENTRIES.contains(&first_name.as_str());
    let is_skill_definition = matches!(file_name.as_str(), "skill.md" | "openai.yaml");
    if !is_in_skill || is_plugin_entry || is_skill_definition {
        return false;
    }

    // Skills may be grouped in directories.
    let path = root.join(relative_path);
    let directories: Vec<&Path> = path.ancestors().skip(1).take(inner_names.len()).collect();
    directories
        .iter()
        .any(|directory| directory.join("SKILL.md").is_file())
        && !directories.into_iter().any(may_be_plugin)
}

fn may_be_plugin(directory: &Path) -> bool {
    let Ok(entries) = std::fs::read_dir(directory) else {
        return true;
    };
    let mut names = entries
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().to_lowercase());
    names.any(|name| name == "plugin.json" || (name.starts_with('.') && name.contains("plugin")))
}

fn read_whole_text(path: &Path) -> Option<String> {
    let FileText { text, is_truncated } = read_text(path, MAX_PARSED_BYTES).ok()?;
    (!is_truncated).then_some(text)
}

/// Returns the settings of the file at `path` that are not inert, or `None` on any error.
fn read_active_settings(
    path: &Path,
    format: Format,
    syntax: CommandSyntax,
) -> Option<Map<String, Value>> {
    let text = read_whole_text(path)?;
    match format {
        Format::Json(inert_keys) => {
            let settings = jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok()?;
            let mut settings = remove_inert_keys(settings, inert_keys);
            let is_ambiguous = AMBIGUOUS_JSON_STRINGS
                .iter()
                .any(|string| text.contains(string));
            if is_ambiguous && settings.is_empty() {
                settings.insert("text".into(), text.into());
            }
            Some(settings)
        }
        Format::Toml(inert_keys) => {
            let settings = toml::from_str(&text).ok()?;
            Some(remove_inert_keys(settings, inert_keys))
        }
        Format::Yaml(inert_keys) => {
            let settings = serde_saphyr::from_str(&text).ok()?;
            Some(remove_inert_keys(settings, inert_keys))
        }
        Format::GeminiCommand => {
            let settings: Map<String, Value> = toml::from_str(&text).ok()?;
            let prompt = settings.get("prompt")?.as_str()?;
            let commands = extract_between(prompt, "!{", "}", CommandSyntax::Anywhere);
            let settings = remove_inert_keys(settings, &["description", "prompt"]);
            Some(add_commands(settings, commands))
        }
        Format::Markdown(inert_keys) => {
            let settings = remove_inert_keys(parse_front_matter(&text)?, inert_keys);
            Some(add_commands(settings, list_commands(&text, syntax)))
        }
        Format::Inert | Format::Executable | Format::Rules | Format::Unknown | Format::Dotenv => {
            None
        }
    }
}

fn add_commands(mut settings: Map<String, Value>, commands: Vec<String>) -> Map<String, Value> {
    if !commands.is_empty() {
        settings.insert(COMMANDS_KEY.into(), commands.into());
    }
    settings
}
