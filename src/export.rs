//! The command `ironbird export`, which converts a recording for other programs.

use std::io::{self, Write};
use std::path::Path;

use ironbird_io::recording::{FOXGLOVE_LIBRARY, Recording, to_acmi, to_csv, to_foxglove, to_wav};
use ironbird_world::text_file::has_extension;

use crate::failure::Failure;
use crate::output_file::{self, FileKind, Replace};
use crate::progress::Progress;
use crate::recording;

/// Writes a recording to a stream, and calls its last argument with each frame that it reaches.
type WriteExport = fn(&Recording, &mut dyn Write, &mut dyn FnMut(u64)) -> io::Result<()>;

struct Format {
    extension: &'static str,
    /// Texts that mark a file as such an export, which a new one may replace.
    signatures: &'static [&'static str],
    write: WriteExport,
}

const FORMATS: [Format; 4] = [
    Format { extension: "csv", signatures: &["time_s,entity,latitude_deg,"], write: to_csv },
    Format { extension: "acmi", signatures: &["DataSource=Ironbird"], write: to_acmi },
    Format { extension: "mcap", signatures: &[FOXGLOVE_LIBRARY], write: to_foxglove },
    // Nothing tells an earlier export from any other sound.
    Format { extension: "wav", signatures: &[], write: to_wav },
];

pub(crate) fn export(source: &Path, target: &Path, force: bool) -> Result<(), Failure> {
    let Some(format) = FORMATS.iter().find(|format| has_extension(target, format.extension)) else {
        let message =
            format!("{}: its name must end in .csv, .acmi, .mcap or .wav", target.display());
        return Err(Failure::BadInput(message));
    };
    if is_same_file(source, target) {
        return Err(Failure::BadInput(format!(
            "{} is the recording itself; give the export a new file",
            target.display()
        )));
    }

    let recording = recording::open(source)?;
    let kind = FileKind { name: "an export", signatures: format.signatures };
    let mut progress = Progress::new("exporting", recording.last_frame);
    output_file::write(target, Replace::SameKind(kind).unless_forced(force), |out| {
        (format.write)(&recording, out, &mut |frame| progress.update(frame))
    })?;
    drop(progress);

    recording::check_all_was_read(&recording, source)?;
    let lost_frames = recording.lost_frames();
    if lost_frames > 0 {
        return Err(Failure::failed(format!(
            "{} has gaps of {lost_frames} frames in all, which the export lacks too",
            source.display()
        )));
    }
    Ok(())
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    match (one.canonicalize(), other.canonicalize()) {
        (Ok(one), Ok(other)) => one == other,
        _ => false,
    }
}
