//! The connection between one serial board and the bus.

use ironbird_bus::{Connection, FrameInfo, Health, Link, monotonic_ns};
use ironbird_world::config::KeyError;
use ironbird_world::entity::EntityId;
use ironbird_world::property::Property;
use ironbird_world::stage::Stage;

use super::config::{CheckedSection, Config};
use super::driver::Driver;
use super::event_handler::{EventHandler, title_of};
use super::lamp_test::LampTest;
use super::output::OutputSource;
use super::protocol_file::Definition;
use crate::wiring::Wiring;

/// The connection for one `[serial.NAME]` section, which is one board on one port.
pub struct SerialBoard {
    pub(super) driver: Driver,
    handler: EventHandler,
    /// The property `sim.cockpit.lamp_test`, which asks for a lamp test.
    lamp_test_switch: Option<Property>,
    /// The property `sim.cockpit.waiting`, which is on while the simulation waits for a control.
    waiting_flag: Option<Property>,
    /// The frame with which the current round of outputs began. Every output is at least this new
    /// once the round has ended, so the latency is measured for this frame.
    round_start_frame: Option<FrameInfo>,
}

/// Whether a boolean property exists, and is true in the newest frame.
fn is_on(property: Option<&Property>, link: &mut Link) -> bool {
    let Some(property) = property else { return false };
    link.client.frame().is_ok_and(|frame| frame.value(property) == Some(1.0))
}

impl SerialBoard {
    /// Checks the section `[serial.LABEL]`. `definition` is the contents of the file that its
    /// `file` key names. The port is not opened until the connection starts.
    pub fn new(
        label: &str,
        config: &Config,
        definition: Option<Definition>,
        wiring: &Wiring,
    ) -> Result<Self, KeyError> {
        let CheckedSection { driver, mapper } =
            config.check(&title_of(label), definition, wiring)?;
        let sim_property = |name| wiring.directory.of(EntityId::SIM, name).cloned();
        Ok(Self {
            driver,
            handler: EventHandler::new(label, config.descriptor(), mapper),
            lamp_test_switch: sim_property("cockpit.lamp_test"),
            waiting_flag: sim_property("cockpit.waiting"),
            round_start_frame: None,
        })
    }

    /// Writes the outputs whose turn it is, with their values from the newest frame.
    fn transmit(&mut self, link: &mut Link) {
        let is_testing = is_on(self.lamp_test_switch.as_ref(), link);
        let lamp_test = if is_testing { LampTest::On } else { LampTest::Off };
        let test_source =
            self.driver.update_lamp_test(lamp_test, &mut |event| self.handler.handle(link, event));

        let Ok(frame) = link.client.frame() else { return };
        let frame_info = *frame.info;
        let rounds_before = self.driver.rounds_started();
        let live_values = |property: &Property| frame.value(property);
        let source = test_source.unwrap_or(OutputSource::Live(&live_values));
        // The frame borrows the link, so the events are handled once the write is done.
        let mut events = Vec::new();
        self.driver.transmit(source, &mut |event| events.push(event));
        for event in events {
            self.handler.handle(link, event);
        }

        let has_round_begun = self.driver.rounds_started() > rounds_before
            && self.driver.protocol.message_count() > 0;
        if has_round_begun && self.round_start_frame.is_none() {
            self.round_start_frame = Some(frame_info);
        }
        if self.driver.is_between_rounds()
            && let Some(oldest_frame) = self.round_start_frame.take()
        {
            link.client.shown_as_of(Stage::InputToPanel, &oldest_frame);
        }
    }

    /// Records the latency of a round trip to the board, if one has just ended.
    fn record_round_trip(&mut self, link: &Link) {
        if let Some(sent_at) = self.driver.protocol.take_round_trip_start() {
            let sent_ns = monotonic_ns().saturating_sub(sent_at.elapsed().as_nanos() as u64);
            link.client.record_latency_since(Stage::RoundTrip, sent_ns);
        }
    }

    fn report_status(&mut self, link: &mut Link) {
        if !self.handler.is_open() {
            self.round_start_frame = None;
        }
        self.handler.report_status(link, |link| {
            // Before frame 0 the simulation always waits, which is not worth telling the user.
            link.client.health() == Health::Live && is_on(self.waiting_flag.as_ref(), link)
        });
    }
}

impl Connection for SerialBoard {
    fn start(&mut self, link: &mut Link) {
        self.handler.start(link);
        self.driver.open(&mut |event| self.handler.handle(link, event));
        self.report_status(link);
    }

    fn turn(&mut self, link: &mut Link) {
        let read_ns = self.driver.receive(&mut |event| self.handler.handle(link, event));
        self.handler.send_inputs(link, read_ns);
        self.record_round_trip(link);
        if self.driver.can_transmit() {
            self.transmit(link);
            self.record_round_trip(link);
        }
        self.report_status(link);
    }

    fn stop(&mut self, _link: &mut Link) {
        self.driver.close();
    }
}
