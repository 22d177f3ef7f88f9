//! Tests of the redaction of known secret values, in whole texts and in streams.

use serde_json::json;

use super::{RANDOM, build_private_key};
use crate::text::Redaction::{Approval, Configuration, Output};
use crate::text::{MASK, Redactor, StreamRedactor};

fn build_redactor() -> Redactor {
    let mut redactor = Redactor::default();
    for (name, value) in [
        ("API_KEY", "correct-horse-battery"),
        ("PASSWORD", "a\"b\\c/é d"),
        ("DEBUG", "1"),
        ("STAGE", "production"),
    ] {
        redactor.add_configured_variable(name, value);
    }
    redactor.add_inherited_variable("MYKEY", "inherited");
    redactor.add_inherited_variable("SESSION", "desktop12345");
    redactor.add_argument("--api-key", "argument", Configuration);
    redactor
}

#[test]
fn known_values_are_masked_in_their_escaped_forms() {
    let text = concat!(
        r#"correct-horse-battery a"b\c/é d a\"b\\c/é d a\"b\\c/\u00e9 d "#,
        "inherited argument 1 production desktop12345",
    );
    assert_eq!(
        build_redactor().redact_text(text),
        "*** *** *** *** *** *** 1 production desktop12345"
    );
}

#[test]
fn value_under_a_neutral_name_counts_only_if_it_looks_generated() {
    let mut redactor = Redactor::default();
    for value in ["acme-frontend", "claude-sonnet-4-5", "ubuntu2204", RANDOM] {
        redactor.add_configured_variable("APP", value);
    }
    redactor.add_inherited_variable("MAX_TOKEN", "100000");
    let text = "acme-frontend claude-sonnet-4-5 ubuntu2204 100000 /srv/{}/app.ts";
    assert_eq!(
        redactor.redact_text(&text.replace("{}", RANDOM)),
        text.replace("{}", MASK)
    );
}

fn redact_chunks(redactor: &Redactor, chunks: [&str; 2]) -> String {
    let mut stream = StreamRedactor::default();
    let mut output = Vec::new();
    for chunk in chunks {
        output.extend(stream.push_chunk(redactor, chunk));
    }
    output.extend(stream.flush_chunks(redactor));
    output.concat()
}

#[test]
fn dictionary_like_secret_is_masked_only_as_a_whole_word_outside_a_path() {
    let mut redactor = Redactor::default();
    redactor.add_inherited_variable("POSTGRES_PASSWORD", "shopapp");
    let text = "shopapp/db.py /srv/shopapp shopapp.models app.shopapp shopapp_test myshopapp";
    assert_eq!(redactor.redact_text(text), text);
    assert_eq!(
        redact_chunks(&redactor, ["see shopapp", "/db.py"]),
        "see shopapp/db.py"
    );
    assert_eq!(
        redact_chunks(&redactor, ["see /srv/", "shopapp"]),
        "see /srv/shopapp"
    );
    for template in [
        "{}",
        "It is {}.",
        "P='{}'",
        "a\\n{}\\n",
        "\x1b[31m{}\x1b[0m",
        "db://{}@host",
        "日本{}語",
    ] {
        let text = template.replace("{}", "shopapp");
        for (index, _) in text.char_indices() {
            assert_eq!(
                redact_chunks(&redactor, [&text[..index], &text[index..]]),
                template.replace("{}", MASK)
            );
        }
    }
    // These chunks may be two messages.
    assert_eq!(
        redact_chunks(&redactor, ["It is shopapp", "Done"]),
        "It is ***Done"
    );
}

#[test]
fn random_path_of_a_configured_url_is_masked() {
    let mut redactor = Redactor::default();
    let url = format!("https://host/hooks/{RANDOM}");
    redactor.add_configured_variable("WEBHOOK_URL", &url);
    assert_eq!(redactor.redact_text(&url), "https://host/hooks/***");
}

#[test]
fn stream_masks_secrets_wherever_it_is_split() {
    let redactor = build_redactor();
    let text = format!(
        "one correct-horse-battery two a\"b\\c/é d ghp_{RANDOM} API_KEY={RANDOM} \
         https://u:{RANDOM}@host\n{}end",
        build_private_key()
    );
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..100 {
        let padding = ".".repeat(if round % 25 == 24 { 20_000 } else { 0 });
        let mut stream = StreamRedactor::default();
        let mut output = String::new();
        let mut rest = text.as_str();
        let mut chunk = padding.clone();
        while !rest.is_empty() {
            let (head, tail) = rest.split_at(rest.ceil_char_boundary(random.usize(1..2 + round)));
            chunk.push_str(head);
            output.extend(stream.push_chunk(&redactor, &std::mem::take(&mut chunk)));
            rest = tail;
        }
        output.extend(stream.flush_chunks(&redactor));
        // The prefix of a token is no secret, and is returned if its chunk ends inside it.
        let output = ["ghp***", "gh***", "g***"]
            .iter()
            .fold(output, |output, start| output.replace(start, MASK));
        assert_eq!(output, padding + &redactor.redact_text(&text));
    }
}

#[test]
fn stream_keeps_chunks_apart_and_does_not_delay_ordinary_text() {
    let redactor = build_redactor();
    let mut stream = StreamRedactor::default();
    assert_eq!(stream.push_chunk(&redactor, "Working"), ["Working"]);
    assert_eq!(
        stream.push_chunk(&redactor, &format!("ghp_{RANDOM} found")),
        ["*** found"]
    );
    assert!(stream.push_chunk(&redactor, "It is correct").is_empty());
    assert_eq!(
        stream.push_chunk(&redactor, "Done."),
        ["It is correct", "Done."]
    );
}

#[test]
fn random_text_never_panics() {
    let fragments = [
        "token",
        "API_KEY",
        "=",
        ":",
        " ",
        "\"",
        "'",
        "\\",
        "\n",
        "é",
        "日",
        "--",
        "://",
        "@",
        "sk-",
        "Bearer ",
        "-----BEGIN PRIVATE KEY-----",
        "eyJ",
        ".",
        "[3",
        "m",
        "-u ",
        "$",
        "inherited",
        "/",
        "correct-horse-battery",
        RANDOM,
    ];
    let redactor = build_redactor();
    let mut stream = StreamRedactor::default();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..3000 {
        let text: String = (0..random.usize(..12))
            .map(|_| fragments[random.usize(..fragments.len())])
            .collect();
        for redaction in [Output, Configuration, Approval] {
            assert_eq!(redaction.redact_arguments(["--token", &text]).len(), 2);
            redaction.redact_json(
                &mut json!({"env": {"TOKEN": text}, "args": ["-H", text], "url": text}),
            );
        }
        assert!(
            stream
                .push_chunk(&redactor, &text)
                .iter()
                .all(|chunk| !chunk.contains("correct-horse-battery"))
        );
    }
}
