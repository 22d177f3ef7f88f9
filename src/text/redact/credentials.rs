//! Recognizes credentials by their format alone: tokens, private keys and passwords in URLs.

use std::ops::Range;

use super::{Redaction, classify};

/// The prefix of each token format, and the minimum length of what follows it.
#[rustfmt::skip]
const TOKEN_FORMATS: &[(&str, usize)] = &[
    ("sk-", 20), ("sk_live_", 16), ("sk_test_", 16), ("rk_live_", 16), ("whsec_", 24), ("ghp_", 20),
    ("gho_", 20), ("ghu_", 20), ("ghs_", 20), ("ghr_", 20), ("github_pat_", 22), ("glpat-", 20),
    ("glrt-", 20), ("xoxb-", 16), ("xoxp-", 16), ("xoxa-", 16), ("xoxs-", 16), ("xapp-", 16),
    ("npm_", 30), ("pypi-", 50), ("hf_", 30), ("gsk_", 30), ("xai-", 40), ("pplx-", 40),
    ("r8_", 30), ("dop_v1_", 40), ("shpat_", 30), ("lin_api_", 30), ("GOCSPX-", 20), ("AIza", 30),
    ("AKIA", 16), ("ASIA", 16), ("AGE-SECRET-KEY-", 50),
];
/// Prefixes that begin no identifier and no branch name, as `sk-` and `npm_` do.
#[rustfmt::skip]
const DISTINCT_PREFIXES: &[&str] = &[
    "sk_live_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xoxb-", "xoxp-",
];
/// URLs whose path is known to contain a key.
#[rustfmt::skip]
const WEBHOOK_PREFIXES: &[&str] = &[
    "hooks.slack.com/", "discord.com/api/webhooks/", "hooks.zapier.com/", "mcp.zapier.com/",
];

/// Returns whether `byte` can be part of a name, an option or a token.
pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

fn is_base64_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Returns whether `text` consists of the characters of standard base64.
pub fn is_base64(text: &str) -> bool {
    text.bytes().all(is_base64_byte)
}

/// Returns the index of the first byte at or after `start` that `is_member` rejects, else the
/// length.
pub fn find_run_end(text: &str, start: usize, is_member: impl Fn(u8) -> bool) -> usize {
    let rest = &text.as_bytes()[start..];
    let length = rest.iter().position(|byte| !is_member(*byte));
    start + length.unwrap_or(rest.len())
}

/// Returns the index of the first of the bytes directly before `end` that `is_member` accepts.
pub fn find_run_start(text: &str, end: usize, is_member: impl Fn(u8) -> bool) -> usize {
    text.as_bytes()[..end]
        .iter()
        .rposition(|byte| !is_member(*byte))
        .map_or(0, |index| index + 1)
}

/// Returns whether `word` starts like a token, even if it is too short to be a real one.
pub fn has_token_prefix(word: &str) -> bool {
    let mut prefixes = DISTINCT_PREFIXES.iter().chain(&["sk-"]);
    prefixes.any(|prefix| {
        word.strip_prefix(prefix)
            .is_some_and(|body| body.len() >= 6)
    })
}

/// Returns whether `word` has the whole format of a well-known token.
pub fn is_token(word: &str) -> bool {
    const MIN_TOKEN_LENGTH: usize = 20;
    if word.len() < MIN_TOKEN_LENGTH {
        return false;
    }
    TOKEN_FORMATS.iter().any(|(prefix, min_length)| {
        word.strip_prefix(prefix)
            .is_some_and(|body| body.len() >= *min_length && is_token_body(prefix, body))
    })
}

/// Distinguishes a token from a placeholder, and from an identifier such as
/// `npm_config_global_prefix`.
fn is_token_body(prefix: &str, body: &str) -> bool {
    if body.to_ascii_lowercase().contains("xxxxxx") {
        return false;
    }
    if matches!(prefix, "AKIA" | "ASIA") {
        return body
            .bytes()
            .take(16)
            .all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    }
    body.split(['-', '_']).any(is_generated_segment)
        || classify::is_random(body)
        || DISTINCT_PREFIXES.contains(&prefix) && body.contains(|c: char| c.is_ascii_uppercase())
}

fn is_generated_segment(segment: &str) -> bool {
    let has_digit = segment.contains(|c: char| c.is_ascii_digit());
    // `internationalization` has 20 letters.
    let min_length = if has_digit { 16 } else { 24 };
    segment.len() >= min_length
}

/// Returns the end of the JSON Web Token whose first segment is `header`.
pub fn find_jwt_end(text: &str, header: Range<usize>) -> Option<usize> {
    if !text[header.start..].starts_with("eyJ") || !text[header.end..].starts_with(".eyJ") {
        return None;
    }
    let payload_end = find_run_end(text, header.end + 1, is_word_byte);
    if !text[payload_end..].starts_with('.') {
        return Some(payload_end);
    }
    Some(find_run_end(text, payload_end + 1, is_word_byte))
}

/// Returns the base64 lines of the private key whose `-----BEGIN` ends at `start`. They may be
/// indented, numbered, quoted, or separated by spaces or by `\n` escapes.
pub fn find_private_key_lines(text: &str, start: usize, redaction: Redaction) -> Vec<Range<usize>> {
    const MIN_FULL_LINE_LENGTH: usize = 40;
    // Enough for the headers of an encrypted key.
    const MAX_GAP_LENGTH: usize = 160;
    let label_end = find_run_end(text, start, |byte| {
        byte.is_ascii_uppercase() || b" 2".contains(&byte)
    });
    if !text[start..label_end].contains("PRIVATE KEY") || !text[label_end..].starts_with("-----") {
        return Vec::new();
    }
    let mut lines: Vec<Range<usize>> = Vec::new();
    let mut index = label_end + "-----".len();
    let mut gap_start = index;
    while index < text.len() && index - gap_start <= MAX_GAP_LENGTH {
        let rest = &text.as_bytes()[index..];
        if rest.starts_with(b"-----") {
            break;
        }
        if !is_base64_byte(rest[0]) {
            let is_escape = rest.starts_with(b"\\n") || rest.starts_with(b"\\r");
            index += if is_escape { 2 } else { 1 };
            continue;
        }
        let run = index..find_run_end(text, index, is_base64_byte);
        index = run.end;
        let is_full_line =
            run.len() >= MIN_FULL_LINE_LENGTH && !classify::is_location(&text[run.clone()]);
        let is_padded = !lines.is_empty() && run.len() >= 4 && text[run.clone()].ends_with('=');
        let is_short_line =
            redaction != Redaction::Approval && is_short_key_line(text, gap_start, &run);
        if is_full_line || is_padded || is_short_line {
            gap_start = run.end;
            lines.push(run);
        }
    }
    lines
}

/// Returns whether `run` is all of the line that follows the part of a key that ends at
/// `previous_end`.
fn is_short_key_line(text: &str, previous_end: usize, run: &Range<usize>) -> bool {
    let gap = &text[previous_end..run.start];
    starts_with_line_break(gap) && gap.trim().len() <= 2 && starts_with_line_break(&text[run.end..])
}

fn starts_with_line_break(text: &str) -> bool {
    ["\n", "\r\n", "\\n"]
        .iter()
        .any(|line_break| text.starts_with(line_break))
}

/// Returns the credentials of the URL whose authority starts at `start`.
pub fn find_url_credentials(text: &str, start: usize, redaction: Redaction) -> Vec<Range<usize>> {
    if WEBHOOK_PREFIXES
        .iter()
        .any(|prefix| text[start..].starts_with(prefix))
    {
        return find_path_keys(text, start);
    }
    let end = find_authority_end(text, start, redaction);
    let Some((user_info, _)) = text[start..end].rsplit_once('@') else {
        return Vec::new();
    };
    if redaction == Redaction::Approval && !is_shell_literal(user_info) {
        return Vec::new();
    }
    let mut secrets = Vec::new();
    let user = user_info.split(':').next().unwrap_or_default();
    if classify::is_random(user) {
        secrets.push(start..start + user.len());
    }
    if let Some(password) = find_password(user_info) {
        secrets.push(start + password.start..start + password.end);
    }
    secrets
}

/// Returns the end of the URL authority that starts at `start`.
fn find_authority_end(text: &str, start: usize, redaction: Redaction) -> usize {
    const MAX_PASSWORD_LENGTH: usize = 128;
    let is_url_byte = |byte: u8| byte > b' ' && !b"\\\"'`<>".contains(&byte);
    let end = find_run_end(text, start, |byte| {
        is_url_byte(byte) && !b"/?#".contains(&byte)
    });
    let authority = &text[start..end];
    // In `user:pass/word@host`, what precedes the slash is no host and port.
    let has_invalid_port = authority.split_once(':').is_some_and(|(host, port)| {
        !host.starts_with('[') && !classify::is_placeholder(port) && port.parse::<u16>().is_err()
    });
    if redaction == Redaction::Output || authority.contains('@') || !has_invalid_port {
        return end;
    }
    let rest = text.as_bytes()[end..].iter().take(MAX_PASSWORD_LENGTH);
    rest.take_while(|byte| is_url_byte(**byte))
        .position(|byte| *byte == b'@')
        .map_or(end, |index| end + index + 1)
}

/// Returns the index at which the authority starts, if all of `text` is one URL.
pub fn find_authority_start(text: &str) -> Option<usize> {
    let (scheme, _) = text.split_once("://")?;
    let is_scheme = scheme
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"+:".contains(&byte));
    (is_scheme && !text.contains(char::is_whitespace)).then_some(scheme.len() + "://".len())
}

/// Returns the generated segments in the path of the URL whose authority starts at `start`. The
/// path of a webhook is its credential. A commit id and a file's name are not.
pub fn find_path_keys(text: &str, start: usize) -> Vec<Range<usize>> {
    const COMMIT_ID_LENGTH: usize = 40;
    const MAX_SEGMENT_COUNT: usize = 12;
    let is_segment_byte = |byte: u8| is_word_byte(byte) || b".:=%+~@".contains(&byte);
    let mut keys = Vec::new();
    let mut end = find_run_end(text, start, is_segment_byte);
    for _ in 0..MAX_SEGMENT_COUNT {
        if !text[end..].starts_with('/') {
            break;
        }
        let range = end + 1..find_run_end(text, end + 1, is_segment_byte);
        end = range.end;
        let segment = text[range.clone()].trim_end_matches('.');
        let is_commit_id = segment.len() == COMMIT_ID_LENGTH && classify::is_hexadecimal(segment);
        if classify::is_random(segment) && !segment.contains(['.', '@']) && !is_commit_id {
            keys.push(range.start..range.start + segment.len());
        }
    }
    keys
}

/// Returns the password of `user:password`, unless it is a placeholder.
pub fn find_password(user_info: &str) -> Option<Range<usize>> {
    let (user, password) = user_info.split_once(':')?;
    let is_placeholder = password == user || classify::is_placeholder(password);
    (!is_placeholder).then_some(user.len() + 1..user_info.len())
}

/// Returns whether a shell takes `text` as part of one word, and runs nothing in it.
pub fn is_shell_literal(text: &str) -> bool {
    !classify::has_shell_syntax(text) && !text.contains(['&', '<', '>', '(', ')', '"', '\'', '\\'])
}
