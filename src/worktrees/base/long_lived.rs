//! Long-lived branches: those that receive work repeatedly, and so are never finished.

use wildmatch::WildMatch;

const BUILTIN_PATTERNS: [&str; 5] = ["main", "master", "develop", "trunk", "release/*"];

/// The built-in and configured patterns of long-lived branches. A `*` also matches slashes.
#[derive(PartialEq)]
pub struct LongLivedBranches {
    configured_patterns: Vec<String>,
}

impl LongLivedBranches {
    /// Returns the built-in patterns together with `configured_patterns`.
    pub fn new(configured_patterns: &[String]) -> Self {
        Self {
            configured_patterns: configured_patterns.to_vec(),
        }
    }

    /// Returns true if the local name `branch` matches a pattern.
    pub fn contains(&self, branch: &str) -> bool {
        let configured_patterns = self.configured_patterns.iter().map(String::as_str);
        BUILTIN_PATTERNS
            .into_iter()
            .chain(configured_patterns)
            .any(|pattern| WildMatch::new(pattern).matches(branch))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcard_matches_slashes() {
        assert!(LongLivedBranches::new(&[]).contains("release/2/rc"));
    }

    #[test]
    fn pattern_must_match_whole_name() {
        assert!(!LongLivedBranches::new(&[]).contains("fix/main"));
    }

    #[test]
    fn configured_patterns_extend_builtin_ones() {
        let branches = LongLivedBranches::new(&["staging".into()]);

        assert!(branches.contains("staging"));
        assert!(branches.contains("main"));
    }
}
