//! The name of a bus, and the files in `/dev/shm` that follow from it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use crate::os::user_id;

const MAX_NAME_BYTES: usize = 128;

/// The name of one bus among those of a user. The default is `default`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BusName(String);

impl BusName {
    /// The name of the shared-memory object. It includes the user's id, so that the buses of two
    /// users never collide.
    pub(crate) fn os_id(&self) -> String {
        format!("ironbird-{}-{}", user_id(), self.0)
    }

    /// Where the segment appears in the file system.
    #[doc(hidden)]
    pub fn segment_path(&self) -> PathBuf {
        PathBuf::from(format!("/dev/shm/{}", self.os_id()))
    }

    /// The file that the backend locks to own the name. No bus has a `+` in its name, so this
    /// cannot be the segment of another bus.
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
        let is_allowed = |character: char| character.is_alphanumeric() || "-_.".contains(character);
        if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_allowed) {
            Ok(Self(name.into()))
        } else {
            Err("a bus name is 1 to 128 bytes of letters, digits, `-`, `_` and `.`")
        }
    }
}

impl fmt::Display for BusName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
