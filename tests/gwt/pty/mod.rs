//! Behavior that needs a real terminal: signals, suspension, hand-over, prompts and tmux.

mod activity;
mod attach;
mod background_launch;
mod external_programs;
mod foreground_launch;
mod headless_run;
mod prompts;
mod random_input;
mod send;
mod session_ids;
mod session_state;
mod shell_integration;
mod signals;
mod startup;
mod suspension;
mod terminal_io;
