//! Benchmarks gwt against worktrunk's `wt`, where it is installed, and against plain git.
//! See `docs/speed.md`.
#![allow(clippy::unwrap_used)]

mod cases;
mod dashboard;
mod environment;
mod repository;
mod scale;
mod terminal;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Parser;

use cases::{CASES, Case};
use environment::BenchEnv;
use repository::{LARGE, SMALL, WIDE, create_repository};

#[derive(Parser)]
struct Options {
    /// Run only the benchmarks whose name contains this string
    filter: Option<String>,
    /// small, large, wide (small, with ten times its branches and worktrees), or the path of a
    /// repository to clone
    #[arg(long = "on", value_delimiter = ',', default_value = "small,large")]
    repositories: Vec<String>,
    /// The number of measurements of each benchmark
    #[arg(long = "rounds", default_value_t = 7)]
    round_count: usize,
    /// The number of background agents in the benchmarks of many repositories
    #[arg(long = "agents", default_value_t = 50)]
    agent_count: usize,
    /// Keep the repositories in this directory, and reuse those that are there
    #[arg(long = "keep")]
    output_directory: Option<PathBuf>,
    /// The gwt executable to measure
    #[arg(long = "gwt", default_value = env!("CARGO_BIN_EXE_gwt"))]
    gwt_executable: PathBuf,
    /// Passed by cargo
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn matches_filter(&self, name: &str) -> bool {
        self.filter
            .as_ref()
            .is_none_or(|filter| name.contains(filter))
    }
}

fn main() {
    let options = Options::parse();
    let temp_dir = tempfile::tempdir().unwrap();
    let output_directory = options.output_directory.as_deref();
    let output_directory = output_directory.unwrap_or(temp_dir.path());
    for repository in &options.repositories {
        run_benchmarks(&options, repository, output_directory);
    }
}

/// Creates `repository`, which is a value of `--on`, and prints its table of results.
fn run_benchmarks(options: &Options, repository: &str, output_directory: &Path) {
    let label = repository.trim_end_matches('/').rsplit('/').next().unwrap();
    let env = BenchEnv::new(&output_directory.join(label), &options.gwt_executable);
    match repository {
        "small" => create_repository(&env, SMALL, None),
        "large" => create_repository(&env, LARGE, None),
        "wide" => create_repository(&env, WIDE, None),
        path => create_repository(&env, SMALL, Some(&std::fs::canonicalize(path).unwrap())),
    }

    println!("\n{label}: medians of {}, in ms\n", options.round_count);
    println!("| Work | gwt | wt | Floor | wt / gwt |\n|---|--:|--:|--:|--:|");
    for case in CASES {
        if options.matches_filter(case.name) {
            run_case(&env, case, options.round_count);
        }
    }
    if options.matches_filter("dashboard") {
        dashboard::run_benchmarks(&env, options.round_count);
    }
    if options.matches_filter("repositories") {
        scale::run_benchmarks(&env, options.round_count, options.agent_count);
    }
}

/// Measures `case` and prints its table row.
///
/// The tools alternate within each round, so that a change in system load affects them equally.
fn run_case(env: &BenchEnv, case: &Case, round_count: usize) {
    let worktrunk = if which::which("wt").is_ok() {
        case.worktrunk.as_ref()
    } else {
        None
    };
    let commands = [Some(&case.gwt), worktrunk, case.baseline.as_ref()];
    let mut samples = [Vec::new(), Vec::new(), Vec::new()];

    env.run_script(case.setup);
    for _ in 0..=round_count {
        for (command, samples) in commands.iter().zip(&mut samples) {
            if let Some(command) = command {
                samples.push(command.measure(env));
            }
        }
    }
    env.run_script(case.teardown);

    // The first round is a warm-up.
    let [gwt_millis, worktrunk_millis, baseline_millis] =
        samples.map(|samples| samples.get(1..).map(compute_median_millis));
    let ratio = match (worktrunk_millis, gwt_millis) {
        (Some(worktrunk_millis), Some(gwt_millis)) => {
            format!("{:.1}×", worktrunk_millis / gwt_millis)
        }
        _ => String::new(),
    };
    println!(
        "| {} | {} | {} | {} | {ratio} |",
        case.name,
        format_cell(gwt_millis),
        format_cell(worktrunk_millis),
        format_cell(baseline_millis)
    );
}

fn format_cell(millis: Option<f64>) -> String {
    match millis {
        Some(millis) if millis < 100.0 => format!("{millis:.1}"),
        Some(millis) => format!("{millis:.0}"),
        None => String::new(),
    }
}

fn compute_median_millis(samples: &[Duration]) -> f64 {
    let mut samples = samples.to_vec();
    samples.sort();
    samples[samples.len() / 2].as_secs_f64() * 1000.0
}
