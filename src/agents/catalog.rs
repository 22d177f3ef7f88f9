//! Merges the built-in agents with those of the global and the local tools.json, in that order.
//!
//! The last definition of an id wins, even if it is invalid: an error in an entry must not launch
//! the agent that the entry was meant to replace.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::builtin::{self, BUILTINS};
use super::{Agent, AgentColor, AgentSource};
use crate::config::tools::{BuiltinName, ToolsFile};
use crate::config::{
    ConfigFile, ConfigFileKind, ConfigLayer, ConfigPaths, Diagnostic, TrustSubject,
};
use crate::error::user_error;
use crate::text::{find_similar_name, format_suggestion};

/// The colors of the first custom agents. The remaining ones are gray.
const CUSTOM_COLORS: [AgentColor; 3] = [AgentColor::Blue, AgentColor::Red, AgentColor::White];

/// Every agent that is available in a repository.
#[derive(Default)]
pub struct AgentCatalog {
    /// The built-in agents, then the custom ones in the order in which their ids first appear.
    pub agents: Vec<Arc<Agent>>,
    /// The errors and warnings of both tools.json files.
    pub diagnostics: Vec<Diagnostic>,
    /// The ids whose last entry is invalid, each with the file of that entry.
    invalid_entries: HashMap<String, ConfigFile>,
}

/// The state of one id while the files are merged.
struct Slot {
    /// The sort key of the id. Built-in agents have the lowest ones.
    position: usize,
    /// The last definition so far, or `None` if it is invalid.
    agent: Option<Box<Agent>>,
}

impl AgentCatalog {
    /// Lists the names by which `extends` can refer to each built-in agent.
    pub fn list_builtin_names() -> [BuiltinName; BUILTINS.len()] {
        BUILTINS.map(|builtin| BuiltinName {
            id: builtin.id,
            program: builtin.program,
        })
    }

    /// Loads the tools.json files at `paths`. Their errors become `diagnostics`.
    pub fn load(paths: &ConfigPaths) -> Self {
        let mut slots: HashMap<String, Slot> = HashMap::new();
        for (position, builtin) in BUILTINS.into_iter().enumerate() {
            let agent = Some(Box::new(Agent::from_builtin(builtin)));
            slots.insert(builtin.id.into(), Slot { position, agent });
        }

        let mut diagnostics = Vec::new();
        let mut invalid_entries = HashMap::new();
        let mut position = BUILTINS.len();
        for file in paths.list_files(ConfigFileKind::Tools) {
            let tools_file = ToolsFile::load(&file, &Self::list_builtin_names());
            diagnostics.extend(tools_file.diagnostics);

            for entry in tools_file.entries {
                if entry.definition.is_some() {
                    invalid_entries.remove(&entry.id);
                } else {
                    invalid_entries.insert(entry.id.clone(), file.clone());
                }

                let slot = slots.entry(entry.id).or_insert(Slot {
                    position,
                    agent: None,
                });
                // An entry that replaces a built-in agent is sorted with the custom agents.
                if slot.position < BUILTINS.len() {
                    slot.position = position;
                }
                position += 1;

                let replaced_agent = slot.agent.take();
                if let Some(definition) = entry.definition {
                    let mut agent = Box::new(Agent::from_entry(definition, &file));
                    if file.layer() == ConfigLayer::Local {
                        agent.shadowed_agent = replaced_agent.and_then(find_non_local_agent);
                    }
                    slot.agent = Some(agent);
                }
            }
        }

        Self {
            agents: sort_and_assign_colors(slots.into_values().collect()),
            diagnostics,
            invalid_entries,
        }
    }

    /// Returns the agent with exactly this `id`.
    pub fn get(&self, id: &str) -> Option<&Arc<Agent>> {
        self.agents.iter().find(|agent| agent.id() == id)
    }

    /// Returns the id that `name` refers to. `name` is an id or a built-in agent's program.
    pub fn resolve_id<'a>(&self, name: &'a str) -> Option<&'a str> {
        if self.get(name).is_some() || self.has_invalid_entry(name) {
            return Some(name);
        }
        builtin::find_id_by_program(name)
    }

    /// Returns whether the last entry for `id` has an error.
    pub fn has_invalid_entry(&self, id: &str) -> bool {
        self.invalid_entries.contains_key(id)
    }

    /// Returns the agent that `name` refers to, or an error if it is unknown or invalid.
    pub fn find_agent(&self, name: &str) -> Result<&Arc<Agent>> {
        let Some(id) = self.resolve_id(name) else {
            return Err(user_error(
                format!("there is no agent \"{name}\""),
                self.suggest_agent(name),
            ));
        };
        self.get(id).ok_or_else(|| {
            user_error(
                format!(
                    "the entry for \"{id}\" has an error, so nothing is launched under that name"
                ),
                format!("Fix it at {}", self.locate_error(id).unwrap_or_default()),
            )
        })
    }

    /// Returns the hint for the unknown `name`, which may be a misspelled id or program.
    fn suggest_agent(&self, name: &str) -> String {
        let ids = self.agents.iter().map(|agent| agent.id());
        let similar_program = find_similar_name(name, BUILTINS.map(|builtin| builtin.program));
        let similar_id = find_similar_name(name, ids.clone())
            .or(similar_program.and_then(builtin::find_id_by_program));
        format_suggestion(similar_id.unwrap_or(name), ids)
    }

    /// Returns the location of the error in the entry `id`; only its file if the error was omitted.
    fn locate_error(&self, id: &str) -> Option<String> {
        let file = self.invalid_entries.get(id)?;
        let error = self.diagnostics.iter().rfind(|diagnostic| {
            diagnostic.is_error()
                && diagnostic.file == file.path
                && diagnostic.agent.as_deref() == Some(id)
        });
        Some(error.map_or_else(|| file.display_path(), Diagnostic::format_location))
    }

    /// Lists everything in the local tools.json that requires approval.
    pub fn list_trust_subjects(&self) -> impl Iterator<Item = &TrustSubject> {
        self.agents
            .iter()
            .filter_map(|agent| agent.trust_subject.as_ref())
    }
}

/// Returns `agent` or, if it is a local entry itself, the agent that it shadows.
fn find_non_local_agent(agent: Box<Agent>) -> Option<Arc<Agent>> {
    if agent.source == AgentSource::Local {
        agent.shadowed_agent
    } else {
        Some(Arc::from(agent))
    }
}

fn sort_and_assign_colors(mut slots: Vec<Slot>) -> Vec<Arc<Agent>> {
    slots.sort_by_key(|slot| slot.position);

    let mut colors = CUSTOM_COLORS.into_iter();
    let mut agents = Vec::new();
    for mut agent in slots.into_iter().filter_map(|slot| slot.agent) {
        if agent.source != AgentSource::Builtin {
            agent.color = colors.next().unwrap_or(AgentColor::Gray);
        }
        agents.push(Arc::from(agent));
    }
    agents
}
