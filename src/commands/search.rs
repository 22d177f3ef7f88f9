//! Finds commands by the words of their titles and ids, and by the names that other tools use.
//!
//! Only the start of a word matches. Scattered letters would match most titles, and Enter would
//! then run a command that the user did not mean.

use crate::text::find_similar_name;

/// The words that find a command, besides those of its title and id.
const SYNONYMS: &[(&str, &str)] = &[
    ("agent.launch", "start run spawn wizard"),
    ("agent.repeat", "resume continue again rerun retry"),
    ("agent.enter", "attach open connect join resume session"),
    ("agent.reply", "send message answer respond type"),
    ("agent.stop", "kill terminate cancel abort end interrupt"),
    ("agent.next", "attention question permission blocked jump"),
    ("agent.revive", "resume recover relaunch"),
    ("app.help", "shortcuts keybindings bindings hotkeys manual"),
    ("app.log", "errors messages warnings"),
    ("app.quit", "exit close"),
    ("branch.new", "add worktree checkout"),
    (
        "config.problems",
        "errors warnings diagnostics doctor check",
    ),
    ("dashboard.all", "projects repos everywhere global"),
    ("dashboard.refresh", "reload update"),
    ("filter.start", "search find"),
    ("preview.tab", "diff log commits history changes"),
    (
        "preview.zoom",
        "diff changes review view maximize fullscreen",
    ),
    ("race.cancel", "kill terminate abort"),
    ("race.compare", "winner pick"),
    ("race.pick", "choose winner"),
    ("repo.fetch", "pull sync update download"),
    ("row.mark", "select multiple bulk"),
    ("section.toggle", "expand collapse fold unfold"),
    ("settings.agents", "preferences options configure tools"),
    (
        "settings.editConfig",
        "preferences options configure notifications keybindings",
    ),
    ("task.new", "todo plan checklist goal"),
    (
        "task.start",
        "new run create delegate headless background race",
    ),
    ("trash.empty", "purge clear"),
    ("trash.open", "deleted removed recycle bin"),
    ("trash.restore", "undo undelete recover"),
    ("trash.undo", "undelete recover"),
    ("trust.review", "approve permissions"),
    ("worktree.cd", "switch jump directory"),
    ("worktree.clean", "prune cleanup gc tidy delete"),
    ("worktree.edit", "code vscode vim ide"),
    ("worktree.merge", "land finish squash integrate commit"),
    ("worktree.remove", "delete rm discard drop archive branch"),
    ("worktree.shell", "terminal console bash zsh"),
];

/// A shorter word is too similar to too many others to be corrected.
const MIN_CORRECTED_LENGTH: usize = 4;

/// How well one word of a query matches a command, the best first.
#[derive(Clone, Copy)]
enum MatchKind {
    /// It is the action in the id, or the first word of the title or of the synonyms.
    MainWord,
    Word,
    MainWordPrefix,
    Prefix,
}

/// The lowercase words that find one command.
struct SearchTerms {
    id: String,
    main_words: Vec<String>,
    other_words: Vec<String>,
}

impl SearchTerms {
    fn new(id: &str, title: &str) -> Self {
        let synonyms = SYNONYMS.iter().find(|(known_id, _)| *known_id == id);
        let synonyms = synonyms.map_or("", |(_, synonyms)| synonyms);
        let mut id_words = split_words(id);
        let mut terms = Self {
            id: id.to_lowercase(),
            main_words: Vec::from_iter(id_words.pop()),
            other_words: id_words,
        };
        for text in [title, synonyms] {
            let mut words = split_words(text).into_iter();
            terms.main_words.extend(words.next());
            terms.other_words.extend(words);
        }
        terms
    }

    fn match_word(&self, word: &str) -> Option<MatchKind> {
        let has_word = |words: &[String]| words.iter().any(|known| known == word);
        let has_prefix = |words: &[String]| words.iter().any(|known| known.starts_with(word));
        if has_word(&self.main_words) {
            Some(MatchKind::MainWord)
        } else if has_word(&self.other_words) {
            Some(MatchKind::Word)
        } else if has_prefix(&self.main_words) {
            Some(MatchKind::MainWordPrefix)
        } else {
            has_prefix(&self.other_words).then_some(MatchKind::Prefix)
        }
    }

    /// Returns the sum of the ranks of `words`, or `None` unless all of them match.
    fn compute_rank(&self, words: &[String]) -> Option<usize> {
        words
            .iter()
            .map(|word| Some(self.match_word(word)? as usize))
            .sum()
    }
}

fn split_words(text: &str) -> Vec<String> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Returns the indices of the `commands`, pairs of an id and a title, that match every word of
/// `query`. The best is first, and equal matches keep their order.
pub fn rank_commands<'a>(
    query: &str,
    commands: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Vec<usize> {
    let terms: Vec<SearchTerms> = commands
        .into_iter()
        .map(|(id, title)| SearchTerms::new(id, title))
        .collect();
    let query = query.trim().to_lowercase();
    let mut words = split_words(&query);
    if words.is_empty() && !query.is_empty() {
        return Vec::new();
    }
    for word in &mut words {
        correct_typo(word, &terms);
    }

    let mut matches: Vec<_> = terms
        .iter()
        .enumerate()
        .filter_map(|(index, terms)| Some((terms.id != query, terms.compute_rank(&words)?, index)))
        .collect();
    matches.sort_unstable();
    matches.into_iter().map(|(_, _, index)| index).collect()
}

/// If `word` matches no command, replaces it with the word that is one edit away, if any.
fn correct_typo(word: &mut String, terms: &[SearchTerms]) {
    if word.chars().count() < MIN_CORRECTED_LENGTH
        || terms.iter().any(|terms| terms.match_word(word).is_some())
    {
        return;
    }
    let known_words = terms
        .iter()
        .flat_map(|terms| terms.main_words.iter().chain(&terms.other_words))
        .map(String::as_str)
        .filter(|known| is_misspelling(word, known));
    if let Some(known) = find_similar_name(word, known_words) {
        *word = known.to_owned();
    }
}

/// Returns true if `word` has two letters of `known` swapped, or one letter more or less. With a
/// replaced letter it is often another word, such as `step` for `stop`.
fn is_misspelling(word: &str, known: &str) -> bool {
    word.len().abs_diff(known.len()) <= 1
        && strsim::osa_distance(word, known) == 1
        && strsim::hamming(word, known) != Ok(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const COMMANDS: [(&str, &str); 6] = [
        ("launch.ab", "Launch AB"),
        ("launch.a", "Launch A"),
        ("worktree.clean", "Remove merged worktrees"),
        ("worktree.remove", "Remove, to the trash"),
        ("worktree.merge", "Merge into the base"),
        ("agent.stop", "Stop or dismiss the agent"),
    ];

    fn find_ids(query: &str) -> Vec<&'static str> {
        let indices = rank_commands(query, COMMANDS);
        indices.into_iter().map(|index| COMMANDS[index].0).collect()
    }

    #[test]
    fn main_synonym_ranks_first() {
        assert_eq!(find_ids("Delete"), ["worktree.remove", "worktree.clean"]);
        assert_eq!(find_ids("kill ag"), ["agent.stop"]);
    }

    #[test]
    fn exact_id_and_whole_word_rank_first() {
        assert_eq!(find_ids("launch.a"), ["launch.a", "launch.ab"]);
        assert_eq!(find_ids("merge"), ["worktree.merge", "worktree.clean"]);
    }

    #[test]
    fn scattered_letters_match_nothing() {
        for query in ["diff", "rest", "step", "?"] {
            assert_eq!(find_ids(query), [""; 0], "{query}");
        }
    }

    #[test]
    fn typo_is_corrected() {
        assert_eq!(find_ids("sotp"), ["agent.stop"]);
    }

    #[test]
    fn blank_query_keeps_every_command() {
        assert_eq!(rank_commands(" ", COMMANDS), [0, 1, 2, 3, 4, 5]);
    }
}
