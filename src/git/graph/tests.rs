//! Tests of graph queries on hand-written and random histories.

use std::collections::BTreeSet;

use super::*;

/// ```text
/// m1 - m2 - m3 - m4 - m5    main
///  \     \       /
///   \     a1 - a2           merged into main
///    b1 - b2                not merged
/// ```
const HISTORY: &str = "m5 m4\nm4 m3 a2\nm3 m2\na2 a1\na1 m2\nm2 m1\nb2 b1\nb1 m1\nm1";

fn compute_divergence(graph: &mut Graph, tip: &str, base: &str) -> Divergence {
    graph.compute_divergence(&tip.into(), &[&base.into()])
}

fn list_own_commits(tip: &str, start_commits: &[Oid]) -> Vec<Oid> {
    let mut graph = Graph::parse(HISTORY, None);
    let commits = graph.list_own_commits(&tip.into(), &"m5".into(), start_commits);
    BTreeSet::from_iter(commits).into_iter().collect()
}

#[test]
fn diverged_branch_is_ahead_and_behind() {
    let expected = Divergence {
        ahead: 2,
        behind: 6,
        merge_base: Some("m1".into()),
        is_on_mainline: false,
    };

    assert_eq!(
        compute_divergence(&mut Graph::parse(HISTORY, None), "b2", "m5"),
        expected
    );
}

#[test]
fn merged_branch_is_not_on_mainline() {
    let expected = Divergence {
        ahead: 0,
        behind: 3,
        merge_base: Some("a2".into()),
        is_on_mainline: false,
    };

    assert_eq!(
        compute_divergence(&mut Graph::parse(HISTORY, None), "a2", "m5"),
        expected
    );
}

#[test]
fn first_parent_ancestor_is_on_mainline() {
    assert!(compute_divergence(&mut Graph::parse(HISTORY, None), "m3", "m5").is_on_mainline);
}

#[test]
fn unrelated_histories_have_no_merge_base() {
    let expected = Divergence {
        ahead: 1,
        behind: 2,
        merge_base: None,
        is_on_mainline: false,
    };

    assert_eq!(
        compute_divergence(&mut Graph::parse("m2 m1\nm1\nx1", None), "x1", "m2"),
        expected
    );
}

#[test]
fn several_bases_count_as_their_union() {
    let mut graph = Graph::parse(HISTORY, None);

    let divergence = graph.compute_divergence(&"a2".into(), &[&"m3".into(), &"b2".into()]);

    assert_eq!((divergence.ahead, divergence.behind), (2, 3));
}

#[test]
fn unlisted_parent_counts_as_common_history() {
    // `side` starts at `old`, an ancestor of the boundary, and is merged into `main`.
    let mut graph = Graph::parse(
        "main boundary side\nside old\ntopic boundary",
        Some("boundary"),
    );
    let expected = Divergence {
        ahead: 1,
        behind: 2,
        merge_base: Some("boundary".into()),
        is_on_mainline: false,
    };

    assert_eq!(compute_divergence(&mut graph, "topic", "main"), expected);
}

#[test]
fn divergence_matches_set_difference_on_random_history() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut listing = String::from("0");
    let mut ancestors = vec![BTreeSet::from([0])];
    for commit in 1..40_usize {
        listing += &format!("\n{commit}");
        let mut commit_ancestors = BTreeSet::from([commit]);
        for _ in 0..rng.usize(1..=2) {
            let parent = rng.usize(commit.saturating_sub(5)..commit);
            listing += &format!(" {parent}");
            commit_ancestors.extend(&ancestors[parent]);
        }
        ancestors.push(commit_ancestors);
    }
    let mut graph = Graph::parse(&listing, None);

    for (tip, tip_ancestors) in ancestors.iter().enumerate() {
        for (base, base_ancestors) in ancestors.iter().enumerate() {
            let divergence = compute_divergence(&mut graph, &tip.to_string(), &base.to_string());

            assert_eq!(divergence.ahead, (tip_ancestors - base_ancestors).len());
            assert_eq!(divergence.behind, (base_ancestors - tip_ancestors).len());
        }
    }
}

#[test]
fn missing_commits_exclude_merges() {
    let graph = Graph::parse(HISTORY, None);

    let mut commits =
        graph.list_commits_missing_from_any(&"m5".into(), &[&"a1".into(), &"a2".into()]);

    commits.sort();
    assert_eq!(commits, ["a2", "m3", "m5"]);
}

#[test]
fn filter_keeps_commits_that_only_base_contains() {
    let graph = Graph::parse(HISTORY, None);
    let commits = ["m2", "m3", "a1", "b1"].map(Oid::from);

    let missing = graph.filter_missing_from_tip(&"m5".into(), &"a2".into(), &commits.each_ref());

    assert_eq!(missing, ["m3"]);
}

#[test]
fn own_commits_end_at_mainline() {
    assert_eq!(list_own_commits("a2", &[]), ["a1", "a2"]);
}

#[test]
fn own_commits_after_fast_forward_end_at_start_commit() {
    assert_eq!(list_own_commits("m3", &["m1".into()]), ["m2", "m3"]);
}

#[test]
fn own_commits_after_fast_forward_from_unknown_start_are_only_tip() {
    assert_eq!(list_own_commits("m3", &[]), ["m3"]);
}

#[test]
fn merged_parents_exclude_first_parent() {
    let graph = Graph::parse(HISTORY, None);

    assert_eq!(
        Vec::from_iter(graph.list_merged_parents(&"m4".into())),
        ["a2"]
    );
}

#[test]
fn last_non_merge_commit_follows_first_parent() {
    let graph = Graph::parse(HISTORY, None);

    assert_eq!(graph.find_last_non_merge_commit(&"m4".into()), "m3");
}
