//! Renders the README's picture from the real dashboard, with fake agents.
//!
//! `docs/render-picture` runs this.

use std::path::Path;

use crate::support::TestEnv;

/// An agent that prints `$SCREEN`, and then reports `$STATE`.
const AGENT_SCRIPT: &str = r#"
printf '\033]7501;state=working\007%b\n' "$SCREEN"; sleep 1
printf '\033]7501;state=%s\007' "$STATE"; exec cat"#;

/// Creates the branches and sessions that the picture shows.
const SETUP_SCRIPT: &str = r#"
set_age_minutes() { export GIT_COMMITTER_DATE="$(($(date +%s) - $1 * 60)) +0000"; }
INPUT='\n\n────────\n❯ \n────────'
set_age_minutes 130; commit_file README.md '# shop'
for number in $(seq 14); do git branch old/$number; done
for number in $(seq 212); do git update-ref refs/remotes/origin/$number HEAD; done

cd_worktree feat/search; commit_file index.rs $(seq 212); commit_file query.rs $(seq 98)
gwt add feat/search-ui --base feat/search; cd_worktree feat/search-ui; commit_file box.tsx $(seq 88)
cd_worktree fix-login-after-reset; commit_file login.rs $(seq 34); seq 7 >>file
cd ~/shop
STATE=working gwt run feat/search -a codex -d -p 'Add full-text search to the catalogue'
STATE=idle SCREEN='● The search box now suggests products as you type.'"$INPUT" \
    gwt run feat/search-ui -a claude -d -p 'Add a search box'
STATE=blocked SCREEN="$DIALOG" gwt run fix-login-after-reset -a claude -d \
    -p 'Find why login fails after a password reset, and add a regression test'

git init -q ~/api; cd ~/api; set_age_minutes 3000; commit_file README.md '# api'
cd_worktree upgrade-dependencies; commit_file deps.lock $(seq 57)
cd_worktree rate-limit-uploads; seq 23 >limits.rs; cd ~/api
STATE=idle SCREEN='● Upgraded 12 packages, and all 340 tests pass.'"$INPUT" \
    gwt run upgrade-dependencies -a claude -d -p 'Upgrade the dependencies'
STATE=working gwt run rate-limit-uploads -a gemini -d -p 'Rate-limit uploads to 10 a minute'"#;

/// A permission dialog in the layout of Claude Code.
const DIALOG: &str = "\
────────────────────────────────────────────────────────────────────────────────
 Bash command
 Reset the test database
╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌
 │ npm run db:reset -- --seed users
╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌
 Do you want to proceed?
 ❯ 1. Yes
   2. No";

/// Returns the escape sequences for the style of `cell`, one for each attribute.
fn format_style(cell: &vt100::Cell) -> String {
    let mut sequences = String::new();
    if cell.bold() {
        sequences += "\x1b[1m";
    }
    if cell.dim() {
        sequences += "\x1b[2m";
    }
    if cell.inverse() {
        sequences += "\x1b[7m";
    }
    if let vt100::Color::Idx(color) = cell.bgcolor() {
        sequences += &format!("\x1b[48;5;{color}m");
    }
    if cell.underline() {
        sequences += "\x1b[4m";
    }
    if let vt100::Color::Idx(color) = cell.fgcolor() {
        sequences += &format!("\x1b[38;5;{color}m");
    }
    sequences
}

/// Returns the content of `screen` as lines of text whose only escape sequences are styles.
fn format_screen_as_ansi(screen: &vt100::Screen) -> String {
    let (row_count, column_count) = screen.size();
    let mut text = String::new();
    for row in 0..row_count.get() {
        let mut current_style = String::new();
        for column in 0..column_count.get() {
            let cell = screen.cell(row, column).unwrap();
            let style = format_style(cell);
            if style != current_style {
                text += &format!("\x1b[0m{style}");
                current_style = style;
            }
            if cell.has_contents() {
                text += cell.contents();
            } else {
                text += " ";
            }
        }
        text += "\x1b[0m\n";
    }
    text
}

#[test]
#[ignore = "rewrites docs/dashboard.svg"]
fn render_dashboard() {
    let env = TestEnv::new();
    for program in ["tmux", "date"] {
        assert!(env.link_program(program), "{program} is not installed");
    }
    for program in ["claude", "codex", "gemini"] {
        env.install_builtin_agent(program, "", AGENT_SCRIPT);
    }
    env.sh(&format!("DIALOG='{DIALOG}'{SETUP_SCRIPT}"));

    let terminal = env.spawn_terminal_with_size("exec gwt --all", 112, 24);
    terminal
        .wait_for_text("1 waiting · 2 done · 2 working")
        .press("w")
        .wait_for_text("▌ fix-login")
        .wait_for_text("Upgraded")
        .wait_for_text("+310")
        .wait_for_text("+57")
        .wait_for_text("+23");

    let svg = anstyle_svg::Term::new()
        .palette(anstyle_svg::WIN10_CONSOLE)
        .render_svg(&format_screen_as_ansi(&terminal.screen()));
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/dashboard.svg");
    std::fs::write(path, svg).unwrap();
}
