//! Redacts the lines of a screen, on which a program may have wrapped or shortened a secret.
//!
//! A screen does not say which line breaks come from wrapping, so each break is also read as a
//! space and as nothing.

use std::ops::Range;

use super::{Redaction, Redactor, apply_mask, classify, merge_ranges};

/// These stay visible in a value that only a pattern identifies, so that a mask cannot make
/// several commands look like one.
const SHELL_OPERATORS: [char; 9] = [';', '|', '&', '$', '`', '(', ')', '<', '>'];
const ELLIPSES: [&str; 2] = ["…", "..."];
/// A shorter prefix of a secret also occurs in ordinary text.
const MIN_PREFIX_LENGTH: usize = 6;

impl Redactor {
    /// Returns `lines`, which have no frames or indentation, with their secrets masked. A secret
    /// that spans lines is masked in each of them.
    pub fn redact_screen_lines(&self, lines: &[&str]) -> Vec<String> {
        let text = lines.join("\n");
        let spaced_text = lines.join(" ");
        let mut literals = self.find_literals(&text);
        literals.extend(self.find_literals(&spaced_text));
        let mut matches = Redaction::Output.find_secrets(&text);
        matches.extend(Redaction::Output.find_secrets(&spaced_text));

        let line_ranges = split_range(&text, 0..text.len(), &['\n']);
        let mut split_matches = Vec::new();
        for index in 0..line_ranges.len() {
            let joined = JoinedLines::new(&text, &line_ranges, index);
            for literal in self.find_literals(&joined.text) {
                literals.push(joined.map_range(literal));
            }
            for range in Redaction::Output.find_secrets(&joined.text) {
                split_matches.push(joined.map_range(range));
            }
        }
        split_matches.retain(|range| !ends_with_next_command(&text, range, &matches));
        matches.extend(split_matches);

        let mut secrets = self.find_shortened_secrets(&text, &matches);
        secrets.extend(literals);
        for range in matches {
            secrets.extend(split_range(&text, range, &SHELL_OPERATORS));
        }
        let fragments = merge_ranges(secrets)
            .into_iter()
            .flat_map(|secret| split_range(&text, secret, &['\n']))
            .filter(|fragment| !fragment.is_empty());
        let redacted = apply_mask(&text, &Vec::from_iter(fragments));
        let redacted_lines = redacted.split('\n').take(lines.len());
        redacted_lines.map(String::from).collect()
    }

    /// Returns the prefixes, each before an ellipsis in `text`, of a known value or of `matches`.
    fn find_shortened_secrets(&self, text: &str, matches: &[Range<usize>]) -> Vec<Range<usize>> {
        let values: Vec<String> = matches
            .iter()
            .map(|range| text[range.clone()].replace('\n', ""))
            .collect();
        let is_prefix = |prefix: &str| {
            self.is_partial_literal(prefix) || values.iter().any(|value| value.starts_with(prefix))
        };

        let mut secrets = Vec::new();
        for (end, _) in ELLIPSES.iter().flat_map(|dots| text.match_indices(dots)) {
            let line_start = text[..end].rfind('\n').map_or(0, |index| index + 1);
            let start = (line_start..(end + 1).saturating_sub(MIN_PREFIX_LENGTH))
                .find(|start| text.get(*start..end).is_some_and(is_prefix));
            secrets.extend(start.map(|start| start..end));
        }
        secrets
    }
}

/// One line, joined with the lines that would contain the rest of its last word.
#[derive(Default)]
struct JoinedLines {
    text: String,
    /// For each byte of `text`, its index in the screen's text.
    source_indices: Vec<usize>,
}

impl JoinedLines {
    /// Joins the line at `line_ranges[index]` of `source`.
    fn new(source: &str, line_ranges: &[Range<usize>], index: usize) -> Self {
        let mut joined = Self::default();
        // The previous line may end with the name that makes a value a secret.
        let start = line_ranges[index.saturating_sub(1)].start;
        joined.push_range(source, start..line_ranges[index].end);

        let diff_marker = find_diff_marker(&source[line_ranges[index].clone()]);
        for range in &line_ranges[index + 1..] {
            let line = &source[range.clone()];
            let unmarked = diff_marker.and_then(|marker| line.strip_prefix(marker));
            let line = unmarked.map_or(line, str::trim_start);
            joined.push_range(source, range.end - line.len()..range.end);
            if line.is_empty() || line.contains(' ') {
                break;
            }
        }
        joined
    }

    fn push_range(&mut self, source: &str, range: Range<usize>) {
        self.text += &source[range.clone()].replace('\n', " ");
        self.source_indices.extend(range);
    }

    /// Returns the range of the screen's text that corresponds to `range` of the joined text.
    fn map_range(&self, range: Range<usize>) -> Range<usize> {
        match &self.source_indices[range] {
            [first, .., last] | [first @ last] => *first..last + 1,
            [] => 0..0,
        }
    }
}

/// Returns the sign of a numbered line of a diff, which its continuation lines may repeat.
fn find_diff_marker(line: &str) -> Option<char> {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marker = rest.trim_start().chars().next()?;
    (rest.len() < line.len() && "+-".contains(marker)).then_some(marker)
}

/// Returns true if `range` only extends one of `matches` by ordinary words from later lines.
fn ends_with_next_command(text: &str, range: &Range<usize>, matches: &[Range<usize>]) -> bool {
    let Some((head, tail)) = text[range.clone()].split_once('\n') else {
        return false;
    };
    matches.contains(&(range.start..range.start + head.len()))
        && tail.lines().all(classify::has_word_shape)
}

/// Returns the parts of `text[range]` between `separators`, which must be ASCII.
fn split_range(text: &str, range: Range<usize>, separators: &[char]) -> Vec<Range<usize>> {
    let mut start = range.start;
    let parts = text[range].split(separators).map(|part| {
        let part_range = start..start + part.len();
        start = part_range.end + 1;
        part_range
    });
    parts.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWN_VALUE: &str = "f81d4fae7dec11d0a76500a0c91e";
    const TOKEN: &str = "sk-ant-api03-Zk3Jq8Lw0Xv5Tn2Rb7Yc4Hd9";

    fn redact_screen(text: &str) -> String {
        let mut redactor = Redactor::default();
        redactor.add_configured_variable("API_TOKEN", KNOWN_VALUE);
        let lines = Vec::from_iter(text.lines());
        redactor.redact_screen_lines(&lines).join("\n")
    }

    #[test]
    fn secret_is_masked_in_lines_of_any_width() {
        for secret in [KNOWN_VALUE, TOKEN] {
            for width in 1..secret.len() - 3 {
                let (head, tail) = secret.split_at(width);
                let text = format!("é\nlogin {head}\n{tail} -v");
                assert_eq!(redact_screen(&text), "é\nlogin ***\n*** -v", "{text}");
            }
            let text = [&secret[..9], &secret[9..18], &secret[18..]].join("\n");
            assert_eq!(redact_screen(&text), "***\n***\n***");
        }
    }

    #[test]
    fn value_is_masked_apart_from_its_name() {
        for (text, expected) in [
            ("--token\nZk3Jq8Lw0X\nv5Tn2Rb7Yc4", "--token\n***\n***"),
            ("https://me:hun\nter2@host", "https://me:***\n***@host"),
            ("7 +x=f81d4fae7dec\n+11d0a76500a0c91e", "7 +x=***\n***"),
        ] {
            assert_eq!(redact_screen(text), expected);
        }
    }

    #[test]
    fn shortened_secret_is_masked() {
        let text = format!("{}… {}...\n\n{TOKEN}", &KNOWN_VALUE[..9], &TOKEN[..20]);

        assert_eq!(redact_screen(&text), "***… ***...\n\n***");
    }

    #[test]
    fn mask_hides_no_operator_and_no_command_on_next_line() {
        for (text, expected) in [
            ("https://me:x;reboot;y@h", "https://me:***;***;***@h"),
            ("TOKEN=\"aB3dE5fG7hJ9kL1m$(id)\"", "TOKEN=\"***$(***)\""),
            (&format!("login {TOKEN}\nrm -rf ."), "login ***\nrm -rf ."),
        ] {
            assert_eq!(redact_screen(text), expected);
        }
    }
}
