//! Saves a report in the format that its file's extension asks for.

use std::io;
use std::path::Path;

use ironbird_world::text_file::has_extension;

use super::contents::Report;
use super::page;
use crate::failure::Failure;
use crate::output_file::{self, FileKind, Replace};

struct Format {
    extension: &'static str,
    encode: fn(&Report) -> io::Result<Vec<u8>>,
}

const FORMATS: [Format; 3] = [
    Format { extension: "json", encode: |report| Ok(format!("{:#}\n", report.to_json()).into()) },
    Format { extension: "html", encode: |report| Ok(page::render(report).into()) },
    Format { extension: "hlog", encode: Report::to_histogram_log },
];

const REPORT_FILE: FileKind = FileKind {
    name: "a report",
    signatures: &["\n  \"breaches\": [", "<title>Ironbird: ", "#Ironbird: values in nanoseconds"],
};

/// Fails before the flight if a report could not be saved at `path` after it. This changes nothing.
pub(crate) fn check_path(path: &Path, force: bool) -> Result<(), Failure> {
    format_of(path)?;
    output_file::check(path, Replace::SameKind(REPORT_FILE).unless_forced(force))
}

impl Report {
    pub(crate) fn save(&self, path: &Path, force: bool) -> Result<(), Failure> {
        let encode = format_of(path)?.encode;
        let replace = Replace::SameKind(REPORT_FILE).unless_forced(force);
        output_file::write(path, replace, |out| out.write_all(&encode(self)?))
    }
}

fn format_of(path: &Path) -> Result<&'static Format, Failure> {
    FORMATS.iter().find(|format| has_extension(path, format.extension)).ok_or_else(|| {
        Failure::BadInput(format!(
            "--report {}: its name must end in .json, .html or .hlog",
            path.display()
        ))
    })
}
