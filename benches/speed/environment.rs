//! A temporary home directory with a repository in it, and the commands that run there.
//!
//! Commands inherit no environment variables, so the user's configuration affects no measurement.

use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const TOOLS_JSON: &str = r#"{"version": "1.0.0", "customCodingAgents": [
    {"id": "true", "displayName": "True", "type": "command", "command": "true",
     "promptArgs": ["{prompt}"]},
    {"id": "cat", "displayName": "Cat", "type": "command", "command": "cat"},
    {"id": "stream", "extends": "claude-code", "command": "~/stream"}]}"#;

const GIT_CONFIG: &str = "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n";

/// The directories and environment variables of one benchmarked repository.
pub struct BenchEnv {
    pub home_directory: PathBuf,
    pub repo_directory: PathBuf,
    search_path: OsString,
}

impl BenchEnv {
    /// Sets up `home_directory`, which may exist already, with `gwt_executable` on its `PATH`.
    pub fn new(home_directory: &Path, gwt_executable: &Path) -> Self {
        for name in ["bin", ".gwt", "shop"] {
            fs::create_dir_all(home_directory.join(name)).unwrap();
        }
        let home_directory = home_directory.canonicalize().unwrap();

        let symlink_path = home_directory.join("bin/gwt");
        let _ = fs::remove_file(&symlink_path);
        std::os::unix::fs::symlink(gwt_executable.canonicalize().unwrap(), symlink_path).unwrap();
        fs::write(home_directory.join(".gwt/tools.json"), TOOLS_JSON).unwrap();
        fs::write(home_directory.join(".gitconfig"), GIT_CONFIG).unwrap();

        Self {
            repo_directory: home_directory.join("shop"),
            search_path: build_search_path(&home_directory),
            home_directory,
        }
    }

    /// Returns every environment variable that a command gets.
    pub fn list_variables(&self) -> [(&'static str, OsString); 5] {
        [
            ("HOME", self.home_directory.clone().into()),
            ("PATH", self.search_path.clone()),
            ("TERM", "xterm-256color".into()),
            ("LANG", "C.UTF-8".into()),
            ("SHELL", "/bin/sh".into()),
        ]
    }

    /// Returns the absolute path of the program `name`, so that the lookup is not measured.
    pub fn find_program(&self, name: &str) -> PathBuf {
        which::which_in(name, Some(&self.search_path), "/").unwrap()
    }

    /// Returns a command that runs `argv` in the repository and discards its stdout.
    pub fn build_command(&self, argv: &[&str]) -> Command {
        let mut command = Command::new(self.find_program(argv[0]));
        command
            .args(&argv[1..])
            .env_clear()
            .envs(self.list_variables())
            .current_dir(&self.repo_directory)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        command
    }

    /// Runs the shell script `script` through [`Self::run_command`], unless it is empty.
    pub fn run_script(&self, script: &str) {
        if !script.is_empty() {
            self.run_command(&["sh", "-ec", script]);
        }
    }

    /// Runs `argv` and returns the time until it exits. Panics if it fails.
    ///
    /// Its background processes are then waited for, so that they do not slow the next command.
    /// The exception is `--detach`, which starts a tmux server that keeps running.
    pub fn run_command(&self, argv: &[&str]) -> Duration {
        let stderr_path = self.home_directory.join("stderr");
        let mut command = self.build_command(argv);
        command.stderr(fs::File::create(&stderr_path).unwrap());

        // Every descendant inherits the write end, so the pipe closes when the last one exits.
        let (mut pipe_reader, pipe_writer) = std::io::pipe().unwrap();
        rustix::io::fcntl_setfd(&pipe_writer, rustix::io::FdFlags::empty()).unwrap();

        let start_time = Instant::now();
        let status = command.status().unwrap();
        let elapsed = start_time.elapsed();
        assert!(
            status.success(),
            "{argv:?} failed: {}",
            fs::read_to_string(stderr_path).unwrap()
        );

        drop(pipe_writer);
        if !argv.iter().any(|arg| arg.contains("--detach")) {
            pipe_reader.read_to_end(&mut Vec::new()).unwrap();
        }
        elapsed
    }
}

/// Returns a short `PATH`, so that the length of the user's affects no measurement.
fn build_search_path(home_directory: &Path) -> OsString {
    let mut directories = vec![home_directory.join("bin")];
    for program in ["git", "wt", "tmux"] {
        if let Ok(path) = which::which(program) {
            directories.push(path.parent().unwrap().into());
        }
    }
    directories.extend(["/usr/bin".into(), "/bin".into()]);
    std::env::join_paths(directories).unwrap()
}
