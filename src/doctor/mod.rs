//! `ironbird doctor`: what of this host helps or hinders a real-time rig. It only reads.

mod isolation;
mod kernel;
mod throttling;

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use ironbird_engine::RealtimeConfig;
use ironbird_io::serial::UsbPort;
use kernel::Kernel;
use serde::Serialize;

use crate::devices::Sticks;
use crate::failure::{Failure, print};

const MIB: u64 = 1 << 20;
const ROOT_GROUP_ID: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Good,
    /// It works, and could be better.
    Advice,
    /// Something will not work, or not in real time.
    Problem,
}

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    pub(crate) topic: &'static str,
    pub(crate) status: Status,
    pub(crate) found: String,
    /// For a shell.
    pub(crate) fix: Option<String>,
}

impl Status {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Advice => "advice",
            Self::Problem => "problem",
        }
    }

    fn of(self, topic: &'static str, found: impl Into<String>, fix: impl Into<String>) -> Finding {
        Finding { topic, status: self, found: found.into(), fix: Some(fix.into()) }
    }
}

fn good(topic: &'static str, found: impl Into<String>) -> Finding {
    Finding { topic, status: Status::Good, found: found.into(), fix: None }
}

fn raise_limit(limit: &str) -> String {
    format!("echo \"$USER - {limit}\" | sudo tee -a /etc/security/limits.d/ironbird.conf")
}

fn priority() -> Finding {
    let config = RealtimeConfig::default();
    let priority = config.priority;
    if config.may_have_priority() {
        return good("priority", format!("the loop can have SCHED_FIFO {priority}"));
    }
    let found = format!(
        "SCHED_FIFO {priority} is refused, so any program can delay the loop. Log in again after this; a container needs --cap-add SYS_NICE"
    );
    Status::Problem.of("priority", found, raise_limit(&format!("rtprio {priority}")))
}

fn shared_memory() -> Finding {
    let topic = "/dev/shm";
    let Ok(volume) = rustix::fs::statvfs(topic) else {
        return Status::Problem.of(
            topic,
            "there is none, and a bus lies there",
            "sudo mount -m -t tmpfs -o mode=1777 tmpfs /dev/shm",
        );
    };
    if rustix::fs::access(topic, rustix::fs::Access::WRITE_OK).is_err() {
        return Status::Problem.of(
            topic,
            "this user cannot make a bus there",
            "sudo chmod 1777 /dev/shm",
        );
    }
    let (free_mib, fix) =
        (volume.f_bavail * volume.f_frsize / MIB, "sudo mount -o remount,size=2G /dev/shm");
    match free_mib {
        ..16 => Status::Problem.of(topic, format!("{free_mib} MiB are free, too few for a bus"), fix),
        16..512 => Status::Advice.of(topic, format!("{free_mib} MiB are free: enough for a cockpit, and not for a large swarm or exercise"), fix),
        _ => good(topic, format!("{free_mib} MiB are free")),
    }
}

/// The command that joins the group of a device, which a distribution or a udev rule may have
/// changed from the `usual` one.
fn join_group_of(device: &Path, usual: &str) -> String {
    let groups = fs::read_to_string("/etc/group").unwrap_or_default();
    let group_id = device.metadata().map_or(ROOT_GROUP_ID, |node| node.gid());
    let name = group_name(&groups, group_id).filter(|_| group_id != ROOT_GROUP_ID);
    format!("sudo usermod -aG {} $USER", name.unwrap_or(usual))
}

/// `groups` is the text of `/etc/group`.
fn group_name(groups: &str, group_id: u32) -> Option<&str> {
    groups.lines().find_map(|line| {
        let mut fields = line.split(':');
        let name = fields.next()?;
        (fields.nth(1)?.parse() == Ok(group_id)).then_some(name)
    })
}

fn joysticks() -> Vec<Finding> {
    let Ok(sticks) = Sticks::open() else { return Vec::new() };
    let refused = sticks.refused.iter().map(|own| {
        Status::Problem.of(
            "joystick",
            format!(
                "{} \"{}\" cannot be opened. Log in again after this",
                own.path.display(),
                own.name
            ),
            join_group_of(&own.path, "input"),
        )
    });
    let opened = sticks.present.values().map(|own| {
        good("joystick", format!("{} \"{}\" can be read", own.path.display(), own.name))
    });
    let all: Vec<_> = opened.chain(refused).collect();
    if all.is_empty() { vec![good("joystick", "none is plugged in")] } else { all }
}

fn serial_ports() -> Vec<Finding> {
    let finding = |port: &UsbPort| {
        let name = format!("{} \"{}\"", port.path.display(), port.name);
        match rustix::fs::access(
            &port.path,
            rustix::fs::Access::READ_OK | rustix::fs::Access::WRITE_OK,
        ) {
            Ok(()) => good("serial port", format!("{name} can be read and written")),
            Err(why) => Status::Problem.of(
                "serial port",
                format!("{name} cannot be opened: {why}. Log in again after this"),
                join_group_of(&port.path, "dialout"),
            ),
        }
    };
    let all: Vec<_> = UsbPort::all().iter().map(finding).collect();
    if all.is_empty() { vec![good("serial port", "no USB one is plugged in")] } else { all }
}

fn opengl() -> Finding {
    match ironbird_display::renderer() {
        Ok((name, false)) => good("OpenGL", name),
        Ok((name, true)) => {
            let found = format!(
                "{name} draws in software, at a few tens of pictures a second. If there is a GPU, this shows it and its driver"
            );
            Status::Advice.of("OpenGL", found, "lspci -k -d ::0300")
        }
        Err(why) => Status::Problem.of(
            "OpenGL",
            why.to_string(),
            "sudo apt install libgl1 libglx-mesa0 libegl1 libegl-mesa0 libgl1-mesa-dri",
        ),
    }
}

fn screen() -> Finding {
    match std::env::var("DISPLAY").ok().filter(|name| !name.is_empty()) {
        Some(name) => good("screen", format!("windows open on {name}")),
        None => Status::Advice.of(
            "screen",
            "DISPLAY is not set, so no window can open from here. For this host's own screen",
            "export DISPLAY=:0",
        ),
    }
}

/// A channel is an X client, and cannot ask a Wayland compositor itself to keep the screen on.
/// `desktop` is as in `XDG_CURRENT_DESKTOP`.
fn blanking(is_wayland: bool, desktop: &str) -> Finding {
    let topic = "screen saver";
    if !is_wayland || desktop.split(':').any(|name| matches!(name, "GNOME" | "KDE")) {
        return good(topic, "a window asks the desktop to hold it off while frames are live");
    }
    let found = "this Wayland desktop may blank the screens in flight, unless it blanks through swayidle or answers org.freedesktop.ScreenSaver. If this shows neither, turn blanking off in its settings";
    Status::Advice.of(topic, found, "pgrep -a swayidle; busctl --user list | grep ScreenSaver")
}

pub(crate) fn examine() -> Vec<Finding> {
    let kernel = Kernel { root: Path::new("/") };
    let is_wayland = std::env::var_os("WAYLAND_DISPLAY").is_some();
    let desktop = std::env::var("XDG_CURRENT_DESKTOP").unwrap_or_default();
    let own = [kernel.identity(), priority(), kernel.memory_lock()]
        .into_iter()
        .chain(kernel.timing())
        .chain([shared_memory()]);
    own.chain(joysticks())
        .chain(serial_ports())
        .chain(kernel.latency_timers())
        .chain([opengl(), screen(), blanking(is_wayland, &desktop)])
        .collect()
}

pub(crate) fn doctor(json: bool, enforce: bool) -> Result<(), Failure> {
    let findings = examine();
    let [advice, problems] = [Status::Advice, Status::Problem]
        .map(|status| findings.iter().filter(|own| own.status == status).count());
    if json {
        print(serde_json::json!({ "passed": problems == 0, "findings": findings }))?;
    } else {
        for Finding { topic, status, found, fix } in &findings {
            print(format!(
                "{:<8} {topic:<14} {}",
                status.word(),
                found.replace(char::is_control, "?")
            ))?;
            fix.iter().try_for_each(|fix| print(format!("{:<23} $ {fix}", "")))?;
        }
        print(format!("\nProblems: {problems}. Advice: {advice}. Nothing has been changed."))?;
    }
    if enforce && problems > 0 {
        Err(Failure::Missed("this host has a problem".into()))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_group_is_named_as_this_host_names_it() {
        let groups = "root:x:0:\nbroken\nuucp:x:986:pilot\nplugdev:x:46:\n";
        assert_eq!(group_name(groups, 986), Some("uucp"));
        assert_eq!(group_name(groups, 20), None);
    }

    #[test]
    fn wayland_desktop_that_may_ignore_the_locks_is_named() {
        assert_eq!(blanking(true, "wayfire").status, Status::Advice);
        assert_eq!(blanking(true, "ubuntu:GNOME").status, Status::Good);
        assert_eq!(blanking(false, "XFCE").status, Status::Good);
    }
}
