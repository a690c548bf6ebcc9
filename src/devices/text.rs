//! Writes the listing of devices for people. Each identity is written as a rig file takes it.

use std::fmt::{self, Display, Formatter};

use ironbird_io::UsbId;
use ironbird_io::serial::{BoardStatus, UsbPort};
use toml_writer::ToTomlKey;

use super::listing::{ListedAxis, ListedStick, Listing};
use crate::terminal::mask_controls;

const LINE_WIDTH: usize = 96;
const DEVICE_INDENT: usize = 2;
const DETAIL_INDENT: usize = 4;
const HEADING_WIDTH: usize = 8;
const ITEM_GAP: &str = "   ";

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let has_sticks = !self.sticks.is_empty() || !self.refused_sticks.is_empty();
        f.write_str(if has_sticks { "Joysticks" } else { "Joysticks: none is plugged in" })?;
        for stick in &self.sticks {
            write_stick(f, stick)?;
        }
        for stick in self.refused_sticks {
            write_line(f, DEVICE_INDENT, &format!("{}  {}", stick.path.display(), stick.name))?;
            write_line(f, DETAIL_INDENT, &format!("cannot be opened: {}", stick.reason))?;
        }

        f.write_str("\nUSB serial ports")?;
        if self.ports.is_empty() {
            f.write_str(": none is plugged in")?;
        }
        for port in &self.ports {
            write_port(f, port, self.port_problem(port))?;
        }

        if !self.boards.is_empty() {
            f.write_str("\nBoards")?;
        } else if !self.ports.is_empty() {
            let hint =
                "For a board's values, add --port PATH --protocol lines|mobiflight, or a rig file.";
            write_line(f, DEVICE_INDENT, hint)?;
        }
        for (label, status) in &self.boards {
            write_board(f, label, status)?;
        }
        Ok(())
    }
}

fn write_stick(f: &mut Formatter<'_>, stick: &ListedStick<'_>) -> fmt::Result {
    let info = stick.info;
    let section = stick.section.map_or(String::new(), |label| format!("  [joystick.{label}]"));
    write_line(f, DEVICE_INDENT, &format!("{}  {}{section}", info.path.display(), info.name))?;
    write_items(f, "keys", identity_keys(info.usb_id, &info.serial, &info.usb_port))?;
    write_items(f, "axes", stick.axes().map(format_axis))?;
    if !info.buttons.is_empty() {
        let numbers: Vec<_> = stick.pressed_buttons().iter().map(usize::to_string).collect();
        let pressed = if numbers.is_empty() { "none".into() } else { numbers.join(" ") };
        write_items(f, "buttons", [format!("{}; pressed: {pressed}", info.buttons.len())])?;
    }
    write_items(f, "note", stick.problem())
}

/// The value is padded to the width of the range's ends, so that a watched line does not jump about.
fn format_axis(ListedAxis { name, value, range }: ListedAxis) -> String {
    let width = range.min.to_string().len().max(range.max.to_string().len());
    format!("{name} {value:width$} ({} to {})", range.min, range.max)
}

fn write_port(f: &mut Formatter<'_>, port: &UsbPort, problem: Option<String>) -> fmt::Result {
    write_line(f, DEVICE_INDENT, &format!("{}  {}", port.path.display(), port.name))?;
    let path = port.persistent_path().unwrap_or(port.path.clone());
    let mut keys = identity_keys(port.usb_id, &port.serial, &port.usb_port);
    keys.push(format_key("port", &path.display().to_string()));
    write_items(f, "keys", keys)?;
    if let Some(problem) = problem {
        write_line(f, DETAIL_INDENT, &format!("cannot be opened: {problem}"))?;
    }
    Ok(())
}

fn write_board(f: &mut Formatter<'_>, label: &str, status: &BoardStatus) -> fmt::Result {
    let port = status.port.as_deref().unwrap_or("not open");
    write_line(f, DEVICE_INDENT, &format!("[serial.{label}]  {port}"))?;
    write_items(f, "board", status.board.clone())?;

    let mut inputs = Vec::new();
    for (name, value) in &status.inputs {
        let value = value.map_or("-".into(), |value| value.to_string());
        inputs.push(format!("{} {value}", name.to_toml_key()));
    }
    if inputs.is_empty() && status.port.is_some() && status.board.is_none() {
        inputs.push("no input has come from it yet. Move a control, and check the protocol and the baud rate".into());
    }
    write_items(f, "inputs", inputs)?;
    write_items(f, "outputs", status.outputs.iter().map(ToTomlKey::to_toml_key))?;
    write_items(f, "problem", status.problem.clone())
}

/// Returns the keys by which a section can claim a USB device. Those that it lacks are left out.
fn identity_keys(usb_id: UsbId, serial: &str, usb_port: &str) -> Vec<String> {
    let mut keys = vec![format_key("usb_id", &usb_id.to_string())];
    if !serial.is_empty() {
        keys.push(format_key("serial", serial));
    }
    if !usb_port.is_empty() {
        keys.push(format_key("usb_port", usb_port));
    }
    keys
}

fn format_key(key: &str, value: &str) -> String {
    format!("{key} = {}", toml::Value::from(value))
}

/// Writes a heading and its items, with as many to a line as fit. With no items it writes nothing.
fn write_items(
    f: &mut Formatter<'_>,
    heading: &str,
    items: impl IntoIterator<Item = String>,
) -> fmt::Result {
    let room = LINE_WIDTH - DETAIL_INDENT - HEADING_WIDTH;
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + ITEM_GAP.len() + item.len() <= room => {
                *line += ITEM_GAP;
                *line += &item;
            }
            _ => lines.push(item),
        }
    }
    for (index, line) in lines.iter().enumerate() {
        let heading = if index == 0 { heading } else { "" };
        write_line(f, DETAIL_INDENT, &format!("{heading:HEADING_WIDTH$}{line}"))?;
    }
    Ok(())
}

/// Starts a new line. `text` may have come from a device, so its control characters are masked.
fn write_line(f: &mut Formatter<'_>, indent: usize, text: &str) -> fmt::Result {
    write!(f, "\n{:indent$}{}", "", mask_controls(text))
}
