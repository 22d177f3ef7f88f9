//! Settings whose local value applies only after approval.

use anyhow::Result;

use super::TrustSubject;

/// A setting whose local value needs approval, with the global value as the fallback.
#[derive(Clone)]
pub struct TrustGated<T> {
    pub global: Option<T>,
    pub local: Option<LocalValue<T>>,
}

/// The value of a setting in the local file.
#[derive(Clone)]
pub struct LocalValue<T> {
    pub value: T,
    /// What must be approved before `value` is used.
    pub trust_subject: TrustSubject,
}

impl<T> Default for TrustGated<T> {
    fn default() -> Self {
        Self {
            global: None,
            local: None,
        }
    }
}

impl<T> TrustGated<T> {
    /// Returns the subject of the local value, if there is one.
    pub fn get_trust_subject(&self) -> Option<&TrustSubject> {
        self.local.as_ref().map(|local| &local.trust_subject)
    }

    /// Returns the local value if `is_approved` accepts its subject, and else the global value.
    pub fn select_value(
        &self,
        is_approved: impl FnOnce(&TrustSubject) -> Result<bool>,
    ) -> Result<Option<&T>> {
        if let Some(local) = &self.local
            && is_approved(&local.trust_subject)?
        {
            return Ok(Some(&local.value));
        }
        Ok(self.global.as_ref())
    }
}
