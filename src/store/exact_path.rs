//! Lossless serialization of a path, for `#[serde(with = "exact_path")]`.
//!
//! A path is stored as a string, or as an array of bytes if it is not valid UTF-8.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum SerializedPath {
    Text(String),
    Bytes(Vec<u8>),
}

/// Serializes `path` as a string or an array of bytes.
pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    let serialized = match path.to_str() {
        Some(text) => SerializedPath::Text(text.into()),
        None => SerializedPath::Bytes(path.as_os_str().as_encoded_bytes().into()),
    };
    serialized.serialize(serializer)
}

/// Deserializes a path from a string or an array of bytes.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    Ok(match SerializedPath::deserialize(deserializer)? {
        SerializedPath::Text(text) => text.into(),
        SerializedPath::Bytes(bytes) => OsString::from_vec(bytes).into(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use serde_json::value::Serializer;

    use super::*;

    #[test]
    fn utf8_path_is_string() {
        let value = serialize(Path::new("/é"), Serializer).unwrap();

        assert_eq!(value, json!("/é"));
        assert_eq!(deserialize(value).unwrap(), Path::new("/é"));
    }

    #[test]
    fn non_utf8_path_is_byte_array() {
        let path = PathBuf::from(OsString::from_vec(vec![b'/', 0xff]));

        let value = serialize(&path, Serializer).unwrap();

        assert_eq!(value, json!([47, 255]));
        assert_eq!(deserialize(value).unwrap(), path);
    }
}
