//! SHA-256 digests, in hexadecimal.
//!
//! Trust fingerprints and file names are made of them, so their encoding must not change.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

const READ_BUFFER_BYTES: usize = 1 << 16;

/// Returns the digest of `parts`.
///
/// Each part is prefixed with its length, so no two lists of parts have the same encoding.
pub fn compute_digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    encode_hex(&hasher.finalize())
}

/// Returns the digest of the content of the file at `path`.
pub fn compute_file_digest(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, File::open(path)?);
    let mut hasher = Sha256::new();
    while !reader.fill_buf()?.is_empty() {
        hasher.update(reader.buffer());
        reader.consume(reader.buffer().len());
    }
    Ok(encode_hex(&hasher.finalize()))
}

fn encode_hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 0xf])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digest_encoding_is_stable() {
        assert_eq!(
            compute_digest(["ab", "c"]),
            "43ee655579de01ca739b3f95c1c2d3f46d353b2c0df818064ea594506cdb2617"
        );
    }

    #[test]
    fn digest_depends_on_part_boundaries() {
        assert_ne!(compute_digest(["ab", "c"]), compute_digest(["a", "bc"]));
    }

    #[test]
    fn file_digest_is_sha256_of_content() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), "abc").unwrap();

        assert_eq!(
            compute_file_digest(file.path()).unwrap(),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
        );
    }
}
