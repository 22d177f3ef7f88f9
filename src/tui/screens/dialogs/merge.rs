//! The summary of a merge, with its options, before the merge is performed.

use std::convert::Infallible;

use anyhow::{Result, ensure};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use crate::commands::{KeyContext, KeyContexts, Severity};
use crate::context::RepoContext;
use crate::operations::Ui;
use crate::operations::attempts::discard_attempts;
use crate::operations::merge::{ShownPlan, merge_and_remove, plan_merge};
use crate::runs::Run;
use crate::sessions::Session;
use crate::text::{escape_control_chars, pluralize, truncate_end};
use crate::tui::framework::{
    Command, CommandGroup, Effect, Presentation, Screen, ScreenCommands, ScreenContext,
};
use crate::tui::theme;
use crate::tui::widgets::{Motion, Pager, TextField, draw_dialog};
use crate::worktrees::{MergeOptions, Target};

const COMMANDS: ScreenCommands<MergeDialog> = &[CommandGroup {
    category: "Merge",
    context: Some(KeyContext::MergeDialog),
    commands: &[
        Command {
            id: "merge.accept",
            title: "Merge",
            keys: "enter",
            hint: "merge",
            handler: |dialog, context| dialog.start_merge(context),
        },
        Command {
            id: "merge.squash",
            title: "Toggle squashing",
            keys: "tab",
            hint: "toggle squash",
            handler: |dialog, _| {
                dialog.is_squash = !dialog.is_squash;
                Ok(Effect::None)
            },
        },
        Command {
            id: "merge.cancel",
            title: "Cancel",
            keys: "esc",
            hint: "cancel",
            handler: |_, _| Ok(Effect::Close),
        },
    ],
}];

/// A dialog that merges a branch into its base.
pub struct MergeDialog {
    source: Target,
    source_name: String,
    shown_plan: ShownPlan,
    commit_count: usize,
    is_source_kept: bool,
    /// The agents that are stopped before the merge. Accepting the dialog confirms that.
    idle_sessions: Vec<Session>,
    /// The other attempts of a race, which are removed after the merge.
    other_attempts: Option<Vec<Run>>,
    is_squash: bool,
    message_field: TextField,
    file_pager: Pager,
}

impl MergeDialog {
    /// Plans the merge of `source` into its base.
    pub fn load(
        repo: &RepoContext,
        source: Target,
        other_attempts: Option<Vec<Run>>,
    ) -> Result<Self> {
        let plan = plan_merge(repo, &source, None)?;
        let placeholder = if plan.uncommitted_files.is_empty() {
            "optional"
        } else {
            "for the uncommitted changes"
        };
        Ok(Self {
            source,
            source_name: plan.entry.name(),
            shown_plan: ShownPlan::new(&plan),
            commit_count: plan.commits.len(),
            is_source_kept: plan.keep_reason.is_some(),
            idle_sessions: plan.idle_sessions,
            other_attempts,
            is_squash: false,
            message_field: TextField::new(placeholder),
            file_pager: Pager::default(),
        })
    }

    fn start_merge(&self, context: &ScreenContext<Infallible>) -> Result<Effect> {
        let message = self.message_field.get_text();
        let has_message = !message.trim().is_empty();
        ensure!(
            has_message || self.shown_plan.uncommitted_files.is_empty(),
            "the uncommitted changes need a commit message"
        );

        let is_squash = self.is_squash;
        let source = self.source.clone();
        let shown_plan = self.shown_plan.clone();
        let other_attempts = self.other_attempts.clone();
        let idle_sessions = self.idle_sessions.clone();
        context.spawn_operation(move |job, ui| {
            // Hooks and signing may prompt.
            ui.acquire_terminal()?;
            let mut plan = plan_merge(&job.repo, &source, None)?;
            plan.confirm_stop(&idle_sessions);
            if let Err(error) = shown_plan.check_unchanged(&plan) {
                job.send_effect(Effect::Close);
                return Err(error);
            }
            let options = MergeOptions {
                is_squash,
                message: has_message.then_some(&message),
            };
            let outcome = merge_and_remove(&job.repo, plan, &options, ui)
                .inspect_err(|error| ui.pause_on_error(error))?;

            job.send_effect(Effect::ReturnToDashboard(None));
            job.show_message(Severity::Info, &outcome.to_string());
            if let Some(other_attempts) = other_attempts {
                let discarded = discard_attempts(&job.repo, &other_attempts, ui)?;
                job.show_message(Severity::Info, &format!("{outcome}. {discarded}"));
            }
            Ok(())
        });
        Ok(Effect::None)
    }

    fn format_summary(&self) -> String {
        let commits = pluralize(self.commit_count, "commit");
        if self.shown_plan.uncommitted_files.is_empty() {
            format!("{commits}.")
        } else if self.commit_count == 0 {
            "These files are committed first:".into()
        } else {
            format!("{commits}, and these files, which are committed first:")
        }
    }

    fn format_method(&self) -> String {
        let method = if self.is_squash {
            "one squashed commit"
        } else {
            "a merge"
        };
        let cleanup = if self.is_source_kept {
            "the worktree is kept"
        } else if self
            .other_attempts
            .iter()
            .flatten()
            .any(|run| run.state.is_active())
        {
            "then the finished attempts move to the trash"
        } else if self.other_attempts.is_some() {
            "then all attempts move to the trash"
        } else {
            "then the worktree moves to the trash"
        };
        format!("{method}; {cleanup}")
    }
}

impl Screen for MergeDialog {
    type Message = Infallible;

    const COMMANDS: ScreenCommands<Self> = COMMANDS;
    const PRESENTATION: Presentation = Presentation::Dialog;

    fn get_key_contexts(&self) -> KeyContexts {
        KeyContexts::only(KeyContext::MergeDialog)
    }

    fn draw(&self, frame: &mut Frame, area: Rect, _: &ScreenContext<Infallible>) {
        let files = &self.shown_plan.uncommitted_files;
        let title = format!(
            "Merge {} into {}",
            self.source_name, self.shown_plan.target_name
        );
        let agent_count = self.idle_sessions.len();
        let inner_area = draw_dialog(frame, area, &title, files.len() + agent_count + 4);
        let [
            summary_area,
            files_area,
            agents_area,
            method_area,
            message_area,
        ] = Layout::vertical([
            Constraint::Length(1),
            Constraint::Fill(1),
            Constraint::Length(agent_count as u16),
            Constraint::Length(1),
            Constraint::Length(1),
        ])
        .areas(inner_area);

        frame.render_widget(Line::from(self.format_summary()), summary_area);
        self.file_pager
            .draw_with(frame, files_area, files.len(), |index| {
                Line::from(truncate_end(
                    &format!("  {}", files[index]),
                    files_area.width.into(),
                ))
            });
        for (session, line_area) in self.idle_sessions.iter().zip(agents_area.rows()) {
            let agent_name = escape_control_chars(&session.launch.agent_name);
            let spans = vec![
                Span::styled("Stops    ", theme::DIM),
                Span::raw(format!("{agent_name}, which is idle")),
            ];
            frame.render_widget(Line::from(spans), line_area);
        }
        let method = vec![
            Span::styled("As       ", theme::DIM),
            Span::raw(self.format_method()),
        ];
        frame.render_widget(Line::from(method), method_area);
        self.message_field.draw(
            frame,
            message_area,
            Span::styled("Message  ", theme::ACCENT),
        );
    }

    fn move_cursor(&mut self, motion: Motion) {
        self.file_pager.scroll(motion);
    }

    fn get_focused_field(&mut self) -> Option<&mut TextField> {
        Some(&mut self.message_field)
    }
}
