//! The scenario's `[serial.NAME]` sections, and the checks that turn one into a driver and a
//! mapper.
//!
//! The doc comments of [`Config`] are the descriptions in the scenario's JSON Schema.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use ironbird_world::config::{KeyError, require, within};
use schemars::JsonSchema;
use serde::Deserialize;
use tracing::warn;

use super::driver::Driver;
use super::finder::{Criteria, Finder};
use super::output::{NamedOutput, Output};
use super::output_keys::OutputKeys;
use super::pacer::LineSettings;
use super::protocol::Protocol;
use super::protocol_descriptor::{
    BuiltProtocol, ProtocolDescriptor, ProtocolOptions, ProtocolSetup,
};
use super::protocol_file::Definition;
use super::registry::{ProtocolChoice, protocol_with_key};
use crate::mapping::{DeviceRange, Mapper, MappingKeys, SwitchKeys};
use crate::usb::UsbId;
use crate::wiring::Wiring;

const DEFAULT_BAUD: u32 = 115_200;
const DEFAULT_RATE_HZ: f64 = 30.0;
const MAX_BUFFER_BYTES: usize = 4096;

/// One `[serial.NAME]` section.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The path of the serial port, or a pattern such as `/dev/ttyACM*`. The port is locked while
    /// it is in use. A console, `/dev/tty` and a terminal that controls a session are never opened.
    pub port: Option<PathBuf>,
    /// For the protocol `flightgear`, the XML file that describes the generic protocol.
    pub file: Option<PathBuf>,
    /// The board's USB vendor and product, as `ironbird devices` shows them. Give this instead of
    /// `port`, or to narrow a pattern.
    usb_id: Option<UsbId>,
    /// The USB port that the board is plugged into, as `ironbird devices` shows it. Give this
    /// instead of `port`, or to narrow a pattern.
    usb_port: Option<String>,
    /// The serial number of the USB device. For a MobiFlight board it is the board's own, such as
    /// `SN-1A2-3B4`. Give this instead of `port`, or to narrow a pattern.
    serial: Option<String>,
    /// The name that a MobiFlight board has been given in the MobiFlight Connector.
    name: Option<String>,
    /// The crew role that the board belongs to. The default is `pilot`.
    role: Option<String>,
    /// The protocol that the board speaks. The default is `lines`.
    protocol: ProtocolChoice,
    /// For the protocol `lines`, whether every line must end with a CRC-8, in both directions.
    checksum: bool,
    /// For the protocol `lines`, whether the board sends each `echo=N` straight back, so that its
    /// round trip can be timed.
    echo: bool,
    /// The speed of the port, which has 8 data bits, no parity and 1 stop bit. The default is
    /// 115200.
    baud: Option<u32>,
    /// The size of the board's receive buffer, in bytes. The default is 64, or 96 for MobiFlight.
    buffer: Option<usize>,
    /// How long nothing is written after the port is opened, unless the board speaks sooner.
    /// Opening a port resets most boards. The default is 3, or 0 for a port with no DTR line.
    boot_s: Option<f64>,
    /// The most times in a second that each output is written, from 1 to 1000. The default is 30.
    rate_hz: Option<f64>,
    /// The input that makes the other inputs use their `shifted` mappings while it is held.
    shift: Option<String>,
    /// The mapping of each input, by the name that the board gives it. With no `range`, the board's
    /// number is taken as the property's own value.
    inputs: BTreeMap<String, MappingKeys>,
    /// Switches that have a contact for each of several positions, each under a name of your
    /// choice.
    switches: BTreeMap<String, SwitchKeys>,
    /// What each lamp, gauge and display shows, by the name that the board gives it.
    outputs: BTreeMap<String, OutputKeys>,
}

/// The working parts that a valid section gives.
pub(super) struct CheckedSection {
    pub(super) driver: Driver,
    pub(super) mapper: Mapper,
}

impl Config {
    pub(super) fn descriptor(&self) -> &'static ProtocolDescriptor {
        self.protocol.descriptor
    }

    fn protocol_options(&self) -> ProtocolOptions {
        ProtocolOptions { checksum: self.checksum, echo: self.echo }
    }

    /// Refuses a key that belongs to another protocol than the section's.
    fn check_specific_keys(&self) -> Result<(), KeyError> {
        let given_keys = [
            self.file.is_some().then_some("file"),
            self.checksum.then_some("checksum"),
            self.echo.then_some("echo"),
            self.name.is_some().then_some("name"),
        ];
        for key in given_keys.into_iter().flatten() {
            if !self.descriptor().specific_keys.contains(&key)
                && let Some(other) = protocol_with_key(key)
            {
                let message = format!("`{key}` is for protocol = \"{}\"", other.name);
                return Err(KeyError::at(key, message));
            }
        }
        Ok(())
    }

    /// Checks the keys that describe the line and its use.
    fn line_settings(&self) -> Result<LineSettings, KeyError> {
        let descriptor = self.descriptor();
        let baud = self.baud.unwrap_or(DEFAULT_BAUD);
        let buffer_bytes = self.buffer.unwrap_or(descriptor.default_buffer_bytes);
        let rate_hz = self.rate_hz.unwrap_or(DEFAULT_RATE_HZ);
        require("baud", baud, 300..=12_000_000)?;
        require("buffer", buffer_bytes, descriptor.min_buffer_bytes..=MAX_BUFFER_BYTES)?;
        require("rate_hz", rate_hz, 1.0..=1000.0)?;
        require("boot_s", self.boot_s.unwrap_or(0.0), 0.0..=60.0)?;
        self.check_specific_keys()?;
        if descriptor.bootloader_baud == Some(baud) {
            let message = format!("{baud} baud would put the board into its bootloader");
            return Err(KeyError::at("baud", message));
        }
        Ok(LineSettings { baud, buffer_bytes, rate_hz })
    }

    /// Checks the keys that say which board the section is for.
    fn search_criteria(&self) -> Result<Criteria, KeyError> {
        let identifies_a_board = self.port.is_some()
            || self.usb_id.is_some()
            || self.usb_port.is_some()
            || self.serial.is_some()
            || self.name.is_some();
        if !identifies_a_board {
            return Err(KeyError::here(
                "this table needs the key `port`, or `serial`, `usb_id` or `usb_port`",
            ));
        }
        let mut criteria = Criteria {
            port: self.port.clone(),
            usb_id: self.usb_id,
            usb_port: self.usb_port.clone(),
            usb_serial: None,
            board_name: self.name.clone(),
            board_serial: None,
            has_handshake: self.descriptor().has_handshake,
        };
        if criteria.has_handshake {
            criteria.board_serial = self.serial.clone();
        } else {
            criteria.usb_serial = self.serial.clone();
        }
        Ok(criteria)
    }

    /// Returns the name of an input or an output, unless the protocol cannot carry it.
    fn checked_name(&self, name: &str) -> Result<String, KeyError> {
        (self.descriptor().check_name)(name, self.protocol_options())?;
        Ok(name.into())
    }

    fn build_mapper(
        &self,
        inputs: &BTreeMap<String, MappingKeys>,
        wiring: &Wiring,
    ) -> Result<Mapper, KeyError> {
        let role = wiring.role(self.role.as_deref())?;
        let find_target = |path: &str| wiring.find_target(path, role);
        let mut mapper = Mapper::default();
        if let Some(key) = &self.shift {
            self.checked_name(key)
                .and_then(|name| mapper.set_shift_button(&name))
                .map_err(within(&["shift"]))?;
        }
        for (key, keys) in inputs {
            self.checked_name(key)
                .and_then(|name| {
                    mapper.add_mapping(&name, keys, &find_target, DeviceRange::Unknown)
                })
                .map_err(within(&["inputs", key]))?;
        }
        for (name, keys) in &self.switches {
            mapper
                .add_switch(name, keys, &find_target, |contact| self.checked_name(contact))
                .map_err(within(&["switches", name]))?;
        }
        Ok(mapper)
    }

    fn build_output(
        &self,
        name: &str,
        keys: &OutputKeys,
        wiring: &Wiring,
    ) -> Result<NamedOutput, KeyError> {
        let name = self.checked_name(name)?;
        Ok(NamedOutput { name, output: Output::new(keys, &wiring.directory)? })
    }

    fn build_protocol(
        &self,
        title: &str,
        definition: Option<Definition>,
        wiring: &Wiring,
    ) -> Result<BuiltProtocol, KeyError> {
        let mut outputs = Vec::new();
        for (name, keys) in &self.outputs {
            outputs
                .push(self.build_output(name, keys, wiring).map_err(within(&["outputs", name]))?);
        }
        let switch_contacts = self.switches.values().flat_map(|switch| switch.positions.keys());
        (self.descriptor().build)(ProtocolSetup {
            title,
            options: self.protocol_options(),
            definition,
            role: self.role.as_deref(),
            inputs: self.inputs.clone(),
            contacts: switch_contacts.chain(&self.shift).cloned().collect(),
            outputs,
            wiring,
        })
    }

    fn warn_if_line_is_overloaded(&self, title: &str, protocol: &dyn Protocol, line: LineSettings) {
        let LineSettings { baud, rate_hz, .. } = line;
        let needed_bytes_per_s = protocol.bytes_per_s(rate_hz);
        let carried_bytes_per_s = line.bytes_per_s();
        if needed_bytes_per_s <= carried_bytes_per_s {
            return;
        }
        let outcome = if self.descriptor().keeps_up_with_line {
            let achieved_hz = rate_hz * carried_bytes_per_s / needed_bytes_per_s;
            format!("{achieved_hz:.1} times a second, not {rate_hz}. Raise `baud`, or lower")
        } else {
            format!("less often than {rate_hz} times a second. Lower")
        };
        warn!(
            "{title} asks for about {needed_bytes_per_s:.0} bytes a second, and {baud} baud \
             carries {carried_bytes_per_s:.0}: its outputs will change {outcome} `rate_hz`"
        );
    }

    /// Checks the section, and warns of what will work badly. No port is opened.
    pub(super) fn check(
        &self,
        title: &str,
        definition: Option<Definition>,
        wiring: &Wiring,
    ) -> Result<CheckedSection, KeyError> {
        let line = self.line_settings()?;
        let finder = Finder::new(self.search_criteria()?, line.baud, wiring.sightings.clone());
        let BuiltProtocol { protocol, inputs } = self.build_protocol(title, definition, wiring)?;
        let mapper = self.build_mapper(&inputs, wiring)?;
        self.warn_if_line_is_overloaded(title, &*protocol, line);
        let boot_time = self.boot_s.map(Duration::from_secs_f64);
        Ok(CheckedSection { driver: Driver::new(protocol, finder, line, boot_time), mapper })
    }
}
