//! A temporary home directory with a repository in it, and a `PATH` that has no real agent.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{CommandOutput, wait_for_output};

/// The system programs that every environment has on its `PATH`, besides git and gwt.
const SYSTEM_PROGRAMS: &str = "sh bash cat env sleep stty head yes mkdir mv rm ls cp touch sed \
    grep tr wc dd od basename dirname uname expr cut sort chmod ps printf true false ln seq";

const GIT_CONFIG: &str = r#"[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[protocol "file"]
allow = always
[gc]
auto = 0
[maintenance]
auto = false
"#;

/// The functions that shell scripts can call. `cd_worktree BRANCH` enters the branch's worktree and
/// creates it if it is missing. `commit_file FILE LINE…` writes a file and commits it.
const SHELL_FUNCTIONS: &str = r#"cd_worktree() { to=$(gwt add "$@" 2>/dev/null); cd "$to"; }
commit_file() { f=$1; shift; printf '%s\n' "$@" >"$f"; git add "$f"; git commit -qm "$f"; }"#;

/// The arguments of a command: a list, or one string that is split as a shell would split it.
pub trait IntoArgs {
    /// Returns the separate arguments.
    fn into_args(self) -> Vec<String>;
}

impl IntoArgs for &str {
    fn into_args(self) -> Vec<String> {
        shlex::split(self).expect("balanced quotes")
    }
}

impl IntoArgs for &String {
    fn into_args(self) -> Vec<String> {
        self.as_str().into_args()
    }
}

impl IntoArgs for &[&str] {
    fn into_args(self) -> Vec<String> {
        self.iter().map(|arg| arg.to_string()).collect()
    }
}

impl<const N: usize> IntoArgs for [&str; N] {
    fn into_args(self) -> Vec<String> {
        self.as_slice().into_args()
    }
}

/// An isolated environment for one test. Dropping it deletes its files and stops its tmux server.
pub struct TestEnv {
    _temp_dir: tempfile::TempDir,
    /// The home directory. Relative paths that are passed to methods start here.
    pub home: PathBuf,
    /// The main worktree, `~/shop`, where commands run by default.
    pub repo: PathBuf,
    /// The complete set of environment variables that commands get.
    pub variables: BTreeMap<String, String>,
}

impl TestEnv {
    /// Creates an environment in which `~/shop` is an empty directory.
    pub fn without_repo() -> Self {
        let temp_dir = tempfile::tempdir().unwrap();
        let root = temp_dir.path().canonicalize().unwrap();
        let home = root.join("home");
        let variables = [
            ("HOME", home.display().to_string()),
            ("PATH", home.join("bin").display().to_string()),
            ("SHELL", "/bin/sh".into()),
            ("TERM", "xterm-256color".into()),
            ("LANG", "C.UTF-8".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("GIT_CEILING_DIRECTORIES", root.display().to_string()),
        ];
        let env = Self {
            _temp_dir: temp_dir,
            repo: home.join("shop"),
            home,
            variables: variables.map(|(name, value)| (name.into(), value)).into(),
        };

        for directory in ["bin", "calls", "shop"] {
            fs::create_dir_all(env.path(directory)).unwrap();
        }
        for program in SYSTEM_PROGRAMS.split(' ') {
            assert!(env.link_program(program), "{program} is not installed");
        }
        let git = std::env::var("GWT_TEST_GIT").unwrap_or("git".into());
        symlink(which::which(git).unwrap(), env.path("bin/git")).unwrap();
        symlink(env!("CARGO_BIN_EXE_gwt"), env.path("bin/gwt")).unwrap();
        env.write(".gitconfig", GIT_CONFIG);
        env.install_program("fake", "");
        env
    }

    /// Creates an environment in which `~/shop` has one commit on `main`, which adds `file`.
    pub fn new() -> Self {
        let env = Self::without_repo();
        env.sh("git init -q && echo one >file && git add . && git commit -qm First");
        env
    }

    /// Links the system's program `name` into `PATH`. Returns false if it is not installed.
    pub fn link_program(&self, name: &str) -> bool {
        let Ok(program) = which::which(name) else {
            return false;
        };
        symlink(program, self.path("bin").join(name)).is_ok()
    }

    /// Returns the absolute form of `path`, which is relative to the home directory.
    pub fn path(&self, path: &str) -> PathBuf {
        self.home.join(path)
    }

    /// Returns the path at which gwt creates the worktree called `name` by default.
    pub fn worktree_path(&self, name: &str) -> PathBuf {
        self.path("shop.worktrees").join(name)
    }

    /// Writes a file and creates its parent directories.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Returns the content of a file that must exist.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Writes an executable shell script.
    pub fn write_script(&self, path: &str, body: &str) {
        // The path may be a symlink to a system program, which must not be overwritten.
        let _ = fs::remove_file(self.path(path));
        self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Returns a command for `program` that runs in the main worktree, with no stdin.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.path("bin").join(program));
        command
            .env_clear()
            .envs(&self.variables)
            .current_dir(&self.repo)
            .stdin(Stdio::null());
        command
    }

    /// Runs `command` to completion and captures its output.
    #[track_caller]
    pub fn run_command(&self, command: &mut Command) -> CommandOutput {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        CommandOutput::new(wait_for_output(command.spawn().unwrap()), &self.home)
    }

    /// Runs gwt in the main worktree.
    #[track_caller]
    pub fn run_gwt(&self, args: impl IntoArgs) -> CommandOutput {
        self.run_gwt_in(&self.repo, args)
    }

    /// Runs gwt in `directory`.
    #[track_caller]
    pub fn run_gwt_in(&self, directory: impl AsRef<Path>, args: impl IntoArgs) -> CommandOutput {
        let mut command = self.command("gwt");
        command.current_dir(self.home.join(directory));
        self.run_command(command.args(args.into_args()))
    }

    /// Runs gwt in the main worktree with `input` on its stdin.
    #[track_caller]
    pub fn run_gwt_with_input(&self, args: impl IntoArgs, input: &[u8]) -> CommandOutput {
        let mut child = self
            .command("gwt")
            .args(args.into_args())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // gwt may exit before it has read all of the input.
        let _ = child.stdin.take().unwrap().write_all(input);
        CommandOutput::new(wait_for_output(child), &self.home)
    }

    /// Runs gwt, which must succeed, and parses its stdout as JSON.
    #[track_caller]
    pub fn run_gwt_json(&self, args: impl IntoArgs) -> Value {
        self.run_gwt(args).assert_success().parse_json()
    }

    /// Runs a shell script in the main worktree. The script stops at the first failing command.
    #[track_caller]
    pub fn run_shell(&self, script: &str) -> CommandOutput {
        let script = format!("{SHELL_FUNCTIONS}\n{script}");
        self.run_command(self.command("sh").args(["-ec", &script]))
    }

    /// Runs a shell script, which must succeed, and returns its trimmed stdout.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.run_shell(script).assert_success().stdout.trim().into()
    }

    /// Runs a shell script, which must succeed, and parses its stdout as JSON.
    #[track_caller]
    pub fn sh_json(&self, script: &str) -> Value {
        self.run_shell(script).assert_success().parse_json()
    }

    /// Returns the item of `gwt list --branches --json` for `branch`.
    #[track_caller]
    pub fn get_row(&self, branch: &str) -> Value {
        let rows = self.run_gwt_json("list --branches --json");
        let row = rows
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["branch"] == branch);
        row.expect("a row for the branch").clone()
    }

    /// Returns whether git has at least the given version.
    pub fn has_git_version(&self, major: u32, minor: u32) -> bool {
        let output = self.run_git("version");
        let numbers = output
            .trim_start_matches("git version ")
            .split('.')
            .map_while(|number| number.parse::<u32>().ok());
        numbers.ge([major, minor])
    }
}

impl Drop for TestEnv {
    fn drop(&mut self) {
        let socket = self.path(".gwt/sessions/tmux");
        if socket.exists() {
            let _ = Command::new("tmux")
                .arg("-S")
                .arg(socket)
                .arg("kill-server")
                .output();
        }
    }
}
