//! Registers the built-in, user-defined and per-agent commands, and resolves keys to them.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Result, bail};
use serde_json::Value;

use super::app::{App, attach_hint, list_screen_commands};
use super::framework::{CommandGroup, Messages, OpenScreen};
use super::global_commands::{self, GLOBAL_COMMANDS};
use super::widgets::{HintPriority, KeyHint};
use crate::agents::AgentCatalog;
use crate::commands::{
    CommandInfo, CommandMetadata, Key, KeyContext, KeyContexts, Keymap, RegistrationHandle,
    Registry,
};
use crate::config::{KeymapValidator, Settings};

const USER_CATEGORY: &str = "User commands";
const AGENT_CATEGORY: &str = "Agents";

/// A built-in command, without its handler.
#[derive(Clone)]
pub struct BuiltinCommand {
    id: &'static str,
    title: &'static str,
    keys: &'static str,
    hint: &'static str,
    category: &'static str,
    context: Option<KeyContext>,
}

/// Returns the commands of a static table.
pub fn list_commands<H>(groups: &[CommandGroup<H>]) -> Vec<BuiltinCommand> {
    let mut commands = Vec::new();
    for group in groups {
        for command in group.commands {
            commands.push(BuiltinCommand {
                id: command.id,
                title: command.title,
                keys: command.keys,
                hint: command.hint,
                category: group.category,
                context: group.context,
            });
        }
    }
    commands
}

fn list_builtin_commands() -> Vec<BuiltinCommand> {
    let mut commands = list_screen_commands();
    commands.extend(list_commands(GLOBAL_COMMANDS));
    commands
}

/// Returns the validator for the key names and command ids in config.json.
pub fn build_keymap_validator() -> KeymapValidator {
    KeymapValidator {
        is_valid_key: |name| name.parse::<Key>().is_ok(),
        command_ids: list_builtin_commands()
            .iter()
            .map(|command| command.id.into())
            .collect(),
    }
}

/// A command that is available on a screen, with the keys that run it there.
pub struct AvailableCommand {
    pub info: CommandInfo,
    pub keys: Vec<Key>,
}

/// The registry, and the registrations that a change of configuration replaces.
pub struct CommandTable {
    pub registry: Registry<App>,
    /// The labels in the footer, by command id.
    hints: HashMap<&'static str, &'static str>,
    /// Each command's id with its registration.
    registrations: Vec<(String, RegistrationHandle<App>)>,
    /// The ids of all user commands so far. The registry warns if one replaces another command,
    /// which must not be repeated whenever the selection enters a repository.
    user_command_ids: HashSet<String>,
}

impl CommandTable {
    /// Creates an empty table that reports failures to `messages`.
    pub fn new(messages: &Rc<Messages>) -> Self {
        Self {
            registry: Registry::new(messages.clone(), messages.clone()),
            hints: HashMap::new(),
            registrations: Vec::new(),
            user_command_ids: HashSet::new(),
        }
    }

    /// Replaces all commands with the per-agent and built-in ones, and the user's over them.
    /// Returns their keymap.
    pub fn replace_commands(&mut self, catalog: &AgentCatalog, settings: &Settings) -> Keymap {
        for (_, registration) in self.registrations.drain(..) {
            registration.dispose();
        }
        self.hints.clear();
        self.register_agent_commands(catalog);

        let mut keymap = Keymap::default();
        for command in list_builtin_commands() {
            for key in command.keys.split_whitespace().flat_map(str::parse) {
                keymap.bind(key, command.id);
            }
            self.register_builtin_command(command);
        }

        for definition in settings.commands.iter().cloned() {
            let command = definition.value;
            let trust_subject = definition.trust_subject;
            self.hints.remove(command.id.as_str());
            let id = command.id.clone();
            if !self.user_command_ids.insert(id.clone()) {
                self.unregister(&id);
            }
            let metadata = build_dashboard_metadata(command.title.clone(), USER_CATEGORY);
            self.register(&id, metadata, move |app| {
                global_commands::spawn_user_command(app, command.clone(), trust_subject.clone())
            });
        }

        for bindings in &settings.keys {
            for (id, key_names) in &bindings.value {
                keymap.rebind(id, key_names.iter().flat_map(|name| name.parse()));
            }
        }
        keymap
    }

    fn register_builtin_command(&mut self, command: BuiltinCommand) {
        if !command.hint.is_empty() {
            self.hints.insert(command.id, command.hint);
        }
        let metadata = CommandMetadata {
            title: Some(command.title.into()),
            category: Some(command.category.into()),
            when: command.context,
        };
        self.register(
            command.id,
            metadata,
            move |app| match global_commands::find_handler(command.id) {
                Some(handler) => handler(app),
                None => app.run_screen_command(command.id),
            },
        );
    }

    /// Registers `launch.<id>` for each installed agent.
    fn register_agent_commands(&mut self, catalog: &AgentCatalog) {
        let builtin_commands = list_builtin_commands();
        for agent in catalog.agents.iter().filter(|agent| agent.program.is_ok()) {
            let agent_id = agent.id().to_owned();
            let command_id = format!("launch.{agent_id}");
            if builtin_commands
                .iter()
                .any(|command| command.id == command_id)
            {
                continue;
            }
            let title = format!("Launch {}", agent.name());
            let metadata = build_dashboard_metadata(title, AGENT_CATEGORY);
            self.register(&command_id, metadata, move |app| {
                global_commands::open_wizard_for_agent(app, &agent_id)
            });
        }
    }

    /// Registers `handler`, which runs only if the top screen enables the command's context.
    fn register(
        &mut self,
        id: &str,
        metadata: CommandMetadata,
        handler: impl Fn(&mut App) -> Result<()> + 'static,
    ) {
        let context = metadata.when;
        let registration = self.registry.register(
            id,
            move |app, _| {
                check_enabled(context, &app.screens.top().get_key_contexts())?;
                handler(app).map_err(attach_hint)?;
                Ok(Value::Null)
            },
            metadata,
        );
        self.registrations.push((id.to_owned(), registration));
    }

    fn unregister(&mut self, id: &str) {
        for (_, registration) in self.registrations.extract_if(.., |(other, _)| other == id) {
            registration.dispose();
        }
    }

    /// Returns the command that `key` runs: one that the user has bound it to, or else the one
    /// whose context has precedence.
    pub fn find_command<'a>(
        &self,
        keymap: &'a Keymap,
        key: Key,
        contexts: &KeyContexts,
    ) -> Option<&'a str> {
        keymap
            .get_command_ids(key)
            .filter_map(|id| Some((id, contexts.get_precedence(self.get_context(id))?)))
            .min_by_key(|(id, precedence)| (!keymap.is_rebound(id), *precedence))
            .map(|(id, _)| id)
    }

    /// Returns why `key` has no effect, if it is bound in one of the disabled `contexts`.
    pub fn find_disabled_reason(
        &self,
        keymap: &Keymap,
        key: Key,
        contexts: &KeyContexts,
    ) -> Option<&'static str> {
        keymap
            .get_command_ids(key)
            .find_map(|id| contexts.get_disabled_reason(self.get_context(id)?))
    }

    fn get_context(&self, command_id: &str) -> Option<KeyContext> {
        self.registry.get_metadata(command_id)?.when
    }

    /// Returns the commands that are enabled in `contexts`, in order of precedence.
    pub fn list_available(&self, keymap: &Keymap, contexts: &KeyContexts) -> Vec<AvailableCommand> {
        let mut infos = self.registry.list();
        infos.retain(|info| contexts.get_precedence(info.metadata.when).is_some());
        infos.sort_by_key(|info| contexts.get_precedence(info.metadata.when));

        let mut commands = Vec::new();
        for info in infos {
            let keys = keymap
                .get_keys(&info.id)
                .filter(|key| self.find_command(keymap, *key, contexts) == Some(&info.id))
                .collect();
            commands.push(AvailableCommand { info, keys });
        }
        commands
    }

    /// Like [`Self::list_available`], without the keys that the screen's focused field consumes.
    pub fn list_reachable(
        &self,
        keymap: &Keymap,
        screen: &mut dyn OpenScreen,
    ) -> Vec<AvailableCommand> {
        let mut commands = self.list_available(keymap, &screen.get_key_contexts());
        if let Some(field) = screen.get_focused_field() {
            for command in &mut commands {
                command.keys.retain(|key| !field.handles_key(*key));
            }
        }
        commands
    }

    /// Returns the footer's hints for `screen`.
    pub fn list_key_hints(&self, keymap: &Keymap, screen: &mut dyn OpenScreen) -> Vec<KeyHint> {
        let mut hints = Vec::new();
        for command in self.list_reachable(keymap, screen) {
            let id = command.info.id.as_str();
            if let Some(label) = self.hints.get(id)
                && let Some(key) = command.keys.first()
            {
                hints.push(KeyHint {
                    key: key.to_string(),
                    label,
                    priority: get_hint_priority(id),
                });
            }
        }
        hints
    }
}

fn build_dashboard_metadata(title: String, category: &str) -> CommandMetadata {
    CommandMetadata {
        title: Some(title),
        category: Some(category.to_owned()),
        when: Some(KeyContext::Dashboard),
    }
}

fn check_enabled(context: Option<KeyContext>, contexts: &KeyContexts) -> Result<()> {
    if contexts.get_precedence(context).is_some() {
        return Ok(());
    }
    match context.and_then(|context| contexts.get_disabled_reason(context)) {
        Some(reason) => bail!(reason),
        None => bail!("that command is not available on this screen"),
    }
}

fn get_hint_priority(command_id: &str) -> HintPriority {
    match command_id {
        "app.help" => HintPriority::Help,
        "app.quit" => HintPriority::Quit,
        "dashboard.commands" => HintPriority::Pinned,
        _ => HintPriority::Normal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY_REFERENCE_HEADER: &str = "\
# Keys

Generated from the program. `?` shows the keys of the current screen, and `:` finds any command.
A key that is disabled on the current row or step shows the reason.
[`keys` in config.json](configuration.md) binds an id to your own keys.
";

    fn format_key_reference() -> String {
        let commands = list_builtin_commands();
        let mut categories: Vec<&str> = Vec::new();
        for command in &commands {
            if !categories.contains(&command.category) {
                categories.push(command.category);
            }
        }

        let mut page = KEY_REFERENCE_HEADER.to_owned();
        for category in categories {
            page += &format!("\n## {category}\n\n| Keys | Action | Id |\n|---|---|---|\n");
            for command in commands
                .iter()
                .filter(|command| command.category == category)
            {
                let keys: Vec<String> = command
                    .keys
                    .split_whitespace()
                    .map(|key| format!("`{key}`"))
                    .collect();
                page += &format!(
                    "| {} | {} | `{}` |\n",
                    keys.join(" "),
                    command.title,
                    command.id
                );
            }
        }
        page
    }

    fn create_table() -> (CommandTable, Keymap) {
        let mut table = CommandTable::new(&Rc::default());
        let keymap = table.replace_commands(&AgentCatalog::default(), &Settings::default());
        (table, keymap)
    }

    fn create_dashboard_contexts(has_running_session: bool) -> KeyContexts {
        KeyContexts::default()
            .enable_if(
                has_running_session,
                KeyContext::RunningSessionSelected,
                "no session",
            )
            .enable(KeyContext::RepositorySelected)
            .enable(KeyContext::Dashboard)
    }

    #[test]
    fn key_reference_is_current() {
        expect_test::expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md")]
            .assert_eq(&format_key_reference());
    }

    #[test]
    fn command_ids_are_unique_and_namespaced() {
        let mut ids = HashSet::new();
        for command in list_builtin_commands() {
            assert!(ids.insert(command.id), "duplicate id {}", command.id);
            assert_eq!(command.id.split('.').count(), 2, "{}", command.id);
        }
    }

    #[test]
    fn every_command_has_title_and_every_hint_has_key() {
        for command in list_builtin_commands() {
            assert!(!command.title.is_empty(), "{}", command.id);
            assert!(
                command.hint.is_empty() || !command.keys.is_empty(),
                "{}",
                command.id
            );
        }
    }

    #[test]
    fn no_key_is_bound_twice_in_one_context() {
        let mut bindings = HashSet::new();
        for command in list_builtin_commands() {
            for name in command.keys.split_whitespace() {
                let key: Key = name.parse().unwrap();
                assert!(
                    bindings.insert((command.context, key)),
                    "{name} of {}",
                    command.id
                );
            }
        }
    }

    #[test]
    fn key_runs_command_of_context_with_precedence() {
        let (table, keymap) = create_table();
        let enter = "enter".parse().unwrap();

        let with_session = table.find_command(&keymap, enter, &create_dashboard_contexts(true));
        let without_session = table.find_command(&keymap, enter, &create_dashboard_contexts(false));

        assert_eq!(with_session, Some("agent.enter"));
        assert_eq!(without_session, Some("agent.launch"));
    }

    #[test]
    fn user_binding_overrides_context_precedence() {
        let (table, mut keymap) = create_table();
        let enter = "enter".parse().unwrap();
        keymap.rebind("app.help", [enter]);

        let command_id = table.find_command(&keymap, enter, &create_dashboard_contexts(true));

        assert_eq!(command_id, Some("app.help"));
    }

    #[test]
    fn only_key_of_disabled_context_has_reason() {
        let (table, keymap) = create_table();
        let contexts = create_dashboard_contexts(false);

        let reply_reason = table.find_disabled_reason(&keymap, "i".parse().unwrap(), &contexts);
        let trash_reason = table.find_disabled_reason(&keymap, "D".parse().unwrap(), &contexts);

        assert_eq!(reply_reason, Some("no session"));
        assert_eq!(trash_reason, None);
    }
}
