//! The conditions under which a command is available.

/// A state of a screen in which a group of commands is available.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KeyContext {
    /// The dashboard, unless its filter has the focus.
    Dashboard,
    /// The dashboard's filter has the focus.
    FilterInput,
    /// The dashboard's filter is not empty and does not have the focus.
    FilterApplied,
    /// The preview fills the dashboard.
    PreviewZoomed,
    /// The selected row has a session whose agent has not exited.
    RunningSessionSelected,
    /// The selected row is a heading that can be expanded and collapsed.
    HeadingSelected,
    /// The selected row is a launch whose agent has not started.
    PendingLaunchSelected,
    /// The selected row is a repository that has moved or gone.
    MissingRepositorySelected,
    /// The selected row or a marked row has a session or an active run.
    AgentSelected,
    /// At least one row is marked.
    RowsMarked,
    /// The dashboard, if the selected row is in a repository that can be used.
    RepositorySelected,
    /// The launch wizard, on any step.
    Wizard,
    /// The launch wizard, on a step that shows a list.
    WizardList,
    /// The launch wizard, on the step that lists the agents.
    WizardAgentStep,
    /// The launch wizard, on its last step.
    WizardLaunchStep,
    /// The launch wizard, on its last step, if the agent accepts a prompt.
    WizardPrompt,
    /// The launch wizard, unless it is configuring a race.
    WizardSingleLaunch,
    /// The launch wizard, where the current options can be added to a race.
    WizardRace,
    /// The launch wizard, on any step, if it selects agents for the new-task dialog.
    WizardSelection,
    /// The launch wizard, on its last step, if it selects agents for the new-task dialog.
    WizardSelectionLastStep,
    /// The list of custom agents, unless its filter has the focus.
    AgentList,
    /// The filter of the list of custom agents has the focus.
    AgentListFilter,
    /// The form that edits a custom agent.
    AgentForm,
    /// The form that edits a custom agent, if the agent is not saved yet.
    NewAgentForm,
    RaceComparison,
    /// The race comparison, while an attempt is queued or running.
    RaceInProgress,
    Trash,
    TextViewer,
    CommandPalette,
    ConfirmDialog,
    MergeDialog,
    NewBranchDialog,
    NewTaskDialog,
    /// The new-task dialog, while it lists the bases.
    NewTaskBaseList,
    ProgressDialog,
    SelectDialog,
    TextInputDialog,
}

/// The key contexts of a screen in its current state.
///
/// Contexts are added in order of precedence: if a key is bound in several enabled contexts, the
/// first one wins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyContexts {
    enabled: Vec<KeyContext>,
    disabled: Vec<DisabledContext>,
}

#[derive(Clone, Debug, PartialEq)]
struct DisabledContext {
    context: KeyContext,
    reason: &'static str,
}

impl KeyContexts {
    /// Returns a set in which only `context` is enabled.
    pub fn only(context: KeyContext) -> Self {
        Self::default().enable(context)
    }

    /// Enables `context`.
    pub fn enable(mut self, context: KeyContext) -> Self {
        self.enabled.push(context);
        self
    }

    /// Enables `context` if `condition` is true. Otherwise its keys show `disabled_reason`.
    pub fn enable_if(
        mut self,
        condition: bool,
        context: KeyContext,
        disabled_reason: &'static str,
    ) -> Self {
        if condition {
            return self.enable(context);
        }
        self.disabled.push(DisabledContext {
            context,
            reason: disabled_reason,
        });
        self
    }

    /// Returns the precedence of a command in `context`, lowest first, or `None` if the context
    /// is not enabled. A global command has no context and comes last.
    pub fn get_precedence(&self, context: Option<KeyContext>) -> Option<usize> {
        match context {
            Some(context) => self.enabled.iter().position(|enabled| *enabled == context),
            None => Some(self.enabled.len()),
        }
    }

    /// Returns why `context` is disabled, or `None` if it is enabled or belongs to another screen.
    pub fn get_disabled_reason(&self, context: KeyContext) -> Option<&'static str> {
        self.disabled
            .iter()
            .find(|disabled| disabled.context == context)
            .map(|disabled| disabled.reason)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_contexts() -> KeyContexts {
        KeyContexts::default()
            .enable_if(true, KeyContext::PreviewZoomed, "not zoomed")
            .enable_if(false, KeyContext::AgentSelected, "no session")
            .enable(KeyContext::Dashboard)
    }

    #[test]
    fn precedence_follows_insertion_order_with_global_last() {
        let contexts = create_contexts();

        assert_eq!(
            contexts.get_precedence(Some(KeyContext::PreviewZoomed)),
            Some(0)
        );
        assert_eq!(
            contexts.get_precedence(Some(KeyContext::Dashboard)),
            Some(1)
        );
        assert_eq!(contexts.get_precedence(None), Some(2));
        assert_eq!(
            contexts.get_precedence(Some(KeyContext::AgentSelected)),
            None
        );
    }

    #[test]
    fn only_disabled_context_has_reason() {
        let contexts = create_contexts();

        assert_eq!(
            contexts.get_disabled_reason(KeyContext::AgentSelected),
            Some("no session")
        );
        assert_eq!(
            contexts.get_disabled_reason(KeyContext::PreviewZoomed),
            None
        );
        assert_eq!(contexts.get_disabled_reason(KeyContext::Trash), None);
    }
}
