//! Components: code that runs inside the frame, on one entity.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ironbird_bus::ClientId;
use ironbird_flight::{Signals, VehicleType};
use ironbird_world::Text;
use ironbird_world::config::KeyError;
use ironbird_world::entity::{EntityKind, EntityState};
use ironbird_world::message::{ComponentFailed, Handling, Message, Packet};
use ironbird_world::pattern::matches;
use ironbird_world::property::PropertyInfo;
use ironbird_world::store::Datum;

use super::Shared;
use super::control::Control;
use super::properties::{Layout, Properties};
use crate::stopwatch::FramePart;

/// A controller, an actuator or a sensor. An entity's components run in the order of their list.
///
/// It keeps the loop's rules: it does not allocate, wait, or touch a clock or a device. One that
/// panics is reported and is not run again until a reset, and the flight goes on.
pub trait Component: Send {
    /// Once a frame, after the controls have moved, unless the simulation is frozen.
    fn step(&mut self, _context: &mut Context<'_>) {}

    /// Before each step of the dynamics. A frame of over 10 ms has several.
    fn control(&mut self, _context: &mut Context<'_>) {}

    /// After each step of the dynamics, and after the entity has been put elsewhere.
    fn sense(&mut self, _context: &mut Context<'_>) {}

    /// While the entity is being trimmed or placed: it should write what it would after a long
    /// time with its present inputs. By default it senses.
    fn settle(&mut self, context: &mut Context<'_>) {
        self.sense(context);
    }

    /// For each message that it has subscribed to, before the loop itself acts on it.
    fn handle(&mut self, _packet: &Packet<'_>, _context: &mut Context<'_>) -> Handling {
        Handling::Ignored
    }

    /// When the simulation is reset, a snapshot is restored, or its spare becomes an entity.
    /// Properties and [`Memory`] go back by themselves.
    fn reset(&mut self) {}
}

/// A property that a component reads.
#[derive(Clone, Copy, Debug)]
pub struct Reading(usize);

/// A property that a component writes, and may read.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    slot: usize,
    property: usize,
}

impl From<Output> for Reading {
    fn from(output: Output) -> Self {
        Self(output.slot)
    }
}

/// Numbers that a component keeps among its entity's state. They start at zero.
#[derive(Clone, Copy, Debug)]
pub struct Memory<const N: usize>(usize);

/// Where a component says what it needs, before the run. Names are paths below its entity.
pub struct Setup<'a> {
    pub(crate) properties: &'a mut Properties,
    pub(crate) vehicle: &'a VehicleType,
    patterns: Vec<String>,
}

impl Setup<'_> {
    /// The kind of its entity.
    pub fn kind(&self) -> EntityKind {
        self.vehicle.kind
    }

    /// Finds a property.
    pub fn reading(&self, name: &str) -> Result<Reading, KeyError> {
        self.properties.find(name, false).map(|(slot, _)| Reading(slot)).map_err(KeyError::here)
    }

    /// Finds a control, a surface, or a property that the type, the scenario or an earlier
    /// component has declared.
    pub fn output(&self, name: &str) -> Result<Output, KeyError> {
        let (slot, _) = self.properties.find(name, true).map_err(KeyError::here)?;
        self.output_at(slot)
    }

    pub(crate) fn output_at(&self, slot: usize) -> Result<Output, KeyError> {
        let property = self.properties.layout.slots.binary_search(&slot).map_err(|_| {
            let (kind, name) = (self.kind().name(), Signals::ALL[slot].name);
            KeyError::here(format!("the kind {kind} has no `{name}`"))
        });
        Ok(Output { slot, property: property? })
    }

    /// Gives the entity a new property.
    pub fn declare(&mut self, info: PropertyInfo, initial: f64) -> Result<Output, KeyError> {
        let property = self.properties.add(info, initial)?;
        Ok(Output { slot: self.properties.layout.slots[property], property })
    }

    /// Gives the component room for its own state, under a name that no other has.
    pub fn memory<const N: usize>(&mut self, name: &str) -> Result<Memory<N>, KeyError> {
        if self.properties.layout.inner.iter().any(|known| known.0 == name) {
            return Err(KeyError::here(format!("there is already a memory `{name}`")));
        }
        let Range { start, .. } = self.properties.reserve(name, N);
        Ok(Memory(start))
    }

    /// As [`Self::memory`]; but a name that is taken gets a number after it.
    pub(crate) fn unique_memory<const N: usize>(&mut self, name: &str) -> Memory<N> {
        let mut names =
            std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}.{number}")));
        names.find_map(|name| self.memory(&name).ok()).expect("the numbers have no end")
    }

    /// Asks for the messages whose names fit `pattern`.
    pub fn subscribe(&mut self, pattern: &str) {
        self.patterns.push(pattern.into());
    }
}

/// What a component sees of a frame.
pub struct Context<'a> {
    /// Its entity. The motion is as the last frame left it, unless it has since been placed.
    pub entity: &'a EntityState,
    /// The length of the frame, or in `control` and `sense` of the step. It is 0 while the entity
    /// is being placed.
    pub step_s: f64,
    /// Who sent the message being handled; otherwise the loop.
    pub sender: ClientId,
    pub(super) layout: &'a Layout,
    pub(crate) values: &'a mut [f64],
    pub(super) controls: &'a mut [Control],
    pub(super) shared: &'a mut Shared,
}

impl Context<'_> {
    /// A property's value.
    pub fn get(&self, property: impl Into<Reading>) -> f64 {
        self.values[property.into().0]
    }

    /// Whether a switch is on.
    pub fn is_on(&self, property: impl Into<Reading>) -> bool {
        self.get(property) != 0.0
    }

    /// Writes a property, whoever holds it. A value that it cannot hold, such as NaN, is refused
    /// and counted.
    pub fn set(&mut self, Output { slot, property }: Output, value: f64) {
        if self.layout.properties[property].admits(value) {
            self.values[slot] = value;
        } else {
            self.shared.refused_writes += 1;
        }
    }

    /// Takes a control, as a hand would. Whoever moves it next takes it back.
    pub fn take(&mut self, output: Output) {
        let found = self.controls.iter_mut().find(|control| control.slot == output.slot);
        found.into_iter().for_each(Control::automate);
    }

    /// Whether nobody has moved a control since [`Self::take`].
    pub fn has(&self, output: Output) -> bool {
        self.controls.iter().any(|control| control.slot == output.slot && control.automatic)
    }

    /// Its own state.
    pub fn memory<const N: usize>(&mut self, Memory(start): Memory<N>) -> &mut [f64; N] {
        self.values[start..].first_chunk_mut().expect("the memory is this entity's")
    }

    /// One value of its entity's extended data.
    pub fn data(&self, key: &str) -> Option<&Datum> {
        self.shared.store.get(self.entity.id, key)
    }

    /// Delivers a message: to components and the loop as soon as `step` or `handle` returns, or
    /// else once its entity has moved; and then to clients. False, and counted, if the frame has
    /// no room for more.
    pub fn send(&mut self, message: &impl Message) -> bool {
        self.shared.outbox.send(message)
    }

    /// Whether its entity is being moved in the middle of a flight, and is not starting one.
    pub(crate) fn is_repositioning(&self) -> bool {
        self.shared.is_repositioning
    }

    pub(crate) fn signals(&self) -> &Signals {
        Signals::of(self.values)
    }
}

/// A component, with what it asked for.
pub(crate) struct Mounted {
    name: Text<48>,
    part: FramePart,
    patterns: Vec<String>,
    component: Box<dyn Component>,
    pub(super) failed: bool,
}

impl Mounted {
    /// Lets `make` build a component of the type called `name`, for an entity with `properties`.
    pub(crate) fn new(
        (name, part): (&str, FramePart),
        properties: &mut Properties,
        vehicle: &VehicleType,
        make: impl FnOnce(&mut Setup<'_>) -> Result<Box<dyn Component>, KeyError>,
    ) -> Result<Self, KeyError> {
        let mut setup = Setup { properties, vehicle, patterns: Vec::new() };
        let component = make(&mut setup)?;
        Ok(Self {
            name: Text::clipped(name),
            part,
            patterns: setup.patterns,
            component,
            failed: false,
        })
    }

    pub(super) fn is(&self, name: &str) -> bool {
        self.name.as_str() == name
    }

    pub(super) fn wants(&self, name: &str) -> bool {
        self.patterns.iter().any(|pattern| matches(pattern, name))
    }

    /// Calls the component, unless it has failed. The stopwatch stays on it, for the caller to switch.
    pub(super) fn call<T>(
        &mut self,
        context: &mut Context<'_>,
        call: impl FnOnce(&mut dyn Component, &mut Context<'_>) -> T,
    ) -> Option<T> {
        if self.failed {
            return None;
        }
        context.shared.stopwatch.switch((self.part, context.entity.id));
        let result = catch_unwind(AssertUnwindSafe(|| call(&mut *self.component, context)));
        if result.is_err() {
            self.failed = true;
            context.send(&ComponentFailed { entity: context.entity.id, component: self.name });
        }
        result.ok()
    }
}
