//! The components that screens are built from.
//!
//! Widgets are drawn through `&self`. They cache only geometry while drawing (their area and the
//! scroll offset that fits it), which mouse handling and paging need.

mod base_picker;
mod diff_view;
mod footer;
mod motion;
mod pager;
mod panel;
mod picker;
mod plan_text;
mod status_bar;
mod text_field;

pub use base_picker::BasePicker;
pub use diff_view::Document;
pub use footer::{HintPriority, KeyHint, draw_footer};
pub use motion::Motion;
pub use pager::Pager;
pub use panel::{draw_dialog, draw_panel, get_dialog_width, wrap_paragraph};
pub use picker::{Picker, PickerItem};
pub use plan_text::{get_level_style, wrap_and_truncate};
pub use status_bar::build_status_text;
pub use text_field::{KeyOutcome, TextField};
