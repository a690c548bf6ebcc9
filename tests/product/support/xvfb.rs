//! A real X server for one test.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::process::Process;
use super::rig::Rig;
use super::wait::wait_for;

/// Starts an X server, which is the screen of `rig` for as long as the returned process lives.
pub(crate) fn start(rig: &mut Rig) -> Process {
    let arguments = "-displayfd 1 -screen 0 1280x720x24 -nolisten tcp -noreset -fbdir .";
    let server = rig.start_program("Xvfb", &arguments.split(' ').collect::<Vec<_>>());
    let number = wait_for("the X server", || server.stdout().strip_suffix('\n').map(String::from));
    rig.screen = Some(format!(":{number}"));
    server
}

/// Runs xdotool, which types and looks through the X server as a person would.
pub(crate) fn xdotool(rig: &Rig, arguments: &str) {
    rig.output_of("xdotool", &arguments.split(' ').collect::<Vec<_>>());
}

/// Waits for the display's window, and gives it the keyboard.
pub(crate) fn focus_display(rig: &Rig) {
    xdotool(rig, "search --sync --onlyvisible --name Ironbird windowfocus --sync");
}

/// Reads the green of a pixel from the X server's own memory, which is a file in the XWD format.
pub(crate) fn green_at(rig: &Rig, x: u64, y: u64) -> u8 {
    // The header is a list of big-endian words. A colour map follows it, and then the pixels.
    const HEADER_BYTES_FIELD: usize = 0;
    const BYTES_PER_ROW_FIELD: usize = 12;
    const COLOUR_COUNT_FIELD: usize = 19;
    const BYTES_PER_COLOUR: u64 = 12;
    const BYTES_PER_PIXEL: u64 = 4;

    let file = File::open(rig.path("Xvfb_screen0")).unwrap();
    let mut header = [0; 100];
    file.read_exact_at(&mut header, 0).unwrap();
    let (words, _) = header.as_chunks();
    let field = |index: usize| u64::from(u32::from_be_bytes(words[index]));

    let pixels_start = field(HEADER_BYTES_FIELD) + BYTES_PER_COLOUR * field(COLOUR_COUNT_FIELD);
    let pixel_start = pixels_start + y * field(BYTES_PER_ROW_FIELD) + x * BYTES_PER_PIXEL;
    let mut pixel = [0; BYTES_PER_PIXEL as usize];
    file.read_exact_at(&mut pixel, pixel_start).unwrap();
    let [_blue, green, ..] = pixel;
    green
}
