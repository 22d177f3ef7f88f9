//! The screens. No screen imports another: they open each other through a `Route`.

pub mod agent_settings;
pub mod dashboard;
pub mod dialogs;
pub mod launch_wizard;
pub mod new_task;
pub mod race_comparison;
pub mod text_viewer;
pub mod trash;
