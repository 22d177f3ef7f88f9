//! docs/commands.md and the man pages. `UPDATE_EXPECT=1` rewrites the former.

use regex::Regex;

use super::get_project_path;
use crate::support::TestEnv;

struct CommandHelp {
    /// The words that invoke the command, such as `gwt config check`.
    command: String,
    text: String,
}

/// Returns the help of `command`, followed by that of each of its subcommands.
fn collect_help(env: &TestEnv, command: &str) -> Vec<CommandHelp> {
    let text = env.sh(&format!("{command} --help"));
    let subcommands = parse_subcommands(&text);
    let mut pages = vec![CommandHelp {
        command: command.to_owned(),
        text,
    }];
    for subcommand in subcommands {
        pages.extend(collect_help(env, &format!("{command} {subcommand}")));
    }
    pages
}

fn parse_subcommands(help: &str) -> Vec<String> {
    help.lines()
        .skip_while(|line| !line.to_lowercase().ends_with("commands:"))
        .take_while(|line| *line != "Options:")
        .filter(|line| line.starts_with("  "))
        // A deeper indentation continues the description of the line above.
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
        .map(String::from)
        .collect()
}

#[test]
fn command_reference_matches_help() {
    let mut page = String::from(
        "# Commands\n\nGenerated from `--help`. `gwt man DIRECTORY` writes the same as man pages.\n",
    );
    for help in collect_help(&TestEnv::without_repo(), "gwt") {
        let lines: Vec<&str> = help.text.lines().map(str::trim_end).collect();
        page += &format!(
            "\n## {}\n\n```text\n{}\n```\n",
            help.command,
            lines.join("\n")
        );
    }

    expect_test::expect_file![get_project_path("docs/commands.md")].assert_eq(&page);
}

#[test]
fn man_writes_page_with_options_for_each_command() {
    let env = TestEnv::without_repo();
    let option_regex = Regex::new(r"(?m)^ +(?:-\w, )?(--[a-z-]+)").unwrap();

    env.sh("gwt man ~/man");

    let help_pages = collect_help(&env, "gwt");
    for help in &help_pages {
        let man_page = env.read(&format!("man/{}.1", help.command.replace(' ', "-")));
        let man_page = man_page.replace("\\-", "-");
        for captures in option_regex.captures_iter(&help.text) {
            let option = &captures[1];
            assert!(man_page.contains(option), "{} {option}", help.command);
        }
    }
    let man_page_count = std::fs::read_dir(env.path("man")).unwrap().count();
    assert_eq!(man_page_count, help_pages.len());
}
