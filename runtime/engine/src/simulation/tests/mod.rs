//! A simulation, driven by hand with no bus.

mod agreement;
mod autopilot;
mod circuit;
mod components;
mod controls;
mod elements;
mod flight;
mod ground;
mod guests;
mod late_terrain;
mod performance;
mod snapshots;
mod systems;

use ironbird_bus::{ClientId, FrameWriter};
use ironbird_flight::Signals;
use ironbird_world::Text;
use ironbird_world::config::{parse_keys, parse_text};
use ironbird_world::message::*;
use ironbird_world::role::Role;

use super::*;
use crate::Registry;

const OWNSHIP: EntityId = EntityId(1);

struct Rig {
    simulation: Simulation,
    /// What the loop has sent, and to whom.
    raised: Vec<(Option<ClientId>, Vec<u8>)>,
}

fn input(path: &str, value: f64) -> Joystick {
    Joystick::to(OWNSHIP, &PropertyInfo::new(path, Kind::Float, "", ""), Motion::Position, value)
}

impl Rig {
    /// A scenario with these `[world]` and `[wind]` keys, and entities with these. They are
    /// trainers unless they say otherwise.
    fn with(
        rate_hz: u32,
        [world, wind]: [&str; 2],
        entities: &[&str],
        registry: &Registry,
    ) -> Result<Self, KeyError> {
        let bus = ironbird_bus::Config {
            entries: 2,
            spare_entities: 2,
            remote_entities: Some(600),
            ..Default::default()
        };
        let world: WorldConfig = parse_text(world).unwrap();
        let surroundings = (
            world.terrain(None, "".as_ref())?,
            world.earth,
            Weather::new(&parse_text(wind).unwrap())?,
        );
        let none = Declarations::default();
        let mut simulation = Simulation::new(rate_hz, surroundings, &bus, &none)?;
        let stocks = ["trainer", "jet", "quadcopter", "truck", "ball"].map(|name| {
            let path = format!("{}/../../configs/types/{name}.toml", env!("CARGO_MANIFEST_DIR"));
            let table = std::fs::read_to_string(path).unwrap().parse().unwrap();
            let kind = EntityType::new(table, |_| unreachable!()).unwrap();
            (name, simulation.stock(name, kind, registry).unwrap())
        });
        for (name, keys) in ["ownship", "other"].iter().zip(entities) {
            let mut keys: toml::Table = keys.parse().unwrap();
            keys.entry("type").or_insert("trainer".into());
            let config: EntityConfig = parse_keys(keys, &[]).unwrap();
            let (_, stock) = stocks.into_iter().find(|stock| stock.0 == config.type_name).unwrap();
            simulation.add_entity(name, &config, stock, &none, registry)?;
        }
        simulation.make_room_for_snapshots();
        Ok(Self { simulation, raised: Vec::new() })
    }

    /// One entity at 100 Hz.
    fn within(world: &str, wind: &str, entity: &str) -> Self {
        Self::with(100, [world, wind], &[entity], &Registry::default()).unwrap()
    }

    fn new(entities: &[&str]) -> Self {
        Self::with(100, ["", ""], entities, &Registry::default()).unwrap()
    }

    fn trimmed() -> Self {
        Self::new(&["trim = true"])
    }

    fn collect(&mut self) {
        self.simulation.shared.outbox.drain(|to, bytes| self.raised.push((to, bytes.into())));
    }

    fn send(&mut self, seat: u8, message: &impl Message) -> Outcome {
        let outcome = self
            .simulation
            .handle(ClientId::first_in(seat), message.encode(&mut [0; 512]).unwrap());
        self.collect();
        outcome
    }

    fn set(&mut self, entity: EntityId, name: &str, value: f64) -> Outcome {
        self.send(9, &SetProperty { entity, property: Text::clipped(name), value })
    }

    fn input(&mut self, seat: u8, control: &str, motion: Motion, value: f64) -> Outcome {
        self.send(
            seat,
            &Joystick { motion: Some(motion), ..input(&format!("controls.{control}"), value) },
        )
    }

    fn fly(&mut self, frames: usize) {
        for _ in 0..frames {
            self.simulation.step();
            self.collect();
        }
    }

    /// Flies until `done` says so, which must be within this time. Gives the time that it took.
    #[track_caller]
    fn until(&mut self, limit_s: u32, mut done: impl FnMut(&mut Self) -> bool) -> f64 {
        let rate_hz = self.simulation.rate_hz;
        let frames = (0..limit_s * rate_hz).position(|_| {
            self.fly(1);
            done(self)
        });
        frames.unwrap_or_else(|| panic!("it took over {limit_s} s: {}", self.describe())) as f64
            / f64::from(rate_hz)
    }

    /// The least and the most that one of the ownship's properties is in this time.
    fn range(&mut self, seconds: u32, name: &str) -> [f64; 2] {
        (0..seconds * self.simulation.rate_hz).fold([f64::MAX, f64::MIN], |[least, most], _| {
            self.fly(1);
            [least.min(self.own(name)), most.max(self.own(name))]
        })
    }

    fn describe(&self) -> String {
        let directory = self.simulation.directory();
        directory.iter().map(|one| format!("{} {:.3}, ", one.path, self.get(&one.path))).collect()
    }

    /// As a client would read it from a frame.
    fn get(&self, path: &str) -> f64 {
        let mut entities = vec![EntityState::default(); self.simulation.entity_count()];
        let mut values = vec![0.0; self.simulation.most_values()];
        self.simulation.write_own(&mut FrameWriter {
            entities: &mut entities,
            values: &mut values,
            age: u64::MAX,
        });
        self.simulation.directory().find(path).unwrap().read(&entities, &values).unwrap()
    }

    /// One of the ownship's properties, quickly.
    fn own(&self, name: &str) -> f64 {
        let board = &self.simulation.entities[0].board;
        let signal = Signals::ALL.iter().position(|signal| signal.name == name);
        board.values[signal.unwrap_or_else(|| board.layout.slots[board.layout.find(name).unwrap()])]
    }

    #[track_caller]
    fn put(&mut self, name: &str, value: f64) {
        assert_eq!(self.set(OWNSHIP, name, value), Outcome::Applied, "{name} {value}");
    }

    #[track_caller]
    fn expect(&self, name: &str, wanted: f64, within: f64) {
        assert!(
            (self.own(name) - wanted).abs() <= within,
            "{name} is not {wanted}: {}",
            self.describe()
        );
    }

    /// The names of what the loop has sent since this was last asked.
    fn names(&mut self) -> Vec<String> {
        self.raised
            .drain(..)
            .map(|(_, bytes)| Packet::parse(&bytes).unwrap().name().into())
            .collect()
    }
}
