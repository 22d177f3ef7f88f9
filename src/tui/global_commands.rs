//! The commands that belong to no screen: the global, user-defined and per-agent ones.

use anyhow::Result;

use super::actions::launch::get_exit_severity;
use super::app::App;
use super::framework::{Command, CommandGroup, Effect};
use super::route::{PaletteEntry, Paragraph, Route};
use super::theme;
use super::widgets::Motion;
use crate::config::{ConfigFileKind, Diagnostic, TrustSubject, UserCommand};
use crate::operations::Ui;
use crate::operations::edit_config::validate_config;
use crate::operations::run_command::run_user_command;
use crate::process::signals;
use crate::store::get_elapsed_secs;
use crate::text::{format_relative_time, pad_to_width};

const MOVE_CATEGORY: &str = "Move";
const HELP_KEYS_WIDTH: usize = 20;
const MAX_SHOWN_DIAGNOSTICS: usize = 200;

type GlobalHandler = fn(&mut App) -> Result<()>;

/// The commands that are available on every screen.
pub const GLOBAL_COMMANDS: &[CommandGroup<GlobalHandler>] = &[
    CommandGroup {
        category: "gwt",
        context: None,
        commands: &[
            Command {
                id: "app.palette",
                title: "Find a command",
                keys: "f2",
                hint: "",
                handler: open_palette,
            },
            Command {
                id: "app.help",
                title: "Show the keys",
                keys: "? f1",
                hint: "help",
                handler: open_help,
            },
            Command {
                id: "app.log",
                title: "Show the log",
                keys: "L f3",
                hint: "",
                handler: open_log,
            },
            Command {
                id: "config.problems",
                title: "Show the configuration's problems",
                keys: "ctrl-o",
                hint: "",
                handler: open_diagnostics,
            },
            Command {
                id: "app.suspend",
                title: "Suspend gwt, until fg",
                keys: "ctrl-z",
                hint: "",
                handler: suspend_process,
            },
            Command {
                id: "app.exit",
                title: "Quit, from any screen",
                keys: "ctrl-c",
                hint: "",
                handler: App::request_quit,
            },
        ],
    },
    CommandGroup {
        category: MOVE_CATEGORY,
        context: None,
        commands: &[
            Command {
                id: "move.up",
                title: "Up",
                keys: "up k ctrl-p",
                hint: "",
                handler: |app| move_cursor(app, Motion::Up),
            },
            Command {
                id: "move.down",
                title: "Down",
                keys: "down j ctrl-n",
                hint: "",
                handler: |app| move_cursor(app, Motion::Down),
            },
            Command {
                id: "move.pageUp",
                title: "Page up",
                keys: "pageup",
                hint: "",
                handler: |app| move_cursor(app, Motion::PageUp),
            },
            Command {
                id: "move.pageDown",
                title: "Page down",
                keys: "pagedown",
                hint: "",
                handler: |app| move_cursor(app, Motion::PageDown),
            },
            Command {
                id: "move.top",
                title: "Top",
                keys: "home g",
                hint: "",
                handler: |app| move_cursor(app, Motion::Top),
            },
            Command {
                id: "move.bottom",
                title: "Bottom",
                keys: "end G",
                hint: "",
                handler: |app| move_cursor(app, Motion::Bottom),
            },
        ],
    },
];

/// Returns the handler of a global command, or `None` if the command belongs to a screen.
pub fn find_handler(command_id: &str) -> Option<GlobalHandler> {
    let mut commands = GLOBAL_COMMANDS.iter().flat_map(|group| group.commands);
    commands
        .find(|command| command.id == command_id)
        .map(|command| command.handler)
}

fn move_cursor(app: &mut App, motion: Motion) -> Result<()> {
    app.screens.top().move_cursor(motion);
    Ok(())
}

fn suspend_process(app: &mut App) -> Result<()> {
    app.with_top_context(|context| {
        context.spawn_operation(|_, ui| {
            ui.acquire_terminal()?;
            if ui.has_terminal() {
                signals::suspend_job();
            }
            Ok(())
        });
    });
    Ok(())
}

fn open_palette(app: &mut App) -> Result<()> {
    let contexts = app.screens.top().get_key_contexts();
    let mut entries = Vec::new();
    for command in app.commands.list_available(&app.state.keymap, &contexts) {
        let info = command.info;
        if info.metadata.category.as_deref() == Some(MOVE_CATEGORY) || info.id == "app.palette" {
            continue;
        }
        entries.push(PaletteEntry {
            title: info.metadata.title.unwrap_or_else(|| info.id.clone()),
            id: info.id,
            key: command
                .keys
                .first()
                .map(ToString::to_string)
                .unwrap_or_default(),
        });
    }
    app.open_route(Route::CommandPalette(entries))
}

fn open_help(app: &mut App) -> Result<()> {
    let screen = app.screens.top();
    let mut paragraphs = Vec::new();
    if let Some(legend) = screen.get_legend() {
        paragraphs.push(Paragraph::new(legend, theme::DIM));
    }

    // The commands of one category may be in several contexts, by which they are sorted.
    let mut commands = app.commands.list_reachable(&app.state.keymap, screen);
    let categories: Vec<_> = commands
        .iter()
        .map(|command| command.info.metadata.category.clone())
        .collect();
    commands.sort_by_cached_key(|command| {
        categories
            .iter()
            .position(|category| *category == command.info.metadata.category)
    });

    let mut current_category = None;
    for command in commands {
        if command.keys.is_empty() {
            continue;
        }
        let metadata = command.info.metadata;
        if metadata.category != current_category {
            let heading = metadata.category.clone().unwrap_or_default();
            paragraphs.push(Paragraph::new(heading, theme::STRONG));
            current_category = metadata.category;
        }
        let keys: Vec<String> = command.keys.iter().map(ToString::to_string).collect();
        let keys = pad_to_width(&keys.join("  "), HELP_KEYS_WIDTH);
        let title = metadata.title.unwrap_or(command.info.id);
        paragraphs.push(Paragraph::new(format!("  {keys} {title}"), theme::PLAIN));
    }
    app.open_route(build_viewer_route("Keys", paragraphs))
}

fn open_log(app: &mut App) -> Result<()> {
    let mut paragraphs = Vec::new();
    for message in app.state.messages.get_log().iter() {
        let time = format_relative_time(get_elapsed_secs(message.created_at));
        let style = theme::get_severity_style(message.severity);
        paragraphs.push(Paragraph::new(format!("{time:<9} {}", message.text), style));
    }
    if paragraphs.is_empty() {
        let notice = "The log is empty. Launches, warnings and errors are recorded here.";
        paragraphs.push(Paragraph::new(notice, theme::DIM));
    }
    app.open_route(build_viewer_route("Log, newest first", paragraphs))
}

fn open_diagnostics(app: &mut App) -> Result<()> {
    app.with_top_context(|context| {
        let build_validator = context.get_validator_builder();
        context.spawn_blocking_read(move |job| {
            let mut diagnostics = Vec::new();
            for kind in [ConfigFileKind::Tools, ConfigFileKind::Config] {
                diagnostics.extend(validate_config(&job.repo.paths, kind, build_validator));
            }
            let route = build_viewer_route("Problems", format_diagnostics(&diagnostics));
            job.send_effect(Effect::Open(route));
            Ok(())
        });
    });
    Ok(())
}

fn format_diagnostics(diagnostics: &[Diagnostic]) -> Vec<Paragraph> {
    if diagnostics.is_empty() {
        return vec![Paragraph::new(
            "tools.json and config.json have no problems.",
            theme::DIM,
        )];
    }
    let mut paragraphs = Vec::new();
    for diagnostic in diagnostics.iter().take(MAX_SHOWN_DIAGNOSTICS) {
        let text = diagnostic.to_string();
        let (first_line, other_lines) = text.split_once('\n').unwrap_or((&text, ""));
        let style = if diagnostic.is_error() {
            theme::ERROR
        } else {
            theme::WARNING
        };
        paragraphs.push(Paragraph::new(first_line, style));
        paragraphs.push(Paragraph::new(other_lines, theme::PLAIN));
        paragraphs.push(Paragraph::new("", theme::PLAIN));
    }
    if diagnostics.len() > MAX_SHOWN_DIAGNOSTICS {
        paragraphs.push(Paragraph::new(
            "`gwt config check` shows the rest.",
            theme::DIM,
        ));
    }
    paragraphs
}

fn build_viewer_route(title: &str, paragraphs: Vec<Paragraph>) -> Route {
    Route::TextViewer {
        title: title.to_owned(),
        paragraphs,
    }
}

/// Opens the wizard's last step for an agent on the selected row.
pub fn open_wizard_for_agent(app: &mut App, agent_id: &str) -> Result<()> {
    let target = app.screens.top().get_selected_target()?;
    app.open_route(Route::LaunchWizard {
        target,
        agent_id: Some(agent_id.to_owned()),
    })
}

/// Runs a command of config.json on the terminal, in the selected row's worktree.
pub fn spawn_user_command(
    app: &mut App,
    command: UserCommand,
    trust_subject: Option<TrustSubject>,
) -> Result<()> {
    let target = app.screens.top().get_selected_target()?;
    app.with_top_context(|context| {
        context.spawn_operation(move |job, ui| {
            let subject = trust_subject.as_ref();
            let status = run_user_command(&job.repo, &target, &command.command, subject, ui)?;
            if command.wait != Some(false) || status.is_failure() {
                ui.wait_for_key("");
            }
            job.show_message(
                get_exit_severity(status),
                &format!("{} {status}", command.title),
            );
            Ok(())
        });
    });
    Ok(())
}
