//! A real X server for one test.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::{Process, Rig, wait_for};

/// Gives `rig` a screen for as long as the process lives.
pub(crate) fn start(rig: &mut Rig) -> Process {
    let arguments = "-displayfd 1 -screen 0 1280x720x24 -nolisten tcp -noreset -fbdir .";
    let server = rig.start_program("Xvfb", &arguments.split(' ').collect::<Vec<_>>());
    let number = wait_for("the X server", || server.out().strip_suffix('\n').map(String::from));
    rig.screen = Some(format!(":{number}"));
    server
}

/// Runs xdotool, which types and looks through the X server as a person would.
pub(crate) fn xdotool(rig: &Rig, arguments: &str) {
    let ended = rig.start_program("xdotool", &arguments.split(' ').collect::<Vec<_>>()).end();
    assert_eq!(ended.code, Some(0), "{ended:?}");
}

/// Waits for the display's window, and gives it the keyboard.
pub(crate) fn focus_display(rig: &Rig) {
    xdotool(rig, "search --sync --onlyvisible --name Ironbird windowfocus --sync");
}

/// The green of a pixel, from the X server's own memory. That is in the XWD format.
pub(crate) fn green(rig: &Rig, [x, y]: [u64; 2]) -> u8 {
    let (file, mut header, mut pixel) =
        (File::open(rig.path("Xvfb_screen0")).unwrap(), [0; 100], [0; 4]);
    file.read_exact_at(&mut header, 0).unwrap();
    let field = |place: usize| u64::from(u32::from_be_bytes(header.as_chunks().0[place]));
    file.read_exact_at(&mut pixel, field(0) + 12 * field(19) + y * field(12) + 4 * x).unwrap();
    pixel[1]
}
