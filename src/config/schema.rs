//! The JSON Schemas, generated from the format types, and the starter files that refer to them.
//!
//! The names of the schemas' definitions are public, and so are not derived from Rust type names.

use std::borrow::Cow;
use std::fs;

use anyhow::{Context, Result};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::settings::SettingsFile;
use super::tools::AgentEntry;
use super::{ConfigFile, ConfigFileKind};
use crate::store::{Durability, write_atomically};

/// The schema of a string, a number or a boolean.
pub struct Scalar;

impl JsonSchema for Scalar {
    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

/// The schema of a string or an array of strings.
pub struct StringOrArray;

impl JsonSchema for StringOrArray {
    fn schema_name() -> Cow<'static, str> {
        "TextOrList".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "array"], "items": { "type": "string" } })
    }
}

impl ConfigFileKind {
    /// Returns the text of the JSON Schema for this kind of file.
    pub fn generate_schema(self) -> String {
        let mut generator = SchemaSettings::draft07().into_generator();
        let mut schema = match self {
            Self::Config => generator.root_schema_for::<SettingsFile>().to_value(),
            Self::Tools => generate_tools_schema(&mut generator),
        };
        schema["properties"]["$schema"] = json!({ "type": "string" });
        schema["properties"]["version"] = json!({
            "type": "string",
            "pattern": r"^\d+\.\d+\.\d+([-+].*)?$",
            "default": "1.0.0",
        });
        // Without these, VS Code marks comments and trailing commas as errors.
        schema["allowComments"] = true.into();
        schema["allowTrailingCommas"] = true.into();
        format!("{schema:#}\n")
    }

    fn get_starter_text(self) -> &'static str {
        match self {
            Self::Tools => include_str!("starters/tools.jsonc"),
            Self::Config => include_str!("starters/config.jsonc"),
        }
    }

    /// Creates `file` from the starter text if it is missing, with its schema beside it. If a
    /// schema is already there, it is updated.
    pub fn prepare_for_editor(self, file: &ConfigFile) -> Result<()> {
        let is_new = file.path.symlink_metadata().is_err();
        if is_new {
            file.create(self.get_starter_text().as_bytes())
                .with_context(|| format!("cannot create {}", file.display_path()))?;
        }

        let schema_path = file.path.with_extension("schema.json");
        let schema = self.generate_schema();
        // A symlink is never written through: a repository can point one at any file.
        match schema_path.symlink_metadata() {
            Err(_) if is_new => fs::write(schema_path, schema)?,
            Ok(metadata) if metadata.is_file() && fs::read(&schema_path)? != schema.as_bytes() => {
                write_atomically(&schema_path, schema.as_bytes(), Durability::Relaxed)?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn generate_tools_schema(generator: &mut SchemaGenerator) -> Value {
    let agents = generator.subschema_for::<Option<Vec<AgentEntry>>>();
    json!({
        "$schema": generator.settings().meta_schema,
        "title": "gwt tools.json",
        "description": "Agents for gwt. An entry in a repository's file overrides a global one.",
        "type": "object",
        "properties": { "customCodingAgents": agents },
        "required": ["version"],
        "additionalProperties": false,
        "definitions": generator.take_definitions(true),
    })
}
