//! Checks that windows can open, that a GPU draws them, and that the screens will stay on.

use std::env;

use super::finding::Finding;
use crate::process::has_screen;

pub(super) fn findings() -> [Finding; 3] {
    let is_wayland = env::var_os("WAYLAND_DISPLAY").is_some();
    let desktop = env::var("XDG_CURRENT_DESKTOP").unwrap_or_default();
    [opengl(), screen(), blanking(is_wayland, &desktop)]
}

fn opengl() -> Finding {
    let topic = "OpenGL";
    match ironbird_display::probe_renderer() {
        Ok(renderer) if renderer.is_software => {
            let found = format!(
                "{} draws in software, at a few tens of frames a second. To see whether this host has a GPU and a driver for it, run:",
                renderer.name
            );
            Finding::advice(topic, found, "lspci -k -d ::0300")
        }
        Ok(renderer) => Finding::good(topic, renderer.name),
        Err(error) => Finding::problem(
            topic,
            error.to_string(),
            "sudo apt install libgl1 libglx-mesa0 libegl1 libegl-mesa0 libgl1-mesa-dri",
        ),
    }
}

fn screen() -> Finding {
    if has_screen() {
        let name = env::var("DISPLAY").unwrap_or_default();
        return Finding::good("screen", format!("windows open on {name}"));
    }
    Finding::advice(
        "screen",
        "DISPLAY is not set, so no window can open from here. To use this host's own screen, run:",
        "export DISPLAY=:0",
    )
}

/// A channel is an X client, so it cannot ask a Wayland compositor directly to keep the screen on.
/// `desktop` is the value of `XDG_CURRENT_DESKTOP`.
fn blanking(is_wayland: bool, desktop: &str) -> Finding {
    let topic = "screen saver";
    let obeys_requests = desktop.split(':').any(|name| matches!(name, "GNOME" | "KDE"));
    if !is_wayland || obeys_requests {
        return Finding::good(topic, "each window keeps the screen saver off during a flight");
    }
    Finding::advice(
        topic,
        "this Wayland desktop may blank the screens in flight, unless it blanks through swayidle or answers org.freedesktop.ScreenSaver. If this command shows neither, turn blanking off in the desktop's settings:",
        "pgrep -a swayidle; busctl --user list | grep ScreenSaver",
    )
}

#[cfg(test)]
mod tests {
    use super::super::finding::Status;
    use super::*;

    #[test]
    fn wayland_desktop_that_may_ignore_the_locks_is_named() {
        assert_eq!(blanking(true, "wayfire").status, Status::Advice);
        assert_eq!(blanking(true, "ubuntu:GNOME").status, Status::Good);
        assert_eq!(blanking(false, "XFCE").status, Status::Good);
    }
}
