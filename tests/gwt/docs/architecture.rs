//! Enforces the rules of docs/architecture.md on the source code.

use std::collections::BTreeSet;

use regex::Regex;

use super::{ProjectFile, get_project_path, read_project_files};

/// Code that prints, prompts or draws.
const TERMINAL_IO_PATTERN: &str = r"(?x)
    \b(e?print(ln)?! | dbg! | std(in|out|err)\(\) | Stdio::inherit | IsTerminal | prompt_key)
    | \b(ratatui | indicatif)
    | [^.]\bis_interactive\(\)";
/// Code that depends on the state of the whole process.
const PROCESS_STATE_PATTERN: &str =
    r"\b(signals::|env::(set_)?current_dir|get_current_directory|parent_shell|SubreaperGuard)";

/// A row of the table of modules.
struct Layer {
    module: String,
    allowed_modules: BTreeSet<String>,
}

/// Reads the table of modules, from its top to its bottom.
fn read_layers() -> Vec<Layer> {
    let page = std::fs::read_to_string(get_project_path("docs/architecture.md")).unwrap();
    let row_regex = Regex::new(r"(?m)^\| `(\w+)(?:/|\.rs)` \|[^|]+\| ([^|]+) \|$").unwrap();
    let mut layers: Vec<Layer> = Vec::new();
    let rows: Vec<_> = row_regex.captures_iter(&page).collect();
    for row in rows.iter().rev() {
        let lower_modules: BTreeSet<String> =
            layers.iter().map(|layer| layer.module.clone()).collect();
        let mut allowed_modules = match &row[2] {
            "all below" => lower_modules.clone(),
            names => find_captures(r"`(\w+)`", names),
        };
        assert!(
            allowed_modules.is_subset(&lower_modules),
            "{} may use a module above it",
            &row[1]
        );
        allowed_modules.extend([&row[1], "error", "text"].map(String::from));
        layers.push(Layer {
            module: row[1].to_owned(),
            allowed_modules,
        });
    }
    layers.reverse();
    layers
}

fn find_captures(pattern: &str, text: &str) -> BTreeSet<String> {
    let regex = Regex::new(pattern).unwrap();
    regex
        .captures_iter(text)
        .map(|captures| captures[1].to_owned())
        .collect()
}

/// Reads the source files of the top-level `module`.
fn read_module(module: &str) -> Vec<ProjectFile> {
    let directory = format!("src/{module}");
    if get_project_path(&directory).is_dir() {
        read_project_files(&directory, "rs")
    } else {
        read_project_files(&format!("{directory}.rs"), "rs")
    }
}

/// Returns the absolute path of each module or item that `file` refers to through `crate::` or
/// `super::`, such as `["git", "Repo"]`. Of a list in braces, only the first segments are returned.
fn list_references(file: &ProjectFile) -> Vec<Vec<String>> {
    let path_regex = Regex::new(r"\b(crate::|(?:super::)+)([\w:]*)(\{[^;]*\})?").unwrap();
    let module_path = file.path["src/".len()..]
        .trim_end_matches(".rs")
        .trim_end_matches("/mod");
    // In an inline test module, `super` is the file itself.
    let (code, test_code) = file
        .text
        .split_once("mod tests {")
        .unwrap_or((&file.text, ""));

    let mut references = Vec::new();
    for (text, module_path) in [
        (code, module_path),
        (test_code, &format!("{module_path}/tests")),
    ] {
        for captures in path_regex.captures_iter(text) {
            let mut path: Vec<String> = module_path.split('/').map(String::from).collect();
            match captures[1].matches("super").count() {
                0 => path.clear(),
                level_count => path.truncate(path.len() - level_count),
            }
            path.extend(find_segments(&captures[2]));
            match captures.get(3) {
                Some(list) => {
                    for name in find_captures(r"[{,]\s*(\w+)", list.as_str()) {
                        references.push([path.clone(), vec![name]].concat());
                    }
                }
                None => references.push(path),
            }
        }
    }
    references
}

fn find_segments(path: &str) -> impl Iterator<Item = String> {
    path.split("::")
        .filter(|segment| !segment.is_empty())
        .map(String::from)
}

/// Returns `path:line` for each line of code in `files` that matches `pattern`.
fn find_matching_lines(files: &[ProjectFile], pattern: &str) -> Vec<String> {
    let regex = Regex::new(pattern).unwrap();
    let mut locations = Vec::new();
    for file in files {
        for (index, line) in file.text.lines().enumerate() {
            if !line.trim_start().starts_with("//") && regex.is_match(line) {
                locations.push(format!("{}:{}", file.path, index + 1));
            }
        }
    }
    locations
}

#[test]
fn table_lists_every_module() {
    let lib = std::fs::read_to_string(get_project_path("src/lib.rs")).unwrap();

    let listed_modules: BTreeSet<_> = read_layers()
        .into_iter()
        .map(|layer| layer.module)
        .collect();

    assert_eq!(listed_modules, find_captures(r"mod (\w+);", &lib));
}

#[test]
fn modules_use_only_what_the_table_allows() {
    for layer in read_layers() {
        for file in read_module(&layer.module) {
            for reference in list_references(&file) {
                let is_allowed = layer.allowed_modules.contains(&reference[0]);
                assert!(is_allowed, "{} uses {}", file.path, reference.join("::"));
            }
        }
    }
}

#[test]
fn operations_and_lower_layers_do_no_terminal_io() {
    // These own the terminal, or connect a child process to it.
    let exempt_paths = [
        "src/cli/",
        "src/tui/",
        "src/process/",
        "src/git/command.rs",
        "src/git/remote.rs",
        "src/runs/runner",
        "src/sessions/host",
    ];
    let mut files = read_project_files("src", "rs");
    files.retain(|file| !exempt_paths.iter().any(|path| file.path.starts_with(path)));

    assert_eq!(find_matching_lines(&files, TERMINAL_IO_PATTERN), [""; 0]);
}

#[test]
fn operations_and_status_use_no_process_state() {
    let mut files = read_module("operations");
    files.extend(read_module("status"));
    files.extend(read_module("context"));

    assert_eq!(find_matching_lines(&files, PROCESS_STATE_PATTERN), [""; 0]);
}

#[test]
fn operations_acquire_terminal_for_interactive_programs() {
    let regex = Regex::new(r"run_on_terminal\(|run_in_foreground\(|\.attach\(|\.fetch\(").unwrap();
    let mut files = read_module("operations");
    files.retain(|file| regex.is_match(&file.text));

    assert!(!files.is_empty());
    for file in files {
        assert!(file.text.contains("ui.acquire_terminal()"), "{}", file.path);
    }
}

#[test]
fn only_trust_operation_asks_for_approval() {
    let mut files = read_project_files("src", "rs");
    files.retain(|file| file.text.contains("Confirmation::Trust("));

    let paths: Vec<&str> = files.iter().map(|file| file.path.as_str()).collect();
    assert_eq!(paths, ["src/operations/trust.rs"]);
}

#[test]
fn screens_import_no_other_screen_and_not_the_app() {
    for file in read_project_files("src/tui/screens", "rs") {
        let screen = file.path["src/tui/screens/".len()..].trim_end_matches(".rs");
        // Each file in dialogs/ is a screen. Any other directory is one screen.
        let depth = if screen.starts_with("dialogs/") { 2 } else { 1 };
        let screen_path: Vec<String> = screen.split('/').take(depth).map(String::from).collect();

        for reference in list_references(&file) {
            let is_allowed = match &reference[..] {
                [tui, screens, path @ ..] if tui == "tui" && screens == "screens" => {
                    path.starts_with(&screen_path)
                }
                [tui, module, ..] if tui == "tui" => module != "app",
                _ => true,
            };
            assert!(is_allowed, "{} uses {}", file.path, reference.join("::"));
        }
    }
}

#[test]
fn shared_tui_code_imports_no_screen() {
    let mut files = Vec::new();
    for path in [
        "framework",
        "widgets",
        "actions",
        "route.rs",
        "channel_ui.rs",
    ] {
        files.extend(read_project_files(&format!("src/tui/{path}"), "rs"));
    }

    for file in files {
        for reference in list_references(&file) {
            let is_screen = reference.starts_with(&["tui".into(), "screens".into()]);
            assert!(!is_screen, "{} uses {}", file.path, reference.join("::"));
        }
    }
}

#[test]
fn references_are_resolved_through_super_and_braces() {
    let file = ProjectFile {
        path: "src/git/refs/mod.rs".into(),
        text: "use super::super::cli::output;\nuse crate::{tui, store};\nuse super::Repo;".into(),
    };

    let paths: Vec<String> = list_references(&file)
        .iter()
        .map(|path| path.join("::"))
        .collect();

    assert_eq!(paths, ["cli::output", "store", "tui", "git::Repo"]);
}

#[test]
fn terminal_io_pattern_matches_output_and_prompts_only() {
    let text = "eprintln!(\"x\");\nio::stdout();\nif is_interactive() {}\nui.is_interactive();";
    let file = ProjectFile {
        path: "a.rs".into(),
        text: text.into(),
    };

    let locations = find_matching_lines(&[file], TERMINAL_IO_PATTERN);

    assert_eq!(locations, ["a.rs:1", "a.rs:2", "a.rs:3"]);
}
