//! Reads a user's text. It is UTF-8, unless a byte-order mark or an XML declaration says otherwise.
//! Nothing here guesses.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

/// Reads a file, without reading far past its limit.
pub fn read(path: &Path, limit_mib: u64) -> io::Result<String> {
    decode(&bytes_of(path, limit_mib)?, UTF_8)
}

/// The same, for XML.
pub fn read_xml(path: &Path, limit_mib: u64) -> io::Result<String> {
    let bytes = bytes_of(path, limit_mib)?;
    decode(&bytes, xmldecl::parse(&bytes).unwrap_or(UTF_8))
}

/// For a table of numbers, whose titles may be in any encoding: what is not text becomes U+FFFD,
/// which is no part of any number.
pub(crate) fn decode_leniently(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

fn bytes_of(path: &Path, limit_mib: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take((limit_mib << 20) + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit_mib << 20 {
        return Err(io::Error::other(format!("it is larger than the limit of {limit_mib} MiB")));
    }
    Ok(bytes)
}

fn decode(bytes: &[u8], declared: &'static Encoding) -> io::Result<String> {
    let (text, encoding, is_malformed) = declared.decode(bytes);
    // No text has a zero, and UTF-16 that lacks its mark has many.
    if is_malformed || text.contains('\0') {
        return Err(io::Error::other(format!(
            "it is not {} text; save it as UTF-8",
            encoding.name()
        )));
    }
    Ok(text.into_owned())
}
