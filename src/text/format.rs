//! Formats times, sizes, counts and lists for messages and tables.

use super::{escape_control_chars, find_similar_name};

const SECONDS_PER_MINUTE: u64 = 60;
const SECONDS_PER_HOUR: u64 = 60 * SECONDS_PER_MINUTE;
const SECONDS_PER_DAY: u64 = 24 * SECONDS_PER_HOUR;

/// The length in seconds and the suffix of each unit of an age, the longest first.
const AGE_UNITS: [(u64, &str); 5] = [
    (365 * SECONDS_PER_DAY, "y"),
    (30 * SECONDS_PER_DAY, "mo"),
    (SECONDS_PER_DAY, "d"),
    (SECONDS_PER_HOUR, "h"),
    (SECONDS_PER_MINUTE, "m"),
];

/// Formats an age in its largest whole unit: `now`, `5m`, `3d`.
pub fn format_age(seconds: u64) -> String {
    for (unit_seconds, suffix) in AGE_UNITS {
        if seconds >= unit_seconds {
            return format!("{}{suffix}", seconds / unit_seconds);
        }
    }
    "now".into()
}

/// Formats the time `seconds` before now: `just now`, `5m ago`.
pub fn format_relative_time(seconds: u64) -> String {
    if seconds < SECONDS_PER_MINUTE {
        return "just now".into();
    }
    format!("{} ago", format_age(seconds))
}

/// Formats an elapsed time: `0.4s`, `12s`, `3m 05s`.
pub fn format_duration(milliseconds: u64) -> String {
    match milliseconds / 1000 {
        0..10 => format!("{:.1}s", milliseconds as f64 / 1000.0),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds => format!("{}m {:02}s", seconds / 60, seconds % 60),
    }
}

/// Formats a size in decimal units: `0.5 kB`, `1.2 GB`.
pub fn format_byte_size(byte_count: u64) -> String {
    let bytes = byte_count as f64;
    match byte_count {
        0..1_000_000 => format!("{:.1} kB", bytes / 1e3),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes / 1e6),
        _ => format!("{:.1} GB", bytes / 1e9),
    }
}

/// Formats `count` with the matching form of `noun`: `1 file`, `2 files`, `2 branches`.
pub fn pluralize(count: usize, noun: &str) -> String {
    let suffix = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{count} {noun}{suffix}")
}

/// Formats the hint for the unknown name `input`: the most similar of `names`, or else all of them.
pub fn format_suggestion<'a>(input: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    const MAX_NAME_COUNT: usize = 16;
    let names: Vec<&str> = names.into_iter().collect();
    if let Some(name) = find_similar_name(input, names.iter().copied()) {
        return format!("Did you mean \"{name}\"?");
    }
    if names.len() > MAX_NAME_COUNT {
        return format!("Use one of: {}, …", names[..MAX_NAME_COUNT].join(", "));
    }
    format!("Use one of: {}.", names.join(", "))
}

/// Formats `items` for the end of a message. Each is escaped, indented and preceded by a line
/// break. A long list ends with the number of omitted items.
pub fn format_list(items: impl IntoIterator<Item = String>) -> String {
    const MAX_ITEM_COUNT: usize = 20;
    let mut items = items.into_iter();
    let mut list = String::new();
    for item in items.by_ref().take(MAX_ITEM_COUNT) {
        list += "\n  ";
        list += &escape_control_chars(&item);
    }
    let omitted_count = items.count();
    if omitted_count > 0 {
        list += &format!("\n  … and {omitted_count} more");
    }
    list
}

/// Returns the first non-blank line of `text`, without its indentation and truncated if it is long.
pub fn get_first_line(text: &str) -> &str {
    const MAX_LINE_BYTES: usize = 300;
    let text = text.trim_start();
    let prefix = &text[..text.floor_char_boundary(MAX_LINE_BYTES)];
    prefix.lines().next().unwrap_or_default()
}

/// Returns `text` on one line, with a single space between its words.
pub fn collapse_whitespace(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn age_rounds_down_to_its_largest_unit() {
        assert_eq!(
            [59, 60, 3599, 3600].map(format_age),
            ["now", "1m", "59m", "1h"]
        );
        assert_eq!(
            [1, 29, 30, 364, 365].map(|days| format_age(days * SECONDS_PER_DAY)),
            ["1d", "29d", "1mo", "12mo", "1y"]
        );
    }

    #[test]
    fn relative_time_under_a_minute_is_just_now() {
        assert_eq!([59, 60].map(format_relative_time), ["just now", "1m ago"]);
    }

    #[test]
    fn duration_loses_precision_as_it_grows() {
        assert_eq!(
            [400, 12_900, 60_000, 185_000].map(format_duration),
            ["0.4s", "12s", "1m 00s", "3m 05s"]
        );
    }

    #[test]
    fn byte_size_uses_decimal_units() {
        assert_eq!(
            [0, 1500, 1_000_000, 2_340_000_000].map(format_byte_size),
            ["0.0 kB", "1.5 kB", "1.0 MB", "2.3 GB"]
        );
    }

    #[test]
    fn noun_is_singular_only_for_one() {
        assert_eq!(pluralize(0, "file"), "0 files");
        assert_eq!(pluralize(1, "branch"), "1 branch");
        assert_eq!(pluralize(2, "branch"), "2 branches");
    }

    #[test]
    fn suggestion_prefers_a_similar_name() {
        let names = ["codex", "gemini"];
        assert_eq!(format_suggestion("codx", names), "Did you mean \"codex\"?");
        assert_eq!(format_suggestion("zz", names), "Use one of: codex, gemini.");
    }

    #[test]
    fn suggestion_lists_at_most_16_names() {
        assert_eq!(
            format_suggestion("zz", ["a"; 17]),
            format!("Use one of: {}…", "a, ".repeat(16))
        );
    }

    #[test]
    fn list_is_escaped_and_truncated() {
        assert_eq!(
            format_list(vec!["a\n".to_owned(); 22]),
            "\n  a\\n".repeat(20) + "\n  … and 2 more"
        );
    }

    #[test]
    fn first_line_skips_blank_lines_and_ends_at_a_character_boundary() {
        assert_eq!(get_first_line("\n  \n  one\r\ntwo"), "one");
        assert_eq!(get_first_line(&format!("a{}", "é".repeat(200))).len(), 299);
    }
}
