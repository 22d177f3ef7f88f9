//! Tests of redaction, through the public interface of the module.

mod approval;
mod known_values;
mod patterns;

const RANDOM: &str = "q7Lm2Xc9Vb4Nz8Kd1Rf6Tg3Hy5Jw0PsAe2Ui7Oo4";

/// Returns a key that is built at run time, so that this file contains no credential.
fn build_private_key() -> String {
    let label = "RSA PRIVATE KEY-----";
    format!("-----BEGIN {label}\n{RANDOM}{RANDOM}\n{RANDOM}+/{RANDOM}\nZm9v\n-----END {label}\n")
}
