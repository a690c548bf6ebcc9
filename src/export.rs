//! `ironbird export`.

use std::io::{self, Write};
use std::path::Path;

use ironbird_io::recording::{FOXGLOVE_LIBRARY, Recording, to_acmi, to_csv, to_foxglove};

use crate::failure::Failure;
use crate::output_file::{self, FileKind, Replace, has_extension};
use crate::progress::Progress;
use crate::replay;

type Writer = fn(&Recording, &mut dyn Write, &mut dyn FnMut(u64)) -> io::Result<()>;

/// Each with its extension, and with what marks a file as such an export.
const FORMATS: [(&str, &[&str], Writer); 3] = [
    ("csv", &["time_s,entity,latitude_deg,"], to_csv),
    ("acmi", &["DataSource=Ironbird"], to_acmi),
    ("mcap", &[FOXGLOVE_LIBRARY], to_foxglove),
];

pub(crate) fn export(file: &Path, out: &Path, force: bool) -> Result<(), Failure> {
    let unknown = || {
        Failure::BadInput(format!("{}: its name must end in .csv, .acmi or .mcap", out.display()))
    };
    let (_, marks, write) =
        FORMATS.into_iter().find(|format| has_extension(out, format.0)).ok_or_else(unknown)?;
    if out.canonicalize().is_ok_and(|out| file.canonicalize().is_ok_and(|file| file == out)) {
        return Err(Failure::BadInput(format!(
            "{} is the recording itself; give the export a new file",
            out.display()
        )));
    }
    let recording = replay::open(file)?;
    let mut progress = Progress::new("exporting", recording.last_frame);
    let replace = Replace::SameKind(FileKind { name: "an export", marks }).unless_forced(force);
    output_file::write(out, replace, |to| {
        write(&recording, to, &mut |frame| progress.reach(frame))
    })?;
    drop(progress);
    replay::ensure_all_was_read(&recording, file)?;
    match recording.lost_frames() {
        0 => Ok(()),
        frames => Err(Failure::failed(format!(
            "{} has gaps of {frames} frames in all, which the export lacks too",
            file.display()
        ))),
    }
}
