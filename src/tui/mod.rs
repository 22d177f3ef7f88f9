//! The terminal UI: a stack of screens, driven by one event loop.
//!
//! One thread owns all state and never runs git. Everything slow runs in a job, which reports to
//! the screen that started it.

mod actions;
mod app;
mod channel_ui;
mod command_table;
mod event_handler;
mod event_loop;
mod framework;
mod global_commands;
mod input_handler;
mod render;
mod repository;
mod route;
mod screens;
pub mod testing;
mod theme;
mod widgets;

pub(crate) use command_table::build_keymap_validator;
pub(crate) use event_loop::run;
pub(crate) use framework::RepoScope;
