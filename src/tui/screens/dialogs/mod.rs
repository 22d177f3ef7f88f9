//! The screens that are drawn over another screen.

mod command_palette;
mod confirm;
mod merge;
mod new_branch;
mod progress;
mod select;
mod text_input;

pub use command_palette::CommandPalette;
pub use confirm::ConfirmDialog;
pub use merge::MergeDialog;
pub use new_branch::NewBranchDialog;
pub use progress::ProgressDialog;
pub use select::SelectDialog;
pub use text_input::TextInputDialog;
