//! Turns a board's events into inputs for the loop, and into counts and messages for the user.

use std::collections::HashSet;
use std::path::Path;

use ironbird_bus::Link;
use ironbird_world::config::unknown;
use ironbird_world::message::Joystick;
use tracing::{info, warn};

use super::event::{BoardEvent, InputKind, ListedInput, ProtocolEvent};
use super::protocol_descriptor::ProtocolDescriptor;
use crate::cockpit_warnings::Lifetime;
use crate::device_reporter::{DeviceDescription, DeviceReporter, count_fault};
use crate::mapping::{Cause, Mapper, Reading};

/// A board's connection has only one device, which the loop knows by this number.
const DEVICE_NUMBER: u16 = 0;

/// Handles the events of one board on behalf of its connection.
pub(super) struct EventHandler {
    /// What the displays call the board.
    label: String,
    /// What log messages call the board.
    title: String,
    descriptor: &'static ProtocolDescriptor,
    mapper: Mapper,
    reporter: DeviceReporter,
    /// The inputs that have been decoded and not yet sent.
    inputs: Vec<Joystick>,
    is_open: bool,
    /// The levers and switches that the board says that it has, once it has listed them.
    listed_controls: Option<HashSet<String>>,
    /// Whether the board has reported every position that it can.
    are_positions_read: bool,
    /// The unread input for which the user has been told that the simulation is frozen.
    blocking_input: Option<String>,
}

/// What log messages call the board of the section `[serial.LABEL]`.
pub(super) fn title_of(label: &str) -> String {
    format!("serial `{}`", label.escape_debug())
}

impl EventHandler {
    pub(super) fn new(
        label: &str,
        descriptor: &'static ProtocolDescriptor,
        mapper: Mapper,
    ) -> Self {
        Self {
            label: label.escape_debug().to_string(),
            title: title_of(label),
            descriptor,
            mapper,
            reporter: DeviceReporter::new(&format!("serial.{label}")),
            inputs: Vec::new(),
            is_open: false,
            listed_controls: None,
            are_positions_read: false,
            blocking_input: None,
        }
    }

    pub(super) fn start(&mut self, link: &mut Link) {
        // Only a board with levers or switches can disagree with the simulation.
        if self.first_unread().is_some() {
            self.reporter.subscribe_to_disagreements(link);
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.is_open
    }

    /// Sends the inputs that have been decoded from the bytes read at `read_ns`.
    pub(super) fn send_inputs(&mut self, link: &mut Link, read_ns: u64) {
        self.reporter.send_inputs(link, DEVICE_NUMBER, &mut self.inputs, read_ns);
    }

    /// The first lever or switch whose position has yet to be reported.
    fn first_unread(&self) -> Option<&str> {
        let listed = self.listed_controls.as_ref();
        self.mapper.first_unread(|name| listed.is_none_or(|listed| listed.contains(name)))
    }

    fn on_fault(&self, link: &mut Link, counter: &'static str, description: &str) {
        if let Some(count) = count_fault(link, counter) {
            warn!("{}: {description} ({counter}: {count})", self.title);
        }
    }

    fn on_input(&mut self, link: &mut Link, name: &str, reading: Reading, cause: Cause) {
        let Some(index) = self.mapper.index_of(name) else {
            if self.descriptor.sends_only_mapped_inputs {
                self.on_fault(link, "unknown_names", &unknown("input", name, self.mapper.names()));
            }
            return;
        };
        if self.mapper.apply(index, reading, cause, &mut self.inputs).is_err() {
            let description = format!("`{}` cannot take {reading}", name.escape_debug());
            self.on_fault(link, "out_of_range", &description);
        }
    }

    /// Warns of each mapping that does not suit the inputs that the board has listed.
    fn check_mappings_against(&self, listed: &[ListedInput]) {
        let title = &self.title;
        for (index, name) in self.mapper.names().enumerate() {
            let Some(input) = listed.iter().find(|input| input.name == name) else {
                let known = listed.iter().map(|input| input.name.as_str());
                warn!("{title}: {}", unknown("input", name, known));
                continue;
            };
            if input.kind == InputKind::Encoder && !self.mapper.accepts_clicks(index) {
                warn!("{title}: `{name}` is an encoder, so its mapping needs a `step`");
            }
        }
    }

    fn on_inputs_listed(&mut self, listed: Vec<ListedInput>) {
        self.check_mappings_against(&listed);
        let with_position = listed.into_iter().filter(|input| input.kind != InputKind::Encoder);
        self.listed_controls = Some(with_position.map(|input| input.name).collect());
    }

    fn report_working(&mut self, link: &mut Link) {
        self.reporter.clear_fault(&self.label);
        link.make_good(&self.title);
    }

    fn on_positions_read(&mut self, link: &mut Link) {
        self.are_positions_read = true;
        self.report_working(link);
        if let Some(name) = self.first_unread() {
            warn!(
                "{}: its firmware does not say where `{}` stands, so that drives nothing until it \
                 moves",
                self.title,
                name.escape_debug()
            );
        }
    }

    fn on_restarted(&mut self, link: &mut Link) {
        // Opening a port restarts most boards, so a restart counts only once the board has been read.
        if !self.are_positions_read {
            return;
        }
        self.are_positions_read = false;
        warn!("{} has restarted; it is being read and written afresh", self.title);
        link.count("restarts");
        link.client.forget_unshown();
    }

    fn on_opened(&mut self, link: &mut Link, path: &Path) {
        let title = &self.title;
        info!("{title} is open on {}", path.display());
        self.is_open = true;
        if self.descriptor.has_handshake {
            // This stands until the handshake ends with the board's positions.
            link.fall_short(title, &format!("{title} never answered"));
        } else {
            self.report_working(link);
        }
    }

    fn on_absent(&mut self, link: &mut Link, reason: &str) {
        let title = &self.title;
        warn!("{title}: {reason}. The flight goes on, and the board is used once it answers");
        self.reporter.show_fault(&self.label, "missing", Lifetime::UntilCleared);
        link.fall_short(title, &format!("{title} is missing: {reason}"));
    }

    fn on_lost(&mut self, link: &mut Link, reason: &str) {
        warn!("{} was lost: {reason}; its controls have gone to their safe values", self.title);
        self.is_open = false;
        self.are_positions_read = false;
        self.mapper.forget_positions();
        self.reporter.report_lost(link, DEVICE_NUMBER);
        self.reporter.show_fault(&self.label, "lost", Lifetime::UntilCleared);
        link.client.forget_unshown();
    }

    fn handle_protocol_event(&mut self, link: &mut Link, event: ProtocolEvent<'_>) {
        match event {
            ProtocolEvent::Input { name, reading, cause } => {
                self.on_input(link, name, reading, cause)
            }
            ProtocolEvent::Identified(identity) => info!("{} is {identity}", self.title),
            ProtocolEvent::InputsListed(listed) => self.on_inputs_listed(listed),
            ProtocolEvent::PositionsRead => self.on_positions_read(link),
            ProtocolEvent::Restarted => self.on_restarted(link),
            ProtocolEvent::Warning(warning) => warn!("{}: {warning}", self.title),
            ProtocolEvent::Fault { counter, description } => {
                self.on_fault(link, counter, &description)
            }
        }
    }

    pub(super) fn handle(&mut self, link: &mut Link, event: BoardEvent<'_>) {
        match event {
            BoardEvent::Opened(path) => self.on_opened(link, path),
            BoardEvent::Absent(reason) => self.on_absent(link, &reason),
            BoardEvent::Lost(reason) => self.on_lost(link, &reason),
            BoardEvent::Protocol(event) => self.handle_protocol_event(link, event),
            BoardEvent::LampTestLit(name) => {
                info!("{}: lamp test: `{}`", self.title, name.escape_debug());
            }
        }
    }

    /// Tells the user which unread input keeps the simulation frozen, whenever that changes.
    fn set_blocking_input(&mut self, blocking_input: Option<String>) {
        if blocking_input == self.blocking_input {
            return;
        }
        if let Some(name) = &blocking_input {
            info!("{}: frozen until it says where `{}` stands", self.title, name.escape_debug());
            self.reporter.show_fault(&self.label, "not yet read", Lifetime::UntilCleared);
        } else if self.is_open {
            self.reporter.clear_fault(&self.label);
        }
        self.blocking_input = blocking_input;
    }

    /// Tells the loop whether it must wait for this board, and brings the warnings up to date.
    /// `is_frozen_for_cockpit` says whether the simulation is waiting for any control.
    pub(super) fn report_status(
        &mut self,
        link: &mut Link,
        is_frozen_for_cockpit: impl FnOnce(&mut Link) -> bool,
    ) {
        let unread = self.first_unread().map(String::from);
        self.reporter.set_awaited(link, unread.is_some());
        let is_blocking = unread.is_some() && self.is_open && is_frozen_for_cockpit(link);
        self.set_blocking_input(if is_blocking { unread } else { None });
        self.reporter.update_warnings(link, |_| {
            Some(DeviceDescription { title: &self.title, mapper: &self.mapper })
        });
    }
}
