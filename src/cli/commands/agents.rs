//! `gwt agents`

use anyhow::Result;
use serde_json::{Value, json};

use crate::agents::{Agent, AgentCatalog, AgentSource, CachePolicy, Prober};
use crate::cli::console_ui::print_diagnostics;
use crate::cli::output;
use crate::cli::repo::discover_config_paths;
use crate::config::{ConfigPaths, TrustStore};
use crate::operations::Ui;
use crate::store::format_path;
use crate::text::{Redaction, redact};

/// List the agents: built-in, global and local
#[derive(clap::Args)]
#[command(after_help = "\
Nothing is run: versions and listed models come from the wizard's cache.

Examples:
  gwt agents
  gwt agents --json | jq -r '.[] | select(.isInstalled) | .id'")]
pub struct AgentsArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Lists the agents, with what is cached about them.
pub fn cmd_agents(ui: &dyn Ui, args: AgentsArgs) -> Result<()> {
    let paths = discover_config_paths(ui)?;
    let catalog = AgentCatalog::load(&paths);
    print_diagnostics(&catalog.diagnostics);
    let store = TrustStore::load(&paths);
    let agents = catalog.agents.iter();

    if args.json {
        let mut json: Value = agents
            .map(|agent| build_json(agent, &paths, &store))
            .collect();
        Redaction::Configuration.redact_json(&mut json);
        return output::print_json(&json);
    }
    let rows = agents.map(|agent| {
        [
            agent.id().into(),
            agent.name().into(),
            agent.source.name().into(),
            redact(&format_status(agent, &paths, &store)).into(),
        ]
    });
    output::print_table(["ID", "NAME", "SOURCE", "STATUS"], rows)
}

/// Returns a `Value` rather than a struct, because the redactor works on the JSON tree.
fn build_json(agent: &Agent, paths: &ConfigPaths, store: &TrustStore) -> Value {
    let prober = Prober::new(agent, paths, None);
    let probed_models = prober.probe_models(CachePolicy::CacheOnly);
    json!({
        "id": agent.id(),
        "displayName": agent.name(),
        "color": agent.color,
        "isBuiltin": agent.source == AgentSource::Builtin,
        "isInstalled": agent.program.is_ok(),
        "models": agent.list_models(&probed_models),
        "supportedModes": agent.list_modes(),
        "source": agent.source,
        "isApproved": is_approved(agent, store),
        "efforts": agent.list_efforts(None, &probed_models),
        "permissionLevels": agent.list_permission_levels(),
        "version": prober.probe_version(CachePolicy::CacheOnly),
    })
}

fn format_status(agent: &Agent, paths: &ConfigPaths, store: &TrustStore) -> String {
    let program = match &agent.program {
        Ok(program) => program,
        Err(reason) => return format!("Not installed · {reason}"),
    };
    if !is_approved(agent, store) {
        return "Not approved · gwt trust".into();
    }
    let mut words = vec![format_path(&program.path)];
    words.extend(program.args.iter().cloned());
    words.extend(Prober::new(agent, paths, None).probe_version(CachePolicy::CacheOnly));
    words.join(" ")
}

fn is_approved(agent: &Agent, store: &TrustStore) -> bool {
    let subject = agent.trust_subject.as_ref();
    subject.is_none_or(|subject| store.is_approved(subject, None))
}
