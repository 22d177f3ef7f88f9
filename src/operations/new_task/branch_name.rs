//! Derives a short branch name from a prompt, without a model or the network.
//!
//! A name gets pushed, so whatever may be a secret is omitted, even if redaction would keep it.

use std::sync::LazyLock;

use unicode_segmentation::UnicodeSegmentation;

use super::secret_filter::SecretFilter;
use crate::text::{MASK, Redaction, Redactor, measure_width};

const FALLBACK_STEM: &str = "task";
const MAX_WORD_COUNT: usize = 4;
/// A sentence with at least this many keywords names the branch without the sentences after it.
const MIN_WORD_COUNT: usize = 2;
/// The limit in terminal columns, without the prefix and the number.
const MAX_STEM_WIDTH: usize = 28;
/// Combining marks have no width, so the number of bytes needs its own limit.
const MAX_STEM_BYTES: usize = 120;
/// Only the start of a prompt is read, which keeps the time constant.
const MAX_SCANNED_BYTES: usize = 4096;
const MAX_NUMBER: u32 = 9999;
/// A longer ASCII word is more likely to be generated than written.
const MAX_WORD_LENGTH: usize = 24;
/// A word with a digit, such as `oauth2` or `1234`, is kept up to this length.
const MAX_NUMERIC_WORD_LENGTH: usize = 6;
const MAX_CASE_CHANGE_COUNT: usize = 3;

const FILLER_WORDS: &str = "a about actually after again also am an and any anything are as at be \
    because been before being but by can could currently did do does for from had has have he \
    hello here hey hi how i id if ill im in into is it its ive just kindly let lets like maybe me \
    might must my need needs now of ok okay on or our please pls quickly really see seem seems \
    she should so some something sure than thank thanks that thats the their them then there \
    theres these they this those to try us very via want wanted wants was we were weve what whats \
    when where whether which while who why will with would you youd your youre";
/// Phrases that are filler as a whole, although one of their words is a keyword elsewhere.
const FILLER_PHRASES: [[&str; 2]; 11] = [
    ["a", "look"],
    ["figure", "out"],
    ["go", "ahead"],
    ["help", "me"],
    ["help", "us"],
    ["look", "at"],
    ["look", "into"],
    ["make", "sure"],
    ["take", "a"],
    ["you", "mind"],
    ["your", "task"],
];

static ENVIRONMENT_REDACTOR: LazyLock<Redactor> = LazyLock::new(Redactor::from_environment);

/// Returns `prefix` followed by the first keywords of `prompt`, and a number if the name is taken.
///
/// If `prefix` cannot be a directory of refs, because a branch has its name, its slashes become
/// dashes. The result is a valid branch name for any `prompt`.
pub fn suggest_branch_name(prompt: &str, prefix: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let stem = build_stem(prompt);
    let mut name = format!("{prefix}{stem}");
    if is_taken(&name) && is_taken(&format!("{name}-{MAX_NUMBER}")) {
        name = name.replace('/', "-");
    }
    let numbered_names = (2..=MAX_NUMBER).map(|number| format!("{name}-{number}"));
    std::iter::once(name.clone())
        .chain(numbered_names)
        .find(|candidate| !is_taken(candidate))
        .unwrap_or(name)
}

fn build_stem(prompt: &str) -> String {
    let text = redact_start(prompt);
    // Code blocks are at the odd indexes, and count only if the prose has no keyword.
    let prose: Vec<&str> = text.split("```").step_by(2).collect();
    let mut keywords = list_keywords(&prose.join("\n"));
    if keywords.is_empty() {
        keywords = list_keywords(&text);
    }

    let Some((first_word, other_words)) = keywords.split_first() else {
        return FALLBACK_STEM.into();
    };
    // A script without spaces has whole clauses as words.
    let mut stem = String::new();
    for grapheme in first_word.graphemes(true) {
        if !is_within_limits(&format!("{stem}{grapheme}")) {
            break;
        }
        stem += grapheme;
    }
    for word in other_words.iter().take(MAX_WORD_COUNT - 1) {
        let longer_stem = format!("{stem}-{word}");
        if !is_within_limits(&longer_stem) {
            break;
        }
        stem = longer_stem;
    }
    // On a file system that ignores case, `head` is `HEAD`.
    if stem.is_empty() || stem.starts_with('-') || stem == "head" {
        return FALLBACK_STEM.into();
    }
    stem
}

fn is_within_limits(stem: &str) -> bool {
    stem.len() <= MAX_STEM_BYTES && measure_width(stem) <= MAX_STEM_WIDTH
}

/// Returns the start of `prompt`, with its secrets masked.
fn redact_start(prompt: &str) -> String {
    let mut text = prompt.trim_start();
    if text.len() > MAX_SCANNED_BYTES {
        text = &text[..text.floor_char_boundary(MAX_SCANNED_BYTES)];
        // The first half of a secret would not be recognized.
        text = text.trim_end_matches(|character: char| character.is_ascii_graphic());
    }
    let text = ENVIRONMENT_REDACTOR.redact_text(text);
    Redaction::Configuration.redact_text(&text).into_owned()
}

/// Lists the distinct keywords of the first sentences of `text`.
fn list_keywords(text: &str) -> Vec<String> {
    let mut keywords = Vec::new();
    for sentence in split_sentences(text) {
        let words: Vec<String> = sentence.into_iter().flat_map(split_token).collect();
        for (index, word) in words.iter().enumerate() {
            if !is_filler(&words, index) && !keywords.contains(word) {
                keywords.push(word.clone());
            }
        }
        if keywords.len() >= MIN_WORD_COUNT {
            break;
        }
    }
    keywords
}

/// Splits `text` into sentences of whitespace-separated tokens, without the possible secrets.
fn split_sentences(text: &str) -> Vec<Vec<&str>> {
    let mut sentences = vec![Vec::new()];
    let mut secret_filter = SecretFilter::default();
    for line in text.lines() {
        for token in line.split_whitespace() {
            if !secret_filter.consume_token(token)
                && !token.contains(MASK)
                && let Some(sentence) = sentences.last_mut()
            {
                sentence.push(token);
            }
            if token.ends_with(['.', '!', '?', ';']) {
                sentences.push(Vec::new());
            }
        }
        sentences.push(Vec::new());
    }
    sentences
}

/// Returns the lower-case words that `token` contributes to a name.
fn split_token(token: &str) -> Vec<String> {
    if token.contains("://") || token.starts_with("www.") {
        return describe_url(token);
    }
    // An address is personal, and a short option may have its value attached, as in `-pVALUE`.
    let token = remove_value(token);
    let is_short_option = token.starts_with('-') && !token.starts_with("--");
    if token.trim_start_matches('@').contains('@') || (is_short_option && token.len() > 2) {
        return Vec::new();
    }

    let parts = split_alphanumeric(shorten_path(token));
    if parts.iter().any(|part| may_be_generated(part)) {
        return Vec::new();
    }
    parts
        .iter()
        .flat_map(|part| split_camel_case(part))
        .collect()
}

/// Returns the left side of `NAME=VALUE` or `USER:PASSWORD`. `::` is a path separator.
fn remove_value(token: &str) -> &str {
    let token = token.split('=').next().unwrap_or_default();
    match token.split_once(':') {
        Some((name, value)) if !value.starts_with(':') => name,
        _ => token,
    }
}

/// Returns the words for the URL of an issue or a pull request. Any other URL may be a credential.
fn describe_url(url: &str) -> Vec<String> {
    let segments: Vec<&str> = url.split(['/', '?', '#', ')', '>', '.', ',']).collect();
    for pair in segments.windows(2) {
        let kind = match pair[0] {
            "issues" => "issue",
            "pull" | "pulls" | "merge_requests" => "pr",
            _ => continue,
        };
        if let Ok(number) = pair[1].parse::<u32>() {
            return vec![kind.into(), number.to_string()];
        }
    }
    Vec::new()
}

/// Returns the file stem if `token` is a file name or a path, and otherwise `token`.
fn shorten_path(token: &str) -> &str {
    let token = token.trim_matches(|character: char| character.is_ascii_punctuation());
    let file_name = token.rsplit('/').next().unwrap_or(token);
    let file_name = file_name.split(':').next().unwrap_or(file_name);
    match file_name.rsplit_once('.') {
        Some((stem, extension))
            if (1..=4).contains(&extension.len())
                && extension.bytes().all(|byte| byte.is_ascii_lowercase()) =>
        {
            stem
        }
        _ if token.matches('/').count() > 1 => file_name,
        _ => token,
    }
}

/// Splits `text` into runs of letters and digits. An apostrophe does not end a run.
fn split_alphanumeric(text: &str) -> Vec<String> {
    let mut parts = Vec::new();
    let mut part = String::new();
    for grapheme in text.graphemes(true) {
        let is_emoji = grapheme.contains(['\u{fe0f}', '\u{20e3}']);
        let has_ascii_symbol =
            grapheme.contains(|next: char| next.is_ascii() && !next.is_alphanumeric());
        if grapheme.starts_with(char::is_alphanumeric) && !is_emoji && !has_ascii_symbol {
            part.extend(grapheme.chars().filter(|next| !is_joiner(*next)));
        } else if !matches!(grapheme, "'" | "’") {
            parts.push(std::mem::take(&mut part));
        }
    }
    parts.push(part);
    parts.retain(|part| !part.is_empty());
    parts
}

/// Returns true for the invisible characters that a grapheme may contain.
fn is_joiner(character: char) -> bool {
    matches!(character, '\u{200c}' | '\u{200d}' | '\u{e0000}'..)
}

/// Returns true if `word` contains a run of ASCII that looks like a key, a hash or an id.
fn may_be_generated(word: &str) -> bool {
    word.split(|character: char| !character.is_ascii())
        .any(|run| {
            let has_digit = run.bytes().any(|byte| byte.is_ascii_digit());
            let case_change_count = run
                .as_bytes()
                .windows(2)
                .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
                .count();
            run.len() > MAX_WORD_LENGTH
                || (has_digit && run.len() > MAX_NUMERIC_WORD_LENGTH)
                || case_change_count > MAX_CASE_CHANGE_COUNT
        })
}

/// Splits an identifier such as `parseConfig`, but not a name such as `GitHub` or `iOS`.
fn split_camel_case(word: &str) -> Vec<String> {
    let is_identifier = word.bytes().take(2).all(|byte| byte.is_ascii_lowercase());
    let mut spaced = String::new();
    let mut follows_lowercase = false;
    for character in word.chars() {
        if is_identifier && follows_lowercase && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_lowercase = character.is_ascii_lowercase();
        spaced.push(character);
    }
    spaced.split(' ').map(str::to_lowercase).collect()
}

fn is_filler(words: &[String], index: usize) -> bool {
    let neighbors = &words[index.saturating_sub(1)..words.len().min(index + 2)];
    FILLER_WORDS.split(' ').any(|filler| filler == words[index])
        || neighbors
            .windows(2)
            .any(|pair| FILLER_PHRASES.iter().any(|phrase| pair == phrase))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::validate_branch_name;

    fn assert_names(cases: &[(&str, &str)]) {
        for (prompt, expected) in cases {
            assert_eq!(build_stem(prompt), *expected, "{prompt:?}");
        }
    }

    #[test]
    fn filler_is_dropped() {
        assert_names(&[
            ("Can you please fix the login bug?", "fix-login-bug"),
            (
                "Hi! I'd like you to add dark mode. Use CSS.",
                "add-dark-mode",
            ),
            ("Take a look at the flaky tests", "flaky-tests"),
            ("Make sure that it doesn't crash", "doesnt-crash"),
            (
                "Find why login fails after a reset",
                "find-login-fails-reset",
            ),
            ("Add a password reset page", "add-password-reset-page"),
            (
                "# Speed up search\n\nIt takes ten seconds",
                "speed-up-search",
            ),
            ("please", "task"),
        ]);
    }

    #[test]
    fn code_paths_and_urls_are_shortened() {
        assert_names(&[
            ("Refactor `parseConfig()`", "refactor-parse-config"),
            ("Fix src/auth/login.rs:42 on GitHub", "fix-login-github"),
            ("Fix https://github.com/a/b/issues/123.", "fix-issue-123"),
            ("https://example.com/hook/abc", "task"),
            (
                "```\npanic at foo\n```\nExplain this crash",
                "explain-crash",
            ),
            ("Rename Config::load", "rename-config-load"),
            ("Fix the token refresh race", "fix-token-refresh-race"),
            ("--force is ignored", "force-ignored"),
            ("Support OAuth2 and UTF-8", "support-oauth2-utf-8"),
        ]);
    }

    #[test]
    fn other_scripts_are_kept() {
        assert_names(&[
            ("Исправь ошибку входа", "исправь-ошибку-входа"),
            ("Größe ändern", "größe-ändern"),
            (
                "ログインのバグを直して、テストも追加",
                "ログインのバグを直して",
            ),
            ("🎉 1️⃣ 🚀", "task"),
        ]);
    }

    #[test]
    fn secrets_are_omitted() {
        let token = format!("ghp_{}", "a1B2c3".repeat(6));
        assert_names(&[
            (&format!("Rotate {token} today"), "rotate-today"),
            ("The password is swordfish, log in", "password-log"),
            ("Use password Tr0ub4 here", "use-password"),
            ("token: swordfish expired", "token"),
            ("The password for admin is swordfish", "password"),
            ("Log in with password swordfish", "log-password"),
            ("Fix login. My passphrase is open sesame", "fix-login"),
            ("My passphrase is open sesame", "passphrase"),
            ("The API key of staging is now swordfish", "api-key-staging"),
            ("secret \"open sesame\" fails", "secret"),
            ("Passwords:\nswordfish", "passwords"),
            ("pwd: swordfish", "pwd"),
            ("admin:swordfish is rejected", "admin-rejected"),
            ("mysql -pswordfish fails", "mysql-fails"),
            ("Try hunter2 on staging", "staging"),
            ("Set DB_PASS=swordfish locally", "set-locally"),
            ("Open postgres://me:swordfish@db/app", "open"),
            ("Email ann@example.com", "email"),
        ]);
    }

    #[test]
    fn taken_name_is_numbered() {
        let is_taken = |name: &str| ["me/fix-login", "me/fix-login-2"].contains(&name);

        assert_eq!(
            suggest_branch_name("Fix login", "me/", is_taken),
            "me/fix-login-3"
        );
    }

    #[test]
    fn prefix_that_is_a_branch_is_flattened() {
        let is_taken = |name: &str| name.starts_with("me/");

        assert_eq!(
            suggest_branch_name("Fix login", "me/", is_taken),
            "me-fix-login"
        );
    }

    #[test]
    fn any_prompt_gives_a_short_valid_name() {
        let fragments = [
            "a", "fix", "HEAD", "é", "\u{301}", "字", "🎉", "/", ".", ".lock", "@{", "-", " ",
            "\n", "\u{1b}", "\u{202e}", "\u{200d}", "\u{600}", "```", "://", "=", "'", "İ", "7",
            "\0",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let mut prompt = String::new();
            for _ in 0..rng.usize(0..12) {
                let count = if rng.u8(..20) == 0 { 200 } else { 1 };
                prompt += &fragments[rng.usize(..fragments.len())].repeat(count);
            }

            let name = build_stem(&prompt);

            assert_eq!(validate_branch_name(&name), Ok(()), "{prompt:?}");
            assert!(is_within_limits(&name), "{prompt:?}");
            assert!(!name.contains(crate::text::is_control_char), "{prompt:?}");
        }
    }
}
