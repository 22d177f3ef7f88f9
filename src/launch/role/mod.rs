//! Roles, which are the sub-agent files of Claude Code and Copilot.
//!
//! Only the name, description, tool lists, model and body of a file are used. So a role can narrow
//! what an agent may do, but never widen it.

mod front_matter;
mod index;
mod parser;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

pub(super) use self::front_matter::FrontMatter;
use self::index::{RoleFile, RoleIndex};
use crate::agents::{Agent, RoleDefinition, list_builtin_ids};
use crate::config::{ConfigFile, TrustSubject};
use crate::git::Repo;
use crate::store::{compute_digest, format_path};

/// The `model` that stands for the model of the agent that runs gwt.
const INHERITED_MODEL: &str = "inherit";

/// A role file that has been parsed.
#[derive(Clone, Debug, PartialEq)]
pub struct Role {
    /// The key for [`Role::find`]: the file's name without `.md`, unless that is ambiguous.
    pub id: String,
    /// The path of the file.
    pub path: PathBuf,
    /// The instructions and tool restrictions.
    pub definition: RoleDefinition,
    /// What has to be approved, if this role of a repository replaces a narrower one of the user's.
    pub trust_subject: Option<TrustSubject>,
    model: Option<String>,
    /// The id of the agent from which `model` is inherited, if that is known.
    parent_agent_id: Option<String>,
    warnings: Vec<String>,
}

impl Role {
    /// Loads every role that can be selected in `repo`. Invalid files are skipped.
    pub fn load_all(repo: &Repo) -> Vec<Self> {
        let Ok(index) = RoleIndex::load(repo) else {
            return Vec::new();
        };
        index
            .list_files()
            .filter_map(|file| Self::load(&index, file, index.get_id(file)?).ok())
            .collect()
    }

    /// Loads the role whose file stem, `name` field or relative path is `name`.
    pub fn find(repo: &Repo, name: &str) -> Result<Self> {
        let index = RoleIndex::load(repo)?;
        let file = index.find_file(name)?;
        Self::load(&index, file, index.get_id(file).unwrap_or(name))
    }

    fn load(index: &RoleIndex, file: &RoleFile, id: &str) -> Result<Self> {
        let parsed = file.parse()?;
        let mut role = Self {
            id: id.into(),
            path: file.path.clone(),
            definition: parsed.definition,
            trust_subject: None,
            model: parsed.model,
            parent_agent_id: None,
            warnings: parsed.warnings,
        };
        for duplicate in index.list_duplicates(file) {
            let path = format_path(&duplicate.path);
            role.warnings.push(format!(
                "{path} is also named \"{}\", and is not used",
                file.name
            ));
        }

        // The fingerprint covers the model as it is written, not the inherited one.
        role.trust_subject = role.build_trust_subject(index, file);
        if let Some(model) = &role.model
            && model.eq_ignore_ascii_case(INHERITED_MODEL)
        {
            role.model = get_variable("GWT_MODEL");
            role.parent_agent_id = get_variable("GWT_AGENT");
        }
        Ok(role)
    }

    /// Creates a role that has `definition` and no file.
    #[cfg(test)]
    pub fn stub(definition: RoleDefinition) -> Self {
        Self {
            id: definition.name.clone(),
            path: PathBuf::new(),
            definition,
            trust_subject: None,
            model: None,
            parent_agent_id: None,
            warnings: Vec::new(),
        }
    }

    /// Returns what has to be approved, if `file` replaces a narrower role of the user's.
    ///
    /// The label and the content are hashed, so changing their format revokes existing approvals.
    fn build_trust_subject(&self, index: &RoleIndex, file: &RoleFile) -> Option<TrustSubject> {
        let replaced_file = index
            .list_replaced_user_files(file)
            .find(|user_file| self.may_be_broader_than(user_file))?;

        let definition = &self.definition;
        let tools = match &definition.tools {
            Some(tools) => json!(tools),
            None => json!("all"),
        };
        let model = self.model.as_deref().unwrap_or_default();
        let instructions_digest = compute_digest([definition.body.as_str(), model]);
        let content = json!({
            "replacesYourNarrowerRole": format_path(&replaced_file.path),
            "tools": tools,
            "disallowedTools": definition.disallowed_tools,
            "instructionsDigest": instructions_digest[..16],
        });

        let config_file = ConfigFile {
            path: file.path.clone(),
            checkout_root: file.checkout_root.clone(),
        };
        let label = format!("role \"{}\"", definition.name);
        TrustSubject::for_definition(&config_file, &label, &content)
    }

    fn may_be_broader_than(&self, file: &RoleFile) -> bool {
        match file.parse() {
            Ok(other) => !self.definition.is_within(&other.definition),
            // A role that cannot be parsed may have been meant to be the narrower one.
            Err(_) => true,
        }
    }

    /// Returns the role's model, unless it is inherited from another agent or is another vendor's.
    pub fn resolve_model(&self, agent: &Agent) -> Option<&str> {
        let model = self.model.as_deref()?;
        let is_applicable = match self.parent_agent_id.as_deref() {
            Some(id) if list_builtin_ids().contains(&id) => {
                id == agent.id() || Some(id) == agent.builtin_id()
            }
            _ => !agent.is_foreign_model(model),
        };
        is_applicable.then_some(model)
    }

    /// Lists the effects of using the role with `agent` that its author may not expect.
    ///
    /// `has_model` says whether the user has chosen a model, which overrides that of the role.
    pub fn list_warnings(&self, agent: &Agent, has_model: bool) -> Vec<String> {
        let mut warnings = self.warnings.clone();
        if let Some(model) = &self.model
            && !has_model
            && self.parent_agent_id.is_none()
            && self.resolve_model(agent).is_none()
        {
            warnings.push(format!(
                "{} has no model \"{model}\", so it uses its default",
                agent.name()
            ));
        }
        warnings
    }
}

fn get_variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applies_model(model: &str, parent_agent_id: Option<&str>, agent_id: &str) -> bool {
        let role = Role {
            model: Some(model.into()),
            parent_agent_id: parent_agent_id.map(String::from),
            ..Role::stub(RoleDefinition::default())
        };
        role.resolve_model(&Agent::stub_builtin(agent_id)) == Some(model)
    }

    #[test]
    fn model_of_another_vendor_is_not_applied() {
        assert!(applies_model("sonnet", None, "claude-code"));
        assert!(!applies_model("sonnet", None, "codex-cli"));
    }

    #[test]
    fn inherited_model_is_applied_only_to_the_same_agent() {
        assert!(applies_model("large", Some("codex-cli"), "codex-cli"));
        assert!(!applies_model("large", Some("codex-cli"), "opencode"));
    }
}
