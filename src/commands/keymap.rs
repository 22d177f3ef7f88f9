//! Maps keys to command ids. A key can be bound to several commands with different contexts.

use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

use crokey::{KeyCombination, KeyCombinationFormat, OneToThree};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

/// A key with its modifiers, normalized so that equal key presses compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(KeyCombination);

/// The error for a string that names no key that a terminal can send.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("\"{0}\" is not a key name")]
pub struct ParseKeyError(String);

impl Key {
    /// Returns whether the key inserts a character in a text field.
    pub fn is_text(self) -> bool {
        matches!(self.0.codes, OneToThree::One(KeyCode::Char(_)))
            && (self.0.modifiers - KeyModifiers::SHIFT).is_empty()
    }

    /// Returns the event that pressing the key produces.
    pub fn to_event(self) -> KeyEvent {
        self.0.into()
    }
}

impl From<KeyEvent> for Key {
    fn from(mut event: KeyEvent) -> Self {
        if event.code == KeyCode::Tab && event.modifiers.contains(KeyModifiers::SHIFT) {
            event.code = KeyCode::BackTab;
        }
        Self(event.into())
    }
}

impl From<KeyCode> for Key {
    fn from(code: KeyCode) -> Self {
        KeyEvent::from(code).into()
    }
}

impl FromStr for Key {
    type Err = ParseKeyError;

    /// Parses a name such as `n`, `N`, `enter`, `ctrl-e` or `ctrl+e`.
    fn from_str(name: &str) -> Result<Self, ParseKeyError> {
        if let Ok(character) = name.parse::<char>() {
            return Ok(KeyCode::Char(character).into());
        }
        match crokey::parse(&name.replace('+', "-")) {
            Ok(combination) if combination.is_ansi_compatible() => {
                let event: KeyEvent = combination.into();
                Ok(event.into())
            }
            _ => Err(ParseKeyError(name.to_owned())),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.codes.first() {
            KeyCode::Char(character) if self.is_text() && *character != ' ' => {
                write!(f, "{character}")
            }
            KeyCode::BackTab => f.write_str("shift-tab"),
            _ => {
                let name = KeyCombinationFormat::default().to_string(self.0);
                f.write_str(&name.to_lowercase())
            }
        }
    }
}

struct Binding {
    key: Key,
    command_id: String,
}

/// The default key bindings, with the user's bindings applied over them.
#[derive(Default)]
pub struct Keymap {
    bindings: Vec<Binding>,
    rebound_ids: HashSet<String>,
}

impl Keymap {
    /// Adds a default binding.
    pub fn bind(&mut self, key: Key, command_id: &str) {
        self.bindings.push(Binding {
            key,
            command_id: command_id.to_owned(),
        });
    }

    /// Replaces the keys of a command with the user's `keys`, which precede all other bindings.
    pub fn rebind(&mut self, command_id: &str, keys: impl IntoIterator<Item = Key>) {
        self.bindings
            .retain(|binding| binding.command_id != command_id);
        let bindings = keys.into_iter().map(|key| Binding {
            key,
            command_id: command_id.to_owned(),
        });
        self.bindings.splice(..0, bindings);
        self.rebound_ids.insert(command_id.to_owned());
    }

    /// Returns whether the user has replaced the keys of a command.
    pub fn is_rebound(&self, command_id: &str) -> bool {
        self.rebound_ids.contains(command_id)
    }

    /// Returns the ids of the commands that `key` is bound to, in binding order.
    pub fn get_command_ids(&self, key: Key) -> impl Iterator<Item = &str> {
        self.bindings
            .iter()
            .filter(move |binding| binding.key == key)
            .map(|binding| binding.command_id.as_str())
    }

    /// Returns the keys that are bound to a command, in binding order.
    pub fn get_keys<'a>(&'a self, command_id: &'a str) -> impl Iterator<Item = Key> + 'a {
        self.bindings
            .iter()
            .filter(move |binding| binding.command_id == command_id)
            .map(|binding| binding.key)
    }

    /// Returns the first key of a command or, if it has none, its invocation in the palette.
    pub fn format_key(&self, command_id: &str) -> String {
        match self.get_keys(command_id).next() {
            Some(key) => key.to_string(),
            None => format!(":{command_id}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_key(name: &str) -> Key {
        name.parse().unwrap()
    }

    #[test]
    fn key_name_round_trips() {
        let names = "n N . - + é space enter ctrl-e alt-enter f1 shift-tab";
        for name in names.split(' ') {
            assert_eq!(parse_key(name).to_string(), name);
        }
    }

    #[test]
    fn alternative_spellings_parse_to_same_key() {
        assert_eq!(parse_key("Ctrl+E"), parse_key("ctrl-e"));
        assert_eq!(parse_key("shift-n"), parse_key("N"));
    }

    #[test]
    fn invalid_key_name_is_rejected() {
        assert_eq!("ctrl-".parse::<Key>(), Err(ParseKeyError("ctrl-".into())));
        assert_eq!("a-b".parse::<Key>(), Err(ParseKeyError("a-b".into())));
    }

    #[test]
    fn rebind_replaces_default_keys() {
        let mut keymap = Keymap::default();
        keymap.bind(parse_key("q"), "app.quit");

        keymap.rebind("app.quit", [parse_key("Q"), parse_key("f4")]);

        let keys: Vec<Key> = keymap.get_keys("app.quit").collect();
        assert_eq!(keys, [parse_key("Q"), parse_key("f4")]);
        assert!(keymap.is_rebound("app.quit"));
    }

    #[test]
    fn user_binding_precedes_default_binding() {
        let mut keymap = Keymap::default();
        keymap.bind(parse_key("q"), "app.quit");

        keymap.rebind("app.help", [parse_key("q")]);

        let ids: Vec<&str> = keymap.get_command_ids(parse_key("q")).collect();
        assert_eq!(ids, ["app.help", "app.quit"]);
    }

    #[test]
    fn unbound_command_is_formatted_as_palette_invocation() {
        let mut keymap = Keymap::default();
        keymap.bind(parse_key("u"), "trash.undo");

        assert_eq!(keymap.format_key("trash.undo"), "u");
        assert_eq!(keymap.format_key("trust.review"), ":trust.review");
    }
}
