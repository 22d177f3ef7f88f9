//! The examples and the links in the hand-written pages.

use regex::Regex;

use super::{ProjectFile, get_project_path, read_project_files};
use crate::support::TestEnv;

fn read_manual_pages() -> Vec<ProjectFile> {
    let mut pages = read_project_files("docs", "md");
    pages.extend(read_project_files("specs", "md"));
    pages
}

fn read_all_pages() -> Vec<ProjectFile> {
    let mut pages = read_manual_pages();
    pages.extend(read_project_files("README.md", "md"));
    pages.extend(read_project_files("CHANGELOG.md", "md"));
    pages
}

#[test]
fn json_examples_are_valid_configuration() {
    let env = TestEnv::new();
    let example_regex = Regex::new(r"(?s)```jsonc?\n(.*?)```").unwrap();
    let mut tools_example_count = 0;

    for page in read_all_pages() {
        for captures in example_regex.captures_iter(&page.text) {
            let example = &captures[1];
            let mut file_name = ".gwt/config.json";
            if example.contains("\"customCodingAgents\"") {
                file_name = "tools.json";
                tools_example_count += 1;
            }
            env.write(file_name, example);

            let diagnostics = env.sh_json(&format!("gwt config check --json ~/{file_name}"));

            assert_eq!(diagnostics, serde_json::json!([]), "{}", page.path);
        }
    }
    assert!(tools_example_count >= 2);
}

#[test]
fn links_point_to_existing_files_and_headings() {
    let link_regex = Regex::new(r"\]\(([^):#]+)(?:#([^)]+))?\)").unwrap();

    for page in read_all_pages() {
        for captures in link_regex.captures_iter(&page.text) {
            let link = &captures[0];
            let target = get_project_path(&page.path).with_file_name(&captures[1]);
            assert!(target.exists(), "{}: {link}", page.path);
            if let Some(anchor) = captures.get(2) {
                let anchors = list_anchors(&std::fs::read_to_string(target).unwrap());
                assert!(
                    anchors.contains(&anchor.as_str().into()),
                    "{}: {link}",
                    page.path
                );
            }
        }
    }
}

/// Returns the anchor that GitHub generates for each heading of `markdown`.
fn list_anchors(markdown: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for heading in markdown.lines().filter(|line| line.starts_with('#')) {
        let mut anchor = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        anchor.retain(|character| character.is_alphanumeric() || "-_".contains(character));
        anchors.push(anchor);
    }
    anchors
}

#[test]
fn readme_links_to_every_page() {
    let readme = std::fs::read_to_string(get_project_path("README.md")).unwrap();

    for page in read_manual_pages() {
        let link = format!("({})", page.path);
        assert!(
            readme.contains(&link),
            "README.md has no link to {}",
            page.path
        );
    }
}
