//! `ironbird export`.

use std::path::Path;

use ironbird_io::recording::{to_acmi, to_csv};

use crate::failure::Failure;
use crate::output_file::{self, has_extension};
use crate::progress::Progress;
use crate::replay;

pub(crate) fn export(file: &Path, out: &Path) -> Result<(), Failure> {
    let is_csv = has_extension(out, "csv");
    if !is_csv && !has_extension(out, "acmi") {
        return Err(Failure::BadInput(format!(
            "{}: its name must end in .csv or .acmi",
            out.display()
        )));
    }
    let recording = replay::open(file)?;
    let mut progress = Progress::new("exporting", recording.last_frame);
    let reach = &mut |frame| progress.reach(frame);
    output_file::write(out, true, |to| {
        if is_csv { to_csv(&recording, to, reach) } else { to_acmi(&recording, to, reach) }
    })
}
