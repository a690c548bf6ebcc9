//! Reads one device's events, on a thread of its own.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{io, thread};

use evdev::raw_stream::RawDevice;
use evdev::{EventSummary, SynchronizationCode};
use ironbird_bus::monotonic_ns;

use super::controls::ControlCode;
use super::device_info::{Positions, read_positions};
use super::event::{DeviceEvent, EventSender};
use crate::readiness::is_readable;

/// How often the thread of an idle device checks whether it should stop.
const STOP_CHECK_PERIOD: Duration = Duration::from_millis(100);
const STACK_BYTES: usize = 256 << 10;

/// What the reader does with the kernel's events, up to the end of the next report.
pub(super) enum ReadMode {
    /// Each event is sent on as a movement.
    Forward,
    /// The device has not yet reported. Its first events are collected, because they give the
    /// positions of its controls and are not movements.
    CollectFirstReport(Positions),
    /// The kernel's queue has overflowed, so the report is incomplete and its events are ignored.
    Discard,
}

/// Turns the kernel's events for one device into [`DeviceEvent`]s.
pub(super) struct Reader {
    pub(super) device: RawDevice,
    pub(super) number: u16,
    pub(super) mode: ReadMode,
    pub(super) events: Arc<EventSender>,
}

/// Starts a detached thread with a small stack.
pub(super) fn spawn_thread(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(work)?;
    Ok(())
}

impl Reader {
    fn handle_value(&mut self, code: ControlCode, value: i32, read_ns: u64) {
        match &mut self.mode {
            ReadMode::Forward => {
                self.events.send(DeviceEvent::Moved { device: self.number, code, value, read_ns });
            }
            ReadMode::CollectFirstReport(reported) => {
                reported.insert(code, value);
            }
            ReadMode::Discard => {}
        }
    }

    fn send_first_report(&mut self, reported: &Positions, read_ns: u64) -> io::Result<()> {
        let device = self.number;
        let mut positions = read_positions(&self.device)?;
        positions.extend(reported);
        // A button box may have axes that are not wired, and reports only when something changes.
        // If its first report is a single button, that is a real press and must be sent as one.
        if reported.len() == 1
            && let Some((&code @ ControlCode::Button(_), &value)) = reported.first_key_value()
        {
            positions.insert(code, 0);
            self.events.send(DeviceEvent::FirstReport { device, positions });
            self.handle_value(code, value, read_ns);
        } else {
            self.events.send(DeviceEvent::FirstReport { device, positions });
        }
        Ok(())
    }

    /// Reads one batch of the kernel's events, and sends on what they mean.
    fn read_batch(&mut self) -> io::Result<()> {
        let batch: Vec<_> = self.device.fetch_events()?.collect();
        let read_ns = monotonic_ns();
        for event in batch {
            match event.destructure() {
                EventSummary::Synchronization(_, SynchronizationCode::SYN_DROPPED, _) => {
                    self.mode = ReadMode::Discard;
                }
                EventSummary::Synchronization(..) => match &mut self.mode {
                    ReadMode::Discard => {
                        self.mode = ReadMode::Forward;
                        let positions = read_positions(&self.device)?;
                        self.events
                            .send(DeviceEvent::Overflowed { device: self.number, positions });
                        // The rest of the batch is older than the positions that were just read.
                        return Ok(());
                    }
                    ReadMode::CollectFirstReport(reported) if !reported.is_empty() => {
                        let reported = std::mem::take(reported);
                        self.mode = ReadMode::Forward;
                        self.send_first_report(&reported, read_ns)?;
                    }
                    _ => {}
                },
                // The value 2 is a key's auto-repeat, which is ignored.
                EventSummary::Key(_, key, value @ (0 | 1)) => {
                    self.handle_value(ControlCode::Button(key.0), value, read_ns);
                }
                EventSummary::AbsoluteAxis(_, axis, value) => {
                    self.handle_value(ControlCode::Axis(axis.0), value, read_ns);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn run(mut self, is_gone: &AtomicBool) {
        while !is_gone.load(Relaxed) && !self.events.is_closed() {
            if !is_readable(&self.device, STOP_CHECK_PERIOD) {
                continue;
            }
            if let Err(error) = self.read_batch()
                && error.kind() != io::ErrorKind::Interrupted
            {
                is_gone.store(true, Relaxed);
                self.events.send(DeviceEvent::Disconnected { device: self.number });
            }
        }
    }

    /// Starts the thread, which reads until `is_gone` is set. The thread sets it itself if a read
    /// fails, and the scanner sets it if the device's node disappears.
    pub(super) fn spawn(self, is_gone: Arc<AtomicBool>) -> io::Result<()> {
        spawn_thread("joystick-evdev", move || self.run(&is_gone))
    }
}
