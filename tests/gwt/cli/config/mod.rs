//! Configuration files: loading, `gwt config check`, and `gwt config edit`.

mod check;
mod edit;
mod loading;

const TOOLS_PATH: &str = ".gwt/tools.json";
const CONFIG_PATH: &str = ".gwt/config.json";

/// A `tools.json` with a different mistake in each entry. Its first error is on line 5.
const INVALID_TOOLS: &str = r#"{
  "version": "2.0.0",
  "customTools": [],
  "customCodingAgents": [
    { "id": "a", "displayName": "A", "type": "command" },
    { "id": "b c", "displayName": "B", "type": "comand", "command": "b" },
    { "id": "d", "displayName": "D", "type": "command", "command": "d --yes" },
    { "id": "e", "extends": "claude-code", "defaultArgs": "--yes" },
    { "id": "f", "extends": "claude-code", "defaultArg": [], "id": "f" },
    { "id": "f", "extends": "claude-code", "defaultArgs": ["--model x"] },
    { "id": "g", "displayName": "G", "type": "path", "command": "~/.gitconfig" },
    { "id": "h", "extends": "claude-cod", "env": { "KEY": "hunter2", "B": [] } }
  ]
}"#;
