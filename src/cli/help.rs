//! The list of subcommands in `gwt --help`, grouped by purpose.

use clap::Command;

/// The headings, each with its subcommands in display order.
const GROUPS: [(&str, &[&str]); 5] = [
    (
        "Agent commands",
        &[
            "run", "ps", "attach", "send", "wait", "stop", "revive", "task",
        ],
    ),
    (
        "Headless commands",
        &["delegate", "race", "runs", "logs", "compare", "pick"],
    ),
    (
        "Worktree commands",
        &["list", "add", "cd", "conflicts", "merge"],
    ),
    ("Cleanup commands", &["remove", "clean", "restore", "trash"]),
    (
        "Setup commands",
        &["agents", "config", "trust", "doctor", "shell-init", "man"],
    ),
];
/// The heading of a subcommand that is in no group, so that it is still listed.
const OTHER_HEADING: &str = "Other commands";

/// Returns the display order and the heading of the subcommand `name`.
fn find_position(name: &str) -> (usize, &'static str) {
    GROUPS
        .iter()
        .flat_map(|(heading, names)| names.iter().map(move |name| (*name, *heading)))
        .enumerate()
        .find_map(|(order, (listed_name, heading))| {
            (listed_name == name).then_some((order, heading))
        })
        .unwrap_or((usize::MAX, OTHER_HEADING))
}

/// Returns `command` with a help page that lists its subcommands under headings.
pub fn group_subcommands(command: Command) -> Command {
    let mut positions: Vec<_> = command
        .get_subcommands()
        .filter(|subcommand| !subcommand.is_hide_set())
        .map(|subcommand| find_position(subcommand.get_name()))
        .collect();
    positions.sort_unstable();

    // clap has no groups of subcommands, so headings are inserted into the list that it has
    // aligned and wrapped.
    let list = command
        .clone()
        .mut_subcommands(|subcommand| {
            let (order, _) = find_position(subcommand.get_name());
            subcommand.display_order(order)
        })
        .disable_help_subcommand(true)
        .help_template("{subcommands}")
        .render_help();
    let style = *command.get_styles().get_header();
    let mut headings = positions.into_iter().map(|(_, heading)| heading);
    let mut current_heading = "";
    let mut sections = String::new();
    for line in list.ansi().to_string().lines() {
        // A deeper indentation continues a description.
        let is_entry = !line.is_empty() && !line.starts_with("   ");
        if is_entry
            && let Some(heading) = headings.next()
            && heading != current_heading
        {
            sections += &format!("\n{style}{heading}:{style:#}\n");
            current_heading = heading;
        }
        sections += line;
        sections.push('\n');
    }
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n{sections}\n{style}Options:{style:#}\n\
         {{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    #[test]
    fn groups_have_exactly_the_visible_subcommands() {
        let command = Cli::command();
        let subcommands = command
            .get_subcommands()
            .filter(|subcommand| !subcommand.is_hide_set());
        let expected: BTreeSet<&str> = subcommands.map(Command::get_name).collect();

        let grouped_names = GROUPS.iter().flat_map(|(_, names)| names.iter().copied());

        assert_eq!(grouped_names.collect::<BTreeSet<_>>(), expected);
    }
}
