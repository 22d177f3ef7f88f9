//! OpenCode: its options, models, conversations and instructions.

mod permissions;
mod rules;
mod stream;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    Builtin, Capabilities, DEFAULTS, HeadlessSpec, InstallDirectory, ListedModel, ModelListCommand,
    StaticArgs,
};
use crate::agents::conversation::ConversationQuery;
use crate::agents::options::{OptionSyntax, ParsedOption};
use crate::agents::{
    AgentColor, CommandBuilder, Conversation, PermissionLevel, SystemInstructions,
};

/// The variable with an inline config, which OpenCode merges over its config files.
const CONFIG_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";
const AGENT_OPTION: &str = "--agent";
const MAX_CONVERSATION_COUNT: usize = 200;

/// The description of OpenCode.
pub const OPENCODE: Builtin = Builtin {
    id: "opencode",
    name: "OpenCode",
    program: "opencode",
    npm_package: Some("opencode-ai"),
    install_directories: &[InstallDirectory {
        variable: "OPENCODE_INSTALL_DIR",
        default: ".opencode/bin",
        subdirectory: "",
    }],
    color: AgentColor::Green,
    model_args: &["-m", "{}"],
    model_list_command: Some(ModelListCommand {
        args: &["models"],
        parse_output: parse_models,
    }),
    prompt_args: &["--prompt={prompt}"],
    get_permission_args,
    enforce_level: permissions::enforce_level,
    list_settings_files: permissions::list_settings_files,
    list_managed_files: permissions::list_managed_files,
    option_syntax: OptionSyntax::Yargs,
    bypass_options: &[
        "--auto",
        "--yolo",
        "--dangerously-skip-permissions",
        // With this option, another process runs the tools, without gwt's rules.
        "--attach",
    ],
    exceeds_level,
    nonrestrictive_options: &[
        "-m",
        "--model",
        "--print-logs",
        "--log-level",
        "--mini",
        "--no-replay",
        "--replay-limit",
    ],
    list_conversations: Some(list_conversations),
    resume_args: &["-s", "{}"],
    ignores_prompt_on_resume: true,
    headless: Some(HeadlessSpec {
        leading_args: &["run", "--format", "json", "--thinking"],
        // As an argument, the prompt would reach the model in quotes.
        prompt_args: &[],
        unsupported_option: None,
        stream_format: stream::FORMAT,
    }),
    add_instructions,
    ..DEFAULTS
};

fn get_permission_args(level: PermissionLevel, _: &Capabilities) -> Option<StaticArgs> {
    match level {
        PermissionLevel::Default => None,
        PermissionLevel::ReadOnly => Some(&[AGENT_OPTION, "plan"]),
        PermissionLevel::Ask | PermissionLevel::Edit => Some(&[]),
        PermissionLevel::Skip => Some(&["--auto"]),
    }
}

fn exceeds_level(option: &ParsedOption, level: PermissionLevel) -> bool {
    level == PermissionLevel::ReadOnly && option.name == AGENT_OPTION
}

/// Parses the lines of the form `PROVIDER/MODEL` in `output`.
fn parse_models(output: &str) -> Vec<ListedModel> {
    output
        .lines()
        .map(str::trim)
        .filter(|line| line.contains('/') && !line.contains(' '))
        .map(ListedModel::from_id)
        .collect()
}

/// A row of the `session` table in OpenCode's database.
#[derive(Deserialize)]
struct SessionRow {
    id: String,
    directory: String,
    title: String,
    /// The Unix time in milliseconds.
    time_updated: u64,
}

/// Queries the database, because `opencode session list` would have to start in the repository,
/// and would load its plugins.
fn list_conversations(query: &ConversationQuery) -> Result<Vec<Conversation>> {
    // A hex literal keeps the path from being interpreted as SQL.
    let directory_hex: String = query
        .worktree
        .to_string_lossy()
        .bytes()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let sql = format!(
        "select id, directory, title, time_updated from session \
         where directory = cast(x'{directory_hex}' as text) and parent_id is null \
         and time_archived is null order by time_updated desc limit {}",
        query.limit.min(MAX_CONVERSATION_COUNT)
    );

    let output = (query.run_agent)(&["db", &sql, "--format", "json"])?;
    let rows: Vec<SessionRow> = serde_json::from_str(&output)?;
    Ok(rows
        .iter()
        .filter(|row| query.is_worktree(&row.directory))
        .filter_map(|row| Conversation::new(&row.id, &row.title, row.time_updated / 1000))
        .collect())
}

/// Returns the text of the inline config that `command` has so far.
fn get_inline_config(command: &CommandBuilder) -> String {
    command
        .get_variable(CONFIG_VARIABLE)
        .unwrap_or_else(|| "{}".into())
}

fn add_instructions(command: &mut CommandBuilder, instructions: &SystemInstructions) -> bool {
    let Ok(mut config) = serde_json::from_str::<Map<_, _>>(&get_inline_config(command)) else {
        return false;
    };
    let entry = config.entry("instructions");
    let Value::Array(paths) = entry.or_insert(Value::Array(Vec::new())) else {
        return false;
    };

    paths.retain(|path| {
        path.as_str()
            .is_none_or(|path| !instructions.is_generated_path(path))
    });
    let generated_path = command.add_instructions_file(instructions, "instructions.md");
    paths.push(generated_path.into());

    command
        .env
        .set(CONFIG_VARIABLE, Value::Object(config).to_string());
    true
}
