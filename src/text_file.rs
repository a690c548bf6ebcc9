//! Reads a user's text file, up to a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Reads a UTF-8 file, without reading far past its limit.
pub(crate) fn read(path: &Path, limit_mib: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take((limit_mib << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit_mib << 20 {
        return Err(io::Error::other(format!("it is larger than the limit of {limit_mib} MiB")));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8"))
}
