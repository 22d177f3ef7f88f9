//! The progress of a race on stderr: a line for each attempt on a terminal, and a log elsewhere.

use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::console_ui::print_status;
use crate::operations::race::RaceEvent;
use crate::text::{escape_control_chars, measure_width, pad_to_width};

const TICK_INTERVAL: Duration = Duration::from_millis(500);

/// The progress lines of a race, in the order of its attempts.
#[derive(Default)]
pub struct RaceProgress {
    lines: Vec<AttemptLine>,
}

struct AttemptLine {
    padded_branch: String,
    /// `None` if stderr is not a terminal.
    bar: Option<ProgressBar>,
}

impl RaceProgress {
    /// Updates the lines for `event`.
    pub fn apply(&mut self, event: RaceEvent) {
        match event {
            RaceEvent::Created { branches, .. } => self.add_lines(branches),
            RaceEvent::Started { index } => self.lines[index].start(),
            RaceEvent::Activity { index, description } => self.lines[index].set_text(description),
            RaceEvent::Finished { index, run } => self.lines[index].finish(&run.format_result()),
        }
    }

    fn add_lines(&mut self, branches: &[String]) {
        let bars = MultiProgress::new();
        let widths = branches.iter().map(|branch| measure_width(branch));
        let branch_width = widths.max().unwrap_or(0);
        for branch in branches {
            let padded_branch = pad_to_width(branch, branch_width);
            let bar = (!bars.is_hidden()).then(|| add_queued_bar(&bars, &padded_branch));
            self.lines.push(AttemptLine { padded_branch, bar });
        }
    }
}

impl AttemptLine {
    fn start(&self) {
        if let Some(bar) = &self.bar {
            bar.reset_elapsed();
            bar.set_style(build_style("{prefix} {elapsed:>4}  {wide_msg}"));
            bar.enable_steady_tick(TICK_INTERVAL);
        }
        self.set_text("started");
    }

    fn set_text(&self, text: &str) {
        match &self.bar {
            Some(bar) => bar.set_message(escape_control_chars(text).into_owned()),
            None => print_status(&format!("{}  {text}", self.padded_branch)),
        }
    }

    fn finish(&self, text: &str) {
        self.set_text(text);
        if let Some(bar) = &self.bar {
            bar.finish();
        }
    }
}

fn add_queued_bar(bars: &MultiProgress, prefix: &str) -> ProgressBar {
    let bar = ProgressBar::new_spinner()
        .with_style(build_style("{prefix}       queued"))
        .with_prefix(prefix.to_owned());
    let bar = bars.add(bar);
    bar.tick();
    bar
}

fn build_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}
