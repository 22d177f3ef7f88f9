//! Parses the options in an agent's arguments, normalized as the agent's own parser reads them.
//!
//! gwt does not know which options take a value, so every word up to the next option counts as one.

use super::tool_names::split_tool_entries;

/// The option syntax of an agent's argument parser.
#[derive(Clone, Copy, PartialEq)]
pub enum OptionSyntax {
    /// The syntax of clap and commander: `-sVALUE` is `-s VALUE`.
    Posix,
    /// The syntax of yargs: `-sy` is `-s -y`, `--y` is `-y`, and `--fooBar` is `--foo-bar`.
    Yargs,
}

/// One occurrence of an option.
#[derive(Debug, PartialEq)]
pub struct ParsedOption<'a> {
    /// The name with its dashes. It is empty for the words before the first option.
    pub name: String,
    /// The index of the argument that contains the name.
    arg_index: usize,
    /// The value in the same argument as the name, as in `--name=value`.
    attached_value: Option<&'a str>,
    /// The arguments up to the next option.
    following_words: Vec<&'a str>,
}

/// The value of an option that takes exactly one.
#[derive(Debug, PartialEq)]
pub struct OptionValue {
    /// The index of the argument that ends with `text`.
    pub arg_index: usize,
    /// The value, without the option's name.
    pub text: String,
}

impl ParsedOption<'_> {
    /// Returns whether the option's name is in `names`.
    pub fn is_one_of(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    fn list_values(&self) -> impl Iterator<Item = &str> {
        self.attached_value
            .iter()
            .chain(&self.following_words)
            .copied()
    }

    /// Lists the tool rules in the option's values, such as `Read` and `Bash(npm test)`.
    pub fn list_rules(&self) -> impl Iterator<Item = &str> {
        self.list_values().flat_map(split_tool_entries)
    }
}

impl OptionSyntax {
    /// Parses the options in `args`.
    ///
    /// `--` does not end the options, because a wrapper may pass those after it to the agent.
    pub fn parse_options(self, args: &[String]) -> Vec<ParsedOption<'_>> {
        let mut options: Vec<ParsedOption> = Vec::new();
        for (arg_index, arg) in args.iter().enumerate() {
            if arg.starts_with('-') {
                let (names, attached_value) = self.split_argument(arg);
                options.extend(names.into_iter().map(|name| ParsedOption {
                    name,
                    arg_index,
                    attached_value,
                    following_words: Vec::new(),
                }));
            } else if let Some(option) = options.last_mut() {
                option.following_words.push(arg);
            } else {
                options.push(ParsedOption {
                    name: String::new(),
                    arg_index,
                    attached_value: None,
                    following_words: vec![arg],
                });
            }
        }
        options
    }

    /// Returns the value of the last occurrence in `args` of the option `name`.
    ///
    /// The option is known to take a value, so the next argument counts even if it has a dash.
    pub fn find_last_value(self, args: &[String], name: &str) -> Option<OptionValue> {
        let options = self.parse_options(args);
        let option = options.iter().rfind(|option| option.name == name)?;
        if let Some(value) = option.attached_value {
            return Some(OptionValue {
                arg_index: option.arg_index,
                text: value.into(),
            });
        }

        let arg_index = option.arg_index + 1;
        Some(OptionValue {
            arg_index,
            text: args.get(arg_index)?.clone(),
        })
    }

    /// Returns the option names in `arg`, which starts with a dash, and its attached value.
    fn split_argument(self, arg: &str) -> (Vec<String>, Option<&str>) {
        let (name, value) = match arg.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (arg, None),
        };
        match (self, name.strip_prefix("--")) {
            (Self::Posix, Some(_)) => (vec![name.into()], value),
            (Self::Posix, None) => {
                let (name, rest) = arg.split_at(arg.ceil_char_boundary(2));
                let value = rest.strip_prefix('=').unwrap_or(rest);
                (vec![name.into()], (!value.is_empty()).then_some(value))
            }
            (Self::Yargs, Some(word)) if word.len() != 1 => {
                (vec![convert_to_kebab_case(name)], value)
            }
            (Self::Yargs, _) => {
                let letters = name.trim_start_matches('-').chars();
                (letters.map(|letter| format!("-{letter}")).collect(), value)
            }
        }
    }
}

fn convert_to_kebab_case(name: &str) -> String {
    let mut converted = String::new();
    for character in name.chars() {
        if character.is_ascii_uppercase() {
            converted.push('-');
        }
        converted.push(character.to_ascii_lowercase());
    }
    converted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_args(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    /// Formats each option in `line` as `NAME:VALUE,VALUE`.
    fn format_options(syntax: OptionSyntax, line: &str) -> Vec<String> {
        let args = split_args(line);
        let mut formatted = Vec::new();
        for option in syntax.parse_options(&args) {
            let values: Vec<_> = option.list_values().collect();
            formatted.push(format!("{}:{}", option.name, values.join(",")));
        }
        formatted
    }

    fn find_settings_value(line: &str) -> Option<(usize, String)> {
        let value = OptionSyntax::Posix.find_last_value(&split_args(line), "--settings")?;
        Some((value.arg_index, value.text))
    }

    #[test]
    fn posix_short_option_has_attached_value() {
        assert_eq!(
            format_options(
                OptionSyntax::Posix,
                "word -sa=b -s=c --allowedTools=A B -é -"
            ),
            [":word", "-s:a=b", "-s:c", "--allowedTools:A,B", "-é:", "-:"]
        );
    }

    #[test]
    fn yargs_spellings_are_normalized() {
        assert_eq!(
            format_options(OptionSyntax::Yargs, "-sy --y --approvalMode=yolo -m pro --"),
            ["-s:", "-y:", "-y:", "--approval-mode:yolo", "-m:pro", "--:"]
        );
    }

    #[test]
    fn last_value_is_attached_or_next_argument() {
        assert_eq!(
            find_settings_value("--settings a --settings=b c"),
            Some((2, "b".into()))
        );
        assert_eq!(
            find_settings_value("--settings=a --settings -b"),
            Some((2, "-b".into()))
        );
    }

    #[test]
    fn missing_option_or_value_is_none() {
        assert_eq!(find_settings_value("--settings-file a"), None);
        assert_eq!(find_settings_value("--verbose --settings"), None);
    }
}
