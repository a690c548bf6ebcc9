//! The commands `ironbird bind` and `ironbird init`.
//!
//! For each property, `bind` asks the user to move a control. The [`listener`] reads the devices, the
//! [`detector`] works out which control was meant and how to calibrate it, and the [`writer`] saves
//! that mapping in the rig file.

mod detector;
mod listener;
mod mapping;
mod rig_file;
mod travel;
mod writer;

use std::collections::BTreeMap;
use std::path::Path;

use detector::ControlId;
use ironbird_io::Wiring;
use ironbird_world::property::Property;
use listener::Listener;
use rig_file::{RigFile, unused_label};
use tracing::info;
use travel::PropertyUse;
use writer::{MappingWriter, NewBoard};

use crate::arguments::{BindArguments, BoardArguments};
use crate::failure::Failure;
use crate::output_file::{self, Replace};
use crate::plugins::Plugins;
use crate::scenario::Hardware;
use crate::terminal::{mask_controls, print};

const STARTER_RIG: &str = include_str!("../../configs/cockpit.toml");

/// A property that `bind` asks for by default, and what it tells the user to do with the control.
struct Prompt {
    property: &'static str,
    instruction: &'static str,
}

const FLIGHT_CONTROLS: [Prompt; 13] = [
    Prompt {
        property: "controls.roll",
        instruction: "move it fully RIGHT, then fully left, and let go",
    },
    Prompt {
        property: "controls.pitch",
        instruction: "pull it fully BACK, then push it fully forward, and let go",
    },
    Prompt {
        property: "controls.yaw",
        instruction: "turn it fully RIGHT, then fully left, and let go",
    },
    Prompt {
        property: "controls.throttle",
        instruction: "move it to FULL, then to idle, and leave it there",
    },
    Prompt { property: "controls.brake_left", instruction: "press it fully, and let go" },
    Prompt { property: "controls.brake_right", instruction: "press it fully, and let go" },
    Prompt {
        property: "controls.flaps",
        instruction: "move it fully DOWN, then fully up, and leave it there",
    },
    Prompt {
        property: "controls.pitch_trim",
        instruction: "move it fully NOSE UP, then fully nose down. For a hat, push it nose up and let go",
    },
    Prompt {
        property: "controls.gear_down",
        instruction: "move its switch up, then DOWN, and leave it there. For a button, press it once",
    },
    Prompt {
        property: "controls.parking_brake",
        instruction: "turn its switch off, then ON, and leave it there. For a button, press it once",
    },
    Prompt {
        property: "controls.propeller",
        instruction: "move it fully FORWARD, then fully back, and leave it there",
    },
    Prompt {
        property: "controls.mixture",
        instruction: "move it to FULL RICH, then to cut-off, and leave it there",
    },
    Prompt {
        property: "controls.yaw_trim",
        instruction: "move it fully NOSE RIGHT, then fully nose left. For a hat, push it right and let go",
    },
];

/// Writes a commented rig file to start from.
pub(crate) fn init(path: &Path, force: bool) -> Result<(), Failure> {
    let file_name = mask_controls(&path.file_name().unwrap_or_default().to_string_lossy());
    let text = STARTER_RIG.replace("FILE", &file_name);
    let replace = Replace::Nothing.unless_forced(force);
    output_file::write(path, replace, |out| out.write_all(text.as_bytes()))?;
    info!("wrote {}; to add your controls to it, run `ironbird bind {0}`", path.display());
    Ok(())
}

pub(crate) fn bind(arguments: &BindArguments, plugins: &Plugins) -> Result<(), Failure> {
    let path = &arguments.file;
    let is_new_file = !path.exists();
    let rig = if is_new_file { Path::new("circuit") } else { path };
    let mut hardware = Hardware::load(rig, &[], plugins)?;
    let new_board = new_board(&arguments.board, path, &hardware)?;
    if let Some(NewBoard { label, keys }) = &new_board {
        hardware = Hardware::load(rig, &[format!("serial.{label}={keys}")], plugins)?;
    }
    let properties = properties_to_bind(&arguments.only, &hardware.wiring)?;
    let mut listener = Listener::open(hardware.boards)?;
    if is_new_file {
        init(path, false)?;
    }

    info!(
        "Move each control as you are asked. Press Enter to skip one that you do not have. Each is saved at once, and Ctrl-C stops."
    );
    let mut writer = MappingWriter { path, plugins, new_board };
    let mut bound = BTreeMap::new();
    for property in properties {
        bind_property(property, &mut listener, &mut writer, &mut bound)?;
    }

    // Loading the file once more proves that a run will accept it.
    Hardware::load(path, &[], plugins)?;
    let controls = if bound.len() == 1 { "control" } else { "controls" };
    info!("{} {controls} bound in {}; to fly, run `ironbird run {1}`", bound.len(), path.display());
    Ok(())
}

/// Asks for one property's control, until the user moves one that is free or passes the property
/// over. `bound` holds the path of the property that each control has been given so far.
fn bind_property(
    property: Property,
    listener: &mut Listener,
    writer: &mut MappingWriter<'_>,
    bound: &mut BTreeMap<ControlId, String>,
) -> Result<(), Failure> {
    info!("{}: {}", property.path, instruction_for(&property));
    while let Some(detection) = listener.detect_control(&property.info) {
        let control = detection.control.clone();
        if let Some(other_property) = bound.get(&control) {
            info!(
                "  that control is bound to `{other_property}` already; move another, or press Enter to skip"
            );
            continue;
        }
        print(writer.write(&property, detection, &listener.sticks.present)?)?;
        bound.insert(control, property.path);
        return Ok(());
    }
    info!("  skipped");
    Ok(())
}

fn instruction_for(property: &Property) -> &'static str {
    let name = property.info.name.as_str();
    if let Some(prompt) = FLIGHT_CONTROLS.iter().find(|prompt| prompt.property == name) {
        return prompt.instruction;
    }
    match PropertyUse::of(&property.info) {
        PropertyUse::Stick => "move it to its MOST, then to its least, and let go",
        PropertyUse::Lever => {
            "move it to its MOST, then to its least, and leave it there. For a knob, turn it a few clicks UP, then down"
        }
        PropertyUse::Switch => {
            "turn its switch off, then ON, and leave it there. For a button, press it once"
        }
    }
}

/// Returns the properties that `--only` names, or else the flown entity's flight controls.
fn properties_to_bind(only: &[String], wiring: &Wiring) -> Result<Vec<Property>, Failure> {
    if only.is_empty() {
        let controls = FLIGHT_CONTROLS.iter();
        let found = controls.filter_map(|prompt| flown_property(wiring, prompt.property));
        return Ok(found.cloned().collect());
    }
    let found: Result<_, String> = only.iter().map(|name| find_bindable(wiring, name)).collect();
    found.map_err(|reason| Failure::BadInput(format!("--only: {reason}")))
}

fn flown_property<'a>(wiring: &'a Wiring, name: &str) -> Option<&'a Property> {
    wiring.directory.of(wiring.flown?, name)
}

/// Finds a property by its name below the flown entity, or else by its whole path.
fn find_bindable(wiring: &Wiring, name: &str) -> Result<Property, String> {
    let path = flown_property(wiring, name).map_or(name, |property| &property.path);
    let property = wiring.directory.find_writable(path)?;
    if !property.info.has_ends() {
        return Err(format!("declare `min` and `max` for `{}`", property.path));
    }
    Ok(property.clone())
}

/// Returns the board that the command line names, unless the rig file at `path` has it already.
fn new_board(
    board: &BoardArguments,
    path: &Path,
    hardware: &Hardware,
) -> Result<Option<NewBoard>, Failure> {
    let (Some(port), Some(mut keys)) = (&board.port, board.section()) else { return Ok(None) };
    if path.exists() && RigFile::open(path)?.has_port(port) {
        return Ok(None);
    }
    // A path in a file is relative to that file's folder, and the user's was relative to this one.
    if path.parent().is_some_and(|folder| !folder.as_os_str().is_empty()) {
        let absolute_port = std::path::absolute(port).map_err(Failure::failed)?;
        keys.insert("port", absolute_port.to_string_lossy().as_ref().into());
    }
    let labels: Vec<_> = hardware.boards.keys().cloned().collect();
    Ok(Some(NewBoard { label: unused_label("panel", &labels), keys }))
}
