//! Extracts the active parts of a Markdown prompt: its front matter and embedded shell commands.

use serde_json::{Map, Value};

use crate::launch::role::FrontMatter;

/// Where an agent recognizes an embedded command, which is a `!` followed by a code span.
#[derive(Clone, Copy, PartialEq)]
pub enum CommandSyntax {
    /// At the start of a word, as in Claude Code. So the code span `panic!` starts none.
    WordStart,
    /// Anywhere, as in OpenCode.
    Anywhere,
}

/// Lists the texts between each `start` and the next `end`. `syntax` says where a `start` counts.
pub fn extract_between(text: &str, start: &str, end: &str, syntax: CommandSyntax) -> Vec<String> {
    let mut bodies = Vec::new();
    for (index, _) in text.match_indices(start) {
        if syntax == CommandSyntax::WordStart && ends_inside_word(&text[..index]) {
            continue;
        }
        if let Some((body, _)) = text[index + start.len()..].split_once(end) {
            bodies.push(body.trim().into());
        }
    }
    bodies
}

fn ends_inside_word(text: &str) -> bool {
    // The body may start right after the `---` that closes the front matter.
    !text.ends_with("---")
        && text.ends_with(|character: char| {
            character.is_alphanumeric() || character.is_ascii_punctuation()
        })
}

/// Lists the shell commands that an agent may run when it expands the prompt `text`.
pub fn list_commands(text: &str, syntax: CommandSyntax) -> Vec<String> {
    let mut commands = extract_commands(text, syntax);
    if !text.contains('$') {
        return commands;
    }

    // Arguments are substituted first, and an empty one may complete a command.
    let mut completed_commands = extract_commands(&remove_placeholders(text), syntax);
    if completed_commands.len() > commands.len() {
        completed_commands.retain(|command| !commands.contains(command));
        commands.extend(completed_commands);
    }
    commands
}

fn extract_commands(text: &str, syntax: CommandSyntax) -> Vec<String> {
    let mut commands = extract_between(text, "!`", "`", syntax);
    commands.extend(extract_between(
        text,
        "```!",
        "```",
        CommandSyntax::Anywhere,
    ));
    commands
}

/// Removes `$ARGUMENTS`, `$1`, `${NAME}` and similar placeholders.
fn remove_placeholders(text: &str) -> String {
    let mut segments = text.split('$');
    let mut output = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        output.push_str(segment.trim_start_matches(is_placeholder_char));
    }
    output
}

fn is_placeholder_char(character: char) -> bool {
    character.is_alphanumeric() || "_{}[]".contains(character)
}

/// Returns the settings in the front matter of `text`, or `None` if an agent might read others.
pub fn parse_front_matter(text: &str) -> Option<Map<String, Value>> {
    let Some(rest) = text.trim_start().strip_prefix("---") else {
        return Some(Map::new());
    };
    // Some parsers evaluate front matter that starts with `---js`.
    if !rest.split_once('\n')?.0.trim().is_empty() {
        return None;
    }

    // Parsers end it at the first `---`, at the first that starts a line, or at the first that is
    // alone on a line.
    let mut candidates = vec![rest.split("---").next().unwrap_or_default().trim_end()];
    for terminator in ["\n---", "\n---\n"] {
        if let Some((front_matter, _)) = rest.split_once(terminator) {
            candidates.push(front_matter.trim_end());
        }
    }
    candidates.dedup();

    let mut settings = Map::new();
    for candidate in candidates {
        settings.extend(FrontMatter::new(candidate).parse_settings()?);
    }
    Some(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn command_inside_word_counts_only_for_opencode() {
        let text = "Status: !`git status`, then run!`make`";

        assert_eq!(
            list_commands(text, CommandSyntax::WordStart),
            ["git status"]
        );
        assert_eq!(
            list_commands(text, CommandSyntax::Anywhere),
            ["git status", "make"]
        );
    }

    #[test]
    fn empty_placeholder_may_complete_a_command() {
        assert_eq!(
            list_commands("!$1`make`", CommandSyntax::WordStart),
            ["make"]
        );
    }

    #[test]
    fn front_matter_with_language_tag_is_not_parsed() {
        assert_eq!(parse_front_matter("---js\nname: a\n---\n"), None);
    }
}
