//! The dashboard's command table.

use super::view_actions::{
    accept_filter, clear_filter, edit_config, forget_repository, open_merge_dialog,
    open_new_branch_dialog, open_new_task_dialog, open_race_comparison, refresh_all,
    restore_latest, review_trust, scroll_preview, select_next_tab, set_filter_focus, set_zoom,
    toggle_scope, toggle_section,
};
use super::{Dashboard, marks, removal_actions, session_actions, stop_actions, worktree_actions};
use crate::commands::KeyContext;
use crate::config::ConfigFileKind::{Config, Tools};
use crate::config::ConfigLayer::{Global, Local};
use crate::tui::framework::{Command, CommandGroup, Effect, ScreenCommands};
use crate::tui::route::Route;
use crate::tui::widgets::Motion;

/// The commands of the dashboard.
pub const COMMANDS: ScreenCommands<Dashboard> = &[
    CommandGroup {
        category: "Dashboard",
        context: Some(KeyContext::RepositorySelected),
        commands: &[
            Command {
                id: "task.start",
                title: "Start a new task from a prompt",
                keys: "p",
                hint: "new task",
                handler: open_new_task_dialog,
            },
            Command {
                id: "agent.launch",
                title: "Launch an agent",
                keys: "enter a",
                hint: "launch",
                handler: session_actions::open_wizard,
            },
            Command {
                id: "branch.new",
                title: "Create a branch",
                keys: "n",
                hint: "branch",
                handler: |dashboard, _| Ok(open_new_branch_dialog(dashboard, String::new())),
            },
            Command {
                id: "agent.repeat",
                title: "Repeat the last launch, and continue",
                keys: ".",
                hint: "",
                handler: session_actions::repeat_launch,
            },
        ],
    },
    CommandGroup {
        category: "Dashboard",
        context: Some(KeyContext::Dashboard),
        commands: &[
            Command {
                id: "filter.start",
                title: "Filter the branches",
                keys: "/",
                hint: "filter",
                handler: |dashboard, context| set_filter_focus(dashboard, context, true),
            },
            Command {
                id: "dashboard.all",
                title: "Toggle showing all repositories",
                keys: "A",
                hint: "all repos",
                handler: toggle_scope,
            },
            Command {
                id: "dashboard.commands",
                title: "Find a command",
                keys: ":",
                hint: "commands",
                handler: |_, _| Ok(Effect::Execute("app.palette")),
            },
            Command {
                id: "dashboard.refresh",
                title: "Refresh",
                keys: "r ctrl-r f5",
                hint: "",
                handler: refresh_all,
            },
            Command {
                id: "app.quit",
                title: "Quit",
                keys: "q",
                hint: "quit",
                handler: |_, _| Ok(Effect::Quit),
            },
            Command {
                id: "row.mark",
                title: "Mark the row, to remove or stop several",
                keys: "V insert",
                hint: "mark",
                handler: marks::toggle_mark,
            },
        ],
    },
    CommandGroup {
        category: "Dashboard",
        context: Some(KeyContext::RowsMarked),
        commands: &[Command {
            id: "row.unmarkAll",
            title: "Unmark all rows",
            keys: "esc",
            hint: "unmark",
            handler: marks::clear_marks,
        }],
    },
    CommandGroup {
        category: "Dashboard",
        context: Some(KeyContext::HeadingSelected),
        commands: &[Command {
            id: "section.toggle",
            title: "Show or hide the branches of a heading",
            keys: "enter",
            hint: "show/hide",
            handler: toggle_section,
        }],
    },
    CommandGroup {
        category: "Dashboard",
        context: Some(KeyContext::MissingRepositorySelected),
        commands: &[Command {
            id: "repo.forget",
            title: "Forget a repository that has moved or gone",
            keys: "d delete",
            hint: "forget",
            handler: forget_repository,
        }],
    },
    CommandGroup {
        category: "Dashboard",
        context: Some(KeyContext::PendingLaunchSelected),
        commands: &[Command {
            id: "pending.open",
            title: "Answer the question of a launch, or retry a failed one",
            keys: "enter",
            hint: "open",
            handler: session_actions::open_pending_launch,
        }],
    },
    CommandGroup {
        category: "Background agent",
        context: Some(KeyContext::RunningSessionSelected),
        commands: &[
            Command {
                id: "agent.enter",
                title: "Attach; ctrl-q detaches",
                keys: "enter .",
                hint: "attach",
                handler: session_actions::attach_selected,
            },
            Command {
                id: "agent.reply",
                title: "Reply without attaching",
                keys: "i",
                hint: "reply",
                handler: session_actions::open_reply_dialog,
            },
        ],
    },
    CommandGroup {
        category: "Background agent",
        context: Some(KeyContext::AgentSelected),
        commands: &[Command {
            id: "agent.stop",
            title: "Stop or dismiss the agent",
            keys: "x",
            hint: "stop",
            handler: stop_actions::stop_chosen,
        }],
    },
    CommandGroup {
        category: "Background agent",
        context: Some(KeyContext::Dashboard),
        commands: &[
            Command {
                id: "agent.next",
                title: "Select the next waiting agent",
                keys: "w",
                hint: "",
                handler: session_actions::select_next_waiting,
            },
            Command {
                id: "agent.revive",
                title: "Restart the interrupted agents",
                keys: "",
                hint: "",
                handler: |_, context| Ok(session_actions::confirm_restart(context)),
            },
        ],
    },
    CommandGroup {
        category: "Worktree",
        context: Some(KeyContext::RepositorySelected),
        commands: &[
            Command {
                id: "worktree.merge",
                title: "Merge into the base",
                keys: "m",
                hint: "merge",
                handler: open_merge_dialog,
            },
            Command {
                id: "worktree.remove",
                title: "Remove, to the trash",
                keys: "d delete",
                hint: "remove",
                handler: removal_actions::remove_chosen,
            },
            Command {
                id: "trash.undo",
                title: "Restore the last removal",
                keys: "u",
                hint: "",
                handler: restore_latest,
            },
            Command {
                id: "trash.open",
                title: "Show the trash",
                keys: "T",
                hint: "",
                handler: |_, _| Ok(Effect::Open(Route::Trash)),
            },
            Command {
                id: "worktree.clean",
                title: "Remove merged and unchanged worktrees",
                keys: "C",
                hint: "",
                handler: removal_actions::start_clean,
            },
            Command {
                id: "race.compare",
                title: "Compare the attempts of the race",
                keys: "R",
                hint: "",
                handler: open_race_comparison,
            },
            Command {
                id: "task.new",
                title: "Create a task file",
                keys: "t",
                hint: "",
                handler: worktree_actions::open_task_dialog,
            },
            Command {
                id: "worktree.shell",
                title: "Open a shell in the worktree",
                keys: "s",
                hint: "",
                handler: worktree_actions::open_shell,
            },
            Command {
                id: "worktree.edit",
                title: "Open the worktree in your editor",
                keys: "e",
                hint: "",
                handler: worktree_actions::open_editor,
            },
            Command {
                id: "worktree.cd",
                title: "Quit, and cd to the worktree",
                keys: "c",
                hint: "",
                handler: worktree_actions::quit_to_worktree,
            },
            Command {
                id: "repo.fetch",
                title: "Fetch from the remotes",
                keys: "f",
                hint: "",
                handler: worktree_actions::start_fetch,
            },
        ],
    },
    CommandGroup {
        category: "Preview",
        context: Some(KeyContext::Dashboard),
        commands: &[
            Command {
                id: "preview.tab",
                title: "Show the next tab",
                keys: "tab",
                hint: "next tab",
                handler: select_next_tab,
            },
            Command {
                id: "preview.zoom",
                title: "Toggle the full-screen preview",
                keys: "space v",
                hint: "view",
                handler: |dashboard, context| {
                    set_zoom(dashboard, context, !dashboard.preview.is_zoomed)
                },
            },
            Command {
                id: "preview.down",
                title: "Scroll down",
                keys: "J ctrl-d",
                hint: "",
                handler: |dashboard, _| scroll_preview(dashboard, Motion::PageDown),
            },
            Command {
                id: "preview.up",
                title: "Scroll up",
                keys: "K ctrl-u",
                hint: "",
                handler: |dashboard, _| scroll_preview(dashboard, Motion::PageUp),
            },
            Command {
                id: "preview.nextFile",
                title: "Next file",
                keys: "]",
                hint: "",
                handler: |dashboard, _| {
                    dashboard.preview.scroll_to_next_file();
                    Ok(Effect::None)
                },
            },
            Command {
                id: "preview.previousFile",
                title: "Previous file",
                keys: "[",
                hint: "",
                handler: |dashboard, _| {
                    dashboard.preview.scroll_to_previous_file();
                    Ok(Effect::None)
                },
            },
        ],
    },
    CommandGroup {
        category: "Preview",
        context: Some(KeyContext::PreviewZoomed),
        commands: &[Command {
            id: "preview.close",
            title: "Back to the list",
            keys: "esc q",
            hint: "back",
            handler: |dashboard, context| set_zoom(dashboard, context, false),
        }],
    },
    CommandGroup {
        category: "Settings",
        context: Some(KeyContext::RepositorySelected),
        commands: &[
            Command {
                id: "settings.agents",
                title: "Settings: add, edit, copy or delete custom agents",
                keys: ",",
                hint: "",
                handler: |_, _| Ok(Effect::Open(Route::AgentList)),
            },
            Command {
                id: "settings.editLocalTools",
                title: "Edit this repository's tools.json",
                keys: "",
                hint: "",
                handler: |_, context| edit_config(context, Tools, Local),
            },
            Command {
                id: "settings.editLocalConfig",
                title: "Edit this repository's config.json",
                keys: "",
                hint: "",
                handler: |_, context| edit_config(context, Config, Local),
            },
            Command {
                id: "trust.review",
                title: "Review what this repository defines",
                keys: "",
                hint: "",
                handler: review_trust,
            },
        ],
    },
    CommandGroup {
        category: "Settings",
        context: Some(KeyContext::Dashboard),
        commands: &[
            Command {
                id: "settings.editTools",
                title: "Edit the global tools.json",
                keys: "ctrl-e",
                hint: "",
                handler: |_, context| edit_config(context, Tools, Global),
            },
            Command {
                id: "settings.editConfig",
                title: "Edit the global config.json",
                keys: "",
                hint: "",
                handler: |_, context| edit_config(context, Config, Global),
            },
        ],
    },
    CommandGroup {
        category: "Filter",
        context: Some(KeyContext::FilterInput),
        commands: &[
            Command {
                id: "filter.accept",
                title: "Launch on the match, or create this branch",
                keys: "enter",
                hint: "launch",
                handler: accept_filter,
            },
            Command {
                id: "filter.keep",
                title: "Keep the filter, and return to the list",
                keys: "tab",
                hint: "keep",
                handler: |dashboard, context| set_filter_focus(dashboard, context, false),
            },
            Command {
                id: "filter.cancel",
                title: "Clear the filter",
                keys: "esc",
                hint: "clear",
                handler: clear_filter,
            },
        ],
    },
    CommandGroup {
        category: "Filter",
        context: Some(KeyContext::FilterApplied),
        commands: &[Command {
            id: "filter.clear",
            title: "Clear the filter",
            keys: "esc",
            hint: "clear",
            handler: clear_filter,
        }],
    },
];
