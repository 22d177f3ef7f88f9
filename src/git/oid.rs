//! Object ids, as a type that is distinct from branch names and other revisions.

use std::borrow::Borrow;
use std::ffi::OsStr;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A full object id, in hexadecimal.
///
/// The text is not validated, since it comes from git or from a record that gwt wrote. The default
/// value is empty, and stands for an id that a stored record lacks.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Oid(String);

impl Oid {
    /// Wraps `hex`, which git printed as an object id.
    pub fn new(hex: impl Into<String>) -> Self {
        Self(hex.into())
    }

    /// Returns the id in hexadecimal.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.0, formatter)
    }
}

/// Formats the id like a string, since cache keys contain this representation.
impl fmt::Debug for Oid {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(&self.0, formatter)
    }
}

impl AsRef<OsStr> for Oid {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

impl Borrow<str> for Oid {
    fn borrow(&self) -> &str {
        &self.0
    }
}

// Only tests convert and compare implicitly, so that other code cannot mistake a name for an id.
#[cfg(test)]
impl From<&str> for Oid {
    fn from(hex: &str) -> Self {
        Self::new(hex)
    }
}

#[cfg(test)]
impl PartialEq<&str> for Oid {
    fn eq(&self, other: &&str) -> bool {
        self.0 == *other
    }
}

#[cfg(test)]
impl PartialEq<str> for Oid {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serializes_as_string() {
        assert_eq!(serde_json::to_string(&Oid::new("abc")).unwrap(), r#""abc""#);
    }

    #[test]
    fn empty_id_deserializes() {
        assert_eq!(
            serde_json::from_str::<Oid>(r#""""#).unwrap(),
            Oid::default()
        );
    }

    #[test]
    fn debug_format_is_that_of_string() {
        assert_eq!(format!("{:?}", [Oid::new("abc")]), r#"["abc"]"#);
    }
}
