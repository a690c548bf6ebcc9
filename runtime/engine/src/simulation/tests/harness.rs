//! Builds a simulation from a few keys, and drives it through messages alone. Each file of tests imports
//! all that is here.

pub(super) use ironbird_bus::{ClientId, FrameWriter};
pub(super) use ironbird_flight::Signals;
use ironbird_flight::Weather;
pub(super) use ironbird_world::Text;
pub(super) use ironbird_world::config::parse_text;
use ironbird_world::config::{KeyError, parse_keys};
pub(super) use ironbird_world::entity::{EntityId, EntityState};
pub(super) use ironbird_world::message::*;
pub(super) use ironbird_world::property::{Kind, PropertyInfo};

pub(super) use crate::registry::Registry;
pub(super) use crate::simulation::Simulation;
use crate::simulation::entities::config::EntityConfig;
use crate::simulation::entities::entity_type::EntityType;
use crate::simulation::environment::config::WorldConfig;
use crate::simulation::properties::declarations::Declarations;
pub(super) use crate::simulation::snapshot::read::RestoreScope;

pub(super) const OWNSHIP: EntityId = EntityId(1);
const TYPES: [&str; 6] = ["trainer", "jet", "quadcopter", "truck", "ball", "twin"];
/// The client slot of the instructor, who sets properties.
const INSTRUCTOR: u8 = 9;

/// An input that puts one of the ownship's controls at a position.
pub(super) fn input(path: &str, value: f64) -> Joystick {
    Joystick::to(OWNSHIP, &PropertyInfo::new(path, Kind::Float, "", ""), Motion::Position, value)
}

pub(super) fn encoded(message: &impl Message) -> Vec<u8> {
    message.encode(&mut [0; MAX_MESSAGE_BYTES]).unwrap().to_vec()
}

/// The keys of a scenario, each section as TOML.
#[derive(Clone, Copy)]
pub(super) struct Scenario<'a> {
    pub(super) rate_hz: u32,
    pub(super) world: &'a str,
    pub(super) wind: &'a str,
    pub(super) atmosphere: &'a str,
    /// Keys that replace the trainer's own.
    pub(super) trainer: &'a str,
    /// The tables under `[property]`.
    pub(super) properties: &'a str,
    /// The entities `ownship` and `other`. They are trainers unless they say otherwise.
    pub(super) entities: &'a [&'a str],
}

impl Scenario<'_> {
    pub(super) const EMPTY: Self = Self {
        rate_hz: 100,
        world: "",
        wind: "",
        atmosphere: "",
        trainer: "",
        properties: "",
        entities: &[],
    };

    pub(super) fn harness(self) -> Harness {
        Harness::of(self.build(&Registry::default()).unwrap())
    }

    pub(super) fn build(self, registry: &Registry) -> Result<Simulation, KeyError> {
        self.build_with_types(&TYPES, registry)
    }

    /// An entity gets the first of these built-in types that has the name of its own.
    pub(super) fn build_with_types(
        self,
        types: &[&str],
        registry: &Registry,
    ) -> Result<Simulation, KeyError> {
        let bus = ironbird_bus::Config {
            entries: 2,
            spare_entities: 2,
            remote_entities: Some(600),
            ..Default::default()
        };
        let world: WorldConfig = parse_text(self.world).unwrap();
        let terrain = world.terrain(None, "".as_ref())?;
        let weather = Weather::new(&parse_text(self.wind).unwrap())?;
        let mut declarations = Declarations::new(&self.properties.parse().unwrap())?;
        let mut simulation = Simulation::new(
            self.rate_hz,
            terrain,
            world.earth,
            weather,
            &bus,
            &declarations.take("sim"),
        )?;
        simulation.configure_atmosphere(&parse_text(self.atmosphere).unwrap())?;
        let mut type_indices = Vec::new();
        for name in types {
            let path = format!("{}/../../configs/types/{name}.toml", env!("CARGO_MANIFEST_DIR"));
            let mut table: toml::Table = std::fs::read_to_string(path).unwrap().parse().unwrap();
            if *name == "trainer" {
                table.extend(self.trainer.parse::<toml::Table>().unwrap());
            }
            let entity_type = EntityType::new(table, |_| unreachable!())?;
            type_indices.push(simulation.add_type(name, entity_type, registry)?);
        }
        for (name, keys) in ["ownship", "other"].into_iter().zip(self.entities) {
            let mut keys: toml::Table = keys.parse().unwrap();
            keys.entry("type").or_insert("trainer".into());
            let config: EntityConfig = parse_keys(keys, &[]).unwrap();
            let type_index =
                type_indices[types.iter().position(|&known| known == config.type_name).unwrap()];
            simulation.add_entity(name, &config, type_index, &declarations.take(name), registry)?;
        }
        Ok(simulation)
    }
}

/// The least and the most that a property has been.
#[derive(Debug, PartialEq)]
pub(super) struct Extremes {
    pub(super) min: f64,
    pub(super) max: f64,
}

/// A message that the loop has sent, to one client or to all.
#[derive(Debug, PartialEq)]
pub(super) struct RaisedMessage {
    pub(super) recipient: Option<ClientId>,
    pub(super) bytes: Vec<u8>,
}

pub(super) struct Harness {
    pub(super) simulation: Simulation,
    /// What the loop has sent.
    pub(super) raised: Vec<RaisedMessage>,
}

impl Harness {
    pub(super) fn of(mut simulation: Simulation) -> Self {
        simulation.prepare_for_uploads();
        Self { simulation, raised: Vec::new() }
    }

    pub(super) fn try_new(
        rate_hz: u32,
        world: &str,
        wind: &str,
        entities: &[&str],
        registry: &Registry,
    ) -> Result<Self, KeyError> {
        let scenario = Scenario { rate_hz, world, wind, entities, ..Scenario::EMPTY };
        Ok(Self::of(scenario.build(registry)?))
    }

    /// These entities at 100 Hz, in the default world.
    pub(super) fn new(entities: &[&str]) -> Self {
        Self::try_new(100, "", "", entities, &Registry::default()).unwrap()
    }

    /// One entity at 100 Hz, with these `[world]` and `[wind]` keys.
    pub(super) fn in_world(world: &str, wind: &str, entity: &str) -> Self {
        Self::try_new(100, world, wind, &[entity], &Registry::default()).unwrap()
    }

    /// One entity in the default world.
    pub(super) fn at_rate(rate_hz: u32, entity: &str) -> Self {
        Self::try_new(rate_hz, "", "", &[entity], &Registry::default()).unwrap()
    }

    pub(super) fn trimmed() -> Self {
        Self::new(&["trim = true"])
    }

    pub(super) fn collect_raised(&mut self) {
        self.simulation.outbox.drain(|recipient, bytes| {
            self.raised.push(RaisedMessage { recipient, bytes: bytes.into() })
        });
    }

    /// Sends a message from the client in this slot.
    pub(super) fn send(&mut self, slot: u8, message: &impl Message) -> Outcome {
        let outcome = self.simulation.handle(ClientId::first_in_slot(slot), &encoded(message));
        self.collect_raised();
        outcome
    }

    pub(super) fn set(&mut self, entity: EntityId, name: &str, value: f64) -> Outcome {
        self.send(INSTRUCTOR, &SetProperty { entity, property: Text::clipped(name), value })
    }

    #[track_caller]
    pub(super) fn set_ownship(&mut self, name: &str, value: f64) {
        assert_eq!(self.set(OWNSHIP, name, value), Outcome::Applied, "{name} {value}");
    }

    #[track_caller]
    pub(super) fn set_each(&mut self, settings: &[(&str, f64)]) {
        for &(name, value) in settings {
            self.set_ownship(name, value);
        }
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.ownship(name) != 0.0
    }

    /// Flies for this long, and calls `act` after each frame.
    pub(super) fn fly_with(&mut self, seconds: u32, mut act: impl FnMut(&mut Self)) {
        for _ in 0..seconds * self.simulation.rate_hz() {
            self.fly(1);
            act(self);
        }
    }

    /// Moves one of the ownship's `controls.*` from the client in this slot.
    pub(super) fn input(&mut self, slot: u8, control: &str, motion: Motion, value: f64) -> Outcome {
        self.send(
            slot,
            &Joystick { motion: Some(motion), ..input(&format!("controls.{control}"), value) },
        )
    }

    pub(super) fn fly(&mut self, frames: usize) {
        for _ in 0..frames {
            self.simulation.step();
            self.collect_raised();
        }
    }

    /// Flies until `is_done`, which must be within `limit_s`. Returns the time that this took.
    #[track_caller]
    pub(super) fn fly_until(
        &mut self,
        limit_s: u32,
        mut is_done: impl FnMut(&mut Self) -> bool,
    ) -> f64 {
        let rate_hz = self.simulation.rate_hz();
        for frame in 0..limit_s * rate_hz {
            self.fly(1);
            if is_done(self) {
                return f64::from(frame) / f64::from(rate_hz);
            }
        }
        panic!("it took over {limit_s} s: {}", self.describe());
    }

    /// Flies for this long, and follows one of the ownship's properties.
    pub(super) fn fly_and_measure(&mut self, seconds: u32, name: &str) -> Extremes {
        let mut extremes = Extremes { min: f64::MAX, max: f64::MIN };
        for _ in 0..seconds * self.simulation.rate_hz() {
            self.fly(1);
            extremes.min = extremes.min.min(self.ownship(name));
            extremes.max = extremes.max.max(self.ownship(name));
        }
        extremes
    }

    pub(super) fn snapshot(&self) -> Vec<u8> {
        self.simulation.whole_snapshot().unwrap()
    }

    /// Every property with its value, for the message of a test that fails.
    pub(super) fn describe(&self) -> String {
        self.simulation
            .directory()
            .iter()
            .map(|property| format!("{} {:.3}, ", property.path, self.get(&property.path)))
            .collect()
    }

    /// A property of the simulation or of a local entity, as a client would read it from a frame.
    pub(super) fn get(&self, path: &str) -> f64 {
        let simulation = &self.simulation;
        let mut entities = vec![EntityState::default(); simulation.entities.all().len()];
        let mut values = vec![0.0; simulation.max_local_value_count()];
        let mut next_value = simulation.properties.publish(&mut values).len();
        let mut frame = FrameWriter { entities: &mut entities, values: &mut values, block: 0 };
        simulation.entities.write_frame(&mut frame, &mut next_value, false);
        simulation.directory().find(path).unwrap().read(&entities, &values).unwrap()
    }

    /// One of the ownship's properties. This is quicker than [`Self::get`].
    pub(super) fn ownship(&self, name: &str) -> f64 {
        let table = self.simulation.entities.all()[0].properties();
        match Signals::handle_named(name) {
            Some(handle) => table.values()[handle],
            None => table.value_named(name).unwrap(),
        }
    }

    pub(super) fn ownship_state(&self) -> &EntityState {
        self.simulation.entities.all()[0].state()
    }

    pub(super) fn ownship_position(&self) -> glam::DVec3 {
        self.ownship_state().position()
    }

    pub(super) fn ownship_values(&self) -> &[f64] {
        self.simulation.entities.all()[0].properties().values()
    }

    /// Checks one of the ownship's properties.
    #[track_caller]
    pub(super) fn assert_near(&self, name: &str, wanted: f64, tolerance: f64) {
        assert!(
            (self.ownship(name) - wanted).abs() <= tolerance,
            "{name} is not {wanted}: {}",
            self.describe()
        );
    }

    /// The names of the messages that the loop has sent since the last call.
    pub(super) fn take_raised_names(&mut self) -> Vec<String> {
        self.raised
            .drain(..)
            .map(|message| Packet::parse(&message.bytes).unwrap().name().into())
            .collect()
    }
}
