//! Restricts an agent to a permission level and to the tools of a role.
//!
//! A restriction that cannot be enforced is an error. It is never dropped or approximated.

use anyhow::Result;

use super::Agent;
use crate::agents::builtin::BUILTINS;
use crate::agents::{
    Capabilities, CommandBuilder, PermissionContext, PermissionLevel, RoleDefinition,
};
use crate::error::user_error;

impl Agent {
    /// Restricts `command` to the tools of `role`.
    ///
    /// Returns `true` if that has given the agent the role's instructions too.
    pub fn apply_role(&self, command: &mut CommandBuilder, role: &RoleDefinition) -> Result<bool> {
        self.validate_role(role)?;
        match self.builtin.and_then(|builtin| builtin.apply_role) {
            Some(apply_role) => apply_role(command, role),
            None => Ok(false),
        }
    }

    /// Fails if the agent cannot be restricted to the tools of `role`.
    pub fn validate_role(&self, role: &RoleDefinition) -> Result<()> {
        let can_restrict_tools = self
            .builtin
            .is_some_and(|builtin| builtin.apply_role.is_some());
        if role.restricts_tools() && !can_restrict_tools {
            let supported_ids: Vec<_> = BUILTINS
                .iter()
                .filter(|builtin| builtin.apply_role.is_some())
                .map(|builtin| builtin.id)
                .collect();
            return Err(user_error(
                format!(
                    "{} cannot be restricted to the tools that the role {} lists",
                    self.name(),
                    role.name
                ),
                format!("Use {}, which can.", supported_ids.join(" or ")),
            ));
        }

        if let Some(builtin) = self.builtin
            && let Some(tool) = (builtin.find_unenforceable_tool)(role)
        {
            return Err(user_error(
                format!(
                    "{} cannot enforce \"{tool}\" in the role {}",
                    self.name(),
                    role.name
                ),
                "List each allowed tool by name in \"tools\", or use claude-code.",
            ));
        }
        Ok(())
    }

    /// Lists the permission levels that the agent supports.
    pub fn list_permission_levels(&self) -> Vec<PermissionLevel> {
        let capabilities = Capabilities::default();
        PermissionLevel::ALL
            .into_iter()
            .filter(|level| self.get_permission_args(*level, &capabilities).is_some())
            .collect()
    }

    /// Returns the arguments that select `level`, or `None` if the agent does not support it.
    pub fn get_permission_args(
        &self,
        level: PermissionLevel,
        capabilities: &Capabilities,
    ) -> Option<Vec<String>> {
        match (level, &self.entry.permission_skip_args) {
            (PermissionLevel::Default, _) => Some(Vec::new()),
            (PermissionLevel::Skip, Some(args)) if args.is_empty() => None,
            (PermissionLevel::Skip, Some(args)) => Some(args.clone()),
            _ => {
                let args = (self.builtin?.get_permission_args)(level, capabilities)?;
                Some(args.iter().map(|&arg| arg.to_owned()).collect())
            }
        }
    }

    /// Returns whether the agent's versions differ in the arguments that select `level`.
    pub fn has_versioned_level(&self, level: PermissionLevel) -> bool {
        self.builtin
            .is_some_and(|builtin| builtin.versioned_levels.contains(&level))
    }

    /// Finds an option in `defaultArgs` or `extra_args` that would override the restricted `level`.
    pub fn find_level_override(
        &self,
        level: PermissionLevel,
        extra_args: &[String],
    ) -> Option<String> {
        let builtin = self.builtin?;

        // These precede the arguments of the level, which therefore override a mode option.
        let default_args = self.entry.default_args.as_deref().unwrap_or_default();
        for option in builtin.option_syntax.parse_options(default_args) {
            if builtin.bypasses_level(&option, level) {
                return Some(option.name);
            }
        }

        for option in builtin.option_syntax.parse_options(extra_args) {
            if builtin.bypasses_level(&option, level) || option.is_one_of(builtin.mode_options) {
                return Some(option.name);
            }
        }
        None
    }

    /// Adds to `command` what keeps it within `context.level`, or fails if nothing can.
    pub fn enforce_level(
        &self,
        command: &mut CommandBuilder,
        context: &PermissionContext,
    ) -> Result<()> {
        let Some(builtin) = self.builtin else {
            return Ok(());
        };
        let level = context.level;
        if level.is_restricted()
            && let Some(option) = self.find_level_override(level, context.extra_args)
        {
            return Err(user_error(
                format!("the argument {option} would override the permission level \"{level}\""),
                "Remove it from the command or from \"defaultArgs\", or use --permissions default.",
            ));
        }

        let original_arg_count = command.args.len();
        (builtin.enforce_level)(command, context)?;
        let has_added_args = command.args.len() > original_arg_count;
        if has_added_args && context.extra_args.iter().any(|arg| arg == "--") {
            return Err(user_error(
                format!(
                    "the argument -- would hide the options that enforce the permission level \
                     \"{level}\""
                ),
                "Remove it, and give the prompt with -p.",
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mode_option_overrides_level_only_in_extra_args() {
        let args = vec!["--sandbox=danger-full-access".to_owned()];
        let mut agent = Agent::stub_builtin("codex-cli");
        agent.entry.default_args = Some(args.clone());

        assert_eq!(agent.find_level_override(PermissionLevel::Ask, &[]), None);
        assert_eq!(
            agent.find_level_override(PermissionLevel::Ask, &args),
            Some("--sandbox".into())
        );
    }

    #[test]
    fn bypass_option_overrides_level_in_default_args() {
        let mut agent = Agent::stub_builtin("gemini-cli");
        agent.entry.default_args = Some(vec!["-dy".into()]);

        assert_eq!(
            agent.find_level_override(PermissionLevel::Edit, &[]),
            Some("-y".into())
        );
    }

    #[test]
    fn empty_skip_args_remove_skip_level() {
        use PermissionLevel::{Ask, Default, Edit, ReadOnly};

        let mut agent = Agent::stub_builtin("claude-code");
        agent.entry.permission_skip_args = Some(Vec::new());

        assert_eq!(
            agent.list_permission_levels(),
            [Default, ReadOnly, Ask, Edit]
        );
    }
}
