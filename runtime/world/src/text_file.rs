//! Reads the text files that users write.
//!
//! A file is UTF-8 unless a byte-order mark or an XML declaration says otherwise. The encoding is
//! never guessed.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

const BYTES_PER_MIB: u64 = 1 << 20;

/// Returns whether `path` ends in `.EXTENSION`, in upper or lower case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Reads a text file. A file larger than `limit_mib` is refused without being read to its end.
pub fn read(path: &Path, limit_mib: u64) -> io::Result<String> {
    let bytes = read_bytes(path, limit_mib)?;
    decode(&bytes, UTF_8)
}

/// Reads an XML file in the encoding that it declares. A file larger than `limit_mib` is refused.
pub fn read_xml(path: &Path, limit_mib: u64) -> io::Result<String> {
    let bytes = read_bytes(path, limit_mib)?;
    let declared = xmldecl::parse(&bytes).unwrap_or(UTF_8);
    decode(&bytes, declared)
}

/// Decodes a table of numbers, whose column titles may be in any encoding. Bytes that are not valid
/// text become U+FFFD, which cannot be mistaken for part of a number.
pub fn decode_leniently(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _encoding, _is_malformed) = UTF_8.decode(bytes);
    text
}

fn read_bytes(path: &Path, limit_mib: u64) -> io::Result<Vec<u8>> {
    let max_bytes = limit_mib * BYTES_PER_MIB;
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::other(format!("it is larger than the limit of {limit_mib} MiB")));
    }
    Ok(bytes)
}

/// Decodes `bytes` as `declared`, unless a byte-order mark names another encoding.
fn decode(bytes: &[u8], declared: &'static Encoding) -> io::Result<String> {
    let (text, encoding, is_malformed) = declared.decode(bytes);
    // Real text has no NUL characters, whereas UTF-16 without its byte-order mark has many.
    if is_malformed || text.contains('\0') {
        return Err(io::Error::other(format!(
            "it is not {} text; save it as UTF-8",
            encoding.name()
        )));
    }
    Ok(text.into_owned())
}
