//! The screens that add, edit, copy and delete the custom agents of both tools.json files.

mod form;
mod form_view;
mod list;

pub use form::AgentForm;
pub use list::AgentList;

use crate::config::ConfigLayer;

fn get_layer_label(layer: ConfigLayer) -> &'static str {
    match layer {
        ConfigLayer::Global => "global: ~/.gwt/tools.json",
        ConfigLayer::Local => "local: .gwt/tools.json",
    }
}
