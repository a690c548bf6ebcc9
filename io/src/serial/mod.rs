//! Serial cockpit hardware, through serial2, with a thread for each port.

mod board;
mod config;
mod echo;
mod finder;
mod flightgear;
mod framer;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
mod holders;
mod lines;
mod listing;
mod mobiflight;
mod output;
mod pacer;
mod port;
mod probe;
mod protocol;
mod rate_meter;
mod sightings;
mod terminals;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use board::{Board, Event};
pub use config::Config;
pub use flightgear::Definition;
use ironbird_bus::{Connection, FrameInfo, Health, Link, monotonic_ns};
use ironbird_world::config::{KeyError, unknown};
use ironbird_world::entity::EntityId;
use ironbird_world::message::Joystick;
use ironbird_world::property::Property;
use ironbird_world::stage::Stage;
pub use listing::UsbPort;
use output::View;
pub use probe::{Probe, Sample, Status};
pub use protocol::InputKind;
use protocol::{Heard, Input};
pub use sightings::Sightings;
use tracing::{info, warn};

use crate::Wiring;
use crate::liaison::Liaison;
use crate::mapping::{Mapper, Reading, Unfit};

/// One board on one port.
pub struct Panel {
    board: Board,
    clerk: Clerk,
    lamp_test: Option<Property>,
    waiting: Option<Property>,
    /// The frame with which the present round of outputs began.
    round: Option<FrameInfo>,
}

/// Passes on to the loop and the user what happens to the board.
struct Clerk {
    label: String,
    title: String,
    config: Config,
    mapper: Mapper,
    liaison: Liaison,
    inputs: Vec<Joystick>,
    is_open: bool,
    /// The levers and switches that the board says that it has, once it has said so.
    listed: Option<HashSet<String>>,
    /// The board has reported all that it can.
    is_read: bool,
    /// The input that the user has been told that the simulation is waiting to hear.
    missed: Option<String>,
}

impl Clerk {
    fn fault(&self, what: &'static str, why: &str, link: &mut Link) {
        let count = link.count(what);
        if 10_u64.pow(count.ilog10()) == count {
            warn!("{}: {why} ({what}: {count})", self.title);
        }
    }

    fn input(&mut self, name: &str, reading: Reading, found: bool, link: &mut Link) {
        match self
            .mapper
            .find(name)
            .map(|place| self.mapper.read(place, reading, found, &mut self.inputs))
        {
            Some(Err(Unfit)) => {
                let why = format!("`{}` cannot take {reading}", name.escape_debug());
                self.fault("out_of_range", &why, link);
            }
            None if self.config.names_all_inputs() => {
                self.fault("unknown_names", &unknown("input", name, self.mapper.names()), link);
            }
            _ => {}
        }
    }

    /// Says where the section and the board's own list differ.
    fn compare(&self, inputs: &[Input]) {
        for (place, name) in self.mapper.names().enumerate() {
            match inputs.iter().find(|input| input.name == name).map(|input| input.kind) {
                None => warn!(
                    "{}: {}",
                    self.title,
                    unknown("input", name, inputs.iter().map(|input| &*input.name))
                ),
                Some(InputKind::Encoder) if !self.mapper.counts_clicks(place) => {
                    warn!("{}: `{name}` is an encoder, so its mapping needs a `step`", self.title);
                }
                Some(_) => {}
            }
        }
    }

    /// The first lever or switch whose position is still to be heard.
    fn unread(&self) -> Option<&str> {
        self.mapper.unread(|name| self.listed.as_ref().is_none_or(|listed| listed.contains(name)))
    }

    fn note(&mut self, event: Event<'_>, link: &mut Link) {
        let title = &self.title;
        match event {
            Event::Heard(Heard::Input { name, reading, found }) => {
                self.input(name, reading, found, link)
            }
            Event::Heard(Heard::Fault(what, why)) => self.fault(what, &why, link),
            Event::Heard(Heard::Identified(board)) => info!("{title} is {board}"),
            Event::Heard(Heard::Listed(inputs)) => {
                self.compare(&inputs);
                let with_position =
                    inputs.into_iter().filter(|input| input.kind != InputKind::Encoder);
                self.listed = Some(with_position.map(|input| input.name).collect());
            }
            Event::Heard(Heard::Remark(remark)) => warn!("{title}: {remark}"),
            Event::Heard(Heard::Read) => {
                self.is_read = true;
                self.liaison.mended(&self.label);
                link.make_good(title);
                if let Some(name) = self.unread() {
                    warn!(
                        "{title}: its firmware does not say where `{}` stands, so that drives \
                         nothing until it moves",
                        name.escape_debug()
                    );
                }
            }
            Event::Heard(Heard::Restarted) if std::mem::take(&mut self.is_read) => {
                warn!("{title} has restarted; it is being read and written afresh");
                link.count("restarts");
                link.client.forget_unshown();
            }
            Event::Heard(Heard::Restarted) => {}
            Event::Testing(name) => info!("{title}: lamp test: `{}`", name.escape_debug()),
            Event::Opened(path) => {
                info!("{title} is open on {}", path.display());
                self.is_open = true;
                if self.config.lists_inputs() {
                    link.fall_short(title, &format!("{title} never answered"));
                } else {
                    self.liaison.mended(&self.label);
                    link.make_good(title);
                }
            }
            Event::Absent(why) => {
                warn!("{title}: {why}. It is used once it is there");
                self.liaison.fault(&self.label, "missing", true);
                link.fall_short(title, &format!("{title} is missing: {why}"));
            }
            Event::Lost(why) => {
                warn!("{title} was lost: {why}; its controls have gone to their safe values");
                (self.is_open, self.is_read) = (false, false);
                self.mapper.forget();
                self.liaison.lost(link, 0);
                self.liaison.fault(&self.label, "lost", true);
                link.client.forget_unshown();
            }
        }
    }

    /// `is_waiting` says whether the simulation is frozen for the cockpit.
    fn keep_house(&mut self, is_waiting: impl FnOnce(&mut Link) -> bool, link: &mut Link) {
        let unread = self.unread().map(String::from);
        self.liaison.set_awaited(link, unread.is_some());
        let missed = unread.filter(|_| self.is_open && is_waiting(link));
        let was_missed = std::mem::replace(&mut self.missed, missed.clone());
        match missed {
            _ if missed == was_missed => {}
            Some(name) => {
                info!(
                    "{}: frozen until it says where `{}` stands",
                    self.title,
                    name.escape_debug()
                );
                self.liaison.fault(&self.label, "not yet read", true);
            }
            None if self.is_open => self.liaison.mended(&self.label),
            None => {}
        }
        self.liaison.turn(link, |_| Some((&self.title, &self.mapper)));
    }
}

impl Panel {
    /// Checks the section, whose `file` has `definition`. The port is opened when the connection
    /// starts.
    pub fn new(
        label: &str,
        config: &Config,
        definition: Option<Definition>,
        wiring: &Wiring,
    ) -> Result<Self, KeyError> {
        let (liaison, label) =
            (Liaison::new(&format!("serial.{label}")), label.escape_debug().to_string());
        let title = format!("serial `{label}`");
        let (board, mapper) = config.build(&title, definition, wiring)?;
        let [lamp_test, waiting] = ["cockpit.lamp_test", "cockpit.waiting"]
            .map(|name| wiring.directory.of(EntityId::SIM, name).cloned());
        let (config, inputs) = (config.clone(), Vec::new());
        let clerk = Clerk {
            label,
            title,
            config,
            mapper,
            liaison,
            inputs,
            is_open: false,
            listed: None,
            is_read: false,
            missed: None,
        };
        Ok(Self { board, clerk, lamp_test, waiting, round: None })
    }

    /// Writes the outputs whose turn it is, from the newest frame.
    fn transmit(&mut self, link: &mut Link) {
        let Self { board, clerk, round, .. } = self;
        let testing = is_on(self.lamp_test.as_ref(), link);
        let test = board.lamp_test(testing, &mut |event| clerk.note(event, link));
        let Ok(frame) = link.client.frame() else { return };
        let (info, mut events) = (*frame.info, Vec::new());
        let rounds = board.rounds();
        board.transmit(
            test.unwrap_or(View::Live(&|property| frame.value(property))),
            &mut |event| {
                events.push(event);
            },
        );
        events.into_iter().for_each(|event| clerk.note(event, link));
        if board.rounds() > rounds && board.protocol.messages() > 0 {
            round.get_or_insert(info);
        }
        if let Some(oldest) = round.take_if(|_| board.is_between_rounds()) {
            link.client.shown_as_of(Stage::InputToPanel, &oldest);
        }
    }

    fn time_round_trip(&mut self, link: &Link) {
        if let Some(called) = self.board.protocol.take_round_trip() {
            link.client.timed(
                Stage::RoundTrip,
                monotonic_ns().saturating_sub(called.elapsed().as_nanos() as u64),
            );
        }
    }

    fn keep_house(&mut self, link: &mut Link) {
        self.round.take_if(|_| !self.clerk.is_open);
        // Before frame 0 the simulation waits whatever the scenario says.
        let is_waiting = |link: &mut Link| {
            link.client.health() == Health::Live && is_on(self.waiting.as_ref(), link)
        };
        self.clerk.keep_house(is_waiting, link);
    }
}

fn is_on(property: Option<&Property>, link: &mut Link) -> bool {
    property.and_then(|property| link.client.frame().ok()?.value(property)) == Some(1.0)
}

impl Connection for Panel {
    fn start(&mut self, link: &mut Link) {
        if self.clerk.unread().is_some() {
            self.clerk.liaison.start(link);
        }
        self.board.open(&mut |event| self.clerk.note(event, link));
        self.keep_house(link);
    }

    fn turn(&mut self, link: &mut Link) {
        let read_ns = self.board.receive(&mut |event| self.clerk.note(event, link));
        self.clerk.liaison.send(link, 0, &mut self.clerk.inputs, read_ns);
        self.time_round_trip(link);
        if self.board.is_due() {
            self.transmit(link);
            self.time_round_trip(link);
        }
        self.keep_house(link);
    }

    fn stop(&mut self, _link: &mut Link) {
        self.board.close();
    }
}
