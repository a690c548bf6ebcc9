//! Runs cbindgen on the crate's source.

use std::path::Path;

use cbindgen::{Builder, Config};

/// The files that declare the interface. cbindgen reads nothing else.
const SOURCES: [&str; 2] = ["src/types.rs", "src/functions.rs"];

fn crate_folder() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn config() -> Config {
    Config::from_file(crate_folder().join("cbindgen.toml")).unwrap()
}

/// The text of `ironbird.h`.
pub(crate) fn generate() -> String {
    let generated = run_cbindgen(config());
    let mut header = String::new();
    let mut lines = &generated.lines().collect::<Vec<_>>()[..];
    loop {
        lines = match lines {
            [] => break,
            // cbindgen gives even a one-line comment three lines, which buries the declarations.
            [open, text, close, rest @ ..] if open.trim() == "/**" && close.trim() == "*/" => {
                header += &format!("{open}{} */\n", &text.trim_start()["*".len()..]);
                rest
            }
            [line, rest @ ..] => {
                header += &with_unsigned_constant(line);
                header.push('\n');
                rest
            }
        };
    }
    // C89 and C++98 allow no comma after the last value of an enum.
    header.replace(",\n};", "\n};")
}

/// The header's declarations alone, with no comments, and with each function on one line.
pub(crate) fn generate_bare() -> String {
    let mut config = config();
    config.header = None;
    config.after_includes = None;
    config.trailer = None;
    config.sys_includes.clear();
    config.documentation = false;
    config.line_length = 1000;
    run_cbindgen(config)
}

fn run_cbindgen(config: Config) -> String {
    let mut builder = Builder::new().with_config(config);
    for source in SOURCES {
        builder = builder.with_src(crate_folder().join(source));
    }
    let mut output = Vec::new();
    builder.generate().unwrap().write(&mut output);
    // `cbindgen.toml` ends the names of pointer types with this marker.
    String::from_utf8(output).unwrap().replace("@ ", "")
}

/// cbindgen drops the type of a constant. All of ours are bits of an unsigned field.
fn with_unsigned_constant(line: &str) -> String {
    let is_number =
        line.starts_with("#define ") && line.ends_with(|last: char| last.is_ascii_digit());
    if is_number { format!("{line}u") } else { line.into() }
}
