//! Keeps OpenCode within a permission level, by passing it rules in two environment variables.
//!
//! OpenCode allows nearly everything by default and has no option for a level. The last rule that
//! matches a call decides it, and an agent's own rules come after the global ones. gwt's rules
//! therefore repeat the user's, or they would turn a `deny` into an `ask`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::rules::{
    JsonObject, Rule, append_entry, get_default_action, parse_permissions, parse_rules,
    restrict_tools,
};
use super::{AGENT_OPTION, CONFIG_VARIABLE, get_inline_config};
use crate::agents::settings::{Checkouts, parse_jsonc};
use crate::agents::{AgentSettings, CommandBuilder, Environment, PermissionContext};
use crate::error::user_error;

const PERMISSION_VARIABLE: &str = "OPENCODE_PERMISSION";
const MANAGED_DIRECTORY: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/opencode"
} else {
    "/etc/opencode"
};
const BUILTIN_AGENTS: [&str; 4] = ["build", "plan", "general", "explore"];

/// One of the configs that OpenCode merges.
struct Layer<'a> {
    config: &'a Value,
    is_from_repository: bool,
}

impl<'a> Layer<'a> {
    fn from_file(file: &'a AgentSettings) -> Self {
        Self {
            config: &file.content,
            is_from_repository: file.is_from_repository(),
        }
    }

    fn from_variable(config: &'a Value) -> Self {
        Self {
            config,
            is_from_repository: false,
        }
    }

    /// Lists the keys of the object at `section`.
    fn list_keys(&self, section: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let entries = self.config[section].as_object().into_iter().flatten();
        entries.map(|(key, _)| key.as_str())
    }
}

/// Lists the config files of the user and the repository, in the order that OpenCode merges them.
pub fn list_settings_files(env: &Environment, checkouts: &Checkouts) -> Vec<PathBuf> {
    let global_directory = env
        .get_directory("XDG_CONFIG_HOME", ".config")
        .join("opencode");
    let home_directory = env.get_directory("HOME", "");

    let mut paths = vec![global_directory.join("config.json")];
    paths.extend(list_config_files(&global_directory));
    if let Some(path) = env.get("OPENCODE_CONFIG") {
        paths.push(path.into());
    }
    let directories = checkouts.list_worktree_directories();
    for directory in &directories {
        paths.extend(list_config_files(directory));
    }
    // Unlike the files above, `.opencode` directories are merged from the innermost outwards.
    for directory in directories.iter().rev() {
        paths.extend(list_config_files(&directory.join(".opencode")));
    }
    paths.extend(list_config_files(&home_directory.join(".opencode")));
    if let Some(directory) = env.get("OPENCODE_CONFIG_DIR") {
        paths.extend(list_config_files(Path::new(&directory)));
    }
    paths
}

/// Lists the config files of an administrator.
pub fn list_managed_files(env: &Environment) -> Vec<PathBuf> {
    let directory = env
        .get("OPENCODE_TEST_MANAGED_CONFIG_DIR")
        .unwrap_or_else(|| MANAGED_DIRECTORY.into());
    list_config_files(Path::new(&directory)).into()
}

fn list_config_files(directory: &Path) -> [PathBuf; 2] {
    [
        directory.join("opencode.json"),
        directory.join("opencode.jsonc"),
    ]
}

/// Sets the global rules and those of each OpenCode agent, so that none exceeds `context.level`.
pub fn enforce_level(command: &mut CommandBuilder, context: &PermissionContext) -> Result<()> {
    if !context.level.is_restricted() {
        return Ok(());
    }

    let inline_config = parse_jsonc(&get_inline_config(command));
    let Some(mut inline_config @ Value::Object(_)) = inline_config else {
        return Err(user_error(
            format!("the variable {CONFIG_VARIABLE} is not a JSON object"),
            "Fix it, or unset it.",
        ));
    };
    let variable_permissions = command
        .get_variable(PERMISSION_VARIABLE)
        .and_then(|text| parse_jsonc(&text));
    let variable_config = json!({"permission": variable_permissions});

    let layers = list_layers(context.settings, &inline_config, &variable_config);
    let global_rules: Vec<Rule> = layers
        .iter()
        .flat_map(|layer| parse_rules(layer.config, layer.is_from_repository))
        .collect();
    let permissions = build_global_permissions(&variable_config, &layers, &global_rules, context);

    let selected_agent = command.find_option_value(AGENT_OPTION);
    let mut agent_names = list_agent_names(&layers);
    if let Some(value) = &selected_agent {
        agent_names.insert(&value.text);
    }
    let mut agents = inline_config["agent"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    for name in agent_names {
        let agent = agents.entry(name).or_insert(Value::Null);
        restrict_agent(agent, name, &layers, &global_rules, context);
    }
    inline_config["agent"] = agents.into();

    let env = &mut command.env;
    env.set(PERMISSION_VARIABLE, Value::Object(permissions).to_string());
    env.set(CONFIG_VARIABLE, inline_config.to_string());
    Ok(())
}

/// Lists the configs in the order in which OpenCode merges them.
fn list_layers<'a>(
    files: &'a [AgentSettings],
    inline_config: &'a Value,
    variable_config: &'a Value,
) -> Vec<Layer<'a>> {
    let unmanaged_files = files.iter().filter(|file| !file.is_managed());
    let managed_files = files.iter().filter(|file| file.is_managed());

    let mut layers: Vec<_> = unmanaged_files.map(Layer::from_file).collect();
    layers.push(Layer::from_variable(inline_config));
    layers.extend(managed_files.map(Layer::from_file));
    layers.push(Layer::from_variable(variable_config));
    layers
}

/// Returns the new value of [`PERMISSION_VARIABLE`], which extends the one in `variable_config`.
fn build_global_permissions(
    variable_config: &Value,
    layers: &[Layer],
    global_rules: &[Rule],
    context: &PermissionContext,
) -> JsonObject {
    let mut permissions = parse_permissions(variable_config);
    for entry in restrict_tools(global_rules, context) {
        if entry.tool == "edit" || entry.tool == "bash" {
            permissions.insert(entry.tool.into(), entry.actions.clone());
        }
        append_entry(&mut permissions, &get_unique_key(entry.tool), entry.actions);
    }
    for key in list_mcp_keys(layers, global_rules) {
        append_entry(&mut permissions, &key, get_default_action(context).into());
    }
    permissions
}

/// Appends gwt's rules to `agent`, which is the inline config of the OpenCode agent `name`.
fn restrict_agent(
    agent: &mut Value,
    name: &str,
    layers: &[Layer],
    global_rules: &[Rule],
    context: &PermissionContext,
) {
    if !agent.is_object() {
        *agent = JsonObject::new().into();
    }

    let mut rules = global_rules.to_vec();
    for layer in layers {
        let agent_config = &layer.config["agent"][name];
        rules.extend(parse_rules(agent_config, layer.is_from_repository));
    }

    let mut permissions = parse_permissions(agent);
    // A managed file is merged later, and a key that only it has would come after gwt's keys.
    for file in context.settings.iter().filter(|file| file.is_managed()) {
        permissions.extend(parse_permissions(&file.content["agent"][name]));
    }
    for entry in restrict_tools(&rules, context) {
        append_entry(&mut permissions, &get_unique_key(entry.tool), entry.actions);
    }
    agent["permission"] = permissions.into();
}

/// Returns a wildcard that matches `tool`, but is spelled differently.
///
/// A key that the user's config has too would keep its position when OpenCode merges the two, and
/// the user's later rules would override it.
fn get_unique_key(tool: &str) -> String {
    format!("{}?", &tool[..tool.len() - 1])
}

/// Lists a wildcard for the tools of each MCP server that no rule restricts or names.
fn list_mcp_keys(layers: &[Layer], rules: &[Rule]) -> Vec<String> {
    let mut keys = Vec::new();
    for server in layers.iter().flat_map(|layer| layer.list_keys("mcp")) {
        let prefix = get_mcp_tool_prefix(server);
        if !rules.iter().any(|rule| rule.covers_mcp_server(&prefix)) {
            keys.push(prefix + "*");
        }
    }
    keys
}

/// Returns the prefix that OpenCode gives to the names of the tools of `server`.
fn get_mcp_tool_prefix(server: &str) -> String {
    let is_replaced = |character: char| !character.is_ascii_alphanumeric() && character != '-';
    format!("{}_", server.replace(is_replaced, "_"))
}

fn list_agent_names<'a>(layers: &[Layer<'a>]) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::from(BUILTIN_AGENTS);
    for layer in layers {
        if let Some(name) = layer.config["default_agent"].as_str() {
            names.insert(name);
        }
        names.extend(layer.list_keys("agent"));
    }
    names
}
