//! Gathers what `ironbird devices` shows, and writes it as JSON.

use std::path::Path;

use indexmap::IndexMap;
use ironbird_io::joystick::{AxisRange, ControlCode, DeviceInfo, OpenFailure};
use ironbird_io::serial::{BoardStatus, UsbPort};
use serde_json::{Map, Value, json};

use super::sticks::Sticks;
use crate::scenario::Hardware;

pub(super) struct Listing<'a> {
    pub(super) sticks: Vec<ListedStick<'a>>,
    pub(super) refused_sticks: &'a [OpenFailure],
    pub(super) ports: Vec<UsbPort>,
    /// The boards that this command has opened, by the labels of their sections.
    pub(super) boards: IndexMap<&'a str, BoardStatus>,
}

pub(super) struct ListedStick<'a> {
    pub(super) info: &'a DeviceInfo,
    /// The label of the `[joystick]` section that claims this device.
    pub(super) section: Option<&'a str>,
}

pub(super) struct ListedAxis {
    /// The name by which a rig file maps it.
    pub(super) name: String,
    pub(super) value: i32,
    pub(super) range: AxisRange,
}

impl<'a> Listing<'a> {
    pub(super) fn new(
        sticks: &'a Sticks,
        hardware: &'a Hardware,
        boards: IndexMap<&'a str, BoardStatus>,
    ) -> Self {
        let sections = hardware.joysticks.assign_sections(sticks.present.values());
        let listed = sticks.present.values().zip(sections).map(|(info, section)| ListedStick {
            info,
            section: section.map(|index| hardware.joystick_labels[index].as_str()),
        });
        Self {
            sticks: listed.collect(),
            refused_sticks: &sticks.refused,
            ports: UsbPort::all(),
            boards,
        }
    }

    /// Returns why a run could not open `port`. That this command has it open is no such reason.
    pub(super) fn port_problem(&self, port: &UsbPort) -> Option<String> {
        let problem = port.open_problem()?;
        let mut open_paths = self.boards.values().filter_map(|status| status.port.as_ref());
        let is_ours = open_paths
            .any(|path| Path::new(path).canonicalize().is_ok_and(|path| path == port.path));
        if is_ours { None } else { Some(problem) }
    }

    pub(super) fn to_json(&self) -> Value {
        let mut joysticks: Vec<_> = self.sticks.iter().map(ListedStick::to_json).collect();
        for stick in self.refused_sticks {
            joysticks
                .push(json!({ "path": stick.path, "name": stick.name, "problem": stick.reason }));
        }
        let ports: Vec<_> = self.ports.iter().map(|port| self.port_to_json(port)).collect();
        json!({ "joysticks": joysticks, "ports": ports, "boards": self.boards })
    }

    fn port_to_json(&self, port: &UsbPort) -> Value {
        json!({
            "path": port.path,
            "name": port.name,
            "link": port.persistent_path().map(|link| link.display().to_string()),
            "usb_id": port.usb_id.to_string(),
            "serial": port.serial,
            "usb_port": port.usb_port,
            "problem": self.port_problem(port),
        })
    }
}

impl ListedStick<'_> {
    pub(super) fn axes(&self) -> impl Iterator<Item = ListedAxis> {
        self.info.axes.iter().map(|(&axis, &range)| {
            let code = ControlCode::Axis(axis);
            let value = self.info.positions.get(&code).copied().unwrap_or(0);
            ListedAxis { name: self.info.key_of(code).key, value, range }
        })
    }

    /// Returns the numbers of the buttons that are down. A rig file counts buttons from 1.
    pub(super) fn pressed_buttons(&self) -> Vec<usize> {
        let mut pressed = Vec::new();
        for (number, &code) in (1..).zip(&self.info.buttons) {
            if self.info.positions.get(&ControlCode::Button(code)) == Some(&1) {
                pressed.push(number);
            }
        }
        pressed
    }

    pub(super) fn problem(&self) -> Option<String> {
        if !self.info.has_reported() {
            let problem = "it has not yet reported, so these values mean nothing; move any control";
            return Some(problem.into());
        }
        self.info.button_limit_warning()
    }

    fn to_json(&self) -> Value {
        let mut axes = Map::new();
        for ListedAxis { name, value, range } in self.axes() {
            axes.insert(name, json!({ "value": value, "min": range.min, "max": range.max }));
        }
        json!({
            "path": self.info.path,
            "name": self.info.name,
            "section": self.section,
            "usb_id": self.info.usb_id.to_string(),
            "serial": self.info.serial,
            "usb_port": self.info.usb_port,
            "axes": axes,
            "buttons": self.info.buttons.len(),
            "pressed": self.pressed_buttons(),
            "problem": self.problem(),
        })
    }
}
