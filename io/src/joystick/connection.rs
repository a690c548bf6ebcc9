//! The connection that flies a run with the host's joysticks.

use std::collections::BTreeMap;
use std::time::Duration;

use ironbird_bus::{Connection, Link, monotonic_ns};
use ironbird_world::config::{KeyError, within};
use ironbird_world::message::Joystick;
use tracing::{info, warn};

use super::active_device::{ActiveDevice, InvalidValue};
use super::config::{Config, Section};
use super::controls::ControlCode;
use super::detection::OpenFailure;
use super::device_info::{DeviceInfo, Positions};
use super::event::DeviceEvent;
use super::monitor::DeviceMonitor;
use super::profile::{ProfileScope, Profiles};
use crate::cockpit_warnings::Lifetime;
use crate::device_reporter::{DeviceDescription, DeviceReporter, count_fault};
use crate::mapping::Cause;
use crate::wiring::Wiring;

/// The longest that one turn of the connection waits for an event.
const POLL_PERIOD: Duration = Duration::from_millis(50);
/// A stick that is being moved never stops sending events, so the start takes no more than this.
const MAX_EVENTS_AT_START: usize = 1024;

/// The connection for all the joysticks of a run.
pub struct Joysticks {
    sections: Vec<Section>,
    profiles: Profiles,
    wiring: Wiring,
    monitor: Option<DeviceMonitor>,
    devices: Vec<ActiveDevice>,
    reporter: DeviceReporter,
    /// A reused buffer for the inputs that are about to be sent.
    inputs: Vec<Joystick>,
}

/// What the profile of a device may drive, given the index of the device's section.
fn profile_scope<'a>(
    sections: &'a [Section],
    section_index: Option<usize>,
    wiring: &'a Wiring,
) -> ProfileScope<'a> {
    let section = section_index.map(|index| &sections[index]);
    let role = section.and_then(|section| section.role.as_ref());
    let has_mappings = section.is_some_and(|section| section.mapper.drives_anything());
    let mut mapped_paths = Vec::new();
    for other in sections {
        // A copilot's stick with no mappings gets its whole profile, whatever the pilot's section
        // maps.
        let has_same_role = other.role.as_ref().map(|role| role.name) == role.map(|role| role.name);
        if has_mappings || has_same_role {
            mapped_paths.extend(other.mapper.targets().map(|target| target.path.as_str()));
        }
    }
    ProfileScope { wiring, role, mapped_paths }
}

impl Joysticks {
    /// Checks the sections. With no sections, every device flies by its built-in profile. With
    /// some, only the devices that they name are used.
    pub fn new(
        configs: &BTreeMap<String, Config>,
        profiles: Profiles,
        wiring: &Wiring,
    ) -> Result<Self, KeyError> {
        let mut sections = Vec::new();
        for (label, config) in configs {
            sections.push(Section::new(label, config, wiring).map_err(within(&[label]))?);
        }
        Ok(Self {
            sections,
            profiles,
            wiring: wiring.clone(),
            monitor: None,
            devices: Vec::new(),
            reporter: DeviceReporter::new("joystick"),
            inputs: Vec::new(),
        })
    }

    /// The index of the free section that matches a device best. The first of equals is chosen.
    fn best_section(&self, info: &DeviceInfo, is_free: impl Fn(usize) -> bool) -> Option<usize> {
        let mut best_index = None;
        let mut best_score = None;
        for (index, section) in self.sections.iter().enumerate() {
            let score = section.match_score(info);
            if is_free(index) && score > best_score {
                best_index = Some(index);
                best_score = score;
            }
        }
        best_index
    }

    /// Returns the index of the section that a run would give to each of `devices`, which must be
    /// in the order in which they were found.
    pub fn assign_sections<'a>(
        &self,
        devices: impl IntoIterator<Item = &'a DeviceInfo>,
    ) -> Vec<Option<usize>> {
        let mut assigned = Vec::new();
        for info in devices {
            let section = self.best_section(info, |index| !assigned.contains(&Some(index)));
            assigned.push(section);
        }
        assigned
    }

    /// Whether a device flies without mappings in the scenario, or may do so once it has reported.
    pub fn has_profile(&self, info: &DeviceInfo) -> bool {
        let is_undecided = self.profiles.priority(info).is_none() && !info.has_reported();
        is_undecided || self.profiles.for_device(info).is_none_or(|profile| !profile.is_empty())
    }

    fn is_section_free(&self, index: usize) -> bool {
        self.devices.iter().all(|device| device.section != Some(index))
    }

    fn activate_with_section(
        &mut self,
        number: u16,
        info: Box<DeviceInfo>,
        section_index: usize,
    ) -> ActiveDevice {
        let section = &mut self.sections[section_index];
        section.remember_device(&info);
        let has_twin = self.devices.iter().any(|other| other.info.is_twin_of(&info));
        let device = ActiveDevice::with_section(number, info, section_index, section);
        info!("{} is \"{}\"", device.title, device.info.name.escape_debug());
        if has_twin && !section.identifies_one_device() {
            warn!(
                "{} has an identical twin; give its section the `serial` or `usb_port` that `ironbird devices` shows",
                device.title
            );
        }
        device.warn_of_absent_controls();
        device
    }

    /// Puts a new device to use, and returns its index. Returns `None` if no section wants it.
    fn add_device(&mut self, number: u16, info: Box<DeviceInfo>) -> Option<usize> {
        let device = match self.best_section(&info, |index| self.is_section_free(index)) {
            Some(section_index) => self.activate_with_section(number, info, section_index),
            None if self.sections.is_empty() => ActiveDevice::without_section(number, info),
            None => {
                let name = info.name.escape_debug();
                info!(
                    "\"{name}\" is not used: no free [joystick] section fits it; run `ironbird bind` to add one"
                );
                return None;
            }
        };
        if !device.has_reported {
            info!("{} has not yet reported, and drives nothing until it is moved", device.title);
        }
        self.reporter.clear_fault(&device.label);
        self.devices.push(device);
        Some(self.devices.len() - 1)
    }

    fn index_of(&self, number: u16) -> Option<usize> {
        self.devices.iter().position(|device| device.number == number)
    }

    /// If the device at `index` has reported, gives it its profile and sends the positions of all
    /// its controls.
    fn send_positions(&mut self, link: &mut Link, index: usize) {
        let device = &mut self.devices[index];
        if !device.has_reported {
            return;
        }
        let scope = profile_scope(&self.sections, device.section, &self.wiring);
        device.apply_profile(&self.profiles, &scope);
        device.map_all_positions(Cause::Polled, &mut self.inputs);
        self.reporter.send_inputs(link, device.number, &mut self.inputs, monotonic_ns());
    }

    fn on_connected(&mut self, link: &mut Link, number: u16, info: Box<DeviceInfo>) {
        let Some(index) = self.add_device(number, info) else { return };
        link.make_good(&self.devices[index].label);
        self.send_positions(link, index);
    }

    fn on_moved(
        &mut self,
        link: &mut Link,
        number: u16,
        code: ControlCode,
        value: i32,
        read_ns: u64,
    ) {
        let Some(index) = self.index_of(number) else { return };
        let device = &mut self.devices[index];
        device.map_movement(code, value, &mut self.inputs);
        self.reporter.send_inputs(link, number, &mut self.inputs, read_ns);
        if device.awaits_profile && self.profiles.for_device(&device.info).is_some() {
            self.send_positions(link, index);
        }
    }

    fn on_first_report(&mut self, link: &mut Link, number: u16, positions: Positions) {
        let Some(index) = self.index_of(number) else { return };
        let device = &mut self.devices[index];
        device.info.positions = positions;
        device.has_reported = true;
        self.send_positions(link, index);
    }

    fn on_overflowed(&mut self, link: &mut Link, number: u16, positions: Positions) {
        let Some(index) = self.index_of(number) else { return };
        let device = &mut self.devices[index];
        if let Some(count) = count_fault(link, "overflows") {
            warn!(
                "{}: the kernel dropped some of its events, so all its controls have been read \
                 again (overflows: {count})",
                device.title
            );
        }
        if !device.has_reported {
            self.on_first_report(link, number, positions);
            return;
        }
        // A control that differs now was moved during the events that were dropped.
        device.info.positions = positions;
        device.map_all_positions(Cause::Moved, &mut self.inputs);
        self.reporter.send_inputs(link, number, &mut self.inputs, monotonic_ns());
    }

    fn on_disconnected(&mut self, link: &mut Link, number: u16) {
        let Some(index) = self.index_of(number) else { return };
        let device = self.devices.remove(index);
        warn!("{} was unplugged; its controls have gone to their safe values", device.title);
        self.reporter.report_lost(link, number);
        let is_required = device.section.is_some();
        let lifetime = if is_required { Lifetime::UntilCleared } else { Lifetime::Brief };
        self.reporter.show_fault(&device.label, "unplugged", lifetime);
    }

    fn handle_event(&mut self, link: &mut Link, event: DeviceEvent) {
        match event {
            DeviceEvent::Connected { device, info } => self.on_connected(link, device, info),
            DeviceEvent::Moved { device, code, value, read_ns } => {
                self.on_moved(link, device, code, value, read_ns);
            }
            DeviceEvent::FirstReport { device, positions } => {
                self.on_first_report(link, device, positions);
            }
            DeviceEvent::Overflowed { device, positions } => {
                self.on_overflowed(link, device, positions);
            }
            DeviceEvent::Disconnected { device } => self.on_disconnected(link, device),
            DeviceEvent::OpenFailed(OpenFailure { path, name, reason }) => {
                warn!("cannot open \"{}\" at {}: {reason}", name.escape_debug(), path.display());
            }
        }
    }

    /// Puts the devices that are already plugged in to use. Their positions are sent in the order
    /// of their profiles' priorities, so that the best lever for a property has the last word.
    fn add_initial_devices(&mut self, link: &mut Link, monitor: &DeviceMonitor) {
        let mut deferred = Vec::new();
        for _ in 0..MAX_EVENTS_AT_START {
            match monitor.next_event(Duration::ZERO) {
                Some(DeviceEvent::Connected { device, info }) => {
                    self.add_device(device, info);
                }
                Some(event) => deferred.push(event),
                None => break,
            }
        }
        self.devices.sort_by_key(|device| self.profiles.priority(&device.info));
        for index in 0..self.devices.len() {
            self.send_positions(link, index);
        }
        for event in deferred {
            self.handle_event(link, event);
        }
    }

    fn report_missing_devices(&mut self, link: &mut Link) {
        for (index, Section { label, .. }) in self.sections.iter().enumerate() {
            if self.is_section_free(index) {
                warn!("joystick `{label}` is missing; it is used once it is plugged in");
                self.reporter.show_fault(label, "missing", Lifetime::UntilCleared);
                link.fall_short(label, &format!("joystick `{label}` never appeared"));
            }
        }
        if self.sections.is_empty() && self.devices.is_empty() {
            info!("no joystick found; you can plug one in at any time");
        }
    }

    fn count_invalid_values(&mut self, link: &mut Link) {
        for device in &mut self.devices {
            if let Some(InvalidValue { code, value }) = device.invalid_value.take()
                && let Some(count) = count_fault(link, "out_of_range")
            {
                let control = device.info.key_of(code);
                warn!("{}: `{control}` cannot take {value} (out_of_range: {count})", device.title);
            }
        }
    }

    /// Tells the loop whether it must wait for a device, and brings counts and warnings up to date.
    fn report_status(&mut self, link: &mut Link) {
        self.count_invalid_values(link);
        let is_any_missing = (0..self.sections.len()).any(|index| self.is_section_free(index));
        let is_any_unread =
            self.devices.iter().any(|device| device.section.is_some() && !device.has_reported);
        self.reporter.set_awaited(link, is_any_missing || is_any_unread);
        self.reporter.update_warnings(link, |number| {
            let device = self.devices.iter().find(|device| device.number == number)?;
            Some(DeviceDescription { title: &device.title, mapper: &device.mapper })
        });
    }
}

impl Connection for Joysticks {
    fn start(&mut self, link: &mut Link) {
        self.reporter.subscribe_to_disagreements(link);
        match DeviceMonitor::open() {
            Ok(monitor) => {
                self.add_initial_devices(link, &monitor);
                self.monitor = Some(monitor);
            }
            Err(error) => warn!("joysticks cannot be read: {error}"),
        }
        self.report_missing_devices(link);
        self.report_status(link);
    }

    fn turn(&mut self, link: &mut Link) {
        let Some(monitor) = &self.monitor else {
            std::thread::sleep(POLL_PERIOD);
            return;
        };
        if let Some(event) = monitor.next_event(POLL_PERIOD) {
            self.handle_event(link, event);
        }
        self.report_status(link);
    }
}
