//! Splits shell code into simple commands, for finding the names in it. Nothing is executed.

use std::collections::{HashMap, HashSet};

/// Stands for an expansion whose value is unknown, such as `$(pwd)`.
pub const UNKNOWN_EXPANSION: char = '\0';
/// The longest value of a variable that is tracked. A longer one is not a path.
const MAX_VARIABLE_BYTES: usize = 1024;

/// A command between two operators or line breaks.
#[derive(Debug, Default, PartialEq)]
pub struct SimpleCommand {
    /// The unquoted words. They include the sources of input redirections, but not the targets of
    /// output redirections.
    pub words: Vec<String>,
    /// Whether the output is piped to another command.
    pub is_piped: bool,
}

/// The commands of a script, without its control structure.
#[derive(Default)]
pub struct ParsedScript {
    pub commands: Vec<SimpleCommand>,
    /// The code inside command substitutions and parameter expansions, not yet parsed.
    pub substitutions: Vec<String>,
    /// The names of the functions that the script defines.
    pub functions: HashSet<String>,
}

#[derive(Default)]
struct Parser<'a> {
    rest: &'a str,
    script: ParsedScript,
    words: Vec<String>,
    variables: HashMap<String, String>,
    heredoc_delimiter: Option<String>,
    /// Whether the parser is inside `[[ … ]]`, where operators do not end the command.
    is_in_conditional: bool,
}

/// Splits `word` of the form `NAME=value`.
pub fn split_assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=')
        .filter(|(name, _)| !name.is_empty() && name.chars().all(is_name_char))
}

fn is_name_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Parses the shell code `text`. Any input is accepted, including malformed code.
pub fn parse_script(text: &str) -> ParsedScript {
    let mut parser = Parser {
        rest: text,
        ..Parser::default()
    };
    parser.variables.insert("HOME".into(), "~".into());
    while !parser.rest.is_empty() {
        parser.parse_token();
    }
    parser.end_command(false);
    parser.script
}

impl<'a> Parser<'a> {
    fn consume_prefix(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn consume_any_prefix(&mut self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.consume_prefix(prefix))
    }

    fn consume_char(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let character = characters.next();
        self.rest = characters.as_str();
        character
    }

    fn consume_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.find(|c| !predicate(c)).unwrap_or(self.rest.len());
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest;
        text
    }

    /// Consumes the text up to `terminator`, and the terminator.
    fn consume_until(&mut self, terminator: char) -> &'a str {
        let text = self.consume_while(|character| character != terminator);
        self.consume_char();
        text
    }

    /// Consumes the text up to the bracket that matches an `open` bracket already consumed.
    fn consume_bracketed(&mut self, open: char, close: char) -> &'a str {
        let mut depth = 1;
        for (index, character) in self.rest.char_indices() {
            depth += i32::from(character == open) - i32::from(character == close);
            if depth == 0 {
                let text = &self.rest[..index];
                self.rest = &self.rest[index + 1..];
                return text;
            }
        }
        std::mem::take(&mut self.rest)
    }

    fn parse_token(&mut self) {
        if self.consume_prefix("\\\n") || !self.consume_while(|c| " \t\r".contains(c)).is_empty() {
            return;
        }
        if self.is_in_conditional && !self.consume_while(|c| "&|()<>".contains(c)).is_empty() {
            return;
        }
        if self.rest.starts_with('#') {
            self.consume_while(|character| character != '\n');
        } else if self.consume_prefix("\n") {
            self.read_heredoc();
            self.end_command(false);
        } else if self.consume_prefix(";;") {
            self.end_command(false);
            self.skip_case_pattern();
        } else if self.consume_prefix("()") {
            self.script.functions.extend(self.words.last().cloned());
            self.end_command(false);
        } else if self.consume_any_prefix(&["||", ";", "&", "(", ")"]) {
            self.end_command(false);
        } else if self.consume_prefix("|") {
            self.end_command(true);
        } else if self.consume_prefix("<<<") {
            // The next word is the command's input.
        } else if self.consume_prefix("<<") {
            self.consume_while(|character| "- \t".contains(character));
            self.heredoc_delimiter = Some(self.read_word());
        } else if self.consume_prefix("<(") || self.consume_prefix(">(") {
            let code = self.consume_bracketed('(', ')');
            self.script.substitutions.push(code.into());
            self.words.push(UNKNOWN_EXPANSION.into());
        } else if self.consume_prefix(">") {
            self.consume_while(|character| ">&| \t".contains(character));
            self.read_word();
        } else if !self.consume_prefix("<") {
            let word = self.read_word();
            self.add_word(word);
        }
    }

    fn add_word(&mut self, word: String) {
        let follows_case_operand = matches!(&self.words[..], [.., keyword, _] if keyword == "case");
        if word == "in" && follows_case_operand {
            self.words.clear();
            self.skip_case_pattern();
            return;
        }
        self.is_in_conditional = word == "[[" || self.is_in_conditional && word != "]]";
        if let Some((name, value)) = split_assignment(&word) {
            self.variables.remove(name);
            if value.len() <= MAX_VARIABLE_BYTES {
                self.variables.insert(name.into(), value.into());
            }
        }
        self.words.push(word);
    }

    fn end_command(&mut self, is_piped: bool) {
        self.is_in_conditional = false;
        if !self.words.is_empty() {
            self.script.commands.push(SimpleCommand {
                words: std::mem::take(&mut self.words),
                is_piped,
            });
        }
    }

    /// Skips a pattern such as `*.ts)`, which is matched against a string and names no file.
    fn skip_case_pattern(&mut self) {
        self.consume_while(char::is_whitespace);
        while self.rest.starts_with('#') {
            self.consume_until('\n');
            self.consume_while(char::is_whitespace);
        }
        if !self.rest.starts_with("esac") {
            self.consume_while(|character| !")\n".contains(character));
        }
    }

    /// Adds the body of a pending here-document to the current command, as one word.
    fn read_heredoc(&mut self) {
        let Some(delimiter) = self.heredoc_delimiter.take() else {
            return;
        };
        let mut length = 0;
        for line in self.rest.split_inclusive('\n') {
            if line.trim() == delimiter {
                self.words.push(self.rest[..length].into());
                self.rest = &self.rest[length + line.len()..];
                return;
            }
            length += line.len();
        }
    }

    fn read_word(&mut self) -> String {
        let mut word = String::new();
        let mut is_double_quoted = false;
        while is_double_quoted || !self.rest.starts_with(|c| " \t\r\n;&|<>()".contains(c)) {
            let Some(character) = self.consume_char() else {
                break;
            };
            match character {
                '"' => is_double_quoted = !is_double_quoted,
                '\'' if !is_double_quoted => word += self.consume_until('\''),
                '\\' => word.extend(self.consume_char().filter(|escaped| *escaped != '\n')),
                '`' => {
                    let code = self.consume_until('`');
                    self.script.substitutions.push(code.into());
                    word.push(UNKNOWN_EXPANSION);
                }
                '$' => word += &self.read_expansion(),
                _ => word.push(character),
            }
        }
        word
    }

    /// Reads what follows a `$`, and returns its value.
    fn read_expansion(&mut self) -> String {
        let name = if self.consume_prefix("(") {
            let code = self.consume_bracketed('(', ')');
            self.script.substitutions.push(code.into());
            ""
        } else if self.consume_prefix("{") {
            let expression = self.consume_bracketed('{', '}');
            let operation = expression
                .trim_start_matches(is_name_char)
                .trim_start_matches(':');
            if let Some(default_value) = operation.strip_prefix(['-', '=', '+']) {
                self.script.substitutions.push(default_value.into());
            }
            expression
        } else if self.consume_any_prefix(&["*", "?", "#", "@", "<", "^"]) {
            ""
        } else {
            self.consume_while(is_name_char)
        };
        self.variables
            .get(name)
            .cloned()
            .unwrap_or_else(|| UNKNOWN_EXPANSION.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_commands(text: &str) -> Vec<String> {
        parse_script(text)
            .commands
            .iter()
            .map(|command| command.words.join(",").replace('\0', "?"))
            .collect()
    }

    #[test]
    fn quotes_and_redirections_are_resolved() {
        assert_eq!(
            list_commands(r#"sh "$ROOT"/a\ b.sh 'c d' >>log <input # note"#),
            ["sh,?/a b.sh,c d,input"]
        );
    }

    #[test]
    fn assigned_variables_are_expanded() {
        assert_eq!(
            list_commands("D=bin; ${D}/x && y | z"),
            ["D=bin", "bin/x", "y", "z"]
        );
    }

    #[test]
    fn command_substitutions_are_collected() {
        assert_eq!(
            parse_script(r#". "$(dirname "$0")/lib.sh""#).substitutions,
            [r#"dirname "$0""#]
        );
    }

    #[test]
    fn case_patterns_and_heredocs_do_not_disturb_later_commands() {
        assert_eq!(
            list_commands("case $f in\n *.ts|*.js) a;;\n *) b;;\nesac\nc"),
            ["a", "b", "esac", "c"]
        );
        assert_eq!(
            list_commands("cat <<'END'\nit's\nEND\nsh x"),
            ["cat,it's\n", "sh,x"]
        );
    }

    #[test]
    fn arbitrary_input_terminates() {
        let alphabet: Vec<char> = "a=$(){}<>|&;#'\"`\\ \né".chars().collect();
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: String = (0..12)
                .map(|_| alphabet[random.usize(..alphabet.len())])
                .collect();
            assert!(
                parse_script(&text)
                    .commands
                    .iter()
                    .all(|command| !command.words.is_empty())
            );
        }
    }
}
