//! Generates the C header and Python's `_abi.py` from this crate's source, and checks that the
//! committed files are up to date. They are committed so that users need no generator.
//!
//! With `IRONBIRD_REGENERATE=1`, the tests write the files instead.

mod declarations;
mod header;
mod python;

use std::fs;
use std::path::Path;

use declarations::Declarations;

/// Checks that the file at `path`, which is relative to the repository, has the `expected` text.
fn check_or_regenerate(path: &str, expected: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..").join(path);
    if std::env::var_os("IRONBIRD_REGENERATE").is_some() {
        fs::write(&file, expected).unwrap();
    }
    assert!(
        fs::read_to_string(&file).is_ok_and(|committed| committed == expected),
        "{path} is stale; regenerate it with `IRONBIRD_REGENERATE=1 cargo test -p ironbird-c`"
    );
}

#[test]
fn c_header_is_up_to_date() {
    check_or_regenerate("runtime/bus/c/include/ironbird.h", &header::generate());
}

#[test]
fn python_abi_is_up_to_date() {
    let declarations = Declarations::parse(&header::generate_bare());
    check_or_regenerate("python/src/ironbird/_abi.py", &python::generate(&declarations));
}
