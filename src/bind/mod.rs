//! `ironbird bind` and `ironbird init`.

mod record;
mod rig_file;
mod sweep;
mod trace;

use std::path::Path;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use ironbird_io::Wiring;
use ironbird_io::serial::{Panel, Status};
use ironbird_world::property::{Property, PropertyInfo};
use record::{NewBoard, Recorder};
use rig_file::{RigFile, free_label};
use sweep::{Control, Finding, Sweep};
use trace::Wanted;
use tracing::{info, warn};

use crate::arguments::{BindArguments, BoardArguments};
use crate::devices::{Boards, Sticks};
use crate::failure::{Failure, print};
use crate::scenario::{Hardware, STARTER_RIG};
use crate::{Plugins, output_file};

/// A control that has done what was asked, and then rests for this long, is finished with.
const REST: Duration = Duration::from_millis(1200);
/// With nobody at the keyboard, a control is passed over after this long.
const UNATTENDED: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(20);

/// The properties that are asked for by default, each with what to do.
const FLIGHT_CONTROLS: [(&str, &str); 10] = [
    ("controls.roll", "move it fully RIGHT, then fully left, and let go"),
    ("controls.pitch", "pull it fully BACK, then push it fully forward, and let go"),
    ("controls.yaw", "turn it fully RIGHT, then fully left, and let go"),
    ("controls.throttle", "move it to FULL, then to idle, and leave it there"),
    ("controls.brake_left", "press it fully, and let go"),
    ("controls.brake_right", "press it fully, and let go"),
    ("controls.flaps", "move it fully DOWN, then fully up, and leave it there"),
    (
        "controls.pitch_trim",
        "move it fully NOSE UP, then fully nose down; a hat, nose up and let go",
    ),
    ("controls.gear_down", "leave its switch at DOWN, going by way of up; or press a button once"),
    ("controls.parking_brake", "leave its switch ON, going by way of off; or press a button once"),
];

pub(crate) fn init(path: &Path, force: bool) -> Result<(), Failure> {
    let name =
        path.file_name().unwrap_or_default().to_string_lossy().replace(char::is_control, "?");
    output_file::write(path, output_file::Replace::Nothing.unless_forced(force), |out| {
        out.write_all(STARTER_RIG.replace("FILE", &name).as_bytes())
    })?;
    info!("wrote {}; `ironbird bind {0}` adds your controls to it", path.display());
    Ok(())
}

fn instruction(Property { info, .. }: &Property) -> &'static str {
    let known = FLIGHT_CONTROLS.iter().find(|control| control.0 == info.name.as_str());
    known.map(|control| control.1).unwrap_or(match Wanted::of(info) {
        Wanted::Stick => "move it to its MOST, then to its least, and let go",
        Wanted::Lever => "move it to its MOST, then to its least, and leave it there; a knob, a few clicks UP, then down",
        Wanted::Switch => "leave its switch ON, going by way of off; or press a button once",
    })
}

fn properties(
    only: &[String],
    Wiring { directory, flown, .. }: &Wiring,
) -> Result<Vec<Property>, Failure> {
    let of_flown = |name: &str| directory.of((*flown)?, name);
    let given = only.iter().map(|path| {
        let property = directory.find_writable(of_flown(path).map_or(path, |own| &own.path))?;
        let open = || format!("declare `min` and `max` for `{}`", property.path);
        property.info.has_ends().then(|| property.clone()).ok_or_else(open)
    });
    let given: Vec<_> = given
        .collect::<Result<_, _>>()
        .map_err(|why| Failure::BadInput(format!("--only: {why}")))?;
    let usual = FLIGHT_CONTROLS.iter().filter_map(|control| of_flown(control.0).cloned());
    Ok(if given.is_empty() { usual.collect() } else { given })
}

/// The devices that are being listened to, and the user's Enter key.
struct Listener {
    sticks: Sticks,
    boards: Boards,
    enter: Receiver<()>,
}

impl Listener {
    /// Waits until the boards have started, and says which devices cannot be heard.
    fn open(panels: Vec<(String, Panel)>) -> Result<Self, Failure> {
        let boards = Boards::open(panels, false);
        let mut sticks = Sticks::open()?;
        while !boards.are_done() {
            sticks.follow(POLL);
            boards.samples().for_each(drop);
        }
        for refusal in &sticks.refused {
            warn!("cannot open \"{}\": {}", refusal.name.escape_debug(), refusal.why);
        }
        let statuses = boards.statuses();
        for (label, Status { port, board, problem, .. }) in &statuses {
            let title = format!("serial `{}`", label.escape_debug());
            match (port, board) {
                (_, Some(board)) => info!("{title} is {board}"),
                (Some(port), _) => info!("{title} is open on {port}"),
                _ => warn!("{title}: {}", problem.as_deref().unwrap_or("it has not answered")),
            }
        }
        if sticks.present.is_empty() && statuses.iter().all(|(_, status)| status.port.is_none()) {
            return Err(Failure::failed(
                "there is no joystick or board to bind; plug one in, and see `ironbird devices`. \
                 A board that the file does not have needs --port",
            ));
        }
        let (pressed, enter) = mpsc::channel();
        thread::spawn(move || {
            std::io::stdin().lines().map_while(Result::ok).try_for_each(|_| pressed.send(()))
        });
        Ok(Self { sticks, boards, enter })
    }

    /// Waits a moment, and says whether anything has moved by more than jitter.
    fn listen(&mut self, sweep: &mut Sweep) -> bool {
        let mut has_moved = false;
        if let Some(step) = self.sticks.follow(POLL)
            && let Some(survey) = self.sticks.present.get(&step.device)
        {
            has_moved |= sweep.note_move(step, survey);
        }
        for (label, sample) in self.boards.samples() {
            has_moved |= sweep.note_sample(label, sample);
        }
        has_moved
    }

    /// Waits for the user to move one control. `None` if they pass it over.
    fn watch(&mut self, info: &PropertyInfo) -> Option<Finding> {
        let mut sweep = Sweep::default();
        let mut moved = Instant::now();
        loop {
            if self.listen(&mut sweep) {
                moved = Instant::now();
            }
            let is_over = match self.enter.try_recv() {
                Ok(()) => true,
                Err(why) => {
                    moved.elapsed() > REST && sweep.is_complete(Wanted::of(info))
                        || moved.elapsed() > UNATTENDED && why == TryRecvError::Disconnected
                }
            };
            if is_over {
                return sweep.finding(info).filter(|found| match found.control {
                    Control::Joystick(number, _) => self.sticks.present.contains_key(&number),
                    Control::Board { .. } => true,
                });
            }
        }
    }
}

/// The board on the command line, unless the file at `path` has it already.
fn new_board(
    board: &BoardArguments,
    path: &Path,
    hardware: &Hardware,
) -> Result<Option<NewBoard>, Failure> {
    let (Some(port), Some(mut keys)) = (&board.port, board.section()) else { return Ok(None) };
    if path.exists() && RigFile::open(path)?.has_port(port) {
        return Ok(None);
    }
    // A path in a file is relative to that file.
    if path.parent().is_some_and(|folder| !folder.as_os_str().is_empty()) {
        let whole = std::path::absolute(port).map_err(Failure::failed)?;
        keys.insert("port", whole.to_string_lossy().as_ref().into());
    }
    let taken: Vec<_> = hardware.panels.iter().map(|(label, _)| label.clone()).collect();
    Ok(Some(NewBoard { label: free_label("panel", &taken), keys }))
}

pub(crate) fn bind(arguments: &BindArguments, plugins: &Plugins) -> Result<(), Failure> {
    let BindArguments { file: path, only, board } = arguments;
    let is_new = !path.exists();
    let rig = if is_new { Path::new("circuit") } else { path };
    let mut hardware = Hardware::load(rig, &[], plugins)?;
    let new_board = new_board(board, path, &hardware)?;
    if let Some(NewBoard { label, keys }) = &new_board {
        hardware = Hardware::load(rig, &[format!("serial.{label}={keys}")], plugins)?;
    }
    let properties = properties(only, &hardware.wiring)?;
    let mut listener = Listener::open(hardware.panels)?;
    if is_new {
        init(path, false)?;
    }
    info!("Enter passes over a control that you do not have. Each is saved at once; Ctrl-C ends.");
    let mut recorder = Recorder { path, plugins, new_board };
    let mut bound: Vec<(Control, String)> = Vec::new();
    for property in properties {
        info!("{}: {}", property.path, instruction(&property));
        loop {
            let Some(finding) = listener.watch(&property.info) else {
                info!("  passed over");
                break;
            };
            let control = finding.control.clone();
            if let Some((_, other)) = bound.iter().find(|(own, _)| *own == control) {
                info!("  that one is `{other}`; move another, or press Enter");
                continue;
            }
            print(recorder.record(&property, finding, &listener.sticks.present)?)?;
            bound.push((control, property.path));
            break;
        }
    }
    Hardware::load(path, &[], plugins)?;
    info!("{} bound in {}", bound.len(), path.display());
    Ok(())
}
