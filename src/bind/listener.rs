//! Reads the joysticks, the serial boards and the Enter key while the user moves a control.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use ironbird_io::serial::{BoardStatus, LampTest, SerialBoard};
use ironbird_world::property::PropertyInfo;
use tracing::{info, warn};

use super::detector::{ControlId, Detection, Detector};
use super::travel::PropertyUse;
use crate::devices::{Boards, Sticks};
use crate::failure::Failure;

/// A control that has made the movements that were asked for is accepted once it has rested this long.
const REST_TIME: Duration = Duration::from_millis(1200);

/// When standard input is closed, nobody can press Enter, so a property is passed over after this long.
const UNATTENDED_TIMEOUT: Duration = Duration::from_secs(5);

const POLL_PERIOD: Duration = Duration::from_millis(20);

pub(super) struct Listener {
    pub(super) sticks: Sticks,
    boards: Boards,
    enter_presses: Receiver<()>,
}

impl Listener {
    /// Opens the devices, waits until the boards have started, and logs those that cannot be read.
    pub(super) fn open(boards: IndexMap<String, SerialBoard>) -> Result<Self, Failure> {
        let boards = Boards::open(boards, LampTest::Off);
        let mut sticks = Sticks::open()?;
        while !boards.are_ready() {
            sticks.next_movement(POLL_PERIOD);
            boards.take_samples();
        }
        for stick in &sticks.refused {
            warn!("cannot open \"{}\": {}", stick.name.escape_debug(), stick.reason);
        }
        let statuses = boards.statuses();
        for (label, status) in &statuses {
            log_board(label, status);
        }
        if sticks.present.is_empty() && statuses.values().all(|status| status.port.is_none()) {
            return Err(Failure::failed(
                "there is no joystick or board to bind. Plug a joystick in, and check that \
                 `ironbird devices` lists it. For a serial board that the file does not have \
                 yet, add --port PATH",
            ));
        }
        Ok(Self { sticks, boards, enter_presses: watch_enter_key() })
    }

    /// Waits for the user to move a control for `property`. Returns `None` if they pass it over.
    pub(super) fn detect_control(&mut self, property: &PropertyInfo) -> Option<Detection> {
        let mut detector = Detector::default();
        let mut last_movement = Instant::now();
        loop {
            if self.poll_devices(&mut detector) {
                last_movement = Instant::now();
            }
            let Err(no_key) = self.enter_presses.try_recv() else { break };
            let rest = last_movement.elapsed();
            let is_finished = rest > REST_TIME && detector.is_complete(PropertyUse::of(property));
            let is_abandoned = rest > UNATTENDED_TIMEOUT && no_key == TryRecvError::Disconnected;
            if is_finished || is_abandoned {
                break;
            }
        }
        let detection = detector.detection(property)?;
        if let ControlId::Joystick { device, .. } = detection.control
            && !self.sticks.present.contains_key(&device)
        {
            return None;
        }
        Some(detection)
    }

    /// Waits a moment for input. Returns whether anything has moved by more than jitter.
    fn poll_devices(&mut self, detector: &mut Detector) -> bool {
        let mut has_moved = false;
        if let Some(movement) = self.sticks.next_movement(POLL_PERIOD)
            && let Some(device) = self.sticks.present.get(&movement.device)
        {
            has_moved |= detector.add_stick_movement(movement, device);
        }
        for sample in self.boards.take_samples() {
            has_moved |= detector.add_board_sample(sample);
        }
        has_moved
    }
}

fn log_board(label: &str, status: &BoardStatus) {
    let title = format!("serial `{}`", label.escape_debug());
    if let Some(board) = &status.board {
        info!("{title} is {board}");
    } else if let Some(port) = &status.port {
        info!("{title} is open on {port}");
    } else {
        warn!("{title}: {}", status.problem.as_deref().unwrap_or("it has not answered"));
    }
}

/// Returns a channel that gets an item for each line of standard input, and closes at its end.
fn watch_enter_key() -> Receiver<()> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        for line in std::io::stdin().lines() {
            if line.is_err() || sender.send(()).is_err() {
                break;
            }
        }
    });
    receiver
}
