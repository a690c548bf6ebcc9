use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::os::user_id;

/// Names one bus among those of a user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BusName(String);

impl BusName {
    /// The shared-memory object. The user's id is part of it, so users never meet.
    pub(crate) fn os_id(&self) -> String {
        format!("ironbird-{}-{}", user_id(), self.0)
    }

    /// Where the segment appears in the file system.
    #[doc(hidden)]
    pub fn segment_path(&self) -> PathBuf {
        PathBuf::from(format!("/dev/shm/{}", self.os_id()))
    }

    /// No bus has a `+` in its name, so this is no bus's segment.
    pub(crate) fn lock_path(&self) -> PathBuf {
        PathBuf::from(format!("/dev/shm/{}+lock", self.os_id()))
    }
}

impl Default for BusName {
    fn default() -> Self {
        Self("default".into())
    }
}

impl FromStr for BusName {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let allowed = |c: char| c.is_alphanumeric() || "-_.".contains(c);
        if (1..=128).contains(&name.len()) && name.chars().all(allowed) {
            Ok(Self(name.into()))
        } else {
            Err("a bus name is 1 to 128 bytes of letters, digits, `-`, `_` and `.`")
        }
    }
}

impl fmt::Display for BusName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
