//! The command-line benchmarks, each with the equivalent command of every tool.

use std::time::Duration;

use crate::environment::BenchEnv;
use crate::terminal::Terminal;

/// One row of the results table.
pub struct Case {
    pub name: &'static str,
    /// A shell script that runs before the first round.
    pub setup: &'static str,
    /// A shell script that runs after the last round.
    pub teardown: &'static str,
    pub gwt: TimedCommand,
    pub worktrunk: Option<TimedCommand>,
    /// The minimum that any tool has to do, usually with plain git.
    pub baseline: Option<TimedCommand>,
}

const EMPTY_CASE: Case = Case {
    name: "",
    setup: "",
    teardown: "",
    gwt: TimedCommand::new(""),
    worktrunk: None,
    baseline: None,
};

/// A command to measure, with shell scripts that run around it and are not measured.
pub struct TimedCommand {
    setup: &'static str,
    command_line: &'static str,
    teardown: &'static str,
    /// If set, the measurement ends when the screen shows this text, not when the command exits.
    expected_text: Option<&'static str>,
}

impl TimedCommand {
    const fn new(command_line: &'static str) -> Self {
        Self {
            setup: "",
            command_line,
            teardown: "",
            expected_text: None,
        }
    }

    const fn with_setup(self, setup: &'static str) -> Self {
        Self { setup, ..self }
    }

    const fn with_teardown(self, teardown: &'static str) -> Self {
        Self { teardown, ..self }
    }

    const fn with_expected_text(self, text: &'static str) -> Self {
        Self {
            expected_text: Some(text),
            ..self
        }
    }

    /// Runs the command once and returns its duration.
    pub fn measure(&self, env: &BenchEnv) -> Duration {
        env.run_script(self.setup);

        let argv = shlex::split(self.command_line).unwrap();
        let argv: Vec<&str> = argv.iter().map(String::as_str).collect();
        let elapsed = match self.expected_text {
            Some(text) => Terminal::spawn(env, &argv).wait_for_text(text),
            None => env.run_command(&argv),
        };

        env.run_script(self.teardown);
        elapsed
    }
}

const DELETE_CACHES: &str = "rm -rf .git/gwt/cache .git/wt/cache";

const REMOVE_NEW_WORKTREE: &str = "\
    git worktree remove --force \"$(git worktree list | grep -F '[new]' | cut -d ' ' -f 1)\"; \
    git branch -D new";

/// Creates a worktree with unmerged commits and a refreshed index.
const CREATE_REMOVABLE_WORKTREE: &str = "\
    git branch -f gone topic/20; \
    git worktree add -q ../shop.worktrees/gone gone; \
    sleep 1.1; \
    git -C ../shop.worktrees/gone status";

/// Creates an agent that prints 100 MB of events.
const CREATE_STREAMING_AGENT: &str = r#"
    printf '#!/bin/sh\ncat ~/events\n' >~/stream; chmod +x ~/stream
    content='[{"type":"text","text":"'"$(seq -s ' ' 250)"'"}]'
    yes '{"type":"assistant","message":{"content":'"$content"'}}' | head -n 105000 >~/events
    echo '{"type":"result","result":"Done"}' >>~/events"#;

const GIT_STATUS_IN_ALL_WORKTREES: TimedCommand = TimedCommand::new(
    "sh -c 'ls -d . ../shop.worktrees/topic/* \
     | xargs -P 2 -I {} git --no-optional-locks -C {} status --porcelain'",
);

const GIT_CREATE_WORKTREE: TimedCommand =
    TimedCommand::new("git -c checkout.workers=0 worktree add -qb new ../new")
        .with_teardown(REMOVE_NEW_WORKTREE);

const GWT_CREATE_WORKTREE: TimedCommand =
    TimedCommand::new("gwt run new -a true").with_teardown(REMOVE_NEW_WORKTREE);

const WORKTRUNK_CREATE_WORKTREE: TimedCommand =
    TimedCommand::new("wt switch -c new -x true").with_teardown(REMOVE_NEW_WORKTREE);

/// Every command-line benchmark, in the order of the results table.
pub const CASES: &[Case] = &[
    Case {
        name: "First frame with rows",
        gwt: TimedCommand::new("gwt").with_expected_text("topic/"),
        worktrunk: Some(TimedCommand::new("wt switch --branches").with_expected_text("topic/")),
        baseline: Some(TimedCommand::new(
            "sh -c 'git for-each-ref & git worktree list; wait'",
        )),
        ..EMPTY_CASE
    },
    Case {
        name: "Launch in a worktree",
        gwt: TimedCommand::new("gwt run topic/1 -a true"),
        worktrunk: Some(TimedCommand::new("wt switch topic/1 -x true")),
        baseline: Some(TimedCommand::new("git worktree list")),
        ..EMPTY_CASE
    },
    Case {
        name: "New worktree and launch",
        gwt: GWT_CREATE_WORKTREE,
        worktrunk: Some(WORKTRUNK_CREATE_WORKTREE),
        baseline: Some(GIT_CREATE_WORKTREE),
        ..EMPTY_CASE
    },
    Case {
        name: "The same, with no spare",
        gwt: GWT_CREATE_WORKTREE.with_setup("rm -rf ../shop.worktrees/.gwt-spare"),
        worktrunk: Some(WORKTRUNK_CREATE_WORKTREE),
        baseline: Some(GIT_CREATE_WORKTREE),
        ..EMPTY_CASE
    },
    Case {
        name: "New task from a prompt",
        gwt: TimedCommand::new("gwt run --new -a true -p 'Please, new'")
            .with_teardown(REMOVE_NEW_WORKTREE),
        worktrunk: Some(WORKTRUNK_CREATE_WORKTREE),
        baseline: Some(GIT_CREATE_WORKTREE),
        ..EMPTY_CASE
    },
    Case {
        name: "List with status",
        gwt: TimedCommand::new("gwt list"),
        worktrunk: Some(TimedCommand::new("wt list")),
        baseline: Some(GIT_STATUS_IN_ALL_WORKTREES),
        ..EMPTY_CASE
    },
    Case {
        name: "List all branches, cold",
        gwt: TimedCommand::new("gwt list --branches").with_setup(DELETE_CACHES),
        worktrunk: Some(TimedCommand::new("wt list --branches").with_setup(DELETE_CACHES)),
        baseline: Some(GIT_STATUS_IN_ALL_WORKTREES),
        ..EMPTY_CASE
    },
    Case {
        name: "What would be cleaned, cold",
        gwt: TimedCommand::new("gwt clean --dry-run").with_setup(DELETE_CACHES),
        worktrunk: Some(
            TimedCommand::new("wt step prune --dry-run --min-age 0s").with_setup(DELETE_CACHES),
        ),
        ..EMPTY_CASE
    },
    Case {
        name: "Remove a worktree",
        gwt: TimedCommand::new("gwt remove gone")
            .with_setup(CREATE_REMOVABLE_WORKTREE)
            .with_teardown("gwt trash empty --yes"),
        teardown: "git branch -D gone",
        worktrunk: Some(
            TimedCommand::new("wt remove gone")
                .with_setup(CREATE_REMOVABLE_WORKTREE)
                .with_teardown("while [ -e ../shop.worktrees/gone ]; do sleep 0.1; done"),
        ),
        baseline: Some(TimedCommand::new(
            "git --no-optional-locks status --porcelain",
        )),
        ..EMPTY_CASE
    },
    Case {
        name: "Restore it",
        gwt: TimedCommand::new("gwt restore").with_setup("gwt remove topic/1"),
        ..EMPTY_CASE
    },
    Case {
        name: "Conflicts, cold",
        gwt: TimedCommand::new("gwt conflicts").with_setup(DELETE_CACHES),
        baseline: Some(GIT_STATUS_IN_ALL_WORKTREES),
        ..EMPTY_CASE
    },
    Case {
        name: "ps with 50 agents",
        gwt: TimedCommand::new("gwt ps"),
        setup: "for n in $(seq 50); do gwt run topic/2 -a cat --detach; done",
        teardown: "gwt stop topic/2 --all",
        ..EMPTY_CASE
    },
    Case {
        name: "A 100 MB event stream",
        gwt: TimedCommand::new("gwt delegate topic/1 -a stream -p go --json")
            .with_teardown("rm -r .git/gwt/runs"),
        setup: CREATE_STREAMING_AGENT,
        teardown: "rm ~/events",
        baseline: Some(TimedCommand::new(
            "sh -c '~/stream | cat >~/copy; rm ~/copy'",
        )),
        ..EMPTY_CASE
    },
];
