//! The models and reasoning efforts of an agent.
//!
//! They come from the agent's entry and from `listed_models`, the list that the agent itself
//! printed. An entry that defines its own `models` or `efforts` is never overridden by that list.

use anyhow::Result;

use super::Agent;
use crate::agents::ListedModel;
use crate::agents::builtin::BUILTINS;
use crate::config::tools::Choice;
use crate::error::user_error;
use crate::text::format_suggestion;

impl Agent {
    fn get_defined_models(&self) -> &[Choice] {
        self.entry.models.as_deref().unwrap_or_default()
    }

    fn find_defined_model(&self, id: &str) -> Option<&Choice> {
        self.get_defined_models()
            .iter()
            .find(|model| model.id == id)
    }

    /// Returns whether the user can name a model that is not in the agent's list.
    pub fn accepts_any_model(&self) -> bool {
        self.builtin
            .is_some_and(|builtin| !builtin.model_args.is_empty())
    }

    /// Lists the models of the agent's entry, followed by the other `listed_models`.
    pub fn list_models(&self, listed_models: &[ListedModel]) -> Vec<Choice> {
        let mut models = self.get_defined_models().to_vec();
        let Some(builtin) = self.builtin else {
            return models;
        };
        for model in listed_models {
            if self.find_defined_model(&model.id).is_none() {
                models.extend(builtin.build_model_choice(&model.id, &model.label));
            }
        }
        models
    }

    /// Returns whether gwt asks the agent for its models. It does not if the entry defines them.
    pub fn can_probe_models(&self) -> bool {
        self.builtin.is_some_and(|builtin| {
            builtin.model_list_command.is_some() && self.entry.models == builtin.to_entry().models
        })
    }

    /// Returns whether `model` belongs to another built-in agent, and not to this one.
    pub fn is_foreign_model(&self, model: &str) -> bool {
        let is_own_model = self.find_defined_model(model).is_some()
            || self
                .builtin
                .is_some_and(|builtin| builtin.recognizes_model(model));
        !is_own_model
            && BUILTINS
                .iter()
                .any(|builtin| builtin.recognizes_model(model))
    }

    /// Returns the model `id`, with the arguments that select it.
    pub fn find_model(&self, id: &str) -> Result<Choice> {
        if let Some(model) = self.find_defined_model(id) {
            return Ok(model.clone());
        }
        if !self.accepts_any_model() {
            return Err(self.build_unknown_choice_error("model", id, self.get_defined_models()));
        }

        let is_valid_name = !id.trim().is_empty() && !id.starts_with('-');
        if is_valid_name
            && let Some(builtin) = self.builtin
            && let Some(model) = builtin.build_model_choice(id, id)
        {
            return Ok(model);
        }
        Err(user_error(
            format!("\"{id}\" is not a valid model name"),
            "A model name cannot be empty or start with a dash.",
        ))
    }

    /// Lists the efforts that `model_id` supports. The default is the first of `listed_models`.
    pub fn list_efforts(
        &self,
        model_id: Option<&str>,
        listed_models: &[ListedModel],
    ) -> Vec<Choice> {
        let listed_model = listed_models
            .iter()
            .find(|model| model_id.is_none_or(|id| model.id == id));
        if let Some(model) = listed_model
            && !model.efforts.is_empty()
            && let Some(builtin) = self.builtin
            && builtin.to_entry().efforts == self.entry.efforts
        {
            return model
                .efforts
                .iter()
                .filter_map(|id| builtin.build_effort_choice(id))
                .collect();
        }
        self.entry.efforts.clone().unwrap_or_default()
    }

    /// Returns the effort `id` of the model `model_id`, with the arguments that select it.
    pub fn find_effort(
        &self,
        id: &str,
        model_id: Option<&str>,
        listed_models: &[ListedModel],
    ) -> Result<Choice> {
        let efforts = self.list_efforts(model_id, listed_models);
        match efforts.iter().find(|effort| effort.id == id) {
            Some(effort) => Ok(effort.clone()),
            None => Err(self.build_unknown_choice_error("effort", id, &efforts)),
        }
    }

    /// Returns the error for an `id` that is not in `choices`. `kind` is "model" or "effort".
    fn build_unknown_choice_error(
        &self,
        kind: &str,
        id: &str,
        choices: &[Choice],
    ) -> anyhow::Error {
        let name = self.name();
        if choices.is_empty() {
            return user_error(
                format!("{name} offers no choice of {kind}"),
                format!("Omit the {kind}."),
            );
        }
        user_error(
            format!("{name} has no {kind} \"{id}\""),
            format_suggestion(id, choices.iter().map(|choice| choice.id.as_str())),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_model(id: &str, efforts: &[&str]) -> ListedModel {
        ListedModel {
            id: id.into(),
            label: id.into(),
            efforts: efforts.iter().map(|&effort| effort.into()).collect(),
        }
    }

    fn list_ids(choices: Vec<Choice>) -> Vec<String> {
        choices.into_iter().map(|choice| choice.id).collect()
    }

    #[test]
    fn listed_models_follow_defined_models_without_duplicates() {
        let listed_models = [create_model("large", &[]), create_model("auto", &[])];

        let models = Agent::stub_builtin("copilot").list_models(&listed_models);

        assert_eq!(list_ids(models), ["auto", "large"]);
    }

    #[test]
    fn efforts_are_those_of_the_selected_model() {
        let agent = Agent::stub_builtin("codex-cli");
        let models = [
            create_model("small", &["low"]),
            create_model("large", &["high", "max"]),
        ];
        let list_efforts = |model_id| list_ids(agent.list_efforts(model_id, &models));

        assert_eq!(list_efforts(Some("large")), ["high", "max"]);
        assert_eq!(list_efforts(None), ["low"]);
        assert_eq!(
            list_efforts(Some("unlisted")),
            ["low", "medium", "high", "xhigh"]
        );
    }

    #[test]
    fn model_name_cannot_be_an_option() {
        let error = Agent::stub_builtin("codex-cli")
            .find_model("--yolo")
            .unwrap_err();

        assert_eq!(error.to_string(), "\"--yolo\" is not a valid model name");
    }

    #[test]
    fn only_another_agents_model_is_foreign() {
        let agent = Agent::stub_builtin("gemini-cli");

        assert!(agent.is_foreign_model("sonnet"));
        assert!(!agent.is_foreign_model("flash"));
        assert!(!agent.is_foreign_model("unknown-model"));
    }
}
