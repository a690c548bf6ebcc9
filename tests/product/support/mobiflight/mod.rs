//! A MobiFlight board on a pseudo-terminal. It resets when its port is opened, and then spends a
//! while in its bootloader, where it receives nothing.

// Some of the model is for the `io` crate's tests alone.
#[allow(dead_code)]
mod firmware;

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::{Duration, Instant};

pub(crate) use firmware::{Firmware, Release};
use rustix::fs::{Mode, OFlags};

use super::serial_board::open_pseudo_terminal;
use super::wait::wait_until;

/// The board's list of devices, in the firmware's form: a type, its pins and settings, and a name.
const DEVICES: &str = "1.4.Gear:1.5.AP hold:8.6.7.0.Hdg:11.54.5.Thr:12.30.31.32.1.Keys:\
    14.33.34.35.36.37.2.Mux:3.12.Spare:3.13.Warn:6.9.Flap:15.22.23.24.25.0.0.0.0.0.Card:\
    9.40.41.42.43.44.Needle:16.0.26.27.28.15.2.Radio:7.39.20.4.Screen:10.45.46.47.1.Lamps:";
/// The message of each input that has a position, with its value at the start.
const INPUTS: [(&str, u32); 5] =
    [("7,Gear", 1), ("7,AP hold", 0), ("28,Thr", 1023), ("29,Keys,3", 1), ("30,Mux,15", 0)];

/// A simulated Arduino Mega. Dropping it unplugs it, and fails the test if the host has done
/// anything that would harm a real one.
pub(crate) struct Mega {
    firmware: Arc<Mutex<Firmware>>,
    link: PathBuf,
}

/// Runs the firmware by the wall clock, until its [`Mega`] is dropped.
fn run_firmware(shared: &Weak<Mutex<Firmware>>, mut master: File, bootloader: Duration) {
    let began = Instant::now();
    let mut was_open = false;
    let mut received = [0; 4096];
    let mut sent = Vec::new();
    while let Some(shared) = shared.upgrade() {
        let mut firmware = shared.lock().unwrap();
        while firmware.now < began.elapsed() {
            if let Some(byte) = firmware.tick() {
                sent.push(byte);
            }
        }
        let length = match master.read(&mut received) {
            Ok(length) => Some(length),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Some(0),
            // Reading fails for as long as nobody has the other end open.
            Err(_) => None,
        };
        let is_open = length.is_some();
        if !was_open {
            // What the board sends to a closed port is lost.
            sent.clear();
            if is_open {
                firmware.reset(bootloader);
            }
        }
        was_open = is_open;
        firmware.incoming.extend(&received[..length.unwrap_or(0)]);
        drop(firmware);

        let written = master.write(&sent).unwrap_or(0);
        sent.drain(..written);
        std::thread::sleep(Duration::from_micros(500));
    }
}

impl Mega {
    /// Makes the board's port appear at the path `link`. `serial` is its MobiFlight serial number.
    pub(crate) fn plug_in(
        link: &Path,
        serial: &'static str,
        release: Release,
        bootloader_ms: u64,
    ) -> Self {
        let master = open_pseudo_terminal(link);
        // Only a terminal that has been closed once shows that nobody has it open.
        drop(rustix::fs::open(link, OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()));
        let firmware = Arc::new(Mutex::new(Firmware::new(release, serial, DEVICES, &INPUTS)));
        let shared = Arc::downgrade(&firmware);
        std::thread::spawn(move || {
            run_firmware(&shared, master, Duration::from_millis(bootloader_ms))
        });
        Self { firmware, link: link.into() }
    }

    pub(crate) fn firmware(&self) -> MutexGuard<'_, Firmware> {
        self.firmware.lock().unwrap()
    }

    /// Moves a control, such as `7,Gear`, and makes the board report that.
    pub(crate) fn move_input(&self, input: &str, value: u32) {
        let mut firmware = self.firmware();
        // An encoder has no position to keep.
        if let Some(position) = firmware.inputs.get_mut(input) {
            *position = value;
        }
        firmware.report(input, value);
    }

    /// Waits until an output has this value. An output is named by its command and address, as in
    /// `2,13`.
    #[track_caller]
    pub(crate) fn wait_for_output(&self, output: &str, value: &str) {
        wait_until(&format!("{output} = {value}"), || {
            self.firmware().outputs.get(output).is_some_and(|shown| shown == value)
        });
    }
}

impl Drop for Mega {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.link);
        let firmware = self.firmware();
        if std::thread::panicking() {
            eprintln!("the board has {:?}", firmware.outputs);
        } else {
            assert!(firmware.harm.is_empty(), "{:?}", firmware.harm);
        }
    }
}
