//! The dashboard with 20 repositories, 1,000 branches and many background agents.

use std::fs;
use std::thread::sleep;

use crate::dashboard::{REFRESH_DELAY, measure_dialog, print_idle_usage, print_row};
use crate::environment::BenchEnv;
use crate::terminal::Terminal;

const REPOSITORY_COUNT: usize = 20;
const BRANCH_COUNT: usize = 1_000;

/// Prints a table row for each measurement, then the idle resource usage.
pub fn run_benchmarks(env: &BenchEnv, round_count: usize, agent_count: usize) {
    let fixture = Fixture::create(env);
    print_first_frame_rows(env, round_count);

    fixture.add_branches();
    fixture.start_agents(agent_count);
    let mut terminal = Terminal::spawn(env, &["gwt", "--all"]);
    terminal.wait_for_text("topic/");
    let name = format!("a key, while {REPOSITORY_COUNT} repositories load");
    print_row(&name, 1, || measure_dialog(&mut terminal, ":", "Commands"));

    // A new agent is working until it has been silent for some seconds.
    sleep(REFRESH_DELAY * 4);
    let name = format!("a key, with {agent_count} agents and {BRANCH_COUNT} branches");
    print_row(&name, round_count, || {
        measure_dialog(&mut terminal, ":", "Commands")
    });
    // The filter lists every branch of every repository, so this is the slowest key.
    let name = format!("filter, with {agent_count} agents and {BRANCH_COUNT} branches");
    print_row(&name, round_count, || {
        measure_dialog(&mut terminal, "/zzz", "Nothing matches")
    });
    sleep(REFRESH_DELAY);
    print_idle_usage(terminal.pid());
}

/// Measures with and without the records of the other repositories. The two alternate, so that a
/// change in system load affects them equally.
fn print_first_frame_rows(env: &BenchEnv, round_count: usize) {
    let measure = || Terminal::spawn(env, &["gwt", "--all"]).wait_for_text("topic/");
    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..=round_count {
        env.run_script("mv ~/.gwt/repositories ~/records; gwt list");
        samples[0].push(measure());
        env.run_script("rm -r ~/.gwt/repositories; mv ~/records ~/.gwt/repositories; gwt list");
        samples[1].push(measure());
    }
    for (count, mut samples) in [1, REPOSITORY_COUNT].into_iter().zip(samples) {
        // This omits the first round, which is a warm-up.
        let name = format!("first frame, {count} of {REPOSITORY_COUNT} repositories");
        print_row(&name, round_count, || samples.pop().unwrap());
    }
}

/// The additional repositories, branches and agents. Dropping the fixture removes them.
struct Fixture<'a> {
    env: &'a BenchEnv,
}

impl<'a> Fixture<'a> {
    /// Creates the other repositories, each with one linked worktree, and uses gwt in them.
    fn create(env: &'a BenchEnv) -> Self {
        let fixture = Self { env };
        env.run_script(&format!(
            "for n in $(seq 2 {REPOSITORY_COUNT}); do (
                git init -qb main ~/others/project$n
                cd ~/others/project$n
                git commit -q --allow-empty -m First
                gwt add work
            ) done"
        ));
        fixture
    }

    /// Adds branches to the first repository until it has [`BRANCH_COUNT`].
    fn add_branches(&self) {
        self.env.run_script(&format!(
            "seq -f 'create refs/heads/extra/%g main' \
                $(($(git branch | wc -l) + 1)) {BRANCH_COUNT} | git update-ref --stdin"
        ));
    }

    /// Starts `agent_count` agents: half of them in the first repository, and the rest in turn in
    /// the others.
    fn start_agents(&self, agent_count: usize) {
        self.env.run_script(&format!(
            "for n in $(seq {agent_count}); do
                if [ $((n % 2)) = 1 ]; then
                    gwt run topic/$((n / 2 % 7 + 1)) -a cat --detach
                else
                    project=~/others/project$((n / 2 % ({REPOSITORY_COUNT} - 1) + 2))
                    (cd $project; gwt run work -a cat --detach)
                fi
            done"
        ));
    }
}

impl Drop for Fixture<'_> {
    fn drop(&mut self) {
        self.env.run_script(
            "for n in $(seq 7); do gwt stop topic/$n --all || true; done
            for project in ~/others/project*[0-9]; do
                (cd $project; gwt stop work --all) || true
            done
            git for-each-ref --format='delete %(refname)' refs/heads/extra |
                git update-ref --stdin",
        );
        for name in ["others", ".gwt/repositories"] {
            fs::remove_dir_all(self.env.home_directory.join(name)).unwrap();
        }
    }
}
