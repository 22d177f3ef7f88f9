//! Latency and resource usage of an open dashboard.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

use crate::compute_median_millis;
use crate::environment::BenchEnv;
use crate::terminal::Terminal;

/// Escape in the kitty keyboard protocol, which unlike a bare `\x1b` is unambiguous.
const ESCAPE_KEY: &str = "\x1b[27u";
/// Long enough for a refresh to finish.
pub const REFRESH_DELAY: Duration = Duration::from_secs(3);
const IDLE_DURATION: Duration = Duration::from_secs(30);

/// Opens the dashboard and prints a table row for each interaction, then its resource usage.
pub fn run_benchmarks(env: &BenchEnv, round_count: usize) {
    let mut terminal = Terminal::spawn(env, &["gwt"]);
    terminal.wait_for_text("topic/");
    terminal.send_keys("/topic/1\t");
    terminal.wait_for_text("▌ topic/1 ");
    sleep(REFRESH_DELAY);

    print_row("a key, at rest", round_count, || {
        measure_dialog(&mut terminal, ":", "Commands")
    });
    print_row("a key, during a refresh", round_count, || {
        terminal.send_keys("r");
        sleep(Duration::from_millis(25));
        measure_dialog(&mut terminal, ":", "Commands")
    });
    sleep(REFRESH_DELAY);
    print_row("open the wizard", round_count, || {
        measure_dialog(&mut terminal, "a", "Launch on")
    });

    print_row("open the new-task dialog", round_count, || {
        measure_dialog(&mut terminal, "p", "New task")
    });

    let worktree = env.home_directory.join("shop.worktrees/topic/1");
    print_row("show an edit", round_count, || {
        measure_new_file(&mut terminal, &worktree, 1)
    });
    print_row("show 300,000 new lines", round_count, || {
        measure_new_file(&mut terminal, &worktree, 300_000)
    });

    sleep(REFRESH_DELAY);
    print_idle_usage(terminal.pid());
}

/// Prints a table row with the median of `round_count` calls of `measure`.
pub fn print_row(name: &str, round_count: usize, mut measure: impl FnMut() -> Duration) {
    let samples: Vec<_> = (0..round_count).map(|_| measure()).collect();
    let median = compute_median_millis(&samples);
    println!("| Dashboard: {name} | {median:.1} | | | |");
}

/// Returns the time from pressing `key` until `title` is shown, and closes the dialog again.
pub fn measure_dialog(terminal: &mut Terminal, key: &str, title: &str) -> Duration {
    terminal.send_keys(key);
    let latency = terminal.wait_for_text(title);

    terminal.send_keys(ESCAPE_KEY);
    terminal.wait_for_text_absent(title);
    latency
}

/// Returns the time from writing a file in `worktree` until it is shown, and removes it again.
fn measure_new_file(terminal: &mut Terminal, worktree: &Path, line_count: usize) -> Duration {
    let path = worktree.join("bench.txt");
    fs::write(&path, "one line\n".repeat(line_count)).unwrap();
    terminal.restart_timer();
    let latency = terminal.wait_for_text(&format!("bench.txt +{line_count}"));

    fs::remove_file(path).unwrap();
    terminal.wait_for_text_absent("bench.txt");
    sleep(Duration::from_secs(1));
    latency
}

/// Prints the idle CPU usage and the peak memory of process `pid`. Does nothing without `/proc`.
pub fn print_idle_usage(pid: u32) {
    let Some(start_ticks) = read_cpu_ticks(pid) else {
        return;
    };
    sleep(IDLE_DURATION);

    let cpu_percent = (read_cpu_ticks(pid).unwrap() - start_ticks) / IDLE_DURATION.as_secs_f64();
    let peak_megabytes = read_peak_memory_kilobytes(pid).unwrap() / 1000.0;
    println!(
        "\nIdle for {IDLE_DURATION:?}: {cpu_percent:.2}% of a core; at most {peak_megabytes:.0} MB."
    );
}

/// Returns the CPU time of process `pid` and its reaped children, in hundredths of a second.
fn read_cpu_ticks(pid: u32) -> Option<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    // The fields are utime, stime, cutime and cstime.
    let fields = stat.split(' ').skip(13).take(4);
    Some(fields.flat_map(str::parse::<f64>).sum())
}

fn read_peak_memory_kilobytes(pid: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let (_, rest) = status.split_once("VmHWM:")?;
    rest.split_whitespace().next()?.parse().ok()
}
