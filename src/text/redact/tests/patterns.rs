//! Tests of secrets that are recognized by their format or their name.

use super::{RANDOM, build_private_key};
use crate::text::Redaction::{Approval, Configuration, Output};
use crate::text::{MASK, contains_credential, redact};

fn build_credentials() -> Vec<String> {
    let prefixes = "sk-ant-api03- sk-proj- ghp_ github_pat_ glpat- xoxb-1- AIza hf_";
    let mut credentials: Vec<_> = prefixes
        .split(' ')
        .map(|prefix| format!("{prefix}{RANDOM}"))
        .collect();
    credentials.push(format!("AKIA{}", RANDOM[..16].to_uppercase()));
    credentials.push(format!("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}"));
    credentials
}

#[test]
fn tokens_are_masked_in_any_surrounding() {
    for token in build_credentials() {
        for template in [
            "{}",
            "bad key {}, sorry",
            "\"{}\"",
            "a\\n{}\\n",
            "\x1b[31m{}\x1b[0m",
            "x={}",
            "日本{}語",
        ] {
            let text = template.replace("{}", &token);
            assert_eq!(redact(&text), template.replace("{}", MASK));
            assert!(contains_credential(&text), "{text}");
        }
    }
}

#[test]
fn named_values_are_masked() {
    for (template, value) in [
        ("export DB_PASSWORD={}", "swordfish"),
        ("GITHUB_TOKEN='{}' make", "two words"),
        (r#"{"apiKey": "{}", "model": "opus"}"#, "SEKRET"),
        (r#"{\"client_secret\":\"{}\"}"#, "hunter2"),
        ("password: {}\n", "hunter2"),
        ("aws_secret_access_key = {}", RANDOM),
        ("tool --api-key {} --verbose", "SEKRET"),
        ("tool --token={}", "abc123"),
        ("curl -u me:{} host", "hunter2"),
        ("curl -H 'Authorization: Bearer {}' host", "SEKRET"),
        (r#"{"Authorization": "Basic {}"}"#, "dTpw=="),
        ("X-Api-Key: {}", "SEKRET"),
        ("fatal: https://me:{}@host/repo.git", "p@ssw0rd"),
        ("https://{}@host/repo.git", RANDOM),
        ("https://host/v1?key={}&page=2", "abc123"),
    ] {
        for (redaction, value) in [
            (Configuration, value),
            (Configuration, RANDOM),
            (Output, RANDOM),
        ] {
            assert_eq!(
                redaction.redact_text(&template.replace("{}", value)),
                template.replace("{}", MASK)
            );
        }
    }
}

#[test]
fn prose_and_code_are_unchanged() {
    for text in [
        "let token = lexer.next_token(); let key = sha256(input);",
        "api_key = os.environ[\"API_KEY\"]; client(api_key=api_key, token=self.token)",
        "API_KEY=process.env.API_KEY\nSECRET_KEY=settings.SECRET_KEY\nTOKEN=$(cat \
         file)\nTOKEN=${TOKEN}",
        "interface User { password: string; token: Base64String; secret: Option<String> }",
        "sorted(rows, key=len); {\"key\": \"user123\", \"token\": \"identifier\"}; \
         PRIMARY_KEY=user_id",
        "if password == other1234 { Token::Ident123 }",
        "Pass the --api-key flag, or --token TOKEN. The password: it is required.",
        "Authorization: Bearer <token>, or Bearer authentication; export API_KEY=your_key_here",
        "postgres://user:password@localhost:5432/db ssh://git@host:22/x https://u:${PASS}@host",
        "max_tokens=4096 TOKEN_FILE=/run/token USE_TOKEN=1 NODE_ENV=production",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b, task-management-system-overview-2024",
        "class=\"sk-fading-circle\" npm_config_global_prefix_for_all_packages \
         ghp_xxxxxxxxxxxxxxxxxxxxxxxx",
        "if text.starts_with(\"-----BEGIN PRIVATE KEY-----\") { parsePrivateKeyFromPem(text) }",
        "date -u +%H:%M; diff -u HEAD:a.txt b; docker run -u node:staff image",
        "feat/auth: 3f2a9c1d\nFixed auth: OAuth2 login\nauth: \
         3f786850e387550fdab836ed7e6dc881de23001b",
        "fix/refresh-token: 3f786850e387550fdab836ed7e6dc881de23001b",
        "signature: bytes32, token = base64; secret = getUserByIdAndName; --- PASS: \
         TestParseV2Header",
        "THEME_KEY=\"app-theme\" JIRA_KEY=PROJ-1234 DB_PASSWORD=test123 \
         {\"confirmPassword\": \"Confirm\"}",
        "sk-1234-Fix-login sk-fix-internationalization sk-1234-Fix-the-login-redirect-loop",
        "Authorization: Basic Auth, or Authorization: Bearer token123; https://host/?key=Enter",
    ] {
        assert_eq!(redact(text), text);
        assert!(!contains_credential(text), "{text}");
    }
    assert!(!contains_credential("DB_PASSWORD=swordfish"));
    assert!(contains_credential("postgres://app:hunter2@db/shop"));
}

#[test]
fn output_masks_url_and_authorization_credentials() {
    for (template, value) in [
        ("https://me:{}@host", "swordfish"),
        ("Authorization: Basic {}", "bWU6cGFzcw=="),
        ("Authorization: Bearer {}", "abcdef123456"),
        (
            "Posted to https://hooks.slack.com/services/T0/B0/{}.",
            RANDOM,
        ),
    ] {
        assert_eq!(
            redact(&template.replace("{}", value)),
            template.replace("{}", MASK)
        );
    }
}

#[test]
fn nearly_every_generated_key_is_recognized() {
    const SAMPLE_COUNT: usize = 1000;
    let mut random = fastrand::Rng::with_seed(3);
    for (radix, length) in [(16, 32), (36, 32), (62, 32), (62, 40)] {
        let mut masked_count = 0;
        for _ in 0..SAMPLE_COUNT {
            let key: String = (0..length)
                .map(|_| match radix {
                    62 => random.alphanumeric(),
                    _ => random.digit(radix),
                })
                .collect();
            masked_count += usize::from(redact(&format!("API_KEY={key}")) == "API_KEY=***");
        }
        assert!(
            masked_count * 100 >= SAMPLE_COUNT * 97,
            "{masked_count} in radix {radix}, length {length}"
        );
    }
}

#[test]
fn private_keys_are_masked_in_any_layout() {
    let key = build_private_key();
    for separator in ["\n", "\r\n", "\\n", " ", "\n    ", "\n+", "\n  12\t"] {
        let text = key.replace('\n', separator);
        assert!(contains_credential(&text), "{text}");
        for redaction in [Output, Approval] {
            assert!(!redaction.redact_text(&text).contains(RANDOM), "{text}");
        }
    }
    assert!(!redact(&key).contains("Zm9v"));
    assert!(!contains_credential(&key.replace("RSA PRIVATE", "PUBLIC")));
}

#[test]
fn arguments_are_masked() {
    let arguments = "--api-key plain --password=a;b K=SEKRET -k sk-short1 --model opus \
                     --key-file ./k --token -v";
    let expected =
        "--api-key *** --password=*** K=*** -k *** --model opus --key-file ./k --token -v";
    assert_eq!(
        Configuration
            .redact_arguments(arguments.split(' '))
            .join(" "),
        expected
    );
}
