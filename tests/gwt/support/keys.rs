//! Translates key names into the bytes that a terminal sends.

/// Encodes `keys`, in which `<name>` is a named key and any other character is typed as it is.
#[track_caller]
pub(super) fn encode_keys(keys: &str) -> String {
    let mut encoded = String::new();
    let mut remaining = keys;
    while let Some((text, rest)) = remaining.split_once('<') {
        let (name, rest) = rest.split_once('>').expect("a `>` after the key name");
        encoded += text;
        encoded += &encode_named_key(name);
        remaining = rest;
    }
    encoded + remaining
}

#[track_caller]
fn encode_named_key(name: &str) -> String {
    if let Some(&[letter @ b'a'..=b'z']) = name.strip_prefix("ctrl-").map(str::as_bytes) {
        return char::from(letter - b'a' + 1).into();
    }

    let sequence = match name {
        "enter" => "\r",
        "shift-enter" => "\x1b[13;2u",
        "ctrl-backslash" => "\x1c",
        "f2" => "\x1bOQ",
        "tab" => "\t",
        "shift-tab" => "\x1b[Z",
        "space" => " ",
        "backspace" => "\x7f",
        // Unlike a bare ESC byte, this form cannot combine with the next key into Alt+key.
        "esc" => "\x1b[27u",
        "esc-byte" => "\x1b",
        "up" => "\x1b[A",
        "down" => "\x1b[B",
        "right" => "\x1b[C",
        "left" => "\x1b[D",
        "home" => "\x1b[H",
        "end" => "\x1b[F",
        "pageup" => "\x1b[5~",
        "pagedown" => "\x1b[6~",
        _ => panic!("unknown key <{name}>; use type_text for literal text"),
    };
    sequence.into()
}
