//! Finds the tokens that a prompt presents as a secret, as in `the key is swordfish`.
//!
//! A false positive only shortens a branch name, so ambiguous wording counts as a secret.

/// The suffixes of nouns that are often followed directly by their value.
const PASSWORD_NOUNS: &str = "passcode passphrase passwd password pwd";
/// The suffixes of nouns that mostly occur without a value, as in `primary key`.
const OTHER_SECRET_NOUNS: &str = "cred credential key pin secret token";
/// The words that may follow one of [`PASSWORD_NOUNS`] without being its value.
const PASSWORD_TOPICS: &str = "change check email expiry field flow form hash hashing input length \
    link login manager page policy prompt recovery reset rules screen strength validation";
/// The words that introduce the value of a noun that occurred earlier in the clause.
const VALUE_MARKERS: &str = "are as be is to was were = - -> =>";

/// The state of a scan over the whitespace-separated tokens of a prompt.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum SecretFilter {
    /// The clause has had no secret noun.
    #[default]
    BeforeNoun,
    /// Only [`PASSWORD_TOPICS`] have followed one of [`PASSWORD_NOUNS`].
    AfterPasswordNoun,
    /// The previous token was one of [`OTHER_SECRET_NOUNS`].
    AfterOtherNoun,
    /// The clause has had one of [`OTHER_SECRET_NOUNS`], and no marker since.
    BeforeMarker,
    /// The rest of the clause may be a value. It continues on the next line.
    InValue,
}

impl SecretFilter {
    /// Consumes the next `token`, and returns true if it may be part of a secret.
    pub(super) fn consume_token(&mut self, token: &str) -> bool {
        let word = token
            .trim_matches(|character: char| character.is_ascii_punctuation())
            .to_lowercase();
        let is_plain_word = token
            .trim_end_matches(['.', ',', '!', '?', ';', ':'])
            .chars()
            .all(char::is_lowercase);
        let is_secret = match self {
            Self::BeforeNoun | Self::BeforeMarker => false,
            Self::AfterPasswordNoun => !contains_word(PASSWORD_TOPICS, &word),
            Self::AfterOtherNoun => !is_plain_word,
            Self::InValue => true,
        };

        let state = if is_secret {
            Self::InValue
        } else if has_noun_suffix(PASSWORD_NOUNS, &word) {
            Self::AfterPasswordNoun
        } else if has_noun_suffix(OTHER_SECRET_NOUNS, &word) {
            Self::AfterOtherNoun
        } else if *self == Self::AfterOtherNoun {
            Self::BeforeMarker
        } else {
            *self
        };
        let is_marker =
            token.ends_with([':', '=']) || contains_word(VALUE_MARKERS, &token.to_lowercase());
        *self = if token.ends_with(['.', ',', '!', '?', ';']) {
            Self::BeforeNoun
        } else if is_marker && state != Self::BeforeNoun {
            Self::InValue
        } else {
            state
        };
        is_secret
    }
}

fn contains_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|other_word| other_word == word)
}

/// Returns true if `word`, or its singular, ends with one of `nouns`.
fn has_noun_suffix(nouns: &str, word: &str) -> bool {
    let singular = word.strip_suffix('s').unwrap_or(word);
    nouns.split(' ').any(|noun| singular.ends_with(noun))
}
