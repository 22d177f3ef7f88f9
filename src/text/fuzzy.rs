//! Approximate matching, for filtering a list and for suggesting the correction of a typo.

use frizbee::{CaseMatching, Config, Matcher};

/// The longest input that gets a suggestion. A comparison costs the product of the two lengths.
const MAX_INPUT_BYTES: usize = 256;
/// The lowest Jaro-Winkler similarity at which a name is suggested.
const MIN_SIMILARITY: f64 = 0.8;

/// Returns the indices of the `candidates` that match every word of `query`, the best first.
/// A blank query matches all candidates, in their order.
pub fn rank_fuzzy_matches<S: AsRef<str>>(query: &str, candidates: &[S]) -> Vec<usize> {
    let patterns: Vec<_> = query.split_whitespace().map(Into::into).collect();
    if patterns.is_empty() {
        return (0..candidates.len()).collect();
    }
    let config = Config {
        casing: CaseMatching::Ignore,
        ..Config::default()
    };
    let matches = Matcher::from_patterns(&patterns, &config).match_list(candidates);
    matches.iter().map(|found| found.index as usize).collect()
}

/// Returns the one of `names` that `input` is most likely a misspelling of.
pub fn find_similar_name<'a>(
    input: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    if input.len() > MAX_INPUT_BYTES {
        return None;
    }
    let input = normalize_name(input);
    let mut best_name = None;
    let mut best_similarity = MIN_SIMILARITY;
    for name in names {
        let similarity = strsim::jaro_winkler(&input, &normalize_name(name));
        if similarity >= best_similarity {
            best_name = Some(name);
            best_similarity = similarity;
        }
    }
    best_name
}

/// Removes the differences between camel case, snake case and kebab case.
fn normalize_name(name: &str) -> String {
    name.to_lowercase().replace(['_', '-'], "")
}

#[cfg(test)]
mod tests {
    use super::*;

    const BRANCHES: [&str; 3] = ["long-running", "fix/Login", "main"];

    #[test]
    fn blank_query_matches_everything_in_order() {
        assert_eq!(rank_fuzzy_matches(" ", &BRANCHES), [0, 1, 2]);
    }

    #[test]
    fn every_word_must_match_in_any_order_and_case() {
        assert_eq!(rank_fuzzy_matches("LOGIN fix", &BRANCHES), [1]);
        assert!(rank_fuzzy_matches("main fix", &BRANCHES).is_empty());
    }

    #[test]
    fn contiguous_match_ranks_first() {
        assert_eq!(rank_fuzzy_matches("test", &["the-last", "test"]), [1, 0]);
    }

    #[test]
    fn similar_name_ignores_case_and_separators() {
        let names = ["defaultArgs", "defaultModel"];
        assert_eq!(find_similar_name("DEFAULT_ARG", names), Some("defaultArgs"));
    }

    #[test]
    fn unrelated_or_overlong_input_has_no_similar_name() {
        assert_eq!(find_similar_name("xyz", BRANCHES), None);
        let long_name = "a".repeat(MAX_INPUT_BYTES + 1);
        assert_eq!(find_similar_name(&long_name, [long_name.as_str()]), None);
    }
}
