//! Over random commit graphs, the ahead and behind counts equal those of `git rev-list`.

use fastrand::Rng;

use crate::support::TestEnv;

const COMMIT_COUNT: usize = 120;

/// Returns a `git fast-import` stream with a random history on `main` and `branch_count` branches.
fn generate_history(seed: u64, branch_count: usize) -> String {
    let mut random = Rng::with_seed(seed);
    let mut stream = String::new();
    for mark in 1..=COMMIT_COUNT {
        let time = 1_700_000_000 + mark * 60;
        stream += &format!(
            "commit refs/heads/main\nmark :{mark}\n\
             committer T <t@example.com> {time} +0000\ndata 0\n"
        );

        let parent_count = if mark == 1 { 0 } else { random.usize(1..3) };
        for keyword in &["from", "merge"][..parent_count] {
            let parent = random.usize(mark.max(9) - 8..mark);
            stream += &format!("{keyword} :{parent}\n");
        }
    }

    for index in 0..branch_count {
        let tip = random.usize(COMMIT_COUNT / 2..=COMMIT_COUNT);
        stream += &format!("reset refs/heads/b{index}\nfrom :{tip}\n");
    }
    stream
}

#[test]
fn ahead_and_behind_counts_match_git() {
    for (seed, branch_count) in [(1, 6), (2, 12), (3, 80)] {
        let env = TestEnv::new();
        env.write("stream", generate_history(seed, branch_count));
        env.sh("git fast-import --force --quiet <~/stream");

        let rows = env.run_gwt_json("list --branches --json");

        let rows = rows.as_array().unwrap();
        assert_eq!(rows.len(), branch_count + 1);
        for row in rows {
            let range = format!("{}...main", row["branch"].as_str().unwrap());
            let expected = env.run_git(["rev-list", "--left-right", "--count", &range]);
            assert_eq!(
                format!("{}\t{}", row["ahead"], row["behind"]),
                expected,
                "{row}"
            );
        }
    }
}
